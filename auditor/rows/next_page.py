"""Telling whether a JSON object says that more rows follow on another page."""

import re
from collections.abc import Iterator
from typing import Any

from auditor.rows.fields import field_name

_NEXT_PAGE_KEY = re.compile(
    r"(@odata\.)?(has_)?(more|next)(_(page|results|records))?(_(url|uri|link|cursor|token))?"
)


def next_page_path(data: Any) -> str | None:
    """The path of a commonly used key, such as has_more, that announces another page."""
    hints = dict(_next_page_hints(data))
    if any(value is False for value in hints.values()):  # has_more outranks a cursor.
        return None
    return next((path for path, value in hints.items() if value and value != "0"), None)


def _next_page_hints(data: Any, depth: int = 3) -> Iterator[tuple[str, Any]]:
    if not depth or not isinstance(data, dict):
        return
    for key, value in data.items():
        if _NEXT_PAGE_KEY.fullmatch(field_name(key)):
            yield key, value
        else:
            yield from ((f"{key}.{at}", hint) for at, hint in _next_page_hints(value, depth - 1))
