"""The stored coverage: what each run has read in full, and why it could not read the rest."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from auditor.model.reading import Coverage, Stream
from auditor.model.records import Record
from auditor.model.time import TICK, Period, Periods, from_micros, to_micros
from auditor.model.values import Cause
from auditor.store.database import as_table, json_list
from auditor.store.pruned import Pruned
from auditor.store.records import Records
from auditor.store.removals import stored_eraser

# A reading by key: the cause of its gap or "", its period in microseconds, and the gap's reason.
Reading = tuple[Cause, int, int, str]


def could_not_read(source: str) -> str:
    return f"{source} could not be read: "


class CoverageLog:
    def __init__(self, records: Records) -> None:
        self._records, self._db = records, records.db

    def save(self, source: str, coverage: Sequence[Coverage]) -> None:
        rows, erase = [], stored_eraser(self._db) or str
        for type, want, gap in sorted(coverage, key=lambda each: each.want.value):
            request = self._records.stream_id(Stream(source, type)), want.key, erase(want.value)
            period = to_micros(want.period.start), to_micros(want.period.end)
            why = (gap.cause, erase(gap.reason)) if gap else ("", None)
            rows.append((*request, *period, self._records.read_at, *why))
        self._db.executemany(
            "INSERT INTO coverage VALUES (?1, ?2, ?3, ?4, ?5, ?6, 0, ?7, ?8, ?6)"
            " ON CONFLICT DO UPDATE SET last_read = ?6, reason = ?8",
            rows,
        )

    def by_value(
        self, stream: Stream, key: str, values: Collection[str]
    ) -> dict[str, list[Reading]]:
        """This run's readings by each of these values, complete ones first.

        A reading within another of the same cause is left out, so later starts have later ends.
        """
        given, texts = as_table(values, 4)
        rows = self._db.execute(
            f"SELECT c.value, gap, start, end, reason FROM {given} given CROSS JOIN coverage c"
            " WHERE stream = ?1 AND c.key = ?2 AND c.value = given.value AND last_read = ?3"
            f" UNION ALL SELECT r.id, '', -1 << 62, 1 << 62, NULL FROM {given} CROSS JOIN"
            " records r WHERE ?2 = 'id' AND stream = ?1 AND r.id = value AND last_read = ?3"
            " ORDER BY 2, 3",
            (self._records.stream_id(stream), key, self._records.read_at, *texts),
        )
        readings: dict[str, list[Reading]] = defaultdict(list)
        for row in rows:
            earlier = readings[row[0]]
            if not earlier or earlier[-1][0] != row[1] or earlier[-1][2] < row[3]:
                earlier.append(row[1:])
        return readings

    def uncovered(
        self, stream: Stream, key: str, values: Collection[str], since: datetime
    ) -> list[str]:
        sql = (
            "SELECT given.value FROM json_each(?) given WHERE NOT EXISTS (SELECT 1 FROM coverage"
            " WHERE stream = ? AND coverage.key = ? AND value = given.value"
            " AND (last_read = ? OR last_read >= ? AND gap = ''))"
        )
        stream_id, now = self._records.stream_id(stream), self._records.read_at
        return self._db.column(sql, json_list(values), stream_id, key, now, to_micros(since))

    def settled(self, source: str, type: type[Record], after: timedelta) -> Periods:
        stream = self._records.stream_id(Stream(source, type))
        rows = self._db.execute(
            "SELECT start, min(end, last_read - ?) AS until, last_read FROM coverage"
            " WHERE stream = ? AND key = '' AND gap = '' AND start <= until",
            (after // TICK, stream),
        )
        return Pruned(self._db).still_covered(stream, rows.fetchall())

    def windows(self, stream: Stream) -> list[tuple[Period, Cause, str]]:
        """This run's readings by time, each with the cause of its gap or "", and the reason."""
        rows = self._db.execute(
            "SELECT start, end, gap, reason FROM coverage"
            " WHERE stream = ? AND key = '' AND last_read = ?",
            (self._records.stream_id(stream), self._records.read_at),
        )
        return [(Period(from_micros(a), from_micros(b)), cause, why) for a, b, cause, why in rows]
