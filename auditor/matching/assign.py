"""Serving candidates in order, so that no record is matched to two claims."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta

from auditor.evidence.workspace import Workspace
from auditor.matching.swaps import swap_to_serve
from auditor.matching.trace import Trace
from auditor.model.match_order import Candidate
from auditor.model.reading import Stream
from auditor.model.time import Period, Periods, from_micros
from auditor.store.candidates import CandidateTable, Slot
from auditor.store.schedule import Schedule

log = logging.getLogger(__name__)


class Assigner:
    """Holds the candidates of one pass, which goes through every level of the checks."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._db = workspace, workspace.db
        self._table = CandidateTable(self._db)
        self._schedule = Schedule(self._db)
        self.rounds: set[int] = set()  # those that have candidates
        self.any_displaced = False  # whether an action has lost or swapped a record
        self.reads_are_outdated = False  # whether a match changed on which later reads were built

    def add(self, candidates: list[Candidate], round: int) -> None:
        for each in candidates:
            self.rounds.add(round)
            if each.index_spec and each.period:
                self._workspace.window_index.extend(each.index_spec.stream, each.period)
        self._table.add(candidates, round)

    def assign(self, round: int, reach: timedelta) -> Periods:
        """Match anew every selection that has a candidate. Other actions keep their records.

        Gives the periods within `reach` of the agents' own actions whose matches changed.
        """
        with self._workspace.changing():
            self._table.release()
            self._serve()
            if not self._schedule.is_empty():
                self._wake_rivals()
        return self._changes(round, reach)

    def _serve(self) -> None:
        trace = Trace(self._table) if log.isEnabledFor(logging.DEBUG) else None
        specs = self._table.specs()
        # These two only concern notes, messages and the like, of which one may do for another.
        satisfied: set[Slot] = set()
        refused: dict[Slot, list[str]] = {}  # each with its alternatives
        for row in self._table.in_order():
            slot, alternatives = (row.action, row.selection), row.alternatives.split()
            if any((row.action, other) in satisfied for other in alternatives):
                continue
            record = row.record
            if row.spec is not None:
                if self._table.is_matched(slot):
                    continue
                record = self._table.pick(self._workspace.window_index, specs[row.spec], row)
            is_taken = record is not None and self._table.take(row, record)
            if trace and (is_taken or not self._table.is_matched(slot)):
                trace.served(row.action, row.selection, row.step, record, is_taken)
            if is_taken and row.is_done and (alternatives or row.swappable):
                satisfied.add(slot)
            elif row.swappable and slot not in satisfied:
                refused[slot] = alternatives
        for (action, selection), alternatives in refused.items():
            if not any((action, name) in satisfied for name in (selection, *alternatives)):
                swap_to_serve(self._table, action, selection, trace)
                satisfied.add((action, selection))

    def _wake_rivals(self) -> None:
        """Sleeping actions have kept their records. Those that had rivals for them must compete."""
        table, schedule = self._table, self._schedule
        schedule.note_changed_matches(table.rematched_records())
        schedule.wake_matched_to(table.wanted_records())
        specs, windows = table.specs(), defaultdict[Stream, Periods](Periods)
        for spec, start, end in table.contested_windows():
            windows[specs[spec].stream].add(Period(from_micros(start), from_micros(end)))
        for stream, periods in windows.items():
            for period in periods:
                schedule.wake_matched_during(self._workspace.records.stream_id(stream), period)

    def _changes(self, round: int, reach: timedelta) -> Periods:
        periods = Periods()
        for began, at, origin, changed_round, earlier_record in self._table.changes():
            self.reads_are_outdated |= changed_round < round
            self.any_displaced |= earlier_record is not None
            if origin == "agent":
                periods.add(Period(from_micros(began), from_micros(at)).widened(reach))
        return periods

    def winners_against(self, action: int, rivals: Sequence[int]) -> set[int]:
        """The rivals that took a candidate of the action, or a record of a window that it lost."""
        return self._table.winners_against(action, rivals)
