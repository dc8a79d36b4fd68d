"""`auditor prune`: deleting old findings with their evidence, and changing none that stays."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from auditor.claims.pruned_reports import remember_pruned
from auditor.integrity.bundle.past_policies import PastPolicies
from auditor.integrity.removal.noting_uses import bring_up_to_date, note_uses
from auditor.model.errors import BusyError
from auditor.model.time import iso
from auditor.store.database import Database
from auditor.store.filters import FindingFilter
from auditor.store.findings import Findings
from auditor.store.old_rows import OldRows, old_rows
from auditor.store.pruned import Pruned
from auditor.store.pruning import delete_old_rows
from auditor.store.removals import Removal, removing
from auditor.store.uses import Uses, first_whole_day


@dataclass
class Prunable:
    rows: OldRows
    before: datetime
    verdicts: dict[str, int]  # how many findings go, of each verdict
    reports: int
    records: int
    kept: int  # findings from before that time that stay
    findings: FindingFilter

    def __bool__(self) -> bool:
        return bool(self.verdicts or self.reports or self.records)


def is_any_due(db: Database, before: datetime) -> bool:
    with old_rows(db, before) as rows:
        return rows.is_any_due()


@contextmanager
def choosing(db: Database, before: datetime, config: Path | None) -> Iterator[Prunable]:
    """No run may be going on. The server can write meanwhile, as nothing is locked."""
    with old_rows(db, before) as rows:
        rows.choose_actions()
        _note_uses_of_those_that_stay(db, rows, PastPolicies(db, config), first_whole_day(before))
        records, reports = rows.choose_records_and_reports()
        findings = FindingFilter.of_keys(rows.actions())
        verdicts = Findings(db).count(findings).by_verdict
        yield Prunable(
            rows=rows,
            before=before,
            verdicts={str(verdict): count for verdict, count in verdicts.items()},
            reports=reports,
            records=records,
            kept=rows.count_older_findings() - sum(verdicts.values()),
            findings=findings,
        )


def _note_uses_of_those_that_stay(
    db: Database, rows: OldRows, policies: PastPolicies, day: int
) -> None:
    """An old action stays too if a rule of one that stays has consulted its claim."""
    bring_up_to_date(db, policies, day)
    note_uses(db, policies, rows.staying_before(day))
    while consulted := rows.spare_consulted():
        note_uses(db, policies, Uses(db).by_day(consulted))


def prune(db: Database, chosen: Prunable, reason: str, by: str, now: datetime) -> None:
    """It is one transaction, within the block of `choosing`."""
    with removing(db, Removal("prune", iso(now), reason, by, iso(chosen.before))):
        if chosen.rows.is_any_needed_again():
            raise BusyError("an action changed while it was being pruned; nothing was pruned")
        remember_pruned(Pruned(db), chosen.rows.agents_reports, chosen.before)
        delete_old_rows(db, chosen.before, now)
