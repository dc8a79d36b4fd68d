"""Names in filters that no finding has."""

import json
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches

from auditor.review.selection import assignee_of, parse_fields
from auditor.store.database import Database
from auditor.store.filters import NOT_PASS, FindingFilter
from auditor.store.findings import Findings
from auditor.store.reviews import Reviews
from auditor.store.trends import field_names, field_values, is_reported


def misspelt_names(
    filters: Mapping[str, Sequence[str] | None], database: Database, by_field: str | None = None
) -> Iterator[str]:
    """Warn of each name that no finding has, since an empty list could look like good news."""
    for option, column in (("agent", "agent"), ("check", "check_name"), ("rule", "flagged")):
        if not (given := filters.get(option)):
            continue
        names = Findings(database).distinct(
            column, NOT_PASS if option == "rule" else FindingFilter()
        )
        if option == "rule":
            names = sorted({rule for flagged in names for rule in json.loads(flagged)})
        for name in (name for name in given if names and name not in names):
            state = " broken or undecided" if option == "rule" else ""
            yield f"No finding has the {option} {name!r}{state}; there are {_nearest(name, names)}."
    assignees = Reviews(database).assignees()
    for name in filter(None, map(assignee_of, filters.get("assignee") or ())):
        if name.lower() not in map(str.lower, assignees):
            yield f"No finding has the assignee {name!r}; there are {_nearest(name, assignees)}."
    fields = parse_fields(filters.get("field") or ())
    if by_field and by_field not in ("agent", "check"):
        fields.setdefault(by_field, [])
    for name, values in fields.items():
        if name not in (known := field_names(database)) and not is_reported(database, name):
            yield f"No claim has the extra field {name!r}; there are {_nearest(name, known)}."
            continue
        recent = field_values(database, name)
        for value in values:
            if value and value not in recent and not is_reported(database, name, value):
                yield f"No claim has the {name} {value!r}; there are {_nearest(value, recent)}."


def _nearest(name: str, names: Sequence[str]) -> str:
    return ", ".join(get_close_matches(name, names, 10, 0)) or "none"
