"""The figures that a monitoring system collects."""

from collections import Counter
from datetime import datetime
from typing import NamedTuple

from auditor.model.findings import Verdict
from auditor.model.time import from_micros
from auditor.store.database import Database
from auditor.store.filters import FOUND_NOTHING, UNREVIEWED, FindingFilter


class FindingGroup(NamedTuple):
    agent: str
    check: str
    verdict: Verdict
    unreviewed: bool


def finding_counts(db: Database) -> Counter[FindingGroup]:
    """Mistyped manual checks are subtracted afterwards, so that an index alone gives the count."""
    return _count(db, FindingFilter()) - _count(db, FOUND_NOTHING)


def _count(db: Database, chosen: FindingFilter) -> Counter[FindingGroup]:
    counts = Counter[FindingGroup]()
    for agent, check, verdict, unreviewed, number in db.execute(
        f"SELECT agent, check_name, verdict, {UNREVIEWED.where}, count(*) FROM findings"
        f" WHERE {chosen.where} GROUP BY verdict, review, stale, agent, check_name",  # as indexed
        chosen.values,
    ):
        counts[FindingGroup(agent, check, verdict, bool(unreviewed))] += number
    return counts


def last_run_start(db: Database, *, complete: bool) -> datetime | None:
    """When the latest `auditor run` began that finished or, if asked, that was also complete."""
    start = db.value(
        "SELECT max(started_at) FROM runs WHERE command = 'run' AND summary IS NOT NULL"
        " AND json_extract(summary, '$.complete') >= ?",
        complete,
    )
    return None if start is None else from_micros(start)
