"""The filters in a page's address, which have the names of the command line's options."""

from datetime import datetime

from starlette.datastructures import QueryParams

from auditor.model.errors import UsageError
from auditor.model.findings import VERDICTS
from auditor.model.typed_times import parse_period
from auditor.review.selection import FILTERS, parse_words, selection
from auditor.store.database import Database
from auditor.store.filters import NOT_PASS, FindingFilter
from auditor.store.reviews import Reviews
from auditor.store.runs import Runs
from auditor.store.trends import field_names, start_of_latest

_EVERY_STATE = "all"
_MOST_READ = 25_000  # actions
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


def start_of_reading(db: Database, query: QueryParams, now: datetime) -> datetime | None:
    """An extra field is read from each action's reports, which takes seconds for a million.

    So unless a start or all time is asked for, a page reads only the latest actions, and says so.
    """
    since, until = parse_period(query, now)
    return None if since or "all_time" in query else start_of_latest(db, _MOST_READ, until)


def start_of_passes(db: Database, query: QueryParams, now: datetime) -> datetime | None:
    """The time before which the queue leaves out PASSes. It never leaves out another verdict."""
    values = queue_values(query)
    verdicts = parse_words("verdict", values["verdict"], VERDICTS) or VERDICTS
    if values["field"] and not values["review"] and not values["search"] and "PASS" in verdicts:
        return start_of_reading(db, query, now)
    return None


def queue_filter(db: Database, query: QueryParams, now: datetime) -> FindingFilter:
    conversation = FindingFilter.among("conversation", query.getlist("conversation")[:1])
    chosen = selection(queue_values(query), *parse_period(query, now)) & conversation
    if start := start_of_passes(db, query, now):
        chosen &= NOT_PASS | FindingFilter.acted(start, None)
    return chosen


def choices(db: Database) -> dict[str, list[str]]:
    """What the filters' lists offer. None of it is read from the findings, which may be many."""
    rules = Runs(db).rules_by_check()
    return {
        "agent": Reviews(db).agents(),
        "check": sorted(rules),
        "rule": sorted({rule for names in rules.values() for rule in names}),
        "field": field_names(db),
    }
