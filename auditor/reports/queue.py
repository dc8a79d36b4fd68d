"""The review queue: findings worst first, with one item for each event."""

from typing import NamedTuple

from auditor.model.findings import Finding
from auditor.review.events import Events
from auditor.store.actions import Actions
from auditor.store.database import Database
from auditor.store.filters import FindingFilter
from auditor.store.findings import Findings

MOST_RELATED = 20  # findings of an event that are read for its item


class QueueItem(NamedTuple):
    finding: Finding
    related: list[Finding]  # the first few other findings of its event, chosen or not
    related_count: int
    is_dated_when_read: bool  # as its conversation has no times


class QueuePage(NamedTuple):
    items: list[QueueItem]
    total: int  # of the items on all pages


def queue_page(db: Database, chosen: FindingFilter, limit: int, offset: int = 0) -> QueuePage:
    events, findings = Events(db), Findings(db)
    chosen = findings.listed(chosen)
    followers = events.followers(chosen)
    leading = chosen & ~FindingFilter.of_names(followers) if followers else chosen
    total = findings.total(chosen) - len(followers)
    items = [
        QueueItem(
            f,
            events.others(f, MOST_RELATED),
            len(events.members(f.name)) - 1,
            _is_dated_when_read(db, f),
        )
        for f in findings.page(leading, limit, offset, total)
    ]
    return QueuePage(items, total)


def _is_dated_when_read(db: Database, finding: Finding) -> bool:
    if finding.conversation is None:
        return False
    actions = Actions(db)
    return actions.get(actions.key_of(finding)).claim.was_read_at(finding.acted_at)
