"""Records in groups and in order of time, with running totals, in a temporary table.

Counting or summing any window then takes two look-ups, however many records it contains.
"""

from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from decimal import Decimal
from math import inf
from typing import NamedTuple

from auditor.model.evidence import DOUBTFUL, WindowIndexSpec, WindowTotal
from auditor.model.reading import Stream
from auditor.model.records import Record
from auditor.model.time import ALWAYS, Period, Periods, to_micros
from auditor.model.values import EXACT
from auditor.store.records import Records

_LISTED = 4  # the earliest records of a window, whose rows come with its total
_EMPTY = WindowTotal(0, Decimal(0), [])
_IN_WINDOW = "window_index WHERE spec = ? AND grp = ? AND void = ? AND at BETWEEN ? AND ?"
_ENTRY = "record, position, before, after"


class _Window(NamedTuple):
    """The parameters of `_IN_WINDOW`."""

    spec: int
    group: str
    void: bool
    start: int
    end: int


class Pick(NamedTuple):
    """A record of a window. The better of two sorts first."""

    is_void: bool
    at: int
    row: int


class WindowIndex:
    """The entries for each `WindowIndexSpec` are built when they are first needed."""

    def __init__(self, records: Records) -> None:
        self._records, self._db = records, records.db
        self._spec_ids: dict[WindowIndexSpec, int] = {}
        self._with_doubtful: set[int] = set()
        self._periods: dict[Stream, Periods] = defaultdict(Periods)

    def extend(self, stream: Stream, period: Period) -> None:
        """The index spans only the periods that the run's actions have asked about."""
        if period != ALWAYS and not self._periods[stream].covers(period):
            self._periods[stream].add(period)
            self.clear()

    def clear(self) -> None:
        if self._spec_ids:
            self._db.execute("DELETE FROM window_index")
            self._spec_ids.clear()
            self._with_doubtful.clear()

    def total(self, spec: WindowIndexSpec, group: str, period: Period) -> WindowTotal:
        window = self._window(spec, group, period)
        earliest = self._db.execute(
            f"SELECT {_ENTRY} FROM {_IN_WINDOW} ORDER BY at, position LIMIT {_LISTED}", window
        ).fetchall()
        if not earliest:
            return _EMPTY
        latest = earliest[-1]
        if len(earliest) == _LISTED:
            latest = self._db.execute(
                f"SELECT {_ENTRY} FROM {_IN_WINDOW} ORDER BY at DESC, position DESC LIMIT 1", window
            ).fetchone()
        _, first_position, total_before, _ = earliest[0]
        _, last_position, _, total_after = latest
        total = EXACT.subtract(Decimal(total_after), Decimal(total_before))
        return WindowTotal(last_position - first_position + 1, total, [row[0] for row in earliest])

    def doubtful(self, spec: WindowIndexSpec, period: Period) -> Iterator[Record]:
        window = self._window(spec, DOUBTFUL, period)
        if window.spec in self._with_doubtful:
            for (row,) in self._db.execute(f"SELECT record FROM {_IN_WINDOW}", window).fetchall():
                yield self._records.get(spec.stream, row)

    def pick(self, spec: WindowIndexSpec, group: str, period: Period, where: str) -> Pick | None:
        """The earliest record that meets `where`, and a void one only if no other does.

        `where` is SQL about `entry.record` and `entry.void`.
        """
        entries = _IN_WINDOW.replace("window_index", "window_index entry")
        for is_void in (False, True):
            window = self._window(spec, group, period, is_void)
            found = self._db.execute(
                f"SELECT at, position, record FROM {entries} AND {where}"
                " ORDER BY at, position LIMIT 1",
                window,
            ).fetchone()
            at, position, row = found or (window.end, inf, None)
            if spec.without is not None:
                self._drop_matched(window._replace(end=at), position, spec.without)
            if row is not None:
                return Pick(is_void, at, row)
        return None

    def _drop_matched(self, window: _Window, position: float, match_kind: int) -> None:
        """Delete the matched records that a pick has stepped over, so that the next need not."""
        self._db.execute(
            f"DELETE FROM {_IN_WINDOW} AND (at, position) < (?, ?) AND EXISTS"
            " (SELECT 1 FROM backing WHERE record = window_index.record AND strength >= ?)",
            (*window, window.end, position, match_kind),
        )

    def _window(
        self, spec: WindowIndexSpec, group: str, period: Period, void: bool = False
    ) -> _Window:
        if not self._periods[spec.stream].covers(period):  # unplanned, so leave room for the next
            self._periods[spec.stream].add(period.widened(timedelta(days=1)))
            self.clear()
        spec_id = self._spec_ids.get(spec)
        if spec_id is None:
            spec_id = self._spec_ids[spec] = len(self._spec_ids)
            self._build(spec, spec_id)
        return _Window(spec_id, group, void, to_micros(period.start), to_micros(period.end))

    def _build(self, spec: WindowIndexSpec, spec_id: int) -> None:
        running: dict[str, tuple[int, Decimal]] = {}  # each group's count and total so far
        for period in self._periods[spec.stream]:
            for batch in self._records.during(
                spec.stream, period, unmatched_by=spec.without, fresh=spec.fresh_only or None
            ):
                entries = []
                for stored in batch:
                    row, record = stored.row, stored.record
                    at, void = to_micros(record.at), spec.for_matching and record.state == "void"
                    for group, amount in spec.place(record):
                        count, before = running.get(group, (0, Decimal(0)))
                        after = EXACT.add(before, amount)
                        running[group] = count + 1, after
                        entries.append((group, at, count, row, void, str(before), str(after)))
                self._db.executemany(
                    f"INSERT INTO window_index VALUES ({spec_id}, ?, ?, ?, ?, ?, ?, ?)", entries
                )
        if DOUBTFUL in running:
            self._with_doubtful.add(spec_id)
