"""Keeping a decision from applying to a finding that changed after its reviewer saw it."""

from auditor.review.decisions import ReviewRequest
from auditor.review.events import Events
from auditor.store.database import Database
from auditor.store.filters import FindingFilter
from auditor.store.findings import Findings
from auditor.store.impacts import ActionName
from auditor.store.revisions import Revision, changed_since


def changed_unseen(
    db: Database, chosen: FindingFilter, seen: Revision, reviewer: str
) -> set[ActionName]:
    """The chosen findings with a change anywhere in their event, as a decision reaches it all."""
    events, findings = Events(db), Findings(db)
    names = findings.names(chosen)
    by_event = {event[0]: event for event in map(events.members, names)}
    reached = FindingFilter.of_names(name for event in by_event.values() for name in event)
    changed = findings.names(reached & changed_since(seen, reviewer))
    changed_events = {events.members(name)[0] for name in changed}
    return {name for name in names if events.members(name)[0] in changed_events}


def as_comment(request: ReviewRequest) -> ReviewRequest | None:
    """What is kept of a request that was held back, so that its author's words are not lost."""
    if request.decision:
        decision = request.decision.replace("_", " ")
        why = f'Chose "{decision}" before seeing the latest change, so that was not applied.'
        return ReviewRequest(comment=f"{why}\n{request.reason}")
    return ReviewRequest(comment=request.comment) if request.comment else None
