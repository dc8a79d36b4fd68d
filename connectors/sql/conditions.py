"""Conditions that narrow a read. Each is true of every wanted row, and may be true of others.

How to compare a column depends on its type, which is taken from one of its values.
"""

import re
from collections.abc import Callable, Collection
from datetime import datetime, timedelta, tzinfo
from decimal import Decimal
from typing import Any
from uuid import UUID

from sqlalchemy import BindParameter, ColumnElement, bindparam, false, or_
from sqlalchemy.types import UserDefinedType

from auditor.connectors.base.spellings import NUMBER
from auditor.connectors.sql.dialect import Dialect
from auditor.model.time import EPOCH, Period

_INTEGER = re.compile(r"[-+]?\d{1,30}", re.ASCII)
_LARGEST_INTEGER = 2**63 - 1
_SECOND = timedelta(seconds=1)
_EPOCH_UNITS = (1, 10**3, 10**6, 10**9)  # in a second
_CLOCK_CHANGE = timedelta(hours=3)
_ANY_ZONE = timedelta(days=1)
_FIRST_EPOCH_TIME = 10**9  # in seconds; the mapping refuses a smaller number


class _AsGiven(UserDefinedType[Any]):
    """Stops SQLAlchemy from casting a parameter, so that the column's own type decides."""

    cache_ok = True


def _bound(value: Any) -> BindParameter[Any]:
    return bindparam(None, value, _AsGiven(), expanding=isinstance(value, list))


def _as_uuid(text: str) -> list[Any]:
    try:
        return [UUID(text)]
    except ValueError:
        return []


def _as_text_or_integer(text: str) -> list[Any]:
    """In a column of SQLite that has no type, 12 and '12' differ."""
    is_integer = _INTEGER.fullmatch(text) and str(int(text)) == text
    return [text, int(text)] if is_integer and abs(int(text)) <= _LARGEST_INTEGER else [text]


# Text that the column cannot hold is left out. PostgreSQL would fail the whole batch for it, and
# MySQL would take 12abc for 12.
_PARAMETERS: dict[type, Callable[[str], list[Any]]] = {
    str: lambda text: [text],
    int: lambda text: [int(text)] if _INTEGER.fullmatch(text) else [],
    Decimal: lambda text: [Decimal(text)] if NUMBER.fullmatch(text) else [],
    float: lambda text: [float(text)] if NUMBER.fullmatch(text) else [],
    UUID: _as_uuid,
}


def is_searchable(example: Any) -> bool:
    return type(example) in _PARAMETERS


def one_of(
    column: ColumnElement[Any], example: Any, values: Collection[str], dialect: Dialect
) -> ColumnElement[bool]:
    convert = _PARAMETERS[type(example)] if dialect.has_typed_columns else _as_text_or_integer
    parameters = [parameter for value in values for parameter in convert(value)]
    return column.in_(_bound(parameters)) if parameters else false()


def during(
    column: ColumnElement[Any], example: Any, period: Period, zone: tzinfo | None, dialect: Dialect
) -> ColumnElement[bool] | None:
    """Rows with no readable time are included, as they may belong to any period."""
    if isinstance(example, str):
        return dialect.text_time_filter(column, period.widened(_ANY_ZONE))
    first: datetime | int
    ranges: list[list[Any]]
    if isinstance(example, datetime) and example.tzinfo:
        first, ranges = EPOCH + _SECOND, [list(period.widened(_SECOND))]
    elif isinstance(example, datetime) and zone:
        local = [t.astimezone(zone).replace(tzinfo=None) for t in period.widened(_CLOCK_CHANGE)]
        first, ranges = EPOCH.replace(tzinfo=None), [local]
    elif type(example) in (int, float, Decimal):
        seconds = [max(0, int(time.timestamp())) for time in period.widened(_SECOND)]
        first = _FIRST_EPOCH_TIME
        ranges = [[min(s * unit, _LARGEST_INTEGER) for s in seconds] for unit in _EPOCH_UNITS]
    else:
        return None
    wanted: list[ColumnElement[bool]]
    wanted = [column.between(_bound(start), _bound(end)) for start, end in ranges]
    if not dialect.has_typed_columns:
        wanted.append(column > _bound(_LARGEST_INTEGER))  # SQLite sorts text after any number.
    return or_(*wanted, column.is_(None), column < _bound(first))
