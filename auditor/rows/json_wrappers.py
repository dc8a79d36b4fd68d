"""Rows from an export that is one JSON object: `{"orders": [...]}`, or a map keyed by id."""

from collections.abc import Sequence
from typing import IO, Any, NamedTuple

from auditor.rows.fields import MAP_KEY, Row, at_path, first_step, members_of
from auditor.rows.json_text import VERBATIM, json_problem, json_row
from auditor.rows.lines import lines_of

LONGEST_OBJECT = 100_000_000  # characters; unlike an array, the object is loaded whole


class ExportLayout(NamedTuple):
    id_paths: Sequence[str]  # where a row has its id
    items: str | None = None  # where the rows are, if the settings say


def wrapped_rows(file: IO[str], layout: ExportLayout) -> list[Row] | None:
    """Return None if the file's objects are rows themselves, as in JSON Lines."""
    first = next(filter(str.strip, lines_of(file)))
    if _is_row(json_row(1, first, VERBATIM).fields, layout):
        return None
    file.seek(0)
    text = file.read(LONGEST_OBJECT + 1).strip()
    try:
        document, end = VERBATIM.raw_decode(text)
    except (ValueError, RecursionError) as error:
        if len(text) >= LONGEST_OBJECT:
            return _failure(f"it is one JSON object of over {LONGEST_OBJECT:,} characters")
        return [Row(getattr(error, "lineno", 1), {}, json_problem(error))]
    if _is_row(document, layout):
        return None
    if end < len(text) or file.read(1):
        return _failure("items needs a file of one JSON object") if layout.items else None
    return _rows_in(document, layout)


def _is_row(value: dict[str, Any], layout: ExportLayout) -> bool:
    return layout.items is None and any(first_step(value, path) for path in layout.id_paths)


def _is_plain_row(member: dict[str, Any], layout: ExportLayout) -> bool:
    """Whether a map's only member has an id, and some value that is not itself a collection."""
    values = (value for key, value in member.items() if key != MAP_KEY)
    return _is_row(member, layout) and not all(isinstance(v, dict | list) for v in values)


def _rows_in(document: dict[str, Any], layout: ExportLayout) -> list[Row] | None:
    if layout.items is not None:
        members = members_of(at_path(document, layout.items))
        if members is None:
            return _failure(f"it has no list or map at {layout.items!r}; check items")
    elif (members := members_of(document)) is None:
        lists = [key for key, value in document.items() if isinstance(value, list)]
        if not lists:
            return None
        if len(lists) > 1:
            return _failure(f'it has several lists; choose one, as with items = "{lists[0]}"')
        members = document[lists[0]]
    elif len(document) == 1 and not _is_plain_row(members[0], layout):
        # In {"orders": {"A1": {...}}}, the key is no id, and the rows are a level further down.
        return _failure(f'say where its rows are, as with items = "{next(iter(document))}"')
    return [
        Row(number, member) if isinstance(member, dict) else Row(number, {}, "not a JSON object")
        for number, member in enumerate(members, 1)
    ]


def _failure(problem: str) -> list[Row]:
    return [Row(1, {}, problem)]
