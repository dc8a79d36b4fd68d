"""The things that a tool's result lists, which show what ids and descriptions belong together."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice
from typing import Any

from msgspec import Struct

from auditor.statements.kinds import StatementKind, Values
from auditor.traces.answers import Answer

_MOST = 50  # of one result
_DEEPEST = 4
_DESCRIBES = re.compile(
    r"(?i)(.*_)?(name|plan|product|title|description|items?|nickname|label|type)"
)
_IS_SUM = re.compile(r"(?i)(.*_)?(amount|total|price)")
_GENERIC = {"the", "and", "for", "with", "your", "plan", "order", "subscription", "membership"}
_GENERIC |= {"appointment", "visit", "payment", "card", "refund", "month", "monthly", "new"}


class Thing(Struct, omit_defaults=True, gc=False):
    subjects: dict[str, str]  # by parameter
    id: str = ""  # its own, which may be another name for one of the subjects
    words: set[str] = set()  # that describe it, and its sum

    def has(self, value: str) -> bool:
        return _plain(value) in map(_plain, (self.id, *self.subjects.values()))


def _plain(id: str) -> str:
    return id.lower().removeprefix("#")


def words_of(text: str) -> set[str]:
    """Its words, and its figures without their trailing zeros."""
    figures = re.findall(r"\d+(?:\.\d+)?", text.replace(",", ""))
    words = set(re.findall(r"[^\W\d_]{3,}", text.lower())) - _GENERIC
    return words | {f"{Decimal(figure).normalize():f}" for figure in figures}


def things_in(content: Any, kind: StatementKind) -> list[Thing]:
    documents = Answer(content).documents
    return list(islice((t for each in documents for t in _things(each, {}, kind, _DEEPEST)), _MOST))


def _things(value: Any, outer: Values, kind: StatementKind, depth: int) -> Iterator[Thing]:
    """A payment within an order has the order's ids too."""
    if isinstance(value, dict):
        own = {key: each for key, each in value.items() if not isinstance(each, dict | list)}
        found = kind.subjects_in(json.dumps(own, default=str))
        id = value.get("id") or value.get("name") or ""
        for values in found.values():
            if len(values) == 2 and (name := _name_among(values, own)):  # as an order may have
                values.remove(name)
                id, values[0] = values[0], name
        if found and all(len(values) == 1 for values in found.values()):
            outer = outer | found
            subjects = {param: values[0] for param, values in outer.items()}
            is_id = isinstance(id, str | int) and re.fullmatch(r"\S*\d\S*", str(id))
            yield Thing(subjects, str(id) if is_id else "", _description(value))
        value = list(value.values())
    for member in value if depth and isinstance(value, list) else ():
        yield from _things(member, outer, kind, depth - 1)


def _name_among(values: list[str], fields: dict[str, Any]) -> str | None:
    names = [
        _plain(str(each)) for key, each in fields.items() if str(key).endswith(("name", "number"))
    ]
    return next((value for value in values if _plain(value) in names), None)


def _description(fields: dict[str, Any]) -> set[str]:
    words: set[str] = set()
    for key, value in fields.items():
        if _IS_SUM.fullmatch(str(key)) and isinstance(value, str | int):
            words |= words_of(str(value))
        elif _DESCRIBES.fullmatch(str(key)):
            for each in value if isinstance(value, list) else [value]:
                is_nested = isinstance(each, dict)
                described = _description(each) if is_nested else words_of(str(each))
                words |= set(filter(str.isalpha, described))
    return words
