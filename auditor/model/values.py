"""The values that records hold and rules compare."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Context, Decimal
from functools import lru_cache
from traceback import extract_tb
from typing import Any, Literal, final

from msgspec import Struct

from auditor.model.time import NO_END, format_duration, iso

# Wide enough that sums and products of vendors' amounts are never rounded.
EXACT = Context(prec=100)

_SMALLEST_ROUNDED = Decimal("1e-8")  # anything less would read as zero
# Float noise is a run of zeros or nines, then a shorter stray tail.
_NOISE = re.compile(r"(0{4,}|9{4,})(\d{1,4})$")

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
    """Stands in for a value that is proved absent. With `so_far`, it may still appear."""

    reason: str
    so_far: bool = False


NO_VALUE = (Nothing, Unknown)


@final
class Money(Struct, frozen=True, array_like=True, gc=False):
    """An amount, in major units, of a currency or any other asset."""

    amount: Decimal
    currency: str


def unknown_from_bug(error: Exception) -> Unknown:
    """A bug decides nothing. The error's text is left out, as it could contain a secret."""
    frame = extract_tb(error.__traceback__)[-1]
    fault = f"{type(error).__name__} in {frame.name}, line {frame.lineno}"
    return Unknown(f"the auditor itself failed ({fault}); please report this", "failed")


def members(value: Any) -> tuple[Any, ...]:
    """A field holds one value, or a tuple of them."""
    return value if isinstance(value, tuple) else (value,)


def plain_number(number: Decimal) -> str:
    """One form for each number: 100, 100.0 and 1E+2 are all "100"."""
    return f"{number.normalize(EXACT):f}"


def without_float_noise(number: Decimal) -> Decimal:
    """57.638000000000005 is how a binary float prints a sum that should be 57.638.

    Only the last few of a float's 15 to 17 digits can be noise, and only after the decimal point.
    Systems count in up to 8 decimals, so those are real unless the float has run out of digits.
    """
    whole, _, decimals = plain_number(number).partition(".")
    digits = (whole + decimals).lstrip("-0")
    if not 15 <= len(digits) <= 17 or (len(decimals) <= 8 and len(digits) < 17):
        return number
    noise = _NOISE.search(digits[-len(decimals) :]) if decimals else None
    if not noise or len(noise[1]) < len(noise[2]) + 3:
        return number
    return round(number, len(decimals) - len(noise[0]))


def format_value(value: object, exact: bool = False) -> str:
    """A value as a reviewer reads it. Unless `exact`, long amounts and times are rounded."""
    if isinstance(value, str):
        return value
    if type(value) is Money:
        return f"{_format_amount(str(value.amount), exact)} {value.currency}"
    if isinstance(value, Decimal):
        return plain_number(value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, datetime):
        written = iso(value)
        fraction = f".{value.microsecond:06}".rstrip(".0") if exact else ""
        return f"{written[:10]} {written[11:19]}{fraction} UTC"
    if isinstance(value, timedelta):
        return _format_exact_duration(value) if exact else format_duration(value)
    if isinstance(value, tuple):
        return join_words([format_value(member, exact) for member in value], "or")
    return "unknown" if isinstance(value, Unknown) else "none"


def are_close(one: object, other: object) -> bool:
    """Whether rounding two amounts could hide their difference, or turn it the wrong way."""
    return type(one) is Money and type(other) is Money and abs(one.amount - other.amount) < 1


def format_contrast(one: Money, other: Money) -> tuple[str, str]:
    """Two amounts that a message contrasts, rounded only if that keeps their difference plain."""
    exact = are_close(one, other)
    return format_value(one, exact), format_value(other, exact)


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def join_some(words: list[str], most: int) -> str:
    """The first few words, and how many more there are."""
    if len(words) <= most:
        return join_words(words)
    return join_words([*words[:most], f"{len(words) - most:,} more"])


def join_words(words: list[str], joiner: str = "and") -> str:
    if len(words) < 2:
        return words[0] if words else "none"
    return f"{', '.join(words[:-1])} {joiner} {words[-1]}"


def _format_exact_duration(duration: timedelta) -> str:
    if duration >= NO_END:
        return format_duration(duration)
    hours, rest = divmod(abs(duration), timedelta(hours=1))
    minutes, rest = divmod(rest, timedelta(minutes=1))
    words = [format_duration(p) for p in (timedelta(hours=hours), timedelta(minutes=minutes)) if p]
    if rest or not words:
        seconds = plain_number(Decimal(str(rest.total_seconds())))
        words.append("1 second" if seconds == "1" else f"{seconds} seconds")
    return " ".join(words)


@lru_cache(1024)
def _format_amount(text: str, exact: bool) -> str:
    """A finding gives the same amount many times. Text is much quicker to look up than a number."""
    amount = Decimal(text)
    whole, _, decimals = f"{amount:,f}".partition(".")
    decimals = decimals.rstrip("0")
    if len(decimals) > 8 and not exact and abs(amount) >= _SMALLEST_ROUNDED:
        whole, _, decimals = f"{amount:,.{2 if abs(amount) >= 10 else 8}f}".partition(".")
        decimals = decimals.rstrip("0")
    return f"{whole}.{decimals.ljust(2, '0')}"
