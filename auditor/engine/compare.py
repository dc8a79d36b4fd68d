"""The fixed set of comparisons, and how each is worded."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime, timedelta
from decimal import Decimal
from operator import ge, gt, le, lt
from typing import Any

from msgspec import Struct

from auditor.definition.check import Comparison
from auditor.definition.values import Limits
from auditor.model.records import Record
from auditor.model.values import (
    EXACT,
    Money,
    Unknown,
    format_value,
    join_words,
    members,
    plain_number,
)

_ORDERS = {"at_most": le, "below": lt, "at_least": ge, "above": gt}
_WORDS = {"is": "", "not": "not ", "starts_with": "starting with "}
_WORDS |= {"same_as": "exactly ", "includes": "to include "}
_WORDS |= {word: f"{word.replace('_', ' ')} " for word in _ORDERS}


class Criterion(Struct, frozen=True, gc=False):
    """A condition whose operands have their values."""

    field: str
    comparison: Comparison
    operand: Any
    within: Any = None

    @property
    def takes_whole_lists(self) -> bool:
        """To the other comparisons, a list is any one of its members."""
        return self.comparison in ("same_as", "includes")

    def test(self, value: Any) -> bool | Unknown:
        if isinstance(value, Unknown):
            return value
        if self.comparison == "is":
            return _equal(value, self.operand, self.within)
        if self.comparison == "not":
            return not _equal(value, self.operand, self.within)
        if self.comparison == "same_as":
            return _counted(value) == _counted(self.operand)
        if self.comparison == "includes":
            return _counted(value) >= _counted(self.operand)
        if value is None:
            return False
        if self.comparison == "starts_with":
            return any(text.startswith(members(self.operand)) for text in members(value))
        bound = self._operand_for(value)
        if isinstance(bound, Unknown):
            return bound
        if type(value) is Money and type(bound) is Money:
            if value.currency != bound.currency:
                return Unknown(
                    f"{format_value(value)} cannot be compared with {format_value(bound)}"
                )
            value, bound = value.amount, bound.amount
        elif type(bound) is Money:
            bound = bound.amount
        return bool(_ORDERS[self.comparison](value, bound))

    def phrase(self, value: object = None, exact: bool = False) -> str:
        """What is expected of `value`, such as "at most 250.00 USD"."""
        operand = self._operand_for(value)
        if isinstance(operand, Unknown) and isinstance(self.operand, Limits):
            return f"{_WORDS[self.comparison]}the setting {self.operand.setting}"
        if isinstance(self.within, timedelta):
            margin = f"within {format_value(self.within)} of {format_value(operand, exact)}"
            return _WORDS[self.comparison] + margin
        return _WORDS[self.comparison] + self.format(operand, exact)

    def format(self, value: object, exact: bool = False) -> str:
        if self.takes_whole_lists:
            return join_words(sorted(format_value(member, exact) for member in members(value)))
        return format_value(value, exact)

    def _operand_for(self, value: object) -> Any:
        operand = self.operand
        if isinstance(operand, Limits):
            if type(value) is not Money:
                return Unknown(f"{operand.setting} is per currency, and this amount has none")
            return operand.of(value.currency) or Unknown(
                f"there is no limit for {value.currency}; add one to the setting {operand.setting}"
            )
        if type(value) is Money and isinstance(operand, Decimal):
            return Money(operand, value.currency)
        return operand


def _counted(value: object) -> Counter[str]:
    """How often each member is in a list. Two of one item are not the same as one."""
    return Counter(group_name(member, True) for member in members(value) if member is not None)


def _equal(value: Any, other: Any, within: Any) -> bool:
    """A tuple is equal to a value if any of its members is."""
    if type(other) is tuple:
        value, other = other, value
    if type(value) is tuple:
        if type(other) is str:
            return other in value
        for member in value:  # noqa: SIM110 (a loop is faster than `any`)
            if _equal(member, other, within):
                return True
        return False
    if type(value) is Money:
        if type(other) is Money and value.currency != other.currency:
            return False
        value = value.amount
    if type(other) is Money:
        other = other.amount
    if within is None or value is None or other is None:
        return bool(value == other)
    apart = EXACT.subtract(value, other) if isinstance(value, Decimal) else value - other
    return bool(abs(apart) <= (within.amount if isinstance(within, Money) else within))


def meets(record: Record, criteria: Iterable[Criterion]) -> bool | Unknown:
    """Whether the record meets all the criteria. One certain miss outweighs any doubt."""
    answer: bool | Unknown = record.removal() or True
    for criterion in criteria:
        result = criterion.test(getattr(record, criterion.field))
        if result is False:
            return False
        if answer is True:
            answer = result
    return answer


def group_name(value: object, with_currency: bool) -> str:
    """Text that is the same for exactly the values that `is` finds equal."""
    if isinstance(value, Money):
        return plain_number(value.amount) + (value.currency if with_currency else "")
    if isinstance(value, Decimal):
        return plain_number(value)
    return value.isoformat() if isinstance(value, datetime) else repr(value)
