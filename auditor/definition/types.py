"""Record types that a check file declares, for systems that have none among ours."""

import re
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cache
from typing import Any, ClassVar

import msgspec

from auditor.definition.schema import TypeSpec
from auditor.model.errors import unknown_name
from auditor.model.records import Record
from auditor.model.values import Money, Unknown, format_value

_ANNOTATIONS: dict[str, Any] = {
    "text": str,
    "list": tuple[str, ...],
    "number": Decimal,
    "money": Money,
    "time": datetime,
    "duration": timedelta,
    "flag": bool,
}


class Declared(Record, frozen=True, kw_only=True):
    declared: ClassVar[bool] = True
    money: ClassVar[str | None] = None  # the field that a description quotes

    updated_at: datetime | Unknown | None = None

    def changes_in_place(self) -> bool:
        return self.is_undated() or isinstance(self.updated_at, datetime | Unknown)

    def describe(self) -> str:
        amount = getattr(self, self.money) if self.money else None
        what = super().describe()
        return f"{what} of {format_value(amount)}" if isinstance(amount, Money) else what


def _currency(record: Record) -> str | Unknown:
    """The currency of the record's amounts."""
    values = msgspec.structs.astuple(record)
    codes = {value.currency for value in values if isinstance(value, Money)}
    if len(codes) == 1:
        return codes.pop()
    return Unknown(f"the {record.describe()} has no amounts of a single currency")


def declare(name: str, spec: TypeSpec) -> type[Record]:
    """The same declaration gives the same class, whichever file it is in."""
    if not re.fullmatch(r"[a-z][a-z0-9_]*\.[a-z][a-z0-9_]*", name):
        raise ValueError("name a type like ROLE.NOUN, such as bank.payment")
    for field in spec.fields:
        if (hasattr(Declared, field) and field != "updated_at") or field == "type_name":
            raise ValueError(f"every record has {field} already; give the field another name")
    texts = [field for field, kind in spec.fields.items() if kind in ("text", "list")]
    for key in set(spec.keys) - set(texts):
        raise ValueError(f"keys: {unknown_name('text field', key, texts)}")
    return _declare(name, tuple(spec.fields.items()), tuple(spec.keys))


@cache
def _declare(name: str, fields: tuple[tuple[str, str], ...], keys: tuple[str, ...]) -> type[Record]:
    attributes: dict[str, Any] = {
        "type_name": name,
        "keys": keys,
        "money": next((field for field, kind in fields if kind == "money"), None),
    }
    if attributes["money"] and "currency" not in dict(fields):
        attributes["currency"] = property(_currency)
    # The default is for a field that a source does not map, or that is newer than a stored record.
    annotated = [
        (field, _ANNOTATIONS[kind] | Unknown | None, Unknown(f"the source gives no {field}"))
        for field, kind in fields
    ]
    made = msgspec.defstruct(
        "Declared", annotated, bases=(Declared,), namespace=attributes, frozen=True, kw_only=True
    )
    assert issubclass(made, Record)
    return made
