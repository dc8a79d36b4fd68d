"""Names in filters that no finding has."""

import json
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches

from auditor.review.selection import assignee_of, parse_fields
from auditor.store import search
from auditor.store.database import Database
from auditor.store.findings import Findings
from auditor.store.reviews import Reviews
from auditor.store.trends import field_names


def misspelt_names(
    filters: Mapping[str, Sequence[str] | None], database: Database, by_field: str | None = None
) -> Iterator[str]:
    """Warn of each name that no finding has, since an empty list could look like good news."""
    for option, column in (("agent", "agent"), ("check", "check_name"), ("rule", "flagged")):
        if not (given := filters.get(option)):
            continue
        names = Findings(database).distinct(column)
        if option == "rule":
            names = sorted({rule for flagged in names for rule in json.loads(flagged)})
        for name in (name for name in given if names and name not in names):
            state = " broken or undecided" if option == "rule" else ""
            nearest = ", ".join(get_close_matches(name, names, 10, 0))
            yield f"No finding has the {option} {name!r}{state}; there are {nearest}."
    assignees = Reviews(database).assignees()
    for name in filter(None, map(assignee_of, filters.get("assignee") or ())):
        if name.lower() not in map(str.lower, assignees):
            nearest = ", ".join(get_close_matches(name, assignees, 10, 0)) or "none"
            yield f"No finding has the assignee {name!r}; there are {nearest}."
    fields = {*parse_fields(filters.get("field") or ()), by_field or "agent"}
    for name in sorted(fields - {"agent", "check"}):
        is_recent = name in field_names(database)
        if not is_recent and not any(Findings(database).select(~search.with_field(name, [""]), 1)):
            nearest = ", ".join(get_close_matches(name, field_names(database), 10, 0)) or "none"
            yield f"No claim has the extra field {name!r}; there are {nearest}."
