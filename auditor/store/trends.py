"""Counting verdicts by day, and by an extra field of the claims."""

from collections import Counter, defaultdict
from datetime import date

from auditor.model.findings import Verdict
from auditor.store.database import Database
from auditor.store.filters import FindingFilter
from auditor.store.search import FIELD_VALUE

_SAMPLE = 2000  # reports in which the names of extra fields are looked for


def verdicts_by_value(
    db: Database, chosen: FindingFilter, field: str
) -> dict[str, dict[date, Counter[Verdict]]]:
    """By the field's value, which is empty where the reports lack it, and then by day."""
    value, values = {"agent": "agent", "check": "check_name"}.get(field), chosen.values
    if value is None:
        value, values = FIELD_VALUE, (field, *values)
    counts: dict[str, dict[date, Counter[Verdict]]] = defaultdict(lambda: defaultdict(Counter))
    for text, day, verdict, number in db.execute(
        f"SELECT {value}, substr(acted_at, 1, 10), verdict, count(*) FROM findings"
        f" WHERE {chosen.where} GROUP BY 1, 2, 3",
        values,
    ):
        counts[text][date.fromisoformat(day)][verdict] = number
    return counts


def field_names(db: Database) -> list[str]:
    """The extra fields of the latest reports."""
    latest = f"SELECT extra FROM ledger ORDER BY id DESC LIMIT {_SAMPLE}"
    sql = f"SELECT DISTINCT key FROM ({latest}), json_each(extra) WHERE key NOT LIKE '% as read'"
    return sorted(db.column(sql))
