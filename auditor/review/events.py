"""Events: findings that are about one thing that happened, and are shown and decided together.

A duplicate refund gives two FAILs, the claim's and an `unreported:` one for the second refund.
They are one event, because the first cites the record that the second is matched to. A false
statement is likewise one event with the call behind it, and with the findings of its record.
"""

from collections.abc import Iterable, Sequence

from auditor.model.claims import MANUAL_PREFIX, UNREPORTED_PREFIX
from auditor.model.findings import Finding
from auditor.review.impacts import unstored_impacts
from auditor.store.database import Database
from auditor.store.filters import VOID, FindingFilter
from auditor.store.findings import Findings
from auditor.store.impacts import ActionName, Impacts


class Events:
    """The events of more than one finding, as they are when this is made."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._events: dict[ActionName, list[ActionName]] = {}
        impacts = Impacts(db)
        related = impacts.related()
        related |= {f.name: impact.related for f, impact in unstored_impacts(db, ~VOID)}
        links = [(name, other) for name, others in related.items() for other in others]
        records = [(name, row) for name, row in links if isinstance(row, int)]
        faults = impacts.faults_of(sorted({row for _, row in records}))
        for name, row in records:
            for other in faults.get(row, ()):
                if other != name:
                    self._join(name, other)
        actions = [(name, (id, name[1])) for name, id in links if isinstance(id, str)]
        at_fault = set(impacts.faults_among(other for _, other in actions))
        for name, other in actions:
            if other in at_fault:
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
        chosen = FindingFilter.of_names(sorted(names, key=_reported_first)[:limit])
        return sorted(Findings(self._db).select(chosen), key=lambda f: _reported_first(f.name))

    def followers(self, chosen: FindingFilter) -> list[ActionName]:
        """The chosen findings that a list leaves to another chosen finding of their event."""
        if not self._events:
            return []
        return self.followers_among(Findings(self._db).chosen_among(self._events, chosen))

    def followers_among(self, names: Iterable[ActionName]) -> list[ActionName]:
        """No finding follows one that is closed or less grave, which would hide it."""
        chosen = FindingFilter.of_names(name for name in names if name in self._events)
        led: set[ActionName] = set()
        followers = []
        for name in Impacts(self._db).leading_first(chosen):
            if (event := self.members(name)[0]) in led:
                followers.append(name)
            led.add(event)
        return followers


def _reported_first(name: ActionName) -> tuple[bool, ActionName]:
    """The agent's own reports are listed before the findings that the auditor named."""
    return name[0].startswith((UNREPORTED_PREFIX, MANUAL_PREFIX)), name
