"""The members of a list field, from a cell that may hold one of them or the whole list."""

from contextlib import suppress
from typing import Any

from auditor.rows.json_text import VERBATIM

_NOT_A_LIST = "it is not a JSON list of plain values; for a list of objects, give a path into them"


def whole_list(cell: Any, separator: str | None) -> list[Any] | None:
    """Return the list that the cell holds, or None if it holds one member."""
    if isinstance(cell, str) and separator != "":
        text = cell.strip()
        if text[:1] + text[-1:] in ("[]", "{}"):
            cell = {}
            with suppress(ValueError, RecursionError):
                cell = VERBATIM.decode(text)
        elif separator:
            return list(text.split(separator))
        elif mark := next((mark for mark in ",;" if mark in text), None):
            raise ValueError(
                f'{text!r} may be one member or several; map it with separator = "{mark}" for'
                ' several, or separator = "" for one'
            )
    if isinstance(cell, list) and not any(isinstance(member, dict | list) for member in cell):
        return cell
    if isinstance(cell, dict | list):
        raise ValueError(_NOT_A_LIST)
    return None
