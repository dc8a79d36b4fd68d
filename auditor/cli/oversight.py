"""`auditor incidents`, `auditor escalations` and `auditor ledger`."""

from contextlib import closing
from typing import Annotated, Literal

from typer import Argument, Context, Option, Typer

from auditor.cli import options as o
from auditor.cli.terminal import guarded
from auditor.model.errors import UsageError

incidents, escalations = Typer(rich_markup_mode=None), Typer(rich_markup_mode=None)
Number = Annotated[int, Argument(metavar="ID", min=0, max=2**62, help="The incident's number.")]
ActionId = Annotated[str, Argument(metavar="ACTION", help="The action's id.")]


@incidents.callback(invoke_without_command=True)
def _incidents(
    context: Context, config: o.Config = None, db: o.Db = None, format: o.Output = o.Format.TABLE
) -> None:
    """List, show and resolve incidents."""
    if not o.passed_on(context, config=config, db=db, format=format):
        list_incidents(config, db, format)


@incidents.command("list")
def list_incidents(
    config: o.Config = None, db: o.Db = None, format: o.Output = o.Format.TABLE
) -> None:
    """List them, open ones first."""
    with guarded(), closing(o.open_database(config, db)) as database:
        from auditor.render.oversight import print_incidents
        from auditor.store.incidents import Incidents

        print_incidents(Incidents(database).all(), format.value)


@incidents.command()
def show(
    id: Number, config: o.Config = None, db: o.Db = None, format: o.Output = o.Format.TABLE
) -> None:
    """Show one, with the reports of the action that opened it."""
    with guarded(), closing(o.open_database(config, db)) as database:
        from auditor.render.oversight import print_incident
        from auditor.store.incidents import Incidents
        from auditor.store.ledger import Ledger

        incident = Incidents(database).get(id)
        if incident is None:
            raise UsageError(f"there is no incident {id}; see `auditor incidents`")
        entries = Ledger(database).of_action(incident.action_id, incident.agent)
        print_incident(incident, entries, format.value)


@incidents.command()
def resolve(
    context: Context,
    id: Number,
    reason: o.Reason = None,
    by: o.By = None,
    config: o.Config = None,
    db: o.Db = None,
) -> None:
    """Record that it has been dealt with, so that it holds nothing back."""
    with guarded(), closing(o.open_database(config, db, snapshot=False)) as database:
        from auditor.store.incidents import Incidents

        with database.transaction():
            incident = Incidents(database).get(id)
            if incident is None or incident.resolved_at:
                raise UsageError(f"there is no open incident {id}; see `auditor incidents`")
            done = incident._replace(
                resolved_at=o.host(context).clock(), resolved_by=o.person(by), note=reason
            )
            Incidents(database).save(done)
        print(f"Incident {id} is resolved.")


@escalations.callback(invoke_without_command=True)
def _escalations(
    context: Context, config: o.Config = None, db: o.Db = None, format: o.Output = o.Format.TABLE
) -> None:
    """List, approve and deny what the guard held back."""
    if not o.passed_on(context, config=config, db=db, format=format):
        list_escalations(config, db, format)


@escalations.command("list")
def list_escalations(
    config: o.Config = None, db: o.Db = None, format: o.Output = o.Format.TABLE
) -> None:
    """List them, waiting ones first."""
    with guarded(), closing(o.open_database(config, db)) as database:
        from auditor.render.oversight import print_escalations
        from auditor.store.admissions import Admissions
        from auditor.store.ledger import Ledger

        print_escalations(Admissions(database).escalated(), Ledger(database), format.value)


def _decider(verb: str, state: Literal["approved", "denied"], help: str) -> None:
    @escalations.command(verb, help=help)
    def decide(
        context: Context,
        action: ActionId,
        agent: o.Agent = None,
        reason: o.Reason = None,
        by: o.By = None,
        config: o.Config = None,
        db: o.Db = None,
    ) -> None:
        with guarded(), closing(o.open_database(config, db, snapshot=False)) as database:
            from auditor.store.admissions import Admissions

            admissions = Admissions(database)
            with database.transaction():
                found = [
                    a
                    for a in admissions.escalated(action, pending=True)
                    if agent in (None, a.agent)
                ]
                if len(found) != 1:
                    advice = "give --agent" if found else "see `auditor escalations`"
                    raise UsageError(
                        f"{len(found)} escalations of {action!r} are waiting; {advice}"
                    )
                admissions.decide(found[0], state, o.host(context).clock(), o.person(by), reason)
            print(f"The action is {state}.")


_decider("approve", "approved", "Let the action go ahead, once.")
_decider("deny", "denied", "Refuse the action for good.")


def ledger(
    context: Context,
    action: Annotated[str | None, Argument(metavar="[ACTION]", help="Only this one's.")] = None,
    agent: o.Agent = None,
    since: Annotated[str | None, Option(metavar="TIME", help="Acted at or after this.")] = None,
    limit: Annotated[
        int | None, Option(metavar="N", min=1, max=10**9, help="The last N; a table shows 30.")
    ] = None,
    timezone: o.Zone = None,
    config: o.Config = None,
    db: o.Db = None,
    format: o.Output = o.Format.TABLE,
) -> None:
    """Show what agents reported, row by row, in the order that it came."""
    with guarded(), closing(o.open_database(config, db)) as database:
        from auditor.cli.output import ROWS
        from auditor.render.oversight import print_ledger
        from auditor.store.ledger import Ledger

        zone = o.parse_zone(timezone)
        start = o.parse_moment("--since", since, o.host(context).clock(), zone) if since else None
        limit = limit or (ROWS if format is o.Format.TABLE else None)
        print_ledger(Ledger(database).latest(agent, action, start, limit), format.value)
