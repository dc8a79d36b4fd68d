"""A database's values, in the forms that the mapping reads from files and APIs."""

from datetime import date, timedelta
from decimal import Decimal
from typing import Any

from auditor.model.notation import Numeral
from auditor.rows.json_text import VERBATIM


def plain_value(value: Any) -> Any:
    """Return text, a list or a map of such values, or None. No number loses a digit."""
    if value is None or isinstance(value, str | dict):
        return value
    if isinstance(value, list):
        return [plain_value(member) for member in value]
    if isinstance(value, Decimal):
        return Numeral(f"{value:f}")
    if isinstance(value, float):
        return Numeral(repr(value).removesuffix(".0"))  # A column of floats holds the id 7 as 7.0.
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, timedelta):
        return f"{value.days}d {value.seconds}s"
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    return str(value)


def decoded(value: Any) -> Any:
    """Return the array or object in a column of JSON text, and any other value as it is."""
    if isinstance(value, str) and (value.lstrip().startswith(("[", "{")) or value == "null"):
        try:
            return VERBATIM.decode(value)
        except (ValueError, RecursionError):
            return [{}]  # No field can be read from this, so none takes damaged JSON for a value.
    return value
