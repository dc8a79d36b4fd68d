"""Rows from an export that is one JSON object: `{"orders": [...]}`, or a map keyed by id."""

from collections.abc import Sequence
from typing import IO, Any, NamedTuple

from auditor.rows.fields import Row, at_path, first_step, members_of
from auditor.rows.json_text import VERBATIM, json_problem, json_row
from auditor.rows.lines import lines_of
from auditor.rows.next_page import next_page_path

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


def _rows_in(document: dict[str, Any], layout: ExportLayout) -> list[Row] | None:
    items = layout.items
    if items is None:
        lists = [key for key, value in document.items() if isinstance(value, list)]
        if len(lists) > 1:
            return _failure(f'it has several lists; choose one, as with items = "{lists[0]}"')
        if not lists and not _is_map_of_rows(document):
            inner = (key for key, value in document.items() if isinstance(value, dict))
            if key := next(inner, None):
                examples = f'as with items = "{key}", or items = "" if it is a map of them'
                return _failure(f"say where its rows are, {examples}")
            return None
        items = lists[0] if lists else ""
    collection = at_path(document, items)
    if (members := members_of(collection)) is None:
        return _failure(f"it has no list or map at {items!r}; check items")
    if isinstance(collection, list) and (more := next_page_path(document)):
        return _failure(f"it is only one page of a longer list, by its {more}")
    return [
        Row(number, member) if isinstance(member, dict) else Row(number, {}, "not a JSON object")
        for number, member in enumerate(members, 1)
    ]


def _is_map_of_rows(document: dict[str, Any]) -> bool:
    """A row has some plain value, unlike the wrapper in {"data": {"orders": [...]}}."""
    return all(
        isinstance(member, dict) and not all(isinstance(v, dict | list) for v in member.values())
        for member in document.values()
    )


def _failure(problem: str) -> list[Row]:
    return [Row(1, {}, problem)]
