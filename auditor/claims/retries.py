"""Filing each report under its try. A reused id gives `job`, `job~try2`, `job~try3`."""

import re
from bisect import bisect_right, insort
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime
from sys import maxsize

from auditor.claims.action_try import Try, fingerprint
from auditor.claims.derived_ids import with_stored_ids
from auditor.claims.field_map import FieldMap
from auditor.model.claims import AgentReport, differ
from auditor.store.actions import Actions
from auditor.store.admissions import Admissions
from auditor.store.database import Database
from auditor.store.ledger import TRY_MARK, Entry, Ledger

_SUFFIX = re.compile(rf"({TRY_MARK}[0-9]+)+$")
_NEARBY = 8  # how many tries on each side of a report are considered for it
_LARGE = 50  # An id with this many rows stays in memory, so that it is read only once.

Values = Mapping[str, str]  # the extra fields of a row that are, or could be, parameters
Key = tuple[str, str]  # an agent, and an id without its suffix


def without_try_number(action_id: str) -> str:
    return _SUFFIX.sub("", action_id) if TRY_MARK in action_id else action_id


def _key(agent: str, action_id: str) -> Key:
    return agent, without_try_number(action_id)


class _Family:
    """A family is all the tries of one id."""

    def __init__(self, base: str) -> None:
        self.base, self.rows = base, 0
        self.tries: dict[str, Try] = {}
        self.in_order: list[Try] = []  # in the order of filing
        self._by_time: list[tuple[datetime, int]] = []
        self._number = 2  # No lower try number is free.
        # Each report's try, by the report's fingerprint and then by its `Values`.
        self._known: dict[object, dict[frozenset[tuple[str, str]], Try]] = {}
        self.outcome_values: dict[str, Values] = {}
        self.unjudged: set[tuple[str, object]] = set()  # see `Tries._is_unjudged`

    def add(self, report: AgentReport, batch: int, values: Values, judged: bool = True) -> None:
        if report.action_id not in self.tries:
            self.tries[report.action_id] = Try(report.action_id, report)
            insort(self._by_time, (report.at, len(self.in_order)))
            self.in_order.append(self.tries[report.action_id])
        own = self.tries[report.action_id]
        self.rows += 1
        if not judged:
            self.unjudged.add((own.id, fingerprint(report)))
            return
        own.add(report, batch)
        if values and own.outcome is report:
            self.outcome_values[own.id] = values
        self._known.setdefault(fingerprint(report), {})[frozenset(values.items())] = own

    def find(self, report: AgentReport, values: Values) -> Try | None:
        """The try that already has this report, even if the log has since gained a column."""
        versions = self._known.get(fingerprint(report))
        if not versions:
            return None
        earlier, first = next(iter(versions.items()))
        default = None if differ(dict(earlier), values) else first
        return versions.get(frozenset(values.items()), default)

    def around(self, at: datetime) -> list[Try]:
        """The tries that had begun by then, latest first, and then the next ones to begin."""
        place = bisect_right(self._by_time, (at, maxsize))
        before = self._by_time[max(place - _NEARBY, 0) : place]
        nearby = [*reversed(before), *self._by_time[place : place + _NEARBY]]
        return [self.in_order[index] for _, index in nearby]

    def free_id(self, wanted: str) -> str:
        while wanted in self.tries:
            wanted = f"{self.base}{TRY_MARK}{self._number}"
            if wanted in self.tries:
                self._number += 1
        return wanted


class Tries:
    def __init__(self, db: Database, field_map: FieldMap) -> None:
        self._actions, self._ledger, self._admissions = Actions(db), Ledger(db), Admissions(db)
        self._field_map = field_map
        self._families: dict[Key, _Family] = {}
        self._read_to: Entry | None = None  # the last row that `_families` reflects

    def current(self, agent: str, action_id: str) -> Try | None:
        """The try that an id stands for: the one that it numbers, or else the latest."""
        family = self._family(agent, action_id)
        if action_id != family.base:
            return family.tries.get(action_id)
        return family.in_order[-1] if family.in_order else None

    def place(self, entry: Entry) -> tuple[Entry, Try | None]:
        """Give a new report its try's id. Also return that try, unless the report starts it."""
        family = self._family(entry.report.agent, entry.report.action_id)
        return self._place(family, entry, family.in_order[: -_NEARBY - 1 : -1])

    def place_late(self, entry: Entry) -> Entry:
        """Give a report that arrived late the id of the try that was current at its time."""
        family = self._family(entry.report.agent, entry.report.action_id)
        return self._place(family, entry, family.around(entry.report.at))[0]

    def _place(self, family: _Family, entry: Entry, nearby: list[Try]) -> tuple[Entry, Try | None]:
        report = entry.report
        values = self._field_map.extra_values(report, entry.extra)
        own = family.find(report, values) or self._choose(family, report, maxsize, values, nearby)
        return entry.with_id(own.id if own else family.free_id(report.action_id)), own

    def file_all(self, entries: Sequence[Entry], batch: int) -> tuple[list[Entry], int]:
        """Put a file's rows in the ledger. Return them under their tries, and count the new."""
        entries = with_stored_ids(entries, self._ledger, self._field_map.reread)
        places: dict[Key, list[int]] = defaultdict(list)
        for place, entry in enumerate(entries):
            places[_key(entry.report.agent, entry.report.action_id)].append(place)
        self._load(places.keys())
        filed, repeats = list(entries), set()
        for key, own_places in places.items():
            if len(own_places) == 1 and key not in self._families:
                continue
            family = self._families.setdefault(key, _Family(key[1]))
            earliest_first = sorted((entries[p] for p in own_places), key=lambda e: e.report.at)
            for place, entry in zip(own_places, earliest_first, strict=True):
                filed[place], is_new = self._file(family, entry, batch)
                if not is_new:
                    repeats.add(place)
        self._ledger.extend([e for place, e in enumerate(filed) if place not in repeats], batch)
        self._read_to = self._ledger.last()
        return filed, len(filed) - len(repeats)

    def _file(self, family: _Family, entry: Entry, batch: int) -> tuple[Entry, bool]:
        report, values = entry.report, self._field_map.extra_values(entry.report, entry.extra)
        if own := family.find(report, values):
            return entry.with_id(own.id), False
        own = self._choose(family, report, batch, values, family.around(report.at))
        if own and (own.id, fingerprint(report)) in family.unjudged:  # It is already stored there.
            return entry.with_id(own.id), False
        entry = entry.with_id(own.id if own else family.free_id(report.action_id))
        family.add(entry.report, batch, values)
        return entry, True

    def _choose(
        self, family: _Family, report: AgentReport, batch: int, values: Values, nearby: list[Try]
    ) -> Try | None:
        if report.action_id != family.base:  # The report gives its try's number.
            nearby = [family.tries[report.action_id]] if report.action_id in family.tries else []
        fitting = self._fitting(family, report, batch, values, nearby)
        return next((own for own in fitting if not self._is_closed(report.agent, own)), None)

    def _fitting(
        self, family: _Family, report: AgentReport, batch: int, values: Values, nearby: list[Try]
    ) -> Iterator[Try]:
        """The tries that would accept the report, best first."""
        for own in nearby:
            if not own.is_about(report) or differ(family.outcome_values.get(own.id, {}), values):
                continue
            if own.accepts(report, batch, self._field_map.names_record(own.outcome or report)):
                yield own
            elif report.ran or report.status == "attempt" or not (report.is_outcome or own.outcome):
                admission = self._admissions.get(report.agent, own.id)
                if admission and not admission.allows:  # A retry must not escape an escalation.
                    yield own
        if report.is_outcome:
            for own in nearby:
                if own.outcome is None and (
                    (own.accepts_changed(report) and not own.is_about(report))
                    or self._was_escalated(report.agent, own)
                ):
                    yield own

    def _was_escalated(self, agent: str, own: Try) -> bool:
        admission = self._admissions.get(agent, own.id)
        return admission is not None and admission.state != "allowed"

    def _is_closed(self, agent: str, own: Try) -> bool:
        """A void or frozen try is never judged, and no report may replace a failed deferral."""
        state = self._actions.state(agent, own.id)
        if state.is_void or state.is_frozen:
            return True
        return state.is_failed_deferral and not self._was_escalated(agent, own)

    def _family(self, agent: str, action_id: str) -> _Family:
        key = _key(agent, action_id)
        self._load([key])
        return self._families.get(key) or _Family(key[1])

    def _load(self, keys: Collection[Key]) -> None:
        """Bring the families of these ids into memory, up to date with the ledger."""
        kept = {key: family for key, family in self._families.items() if family.rows >= _LARGE}
        self._families = {}
        # If the last row that was read is gone, its transaction was rolled back.
        if kept and self._read_to and self._ledger.row(self._read_to.id) == self._read_to:
            self._families = kept
            self._remember(self._ledger.after(self._read_to.id), kept.keys())
        missing = {key for key in keys if key not in self._families}
        self._remember(self._ledger.of_tries(missing), missing)
        self._read_to = self._ledger.last()

    def _remember(self, rows: Sequence[Entry], keys: Collection[Key]) -> None:
        for entry in rows:
            if (key := _key(entry.report.agent, entry.report.action_id)) not in keys:
                continue
            report = self._field_map.reread(entry.report)
            family = self._families.setdefault(key, _Family(key[1]))
            # An outcome that was never judged is filed anew when its log is read again.
            unjudged = self._is_unjudged(family.tries.get(report.action_id), report, entry.batch)
            values = self._field_map.extra_values(report, entry.extra)
            family.add(report, entry.batch, values, judged=not unjudged)

    def _is_unjudged(self, own: Try | None, report: AgentReport, batch: int) -> bool:
        """Whether a stored outcome goes unjudged in its try. The first release filed some so."""
        if own is None or own.outcome is None or not report.is_outcome:
            return False
        names_record = self._field_map.names_record(own.outcome)
        fits = own.is_about(report) and own.accepts(report, batch, names_record)
        return not fits and not self._was_escalated(report.agent, own)
