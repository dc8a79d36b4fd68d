"""The options that select findings, and the `FindingFilter` that they add up to."""

import json
from collections.abc import Iterator, Sequence
from datetime import datetime
from difflib import get_close_matches
from typing import Annotated

from typer import Argument, Context, Option

from auditor.cli import options
from auditor.cli.completion import check_names
from auditor.model.errors import UsageError
from auditor.review.lookup import find_action
from auditor.review.selection import assignee_of, parse_fields, selection
from auditor.store import search
from auditor.store.database import Database
from auditor.store.filters import FindingFilter
from auditor.store.findings import Findings
from auditor.store.reviews import Reviews as StoredReviews
from auditor.store.trends import field_names

Words = list[str] | None
ActionIds = Annotated[Words, Argument(metavar="[ACTION]...", help="Action ids; or give filters.")]
Verdicts = Annotated[Words, Option(metavar="WORD", help="FAIL, UNKNOWN, PENDING or PASS.")]
Claims = Annotated[Words, Option(metavar="WORD", help="Such as contradicted or missing.")]
Agents = Annotated[Words, Option(metavar="NAME", help="Only this agent's actions.")]
Checks = Annotated[
    Words, Option(metavar="NAME", help="Only this check's actions.", autocompletion=check_names)
]
Rules = Annotated[Words, Option(metavar="NAME", help="Where this rule is broken or undecided.")]
Reviews = Annotated[Words, Option(metavar="WORD", help="open, unreviewed, closed, or a decision.")]
Severities = Annotated[Words, Option(metavar="WORD", help="critical, high, medium or low.")]
Assignees = Annotated[Words, Option(metavar="NAME", help="Assigned to this person, or nobody.")]
Fields = Annotated[Words, Option(metavar="NAME=VALUE", help="By an extra field of the claim.")]
Search = Annotated[Words, Option(metavar="TEXT", help="An id, an amount, or any words.")]
ByField = Annotated[
    str | None, Option(metavar="FIELD", help="Failure rates by agent, check or an extra field.")
]
Since = Annotated[str | None, Option(metavar="TIME", help="Actions at or after this time.")]
Until = Annotated[str | None, Option(metavar="TIME", help="Actions before this time.")]


def from_options(context: Context) -> FindingFilter:
    """Combine whichever of these options the command has."""
    return selection(context.params, *period(context))


def period(context: Context) -> tuple[datetime | None, datetime | None]:
    given = context.params
    now, zone = options.host(context).clock(), options.parse_zone(given.get("timezone"))
    since, until = (
        options.parse_time_option(f"--{name}", given[name], now, zone) if given.get(name) else None
        for name in ("since", "until")
    )
    if since and until and since >= until:
        raise UsageError("--since must be before --until, which is not included")
    return since, until


def misspelt_names(
    context: Context, database: Database, by_field: str | None = None
) -> Iterator[str]:
    """Warn of each name that no finding has, since an empty list could look like good news."""
    for option, column in (("agent", "agent"), ("check", "check_name"), ("rule", "flagged")):
        if not (given := context.params.get(option)):
            continue
        names = Findings(database).distinct(column)
        if option == "rule":
            names = sorted({rule for flagged in names for rule in json.loads(flagged)})
        for name in (name for name in given if names and name not in names):
            state = " broken or undecided" if option == "rule" else ""
            nearest = ", ".join(get_close_matches(name, names, 10, 0))
            yield f"No finding has the {option} {name!r}{state}; there are {nearest}."
    assignees = StoredReviews(database).assignees()
    for name in filter(None, map(assignee_of, context.params.get("assignee") or ())):
        if name.lower() not in map(str.lower, assignees):
            nearest = ", ".join(get_close_matches(name, assignees, 10, 0)) or "none"
            yield f"No finding has the assignee {name!r}; there are {nearest}."
    fields = {*parse_fields(context.params.get("field") or ()), by_field or "agent"}
    for name in sorted(fields - {"agent", "check"}):
        is_recent = name in field_names(database)
        if not is_recent and not any(Findings(database).select(~search.with_field(name, [""]), 1)):
            nearest = ", ".join(get_close_matches(name, field_names(database), 10, 0)) or "none"
            yield f"No claim has the extra field {name!r}; there are {nearest}."


def from_actions_and_options(
    context: Context, database: Database, names: Sequence[str]
) -> FindingFilter:
    agents = context.params.get("agent") or []
    named = [find_action(database, name, agents).claim for name in names]
    finding_filter = from_options(context)
    return finding_filter & FindingFilter.of_actions(named) if named else finding_filter
