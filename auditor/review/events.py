"""Events: findings that are about one thing that happened, and are shown and decided together.

A duplicate refund gives two FAILs, the claim's and an `unreported:` one for the second refund.
They are one event, because the first cites the record that the second is matched to.
"""

from collections.abc import Iterable, Sequence

from auditor.model.claims import MANUAL_PREFIX, UNREPORTED_PREFIX
from auditor.model.findings import Finding
from auditor.review.impacts import unstored_impacts
from auditor.store.database import Database
from auditor.store.filters import OPEN, VOID, FindingFilter
from auditor.store.findings import Findings
from auditor.store.impacts import ActionName, Impacts


class Events:
    """The events of more than one finding, as they are when this is made."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._events: dict[ActionName, list[ActionName]] = {}
        related = Impacts(db).related_records()
        related |= {f.name: impact.related for f, impact in unstored_impacts(db, ~VOID)}
        faults = Impacts(db).faults_of(sorted({row for rows in related.values() for row in rows}))
        for name, rows in related.items():
            for row in rows:
                for other in faults.get(row, ()):
                    self._join(name, other)

    def _join(self, one: ActionName, other: ActionName) -> None:
        events = (self._events.setdefault(name, [name]) for name in (one, other))
        smaller, larger = sorted(events, key=len)
        if smaller is not larger:
            larger += smaller
            self._events.update(dict.fromkeys(smaller, larger))

    def members(self, name: ActionName) -> Sequence[ActionName]:
        """The event's findings, this one included, in no order."""
        return self._events.get(name, (name,))

    def others(self, finding: Finding, limit: int | None = None) -> list[Finding]:
        """The other findings of this finding's event."""
        names = [name for name in self.members(finding.name) if name != finding.name]
        if not names:
            return []
        chosen = FindingFilter.of_names(sorted(names, key=_leading_first)[:limit])
        return sorted(Findings(self._db).select(chosen), key=lambda f: _leading_first(f.name))

    def followers(self, chosen: FindingFilter) -> list[ActionName]:
        """The chosen findings that a list leaves to another chosen finding of their event."""
        if not self._events:
            return []
        names = Findings(self._db).names(FindingFilter.of_names(self._events) & chosen)
        return self.followers_among(names)

    def followers_among(self, names: Iterable[ActionName]) -> list[ActionName]:
        """An open finding never follows a closed one, which would hide it."""
        names = [name for name in names if name in self._events]
        closed = set(Findings(self._db).names(FindingFilter.of_names(names) & ~OPEN))
        led: set[ActionName] = set()
        followers = []
        for name in sorted(names, key=lambda name: (name in closed, _leading_first(name))):
            if (event := self.members(name)[0]) in led:
                followers.append(name)
            led.add(event)
        return followers


def _leading_first(name: ActionName) -> tuple[bool, ActionName]:
    """An action that the agent reported tells the event best."""
    return name[0].startswith((UNREPORTED_PREFIX, MANUAL_PREFIX)), name
