"""A row's fields, and finding one however its name is written."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from auditor.model.notation import AmbiguousPoint, Numeral

MAP_KEY = "$key"  # the field under which a member of a map has its key


class Row(NamedTuple):
    line: int  # or its number, if it is one of the members of a JSON object
    fields: dict[str, Any]
    problem: str | None = None


@lru_cache(1024)
def field_name(written: str) -> str:
    """`Quote Size`, `quoteSize` and `quote-size` are all `quote_size`."""
    return re.sub(r"[\s-]+|(?<=[a-z])(?=[A-Z])", "_", written.strip()).lower()


def fields_from(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for written, value in pairs:
        if fields.setdefault(field_name(written), value) != value:
            raise ValueError(f"the field {written!r} is given twice")
    return fields


def listed(raw: Any) -> list[Any]:
    return raw if isinstance(raw, list) else [raw]


def members_of(collection: Any) -> list[Any] | None:
    """The members of a list, or of a map of objects. Anything else gives None."""
    if isinstance(collection, list):
        return collection
    if isinstance(collection, dict) and all(isinstance(v, dict) for v in collection.values()):
        return [{**member, MAP_KEY: key} for key, member in collection.items()]
    return None


def _key_for(row: Mapping[str, Any], name: str) -> str | None:
    """The row's key that is this name, in any case or spacing."""
    if name in row:
        return name
    plain = field_name(name)
    if plain in row:
        return plain
    return next((key for key in row if field_name(key) == plain), None)


def first_step(row: Mapping[str, Any], path: str) -> tuple[str, str] | None:
    """The key at which a dotted path enters the row, and the rest of the path."""
    if (key := _key_for(row, path)) is not None:  # A column's name may contain a dot.
        return key, ""
    first, dot, rest = path.partition(".")
    if dot and (key := _key_for(row, first)) is not None:
        return key, rest
    return None


def at_path(row: Any, path: str) -> Any:
    """The value at a dotted path, in any case or spacing. A list gives each member's value."""
    if not path or row is None:
        return row
    if isinstance(row, list):
        return [value for member in row for value in listed(at_path(member, path))]
    step = first_step(row, path) if isinstance(row, dict) else None
    return at_path(row[step[0]], step[1]) if step else None


def has_path(row: Any, path: str) -> bool:
    """Whether the path is there, if only as null."""
    if not path or row is None:
        return True
    if isinstance(row, list):
        return all(has_path(member, path) for member in row)
    step = first_step(row, path) if isinstance(row, dict) else None
    return has_path(row[step[0]], step[1]) if step else False


def texts_at(row: Any, paths: Iterable[str]) -> Iterator[str]:
    """The values at these paths that are not empty, as text."""
    for path in paths:
        yield from texts_of(at_path(row, path))


def texts_of(values: Any) -> Iterator[str]:
    """The value, or each member of a list, as text. Empty ones are left out."""
    for value in listed(values):
        if isinstance(value, dict | list):
            raise ValueError("it holds more than a value; give the path of one")
        if text := "" if value is None else str(value).strip():
            text.encode()  # raises if the input was not valid UTF-8
            yield value if isinstance(value, Numeral | AmbiguousPoint) else text
