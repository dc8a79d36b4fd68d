"""The filters in a page's address, which have the names of the command line's options."""

from datetime import datetime

from starlette.datastructures import QueryParams

from auditor.model.errors import UsageError
from auditor.model.typed_times import parse_period
from auditor.review.selection import FILTERS, selection
from auditor.store.database import Database
from auditor.store.filters import FindingFilter
from auditor.store.reviews import Reviews
from auditor.store.runs import Runs
from auditor.store.trends import field_names

_EVERY_STATE = "all"
_MOST_WORDS = 20  # SQLite limits the depth of a query.


def filter_values(query: QueryParams) -> dict[str, list[str]]:
    """A form sends its empty boxes too."""
    values = {
        name: [text.strip() for text in query.getlist(name) if text.strip()] for name in FILTERS
    }
    if sum(len(text.split()) for texts in values.values() for text in texts) > _MOST_WORDS:
        raise UsageError(f"give at most {_MOST_WORDS} words in the search and the filters")
    return values


def queue_values(query: QueryParams) -> dict[str, list[str]]:
    """The queue has the open findings, unless another state of review is asked for."""
    values = filter_values(query)
    states = values["review"] or ["open"]
    return values | {"review": [] if _EVERY_STATE in states else states}


def queue_filter(query: QueryParams, now: datetime) -> FindingFilter:
    conversation = FindingFilter.among("conversation", query.getlist("conversation")[:1])
    return selection(queue_values(query), *parse_period(query, now)) & conversation


def choices(db: Database) -> dict[str, list[str]]:
    """What the filters' lists offer. None of it is read from the findings, which may be many."""
    rules = Runs(db).rules_by_check()
    return {
        "agent": Reviews(db).agents(),
        "check": sorted(rules),
        "rule": sorted({rule for names in rules.values() for rule in names}),
        "field": field_names(db),
    }
