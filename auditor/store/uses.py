"""Which records, claims, keys and periods the findings of each day rest on.

The tables may name more than is still used. They never name less, up to the run that they note.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime

from auditor.model.time import Period, Periods, from_micros, to_micros
from auditor.store.database import AMONG_ACTIONS, Queries, json_list

_DAY = 86_400_000_000  # microseconds
EARLIEST_DAY = -(10**6)
JUDGED = "NOT frozen AND judgement IS NOT NULL"  # for the table `actions`
_TABLES = ("used_records", "used_claims", "used_keys", "used_periods")
_WIDEN = (
    "ON CONFLICT DO UPDATE SET first_day = min(first_day, excluded.first_day),"
    " last_day = max(last_day, excluded.last_day)"
)
# Each used record, with the days of a use. One may be used in several ways.
USED_RECORDS = """
SELECT record, first_day, last_day FROM used_records UNION ALL
SELECT record, first_day, last_day FROM used_keys CROSS JOIN record_keys USING (stream, key, value)
"""


def first_whole_day(time: datetime) -> int:
    """The number of the first day that begins at this time or later."""
    return -(-to_micros(time) // _DAY)


class Uses(Queries):
    def unnoted(self, since: int) -> dict[int, list[int]]:
        """By day, the judged actions from that day on whose uses have yet to be noted."""
        noted = self._db.execute("SELECT run_id, since FROM uses_noted").fetchone()
        run_id, noted_since = noted or (0, since)
        judged_later = (
            "SELECT id FROM findings CROSS JOIN actions USING (action_id, agent) WHERE run_id > ?"
            " UNION SELECT id FROM actions WHERE at >= ? AND at < ?"
        )
        condition = f"+at >= ? AND id IN ({judged_later})"
        return self._by_day(condition, since * _DAY, run_id, since * _DAY, noted_since * _DAY)

    def earlier(self, day: int, leaving_out: str) -> dict[int, list[int]]:
        """By day, the judged actions from before that day that are not in the given table."""
        return self._by_day(f"at < ? AND id NOT IN {leaving_out}", day * _DAY)

    def by_day(self, keys: Collection[int]) -> dict[int, list[int]]:
        return self._by_day("id IN (SELECT value FROM json_each(?))", json_list(keys))

    def _by_day(self, condition: str, *values: object) -> dict[int, list[int]]:
        days = defaultdict(list)
        sql = f"SELECT at, id FROM actions WHERE {JUDGED} AND {condition} ORDER BY +at"
        for at, key in self._db.execute(sql, values):
            days[at // _DAY].append(key)
        return days

    def add(
        self, day: int, windows: Mapping[int, Periods], claims: Iterable[tuple[str, str]]
    ) -> None:
        """Add these, and what the temporary tables `seen` and `consulted` hold."""
        db = self._db
        periods = [(s, *map(to_micros, each), day) for s in windows for each in windows[s]]
        # A look-up by id needs no note of its own, unless it has left coverage behind.
        keys = (
            "consulted c WHERE key NOT IN ('', 'id') OR key = 'id' AND EXISTS (SELECT 1 FROM"
            " coverage WHERE (stream, key, value) = (+c.stream, +c.key, +c.value))"
        )
        with db.transaction():
            db.execute(
                f"INSERT INTO used_records SELECT row, ?1, ?1 FROM seen WHERE true {_WIDEN}", (day,)
            )
            db.execute(f"INSERT INTO used_keys SELECT *, ?1, ?1 FROM {keys} {_WIDEN}", (day,))
            db.execute(
                "INSERT INTO used_claims SELECT id, ?1, ?1 FROM actions"
                f" WHERE {AMONG_ACTIONS} {_WIDEN}",
                (day, json_list(claims)),
            )
            db.executemany(f"INSERT INTO used_periods VALUES (?, ?, ?, ?4, ?4) {_WIDEN}", periods)

    def mark_noted(self, since: int) -> None:
        """Call it once all from that day on is noted. It drops what only earlier days use."""
        with self._db.transaction():
            for table in _TABLES:
                self._db.execute(f"DELETE FROM {table} WHERE last_day < ?", (since,))
            sql = "REPLACE INTO uses_noted SELECT 1, coalesce(max(run_id), 0), ? FROM findings"
            self._db.execute(sql, (since,))

    def expiring_streams(self) -> set[int]:
        return set(self._db.column("SELECT DISTINCT stream FROM coverage WHERE gap = 'expired'"))

    def periods(self, stream: int) -> Periods:
        rows = self._db.execute("SELECT start, end FROM used_periods WHERE stream = ?", (stream,))
        return Periods(Period(*map(from_micros, row)) for row in rows)

    def actions_using(self, records: str, keys: str, claims: Collection[int]) -> list[int]:
        """The judged actions of the days that use any of these. The first two are queries."""
        days = (
            f"SELECT first_day, last_day FROM ({USED_RECORDS}) WHERE record IN ({records})"
            " UNION SELECT first_day, last_day FROM used_periods p WHERE EXISTS (SELECT 1"
            f" FROM records WHERE row IN ({records}) AND +stream = p.stream"
            " AND +at BETWEEN start AND end)"
            " UNION SELECT first_day, last_day FROM used_keys"
            f" WHERE (stream, key, value) IN ({keys})"
            " UNION SELECT first_day, last_day FROM used_claims"
            " WHERE action IN (SELECT value FROM json_each(?))"
        )
        spans = Periods(
            Period(from_micros(first * _DAY), from_micros((last + 1) * _DAY - 1))
            for first, last in self._db.execute(days, (json_list(claims),))
        )
        sql = f"SELECT id FROM actions WHERE {JUDGED} AND at BETWEEN ? AND ? ORDER BY at"
        return [key for span in spans for key in self._db.column(sql, *map(to_micros, span))]
