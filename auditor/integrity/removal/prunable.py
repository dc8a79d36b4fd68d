"""Choosing what can be pruned without changing any finding that stays."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from auditor.integrity.bundle.past_policies import PastPolicies
from auditor.integrity.removal.noting_uses import bring_up_to_date, note_uses
from auditor.model.errors import BusyError
from auditor.model.time import iso, to_micros
from auditor.store.database import Database, json_list
from auditor.store.filters import NEEDS_ATTENTION, FindingFilter
from auditor.store.findings import Findings
from auditor.store.pruned import PRUNED_AGENT
from auditor.store.uses import USED_RECORDS, Uses, first_whole_day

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


@dataclass
class Prunable:
    """The rows themselves are in the temporary tables that `choosing` describes."""

    before: datetime
    verdicts: dict[str, int]  # how many findings go, of each verdict
    reports: int
    records: int
    kept: int  # findings from before that time that stay
    findings: FindingFilter

    def __bool__(self) -> bool:
        return bool(self.verdicts or self.reports or self.records)


def _parameters(db: Database, before: datetime) -> dict[str, object]:
    still_open = Findings(db).action_keys(NEEDS_ATTENTION)
    return {"before": to_micros(before), "iso": iso(before), "open": json_list(still_open)}


def is_any_due(db: Database, before: datetime) -> bool:
    """Whether any action, or any report of something that has no check, may be prunable."""
    with db.temporary_table("old_actions", "(id INTEGER PRIMARY KEY)"):
        sql = f"SELECT EXISTS ({_ACTIONS}) OR EXISTS ({_LEDGER_ROWS})"
        [(is_due,)] = db.execute(sql, _parameters(db, before))
    return bool(is_due)


@contextmanager
def choosing(db: Database, before: datetime, config: Path | None) -> Iterator[Prunable]:
    """No run may be going on. The server can write meanwhile, as nothing is locked.

    In the block, the temporary tables `old_actions`, `old_reports` and `old_records` have the rows
    that are to go, and `Uses` has what the other actions rest on.
    """
    values = _parameters(db, before)
    with (
        db.temporary_table("old_actions", "(id INTEGER PRIMARY KEY)"),
        db.temporary_table("old_reports", "(id INTEGER PRIMARY KEY)"),
        db.temporary_table("old_records", "(row INTEGER PRIMARY KEY)"),
    ):
        db.execute(f"INSERT INTO old_actions {_ACTIONS}", values)
        _note_uses_of_those_that_stay(db, PastPolicies(db, config), first_whole_day(before))
        db.execute(f"INSERT INTO old_records {_RECORDS}", values)
        db.execute(f"INSERT INTO old_reports {_LEDGER_ROWS}", values)
        findings = FindingFilter.of_keys(db.column("SELECT id FROM old_actions"))
        verdicts = Findings(db).count(findings).by_verdict
        older = db.value("SELECT count(*) FROM findings WHERE acted_at < ?", iso(before))
        yield Prunable(
            before=before,
            verdicts={str(verdict): count for verdict, count in verdicts.items()},
            reports=db.value("SELECT count(*) FROM old_reports"),
            records=db.value("SELECT count(*) FROM old_records"),
            kept=older - sum(verdicts.values()),
            findings=findings,
        )


def _note_uses_of_those_that_stay(db: Database, policies: PastPolicies, day: int) -> None:
    """An old action stays too if a rule of one that stays has consulted its claim."""
    bring_up_to_date(db, policies, day)
    note_uses(db, policies, Uses(db).earlier(day, leaving_out="old_actions"))
    sql = "DELETE FROM old_actions WHERE id IN (SELECT action FROM used_claims) RETURNING id"
    while consulted := db.column(sql):
        note_uses(db, policies, Uses(db).by_day(consulted))


def confirm_unchanged(db: Database, before: datetime) -> None:
    """A person may have reviewed a finding, or an agent reported again, since they were chosen."""
    values = _parameters(db, before)
    for chosen, sql in (("old_actions", _ACTIONS), ("old_reports", _LEDGER_ROWS)):
        if db.execute(f"SELECT id FROM {chosen} EXCEPT {sql}", values).fetchall():
            raise BusyError("an action changed while it was being pruned; nothing was pruned")
