"""Counting verdicts by day, and by an extra field of the claims."""

from collections import Counter, defaultdict
from datetime import date, datetime

from auditor.model.findings import Verdict
from auditor.model.time import ALWAYS, from_micros, to_micros
from auditor.store.database import Database, to_json
from auditor.store.filters import FindingFilter
from auditor.store.search import AS_TEXT, FIELD_VALUE
from auditor.store.statistics import KIND

# The extra fields of the latest reports, which are enough to suggest names and values from.
_LATEST = "(SELECT extra FROM ledger ORDER BY id DESC LIMIT 2000), json_each(extra)"


def verdicts_by_value(
    db: Database, chosen: FindingFilter, field: str
) -> dict[str, dict[date, Counter[Verdict]]]:
    """By the field's value, which is empty where the reports lack it, and then by day."""
    value, values = {"agent": "agent", "check": "check_name"}.get(field), chosen.values
    groups = f"{KIND}, 2"  # These need no sorting.
    if value is None:
        value, values, groups = FIELD_VALUE, (field, *values), "1, 2, 3"
    counts: dict[str, dict[date, Counter[Verdict]]] = defaultdict(lambda: defaultdict(Counter))
    for text, day, verdict, number in db.execute(
        f"SELECT {value}, substr(acted_at, 1, 10), verdict, count(*) FROM findings"
        f" WHERE {chosen.where} GROUP BY {groups}",
        values,
    ):
        counts[text][date.fromisoformat(day)][verdict] += number
    return counts


def start_of_latest(db: Database, count: int, until: datetime | None) -> datetime | None:
    """The time from which there are this many actions, or None if there are not that many."""
    sql = "SELECT at FROM actions WHERE at < ? ORDER BY at DESC LIMIT 1 OFFSET ?"
    found = db.column(sql, to_micros(until or ALWAYS.end), count)
    return from_micros(found[0]) if found else None


def field_names(db: Database) -> list[str]:
    """The extra fields of the latest reports."""
    return sorted(db.column(f"SELECT DISTINCT key FROM {_LATEST} WHERE key NOT LIKE '% as read'"))


def field_values(db: Database, name: str) -> list[str]:
    """The values that an extra field has in the latest reports."""
    sql = f"SELECT DISTINCT {AS_TEXT} FROM {_LATEST} WHERE key = ? AND value IS NOT NULL"
    return sorted(db.column(sql, name))


def is_reported(db: Database, name: str, value: str = "") -> bool:
    """Whether any report has this extra field, and this value if one is given."""
    field = f"{to_json(name)}:"
    forms = (
        [field + end for end in (to_json(value), f"{value},", value + "}")] if value else [field]
    )
    found = " OR ".join("instr(extra, ?)" for _ in forms)
    return db.exists(f"ledger WHERE {found}", *forms)
