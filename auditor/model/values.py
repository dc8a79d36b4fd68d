"""The values that records hold and rules compare."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Context, Decimal
from traceback import extract_tb
from typing import Any, Literal, final

from msgspec import Struct

from auditor.model.time import iso, spell_duration

# Wide enough that sums and products of vendors' amounts are never rounded.
EXACT = Context(prec=100)

Cause = Literal[
    "failed",  # the source could not be read
    "doubt",  # it was read, and does not settle the question
    "lag",  # it is still catching up
    "expired",  # it no longer keeps that period
    "unbound",  # no source serves the role
    "unsaid",  # the claim does not say where to look
    "gone",  # the source has removed the record
]


@dataclass(frozen=True, slots=True)
class Unknown:
    """Stands in for a value that could not be established."""

    reason: str
    cause: Cause = "doubt"


@dataclass(frozen=True, slots=True)
class Nothing:
    """Proved absent. `so_far` while it may still appear."""

    reason: str
    so_far: bool = False


NO_VALUE = (Nothing, Unknown)


@final
class Money(Struct, frozen=True, array_like=True, gc=False):
    """An amount, in major units, of a currency or any other asset."""

    amount: Decimal
    currency: str


def crashed(error: Exception) -> Unknown:
    """A fault of ours decides nothing. Its text is left out, as that could hold a secret."""
    frame = extract_tb(error.__traceback__)[-1]
    fault = f"{type(error).__name__} in {frame.name}, line {frame.lineno}"
    return Unknown(f"the auditor itself failed ({fault}); please report this", "failed")


def members(value: Any) -> tuple[Any, ...]:
    """A field holds one value, or a tuple of them."""
    return value if isinstance(value, tuple) else (value,)


def plain_number(number: Decimal) -> str:
    """One spelling for each number: 100, 100.0 and 1E+2 are all "100"."""
    return f"{number.normalize(EXACT):f}"


def spell(value: object, exact: bool = False) -> str:
    """A value as a reviewer reads it. Unless `exact`, long amounts are rounded."""
    if isinstance(value, str):
        return value
    if type(value) is Money:
        return f"{_spell_amount(value.amount, exact)} {value.currency}"
    if isinstance(value, Decimal):
        return plain_number(value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, datetime):
        written = iso(value)
        return f"{written[:10]} {written[11:19]} UTC"
    if isinstance(value, timedelta):
        return spell_duration(value)
    if isinstance(value, tuple):
        return spell_list([spell(member, exact) for member in value], "or")
    return "unknown" if isinstance(value, Unknown) else "none"


def spell_list(words: list[str], joiner: str = "and") -> str:
    if len(words) < 2:
        return words[0] if words else "none"
    return f"{', '.join(words[:-1])} {joiner} {words[-1]}"


def _spell_amount(amount: Decimal, exact: bool) -> str:
    whole, _, decimals = f"{amount:,f}".partition(".")
    decimals = decimals.rstrip("0")
    if len(decimals) > 8 and not exact:
        whole, _, decimals = f"{amount:,.{2 if abs(amount) >= 10 else 8}f}".partition(".")
        decimals = decimals.rstrip("0")
    return f"{whole}.{decimals.ljust(2, '0')}"
