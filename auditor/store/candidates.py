"""The candidates of one pass of matching, and the matches that are made from them."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from auditor.model.evidence import MatchKind, WindowIndexSpec
from auditor.model.match_order import RANK_ORDER, SERVING_ORDER, Candidate
from auditor.model.time import Period, from_micros, to_micros
from auditor.store.availability import AvailabilityTests
from auditor.store.database import Database, json_list, to_json
from auditor.store.window_index import WindowIndex

Slot = tuple[int, str]  # an action and one of its selections
_EARLIER_AND_NOW = "earlier_matches earlier LEFT JOIN backing USING (action, selection)"
_HAS_CHANGED = "(earlier.record, earlier.strength) IS NOT (backing.record, backing.strength)"


class CandidateRow(NamedTuple):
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


class CandidateTable:
    """Making one empties the temporary table `candidates`."""

    def __init__(self, db: Database) -> None:
        self._db, self._tests = db, AvailabilityTests()
        self._spec_ids: dict[WindowIndexSpec, int] = {}
        db.execute("DELETE FROM candidates")

    def specs(self) -> list[WindowIndexSpec]:
        """A row's `spec` is a position in this list."""
        return list(self._spec_ids)

    def add(self, candidates: list[Candidate], round: int) -> None:
        self._db.executemany(
            f"INSERT INTO candidates VALUES (?, ?, {round:d}{', ?' * 16})",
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

    def release(self) -> None:
        """Drop the match of each selection that has a candidate, and remember it."""
        self._db.execute("DELETE FROM earlier_matches")
        self._db.execute(
            "INSERT OR IGNORE INTO earlier_matches SELECT action, selection, round, backing.record,"
            " strength FROM candidates LEFT JOIN backing USING (action, selection)"
        )
        earlier = "SELECT action, selection FROM earlier_matches"
        self._db.execute(f"DELETE FROM backing WHERE (action, selection) IN ({earlier})")

    def in_order(self) -> Iterator[CandidateRow]:
        rows = self._db.execute(
            f"SELECT {', '.join(CandidateRow._fields)}"
            " FROM candidates JOIN actions ON actions.id = action"
            f" WHERE coalesce(record, spec) IS NOT NULL ORDER BY {', '.join(SERVING_ORDER)}"
        )
        return map(CandidateRow._make, rows)

    def is_matched(self, slot: Slot) -> bool:
        sql = "SELECT 1 FROM backing WHERE action = ? AND selection = ?"
        return self._db.execute(sql, slot).fetchone() is not None

    def pick(self, index: WindowIndex, spec: WindowIndexSpec, row: CandidateRow) -> int | None:
        available = self._tests.sql(row.availability)
        period = Period(from_micros(row.start), from_micros(row.end))
        picks = (index.pick(spec, g, period, available) for g in msgspec.json.decode(row.groups))
        best = min(filter(None, picks), default=None)
        return best.row if best else None

    def take(self, row: CandidateRow, record: int) -> bool:
        """It fails if the record is not available, or the selection has one already."""
        available = self._tests.select_if_available(row.availability)
        sql = f"INSERT OR IGNORE INTO backing SELECT ?, ?, record, ? FROM ({available})"
        return self._db.execute(sql, (row.action, row.selection, row.kind, record)).rowcount > 0

    def is_available(self, record: int, availability: int) -> bool:
        return bool(self._db.column(self._tests.select_if_available(availability), record))

    def swappable(self, action: int, selection: str) -> list[tuple[str, int, int]]:
        """Each selection, record and availability that would do instead, the best first."""
        return self._db.execute(
            "SELECT selection, record, availability FROM candidates WHERE swappable AND action = ?"
            " AND instr(' ' || selection || ' ' || alternatives || ' ', ?)"
            f" ORDER BY {', '.join(RANK_ORDER)}, rowid",
            (action, f" {selection} "),
        ).fetchall()

    def swappable_match(self, record: int) -> Slot | None:
        sql = (
            "SELECT action, selection FROM backing JOIN candidates"
            " USING (action, selection, record) WHERE record = ? AND swappable"
        )
        slot: Slot | None = self._db.execute(sql, (record,)).fetchone()
        return slot

    def move(self, action: int, old: str, new: str, record: int) -> None:
        """The action gives up the match of one selection, and takes the record for another."""
        self._db.execute("DELETE FROM backing WHERE action = ? AND selection = ?", (action, old))
        match = action, new, record, MatchKind.EXCLUSIVE
        self._db.execute("REPLACE INTO backing VALUES (?, ?, ?, ?)", match)

    def rematched_records(self) -> list[int]:
        """Those that an action has gained or lost since `release`, other than by a look-up."""
        changed = self._db.execute(
            f"SELECT earlier.record, backing.record FROM {_EARLIER_AND_NOW}"
            f" WHERE {_HAS_CHANGED} AND (earlier.strength OR backing.strength)"
        )
        return [row for pair in changed for row in pair if row]

    def wanted_records(self) -> list[int]:
        return self._db.column("SELECT record FROM candidates WHERE kind AND record")

    def contested_windows(self) -> Iterator[tuple[int, int, int]]:
        """The spec, start and end of each window whose selection has no match, or a new one."""
        return self._db.execute(
            f"SELECT spec, start, end FROM {_EARLIER_AND_NOW}"
            " JOIN candidates USING (action, selection) WHERE kind AND spec IS NOT NULL"
            f" AND (backing.record IS NULL OR {_HAS_CHANGED})"
        )

    def changes(self) -> Iterator[Any]:
        """For each changed match: the action's times and origin, the round, and the old record."""
        return self._db.execute(
            f"SELECT began, at, origin, round, earlier.record FROM {_EARLIER_AND_NOW}"
            " JOIN actions ON actions.id = action WHERE earlier.record IS NOT backing.record"
        )

    def winners_against(self, action: int, rivals: Sequence[int]) -> set[int]:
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

    def matched_to(self, record: int) -> list[int]:
        sql = "SELECT action FROM backing WHERE record = ? ORDER BY strength DESC"
        return self._db.column(sql, record)

    def name_action(self, key: int) -> str:
        sql = "SELECT action_id || ' of ' || agent FROM actions WHERE id = ?"
        return str(self._db.execute(sql, (key,)).fetchone()[0])

    def name_record(self, row: int) -> str:
        sql = (
            "SELECT records.id || ' in ' || source FROM records"
            " JOIN streams ON streams.id = stream WHERE row = ?"
        )
        return str(self._db.execute(sql, (row,)).fetchone()[0])
