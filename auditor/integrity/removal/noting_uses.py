"""Learning what findings rest on, by judging their actions again from what is stored."""

from collections.abc import Mapping

from auditor.integrity.bundle.past_policies import PastPolicies
from auditor.integrity.bundle.watched_workspace import judge_as_stored, watching
from auditor.store.database import Database
from auditor.store.uses import Uses


def bring_up_to_date(db: Database, policies: PastPolicies, since: int) -> None:
    """Afterwards `Uses` covers the findings from that day on. No run may be going on."""
    note_uses(db, policies, Uses(db).unnoted(since))
    Uses(db).mark_noted(since)


def note_uses(db: Database, policies: PastPolicies, by_day: Mapping[int, list[int]]) -> None:
    if not by_day:
        return
    with watching(db, policies) as evidence:
        # A vendor that has dropped a period cannot show its records again, by time or by key.
        evidence.expiring = Uses(db).expiring_streams()
        for day, keys in by_day.items():
            for _ in judge_as_stored(evidence, policies, keys):
                pass
            windows = {evidence.records.stream_id(s): each for s, each in evidence.windows.items()}
            Uses(db).add(day, windows, evidence.claims)
            evidence.forget_all()
