"""The actions, reports and records that are old enough to be pruned, and that nothing needs."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

import msgspec

from auditor.model.claims import AgentReport
from auditor.model.time import iso, to_micros
from auditor.store.database import Database, json_list
from auditor.store.filters import NEEDS_ATTENTION
from auditor.store.findings import Findings
from auditor.store.pruned import PRUNED_AGENT
from auditor.store.uses import USED_RECORDS, Uses

_REPORT = msgspec.json.Decoder(AgentReport)
_REPORTS = "ledger INDEXED BY ledger_by_action WHERE action_id = a.action_id AND agent = a.agent"
# Whether the guard or the next run still needs the reports of `a`, an id with its agent.
_IS_NEEDED = f"""
EXISTS (SELECT 1 FROM {_REPORTS} AND (at >= :before OR id > (SELECT total(row) FROM taken_in)))
OR (a.action_id, a.agent) IN (SELECT action_id, agent FROM incidents WHERE resolved_at IS NULL)
OR EXISTS (SELECT 1 FROM admissions WHERE action_id = a.action_id AND agent = a.agent AND (
    state IN ('pending', 'denied') OR changed OR decided_at >= :before
    OR owed_after IS NOT NULL AND NOT EXISTS (SELECT 1 FROM {_REPORTS} AND status != 'attempt')
    -- An approval may have lifted a denial.
    OR state = 'approved' AND agent IN (SELECT agent FROM admissions WHERE state = 'denied')
))
"""
_ACTIONS = f"""
SELECT id FROM actions a LEFT JOIN findings USING (action_id, agent)
WHERE at < :before AND coalesce(acted_at, '') < :iso AND agent != '{PRUNED_AGENT}'
AND NOT open AND void != 1 AND id NOT IN (SELECT value FROM json_each(:open))
AND NOT ({_IS_NEEDED})
"""
# A manual check may have been given to an agent after its report was stored.
_LEDGER_ROWS = f"""
SELECT id FROM ledger a WHERE at < :before AND NOT EXISTS (
    SELECT 1 FROM actions WHERE action_id = a.action_id AND (agent = a.agent OR a.origin = 'typed')
    AND id NOT IN old_actions
) AND NOT ({_IS_NEEDED})
"""
_STAYS = f"id NOT IN old_actions AND agent != '{PRUNED_AGENT}'"
_RECORDS = f"""
SELECT row FROM streams CROSS JOIN records r ON stream = streams.id WHERE at < :before
AND NOT EXISTS (SELECT 1 FROM backing JOIN actions ON id = action WHERE record = row AND {_STAYS})
AND NOT EXISTS (SELECT 1 FROM used_periods WHERE stream = r.stream AND at BETWEEN start AND end)
AND row NOT IN (SELECT record FROM ({USED_RECORDS}))
"""


class OldRows:
    """Obtained from `old_rows`. The chosen rows are in the temporary tables that it makes."""

    def __init__(self, db: Database, before: datetime) -> None:
        self._db, self._before = db, before

    def _parameters(self) -> dict[str, object]:
        before, still_open = self._before, Findings(self._db).action_keys(NEEDS_ATTENTION)
        return {"before": to_micros(before), "iso": iso(before), "open": json_list(still_open)}

    def is_any_due(self) -> bool:
        """Whether any action, or any report of something that has no check, may be prunable."""
        sql = f"SELECT EXISTS ({_ACTIONS}) OR EXISTS ({_LEDGER_ROWS})"
        [(is_due,)] = self._db.execute(sql, self._parameters())
        return bool(is_due)

    def choose_actions(self) -> None:
        self._db.execute(f"INSERT INTO old_actions {_ACTIONS}", self._parameters())

    def staying_before(self, day: int) -> dict[int, list[int]]:
        """By day, the judged actions from before that day that have not been chosen."""
        return Uses(self._db).earlier(day, leaving_out="old_actions")

    def spare_consulted(self) -> list[int]:
        """Take back the actions whose claims a remaining finding rests on, and return them."""
        sql = "DELETE FROM old_actions WHERE id IN (SELECT action FROM used_claims) RETURNING id"
        return self._db.column(sql)

    def choose_records_and_reports(self) -> tuple[int, int]:
        """Return how many there are of each."""
        db, values = self._db, self._parameters()
        records = db.execute(f"INSERT INTO old_records {_RECORDS}", values).rowcount
        return records, db.execute(f"INSERT INTO old_reports {_LEDGER_ROWS}", values).rowcount

    def actions(self) -> list[int]:
        return self._db.column("SELECT id FROM old_actions")

    def agents_reports(self) -> Iterator[AgentReport]:
        reports = "old_reports CROSS JOIN full_ledger USING (id) WHERE origin != 'typed'"
        for (stored,) in self._db.execute(f"SELECT report FROM {reports}"):
            yield _REPORT.decode(stored)

    def count_older_findings(self) -> int:
        """Those that stay are counted too."""
        sql = "SELECT count(*) FROM findings WHERE acted_at < ?"
        return int(self._db.value(sql, iso(self._before)))

    def is_any_needed_again(self) -> bool:
        """A person may have reviewed a finding, or an agent reported again, since the choice."""
        values = self._parameters()
        return any(
            self._db.execute(f"SELECT id FROM {chosen} EXCEPT {sql}", values).fetchall()
            for chosen, sql in (("old_actions", _ACTIONS), ("old_reports", _LEDGER_ROWS))
        )


@contextmanager
def old_rows(db: Database, before: datetime) -> Iterator[OldRows]:
    with (
        db.temporary_table("old_actions", "(id INTEGER PRIMARY KEY)"),
        db.temporary_table("old_reports", "(id INTEGER PRIMARY KEY)"),
        db.temporary_table("old_records", "(row INTEGER PRIMARY KEY)"),
    ):
        yield OldRows(db, before)
