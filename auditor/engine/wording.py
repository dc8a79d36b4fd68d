"""Putting records, and the titles that a check gives them, into sentences."""

import re
from functools import cache

from auditor.model.records import Record
from auditor.model.values import format_value

# In "notes on the ticket", the noun ends where the preposition starts.
_AFTER_NOUN = re.compile(
    r" (?:after|at|before|by|for|from|in|like|of|on|since|that|to|while|with) .*"
)
_PLURAL = re.compile(r".*(?:[^isu]s|people|children)")


@cache
def is_plural(title: str) -> bool:
    return bool(_PLURAL.fullmatch(_AFTER_NOUN.sub("", title)))


def with_article(title: str) -> str:
    if is_plural(title):
        return title
    return f"{'an' if title[0] in 'aeiou' else 'a'} {title}"


def with_time(record: Record) -> str:
    what = record.describe()
    return what if record.is_undated() else f"{what} at {format_value(record.at)}"
