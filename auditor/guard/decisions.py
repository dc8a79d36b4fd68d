"""Recording what a person decides about an incident or an escalation. The first decision stands."""

from datetime import datetime
from typing import Literal

from auditor.model.errors import UsageError
from auditor.store.admissions import Admissions
from auditor.store.database import Database
from auditor.store.incidents import Incidents


def resolve_incident(db: Database, id: int, now: datetime, by: str, reason: str | None) -> None:
    with db.transaction():
        incident = Incidents(db).get(id)
        if incident is None:
            raise UsageError(f"there is no open incident {id}; see `auditor incidents`")
        if incident.resolved_at:
            raise UsageError(f"there is no open incident {id}; {incident.resolved_by} resolved it")
        Incidents(db).save(incident._replace(resolved_at=now, resolved_by=by, note=reason))


def decide_escalation(
    db: Database,
    action_id: str,
    agent: str | None,
    state: Literal["approved", "denied"],
    now: datetime,
    by: str,
    reason: str | None,
) -> None:
    with db.transaction():
        found = [
            each for each in Admissions(db).escalated(action_id) if agent in (None, each.agent)
        ]
        waiting = [each for each in found if each.state == "pending"]
        if len(waiting) != 1:
            if waiting:
                advice = "give --agent"
            elif found:
                advice = f"{found[0].decided_by} {found[0].state} it"
            else:
                advice = "see `auditor escalations`"
            raise UsageError(f"{len(waiting)} escalations of {action_id!r} are waiting; {advice}")
        Admissions(db).decide(waiting[0], state, now, by, reason)
