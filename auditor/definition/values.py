"""Reading the values that people type: amounts, times, and a check's settings."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from decimal import Decimal
from typing import Literal

from auditor.model.time import EPOCH, parse_duration
from auditor.model.values import Money

ParamType = Literal["id", "text", "decimal", "money", "time", "duration"]
SettingType = Literal["duration", "limits", "list", "number", "text"]

_NUMBER = re.compile(r"\+?(\d{1,30}\.?\d{0,30}|\.\d{1,30})([eE][-+]?\d{1,2})?", re.ASCII)
_EITHER_COMMA = re.compile(r"[1-9]\d{0,2},\d{3}")
_DECIMAL_COMMA = re.compile(r"(\d+|\d{1,3}(\.\d{3})+),\d+")
_THOUSANDS = re.compile(r"\d{1,3}(,\d{3})+(\.\d*)?")
_SPACED = re.compile(r"\d{1,3}(\s\d{3})+([.,]\d+)?")
_EPOCH_TIME = re.compile(r"(\d{10}|\d{13})(\.\d+)?", re.ASCII)


@dataclass(frozen=True, slots=True)
class Limits:
    """A limit for each currency."""

    setting: str
    amounts: tuple[Money, ...]

    def of(self, currency: str) -> Money | None:
        return next((money for money in self.amounts if money.currency == currency), None)


def parse_number(text: str) -> Decimal:
    if _SPACED.fullmatch(text):
        text = re.sub(r"\s", "", text).replace(",", ".")
    number = text
    if "," in text:
        if _EITHER_COMMA.fullmatch(text):
            plain, decimal = text.replace(",", ""), text.replace(",", ".")
            raise ValueError(f"{text!r} is ambiguous; write {plain} or {decimal}")
        if _DECIMAL_COMMA.fullmatch(text):
            number = text.replace(".", "").replace(",", ".")
        elif _THOUSANDS.fullmatch(text):
            number = text.replace(",", "")
    if not _NUMBER.fullmatch(number):
        raise ValueError(f"{text!r} is not an amount; write it like 12.50, with no sign or unit")
    return Decimal(number)


def parse_time(text: str, zone: tzinfo | None = None) -> datetime:
    """ISO 8601, or seconds or milliseconds since 1970."""
    if epoch := _EPOCH_TIME.fullmatch(text):
        scale = 10**6 if len(epoch[1]) == 10 else 10**3
        return EPOCH + timedelta(microseconds=int(Decimal(text) * scale))
    try:
        time = datetime.fromisoformat(text.upper().replace(" UTC", "Z"))
    except ValueError:
        raise ValueError(f"{text!r} is not a time; write it like 2027-01-31T10:00:00Z") from None
    if len(text) <= len("2027-01-31"):
        raise ValueError(f"{text!r} has no time of day; write it like 2027-01-31T10:00:00Z")
    if not 1970 <= time.year < 3000:
        raise ValueError(f"{text!r} is not a plausible time")
    if time.tzinfo is None:
        if zone is None:
            raise ValueError(f"{text!r} has no time zone; add one, or pass --timezone")
        time = time.replace(tzinfo=zone)
        if time.utcoffset() != time.replace(fold=1).utcoffset():
            raise ValueError(f"{text!r} falls in a clock change in {zone}; add its UTC offset")
    return time.astimezone(UTC)


def parse_setting(name: str, type: SettingType, value: object) -> object:
    if type == "limits":
        if not isinstance(value, Mapping):
            raise ValueError("give a limit for each currency, like { USD = 1000, EUR = 900 }")
        amounts = {str(code).upper(): parse_number(str(v)) for code, v in value.items()}
        return Limits(name, tuple(Money(amounts[code], code) for code in sorted(amounts)))
    if type == "list":
        if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
            raise ValueError('give a list of words, like ["a", "b"]')
        return tuple(value)
    return _SCALARS[type](str(value))


_SCALARS: dict[str, Callable[[str], object]] = {
    "duration": parse_duration,
    "number": parse_number,
    "text": str,
}
