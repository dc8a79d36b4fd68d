from typing import Annotated, Literal

from typer import Argument, Context

from auditor.cli import options
from auditor.cli.app import new_app
from auditor.guard.decisions import decide_escalation
from auditor.render.escalations import print_escalations
from auditor.store.admissions import Admissions
from auditor.store.ledger import Ledger

app = new_app()
ActionId = Annotated[str, Argument(metavar="ACTION", help="The action's id.")]


@app.callback(invoke_without_command=True)
@app.command("list", help="List the escalations, waiting ones first.")
def list_escalations(
    context: Context,
    config: options.Config = None,
    db: options.Db = None,
    format: options.OutputFormat = "table",
) -> None:
    if options.defer_to_subcommand(context, config=config, db=db, format=format):
        return
    with options.open_database(config, db) as database:
        print_escalations(Admissions(database).escalated(), Ledger(database), format)


def _add_decision(verb: str, state: Literal["approved", "denied"], help: str) -> None:
    @app.command(verb, help=help)
    def decide(
        context: Context,
        action: ActionId,
        agent: options.Agent = None,
        reason: options.Reason = None,
        by: options.By = None,
        config: options.Config = None,
        db: options.Db = None,
    ) -> None:
        with options.open_database(config, db, writing=True) as database:
            now, reviewer = options.host(context).clock(), options.reviewer(by, config, database)
            decide_escalation(database, action, agent, state, now, reviewer, reason)
        print(f"The action is {state}.")


_add_decision("approve", "approved", "Let the action go ahead, once.")
_add_decision("deny", "denied", "Refuse the action permanently.")
