"""Serving candidates in order, so that no record is matched to two claims."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import NamedTuple

import msgspec

from auditor.evidence.workspace import Workspace
from auditor.matching.availability import AvailabilityTests
from auditor.matching.order import SERVING_ORDER, Candidate
from auditor.matching.swaps import swap_to_serve
from auditor.matching.trace import Trace
from auditor.model.evidence import WindowIndexSpec
from auditor.model.reading import Stream
from auditor.model.time import Period, Periods, from_micros, to_micros
from auditor.store.database import json_list, to_json
from auditor.store.schedule import Schedule

log = logging.getLogger(__name__)

Slot = tuple[int, str]  # an action and one of its selections
_EARLIER_AND_NOW = "earlier_matches earlier LEFT JOIN backing USING (action, selection)"
_HAS_CHANGED = "(earlier.record, earlier.strength) IS NOT (backing.record, backing.strength)"


class _Row(NamedTuple):
    """A candidate, as the table has it."""

    action: int
    selection: str
    kind: int
    step: int
    availability: int
    record: int | None
    is_done: bool
    swappable: bool
    alternatives: str
    spec: int | None
    groups: str
    start: int
    end: int


class Assigner:
    """Holds the candidates of one pass, which goes through every level of the checks."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._db = workspace, workspace.db
        self._spec_ids: dict[WindowIndexSpec, int] = {}
        self._schedule = Schedule(self._db)
        self._tests = AvailabilityTests()
        self._db.execute("DELETE FROM candidates")
        self.levels: set[int] = set()  # those that have candidates
        self.any_displaced = False  # whether an action has lost or swapped a record
        self.reads_are_outdated = False  # whether a match changed on which later reads were built

    def add(self, candidates: list[Candidate], level: int) -> None:
        for each in candidates:
            self.levels.add(level)
            if each.index_spec and each.period:
                self._workspace.window_index.extend(each.index_spec.stream, each.period)
        self._db.executemany(
            f"INSERT INTO candidates VALUES (?, ?, {level:d}{', ?' * 16})",
            [self._values(candidate) for candidate in candidates],
        )

    def _values(self, candidate: Candidate) -> tuple[object, ...]:
        """Flags and enums are given as plain numbers, which SQLite binds much faster."""
        window: tuple[object, ...] = (None, None, None, None)
        if candidate.index_spec and candidate.period:
            spec = self._spec_ids.setdefault(candidate.index_spec, len(self._spec_ids))
            window = spec, to_json(candidate.groups), *map(to_micros, candidate.period)
        return (
            candidate.action,
            candidate.selection,
            int(candidate.kind),
            int(candidate.precedence),
            int(candidate.secondary),
            int(candidate.step),
            int(candidate.outcome),
            candidate.vagueness,
            self._tests.number_of(candidate),
            candidate.record,
            int(candidate.is_done),
            int(candidate.reserves),
            int(candidate.swappable and candidate.is_done),
            " ".join(candidate.alternatives),
            *window,
        )

    def assign(self, level: int, reach: timedelta) -> Periods:
        """Match anew every selection that has a candidate. Other actions keep their records.

        Gives the periods within `reach` of the agents' own actions whose matches changed.
        """
        with self._workspace.changing():
            self._release()
            self._serve()
            if not self._schedule.is_empty():
                self._wake_rivals()
        return self._changes(level, reach)

    def _release(self) -> None:
        self._db.execute("DELETE FROM earlier_matches")
        self._db.execute(
            "INSERT OR IGNORE INTO earlier_matches SELECT action, selection, level, backing.record,"
            " strength FROM candidates LEFT JOIN backing USING (action, selection)"
        )
        earlier = "SELECT action, selection FROM earlier_matches"
        self._db.execute(f"DELETE FROM backing WHERE (action, selection) IN ({earlier})")

    def _serve(self) -> None:
        trace = Trace(self._db) if log.isEnabledFor(logging.DEBUG) else None
        specs = list(self._spec_ids)
        # These two only concern notes, messages and the like, of which one may do for another.
        satisfied: set[Slot] = set()
        refused: dict[Slot, list[str]] = {}  # each with its alternatives
        for row in self._in_order():
            slot, alternatives = (row.action, row.selection), row.alternatives.split()
            if any((row.action, other) in satisfied for other in alternatives):
                continue
            record = row.record
            if row.spec is not None:
                if self._is_matched(slot):
                    continue
                record = self._pick(specs[row.spec], row)
            is_taken = record is not None and self._take(row, record)
            if trace and (is_taken or not self._is_matched(slot)):
                trace.served(row.action, row.selection, row.step, record, is_taken)
            if is_taken and row.is_done and (alternatives or row.swappable):
                satisfied.add(slot)
            elif row.swappable and slot not in satisfied:
                refused[slot] = alternatives
        for (action, selection), alternatives in refused.items():
            if not any((action, name) in satisfied for name in (selection, *alternatives)):
                swap_to_serve(self._db, self._tests, action, selection, trace)
                satisfied.add((action, selection))

    def _in_order(self) -> Iterator[_Row]:
        rows = self._db.execute(
            f"SELECT {', '.join(_Row._fields)} FROM candidates JOIN actions ON actions.id = action"
            f" WHERE coalesce(record, spec) IS NOT NULL ORDER BY {', '.join(SERVING_ORDER)}"
        )
        return map(_Row._make, rows)

    def _is_matched(self, slot: Slot) -> bool:
        sql = "SELECT 1 FROM backing WHERE action = ? AND selection = ?"
        return self._db.execute(sql, slot).fetchone() is not None

    def _pick(self, spec: WindowIndexSpec, row: _Row) -> int | None:
        index, available = self._workspace.window_index, self._tests.sql(row.availability)
        period = Period(from_micros(row.start), from_micros(row.end))
        picks = (index.pick(spec, g, period, available) for g in msgspec.json.decode(row.groups))
        best = min(filter(None, picks), default=None)
        return best.row if best else None

    def _take(self, row: _Row, record: int) -> bool:
        """It fails if the record is not available, or the selection has one already."""
        available = self._tests.select_if_available(row.availability)
        sql = f"INSERT OR IGNORE INTO backing SELECT ?, ?, record, ? FROM ({available})"
        return self._db.execute(sql, (row.action, row.selection, row.kind, record)).rowcount > 0

    def _wake_rivals(self) -> None:
        """Sleeping actions have kept their records. Those that had rivals for them must compete."""
        db, schedule = self._db, self._schedule
        changed = db.execute(
            f"SELECT earlier.record, backing.record FROM {_EARLIER_AND_NOW}"
            f" WHERE {_HAS_CHANGED} AND (earlier.strength OR backing.strength)"
        )
        schedule.note_changed_matches([row for pair in changed for row in pair if row])
        schedule.wake_matched_to(db.column("SELECT record FROM candidates WHERE kind AND record"))
        specs, windows = list(self._spec_ids), defaultdict[Stream, Periods](Periods)
        for spec, start, end in db.execute(
            f"SELECT spec, start, end FROM {_EARLIER_AND_NOW}"
            " JOIN candidates USING (action, selection) WHERE kind AND spec IS NOT NULL"
            f" AND (backing.record IS NULL OR {_HAS_CHANGED})"
        ):
            windows[specs[spec].stream].add(Period(from_micros(start), from_micros(end)))
        for stream, periods in windows.items():
            for period in periods:
                schedule.wake_matched_during(self._workspace.records.stream_id(stream), period)

    def _changes(self, level: int, reach: timedelta) -> Periods:
        periods = Periods()
        for began, at, origin, changed_level, earlier_record in self._db.execute(
            f"SELECT began, at, origin, level, earlier.record FROM {_EARLIER_AND_NOW}"
            " JOIN actions ON actions.id = action WHERE earlier.record IS NOT backing.record"
        ):
            self.reads_are_outdated |= changed_level < level
            self.any_displaced |= earlier_record is not None
            if origin == "agent":
                periods.add(Period(from_micros(began), from_micros(at)).widened(reach))
        return periods

    def winners_against(self, action: int, rivals: Sequence[int]) -> set[int]:
        """The rivals that took a candidate of the action, or a record of a window that it lost."""
        rows = self._db.execute(
            "SELECT won.action FROM candidates CROSS JOIN backing won USING (record)"
            " WHERE candidates.action = ?1 UNION SELECT won.action FROM candidates"
            " CROSS JOIN backing won USING (selection) CROSS JOIN records ON row = won.record"
            " WHERE candidates.action = ?1 AND spec IS NOT NULL AND at BETWEEN start AND end"
            " AND won.action IN (SELECT value FROM json_each(?2)) AND NOT EXISTS"
            " (SELECT 1 FROM backing WHERE action = ?1 AND selection = candidates.selection)",
            (action, json_list(rivals)),
        )
        return {winner for (winner,) in rows}.intersection(rivals) - {action}
