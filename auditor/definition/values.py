"""Parsing the value of a check's setting, and saying where a bad value is."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from auditor.definition.schema import Setting
from auditor.model.errors import unknown_name
from auditor.model.parsing import parse_number
from auditor.model.time import parse_duration
from auditor.model.values import Money


@dataclass(frozen=True, slots=True)
class Limits:
    """A limit for each currency."""

    setting: str
    amounts: tuple[Money, ...]

    def of(self, currency: str) -> Money | None:
        for money in self.amounts:
            if money.currency == currency:
                return money
        return None


@contextmanager
def located(place: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from None


def parse_setting(name: str, setting: Setting, raw: object) -> object:
    if setting.type == "limits":
        if not isinstance(raw, Mapping):
            raise ValueError("give a limit for each currency, like { USD = 1000, EUR = 900 }")
        amounts = {str(code).upper(): parse_number(str(amount)) for code, amount in raw.items()}
        return Limits(name, tuple(Money(amounts[code], code) for code in sorted(amounts)))
    if setting.type == "list":
        if not isinstance(raw, list) or not all(isinstance(item, str) for item in raw):
            raise ValueError('give a list of words, like ["a", "b"]')
        words = tuple(map(setting.cased, raw))
        for word in words:
            if setting.choices and word not in setting.choices:
                raise ValueError(unknown_name("value", word, setting.choices))
        return words
    if setting.type == "duration":
        return parse_duration(str(raw))
    return parse_number(str(raw)) if setting.type == "number" else str(raw)
