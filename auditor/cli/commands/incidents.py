from typing import Annotated

from typer import Argument, Context

from auditor.cli import options
from auditor.cli.app import new_app
from auditor.guard.decisions import resolve_incident
from auditor.model.errors import UsageError
from auditor.render.incidents import print_incident, print_incidents
from auditor.store.incidents import Incidents
from auditor.store.ledger import Ledger

app = new_app()
Number = Annotated[int, Argument(metavar="ID", min=0, max=2**62, help="The incident's number.")]


@app.callback(invoke_without_command=True)
@app.command("list", help="List the incidents, open ones first.")
def list_incidents(
    context: Context,
    config: options.Config = None,
    db: options.Db = None,
    format: options.OutputFormat = "table",
) -> None:
    if options.defer_to_subcommand(context, config=config, db=db, format=format):
        return
    with options.open_database(config, db) as database:
        print_incidents(Incidents(database).all(), format)


@app.command()
def show(
    id: Number,
    config: options.Config = None,
    db: options.Db = None,
    format: options.OutputFormat = "table",
) -> None:
    """Show an incident, with the reports of the action that opened it."""
    with options.open_database(config, db) as database:
        incident = Incidents(database).get(id)
        if incident is None:
            raise UsageError(f"there is no incident {id}; see `auditor incidents`")
        entries = Ledger(database).of_action(incident.action_id, incident.agent)
        print_incident(incident, entries, format)


@app.command()
def resolve(
    context: Context,
    id: Number,
    reason: options.Reason = None,
    by: options.By = None,
    config: options.Config = None,
    db: options.Db = None,
) -> None:
    """Record that an incident has been dealt with, so that it holds no more actions."""
    with options.open_database(config, db, writing=True) as database:
        now, reviewer = options.host(context).clock(), options.reviewer(by, config, database)
        resolve_incident(database, id, now, reviewer, reason)
    print(f"Incident {id} is resolved.")
