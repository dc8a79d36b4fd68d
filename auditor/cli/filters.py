"""The options that select findings, and the `FindingFilter` that they add up to."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, get_args

from typer import Argument, Context, Option

from auditor.cli import options
from auditor.cli.completion import check_names, word_option
from auditor.model.findings import SEVERITIES, VERDICTS, ClaimTruth
from auditor.model.typed_times import parse_period
from auditor.review.lookup import find_action
from auditor.review.selection import REVIEW_WORDS, selection
from auditor.store.database import Database
from auditor.store.filters import FindingFilter

Words = list[str] | None
ActionIds = Annotated[Words, Argument(metavar="[ACTION]...", help="Action ids; or give filters.")]
Verdicts = Annotated[Words, word_option(VERDICTS, "FAIL, UNKNOWN, PENDING or PASS.")]
Claims = Annotated[Words, word_option(get_args(ClaimTruth), "Such as contradicted or missing.")]
Agents = Annotated[Words, Option(metavar="NAME", help="Only this agent's actions.")]
Checks = Annotated[
    Words, Option(metavar="NAME", help="Only this check's actions.", autocompletion=check_names)
]
Rules = Annotated[Words, Option(metavar="NAME", help="Where this rule is broken or undecided.")]
Reviews = Annotated[Words, word_option(REVIEW_WORDS, "open, unreviewed, closed, or a decision.")]
Severities = Annotated[Words, word_option(SEVERITIES, "critical, high, medium or low.")]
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
    return parse_period(given, now, zone, "--")


def from_actions_and_options(
    context: Context, database: Database, names: Sequence[str]
) -> FindingFilter:
    agents = context.params.get("agent") or []
    named = [find_action(database, name, agents).claim for name in names]
    finding_filter = from_options(context)
    return finding_filter & FindingFilter.of_actions(named) if named else finding_filter
