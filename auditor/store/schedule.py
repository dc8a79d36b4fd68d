"""The active actions that are asleep, and the ways of waking them.

An active action with no row in `schedule` is awake, and the next run judges it. Triggers wake an
action when its own row changes, and when it is reviewed.
"""

from collections.abc import Iterable
from datetime import datetime

from auditor.model.claims import Claim
from auditor.model.time import Period, iso, to_micros
from auditor.store.database import Queries, json_list
from auditor.store.filters import WATCHED

_WITH_FINDINGS = (
    "schedule CROSS JOIN actions a ON a.id = action JOIN findings USING (action_id, agent)"
)


class Schedule(Queries):
    def count(self) -> int:
        return int(self._db.value("SELECT count(*) FROM schedule"))

    def is_empty(self) -> bool:
        return not self._db.exists("schedule")

    def outdated(self) -> tuple[int, str | None]:
        """How many sleeping actions keep earlier settings, and the time of the earliest."""
        sql = f"SELECT count(*), min(acted_at) FROM {_WITH_FINDINGS} WHERE outdated"
        count, earliest = self._db.execute(sql).fetchone()
        return count, earliest

    def agents(self) -> list[str]:
        """The agents that have reported actions that are not final."""
        return self._db.column(
            f"SELECT DISTINCT agent FROM findings WHERE {WATCHED.where} AND origin = 'agent'"
        )

    def note_changed_matches(self, rows: Iterable[int]) -> None:
        """For `Dependencies.take_affected`. Triggers note the records that themselves change."""
        sql = "INSERT OR IGNORE INTO changed_records SELECT value, 1 FROM json_each(?)"
        self._db.execute(sql, (json_list(rows),))

    def wake_all(self) -> None:
        with self._db.transaction():
            for table in ("dependencies", "schedule", "changed_records"):
                self._db.execute(f"DELETE FROM {table}")

    def wake(self, keys: Iterable[int]) -> None:
        self._wake("action IN (SELECT value FROM json_each(?))", json_list(keys))

    def wake_due(self, now: datetime) -> None:
        """The end of a watch is taken from the sealed finding, so no edit here can put it off."""
        self._wake("due <= ?", to_micros(now))
        ended = (
            "findings JOIN actions USING (action_id, agent) WHERE NOT final AND watch_until <= ?"
        )
        self._wake(f"action IN (SELECT id FROM {ended})", iso(now))

    def wake_during(self, period: Period) -> None:
        overlapping = "SELECT id FROM actions WHERE open AND at >= ? AND began <= ?"
        self._wake(f"action IN ({overlapping})", *map(to_micros, period))

    def wake_consulting(self, claims: Iterable[Claim]) -> None:
        """Wake the actions that have looked for other claims with one of these claims' values."""
        if self._db.exists("claim_dependencies"):
            consulting = "SELECT action FROM claim_dependencies WHERE param = ? AND value = ?"
            values = [each for claim in claims for each in claim.params.items()]
            self._db.executemany(f"DELETE FROM schedule WHERE action IN ({consulting})", values)

    def wake_matched_to(self, rows: Iterable[int]) -> None:
        matched = "SELECT action FROM json_each(?) CROSS JOIN backing ON record = value"
        self._wake(f"action IN ({matched})", json_list(rows))

    def wake_matched_during(self, stream_id: int, period: Period) -> None:
        """Wake the actions that are matched to a record of this period."""
        matched = (
            "SELECT action FROM records CROSS JOIN backing ON record = row"
            " WHERE stream = ? AND records.at BETWEEN ? AND ?"
        )
        self._wake(f"action IN ({matched})", stream_id, *map(to_micros, period))

    def _wake(self, condition: str, *values: object) -> None:
        with self._db.transaction():
            self._db.execute(f"DELETE FROM schedule WHERE {condition}", values)
