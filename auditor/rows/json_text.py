"""Rows from JSON."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from auditor.model.notation import Numeral
from auditor.rows.fields import Row, fields_from, listed
from auditor.rows.lines import TOO_LONG, too_long

DEEPEST = 64  # levels of nested objects and arrays
_TOO_DEEP = f"nested too deeply; the limit is {DEEPEST} levels"
# Numbers stay as written, so that no amount passes through a float.
DECODER = json.JSONDecoder(
    parse_float=Numeral, parse_int=str, parse_constant=str, object_pairs_hook=fields_from
)


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if fields.setdefault(key, value) != value:
            raise ValueError(f"the field {key!r} is given twice")
    return fields


# This one also keeps keys as written, because in a system's data a key may be an id.
VERBATIM = json.JSONDecoder(
    parse_float=Numeral, parse_int=str, parse_constant=str, object_pairs_hook=_unique_keys
)


def decoded_row(line: int, value: object, text: str) -> Row:
    if not isinstance(value, dict):
        return Row(line, {}, "not a JSON object")
    if text.count("{") + text.count("[") > DEEPEST and _too_deep(value):
        return Row(line, {}, _TOO_DEEP)
    return Row(line, value)


def _too_deep(value: object) -> bool:
    level = [value]
    for _ in range(DEEPEST):
        members = (m for v in level for m in (v.values() if isinstance(v, dict) else listed(v)))
        level = [member for member in members if isinstance(member, dict | list)]
    return bool(level)


def json_problem(error: ValueError | RecursionError) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno})"
    return str(error) if isinstance(error, ValueError) else _TOO_DEEP


def json_row(line: int, text: str, decoder: json.JSONDecoder = DECODER) -> Row:
    try:
        return decoded_row(line, decoder.decode(text), text)
    except (ValueError, RecursionError) as error:
        return Row(line, {}, json_problem(error))


def json_lines(lines: Iterable[str], decoder: json.JSONDecoder = DECODER) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if too_long(line):
            yield Row(number, {}, TOO_LONG)
        # Files that were joined together have a byte-order mark in the middle.
        elif text := line.lstrip("\ufeff").strip():
            yield json_row(number, text, decoder)
