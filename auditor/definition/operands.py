"""Compiling and type-checking the values and conditions in a check file."""

import inspect
import re
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cache
from typing import Any, get_args, get_origin, get_type_hints

from auditor.definition.check import Comparison, Condition, First, Ref
from auditor.definition.values import located
from auditor.model.errors import unknown_name
from auditor.model.parsing import parse_number, parse_time
from auditor.model.records import Record, plain_types
from auditor.model.time import parse_duration
from auditor.model.values import Money

# Two values can be compared if their types are in the same category.
_CATEGORIES: dict[object, str] = {
    **dict.fromkeys([str, "id", "text", "list"], "text"),
    **dict.fromkeys([Decimal, Money, "decimal", "money", "number", "limits"], "number"),
    **dict.fromkeys([datetime, "time"], "time"),
    **dict.fromkeys([timedelta, "duration"], "duration"),
    bool: "flag",
}
_LITERALS: dict[str, Callable[[str], object]] = {
    "text": str,
    "number": parse_number,
    "time": parse_time,
    "duration": parse_duration,
}
_COMPARISONS: dict[str, Comparison] = {"in": "is", **{c: c for c in get_args(Comparison)}}
_DOTTED = re.compile(r"\W*(\w+)\.(\w+)\W*")  # also within another language's {{ }}
BUILTIN_NAMES = ("claim", "settings", "sources")

Fields = Mapping[str, object]  # each field's annotation, or its type's name in the check format


@cache
def fields_of(type: type[Record]) -> Fields:
    hints = get_type_hints(type)
    derived = inspect.getmembers(type, lambda member: isinstance(member, property))
    return {name: hints[name] for name in type.__struct_fields__} | {
        name: get_type_hints(member.fget)["return"] for name, member in derived
    }


def _category(annotation: object) -> str:
    known = (member for member in plain_types(annotation) if member in _CATEGORIES)
    return _CATEGORIES[next(known, str)]


def _allowed_words(annotation: object) -> list[str]:
    return [word for member in plain_types(annotation) for word in get_args(member)]


def field_in(fields: Fields, field: str) -> object:
    if field not in fields:
        raise ValueError(unknown_name("field", field, fields))
    return fields[field]


def _taken_literally(text: str, meant: str) -> ValueError:
    remedy = f"write ${meant}, or give that very text as a setting"
    return ValueError(f"{text!r} would be plain text; {remedy}")


class Operands:
    """Compiles operands, and notes which selections they refer to."""

    def __init__(self, scope: Mapping[str, Fields], stored: bool) -> None:
        self.scope, self.stored = scope, stored
        self.used: set[str] = set()

    def use(self, name: str) -> Fields:
        if name not in self.scope:
            raise ValueError(unknown_name("name", name, self.scope))
        if name not in BUILTIN_NAMES:
            self.used.add(name)
        return self.scope[name]

    def value(self, raw: Any, annotation: object) -> object:
        """An operand that must be comparable with `annotation`."""
        category = _category(annotation)
        if raw is None:
            return None
        if isinstance(raw, dict) and list(raw) == ["first"] and isinstance(raw["first"], list):
            return First(tuple(self.value(option, annotation) for option in raw["first"]))
        if isinstance(raw, list):
            values = tuple(self.value(member, annotation) for member in raw)
            if any(isinstance(value, Ref | First) for value in values):
                raise ValueError("a list holds plain values only")
            return values
        if isinstance(raw, str) and raw.startswith("$"):
            name, _, field = raw[1:].partition(".")
            if (found := _category(field_in(self.use(name), field))) != category:
                raise ValueError(f"{raw} is a {found}, where a {category} is needed")
            return Ref(name, field)
        if isinstance(raw, str) and not self.stored and (meant := self._reference_in(raw)):
            raise _taken_literally(raw, meant)
        if isinstance(raw, dict) or isinstance(raw, bool) != (category == "flag"):
            raise ValueError(f"{raw!r} is not a {category}")
        if (words := _allowed_words(annotation)) and raw not in words:
            raise ValueError(unknown_name("value", str(raw), words))
        return raw if category == "flag" else _LITERALS[category](str(raw))

    def _reference_in(self, text: str) -> str | None:
        """The reference that the text gives without its `$`. It would silently match nothing."""
        if not (dotted := _DOTTED.fullmatch(text.lower())):
            return None
        name, field = dotted.groups()
        if name in ("claims", "param", "params"):
            name = "claim"
        known = name in BUILTIN_NAMES or field in self.scope.get(name, ())
        return f"{name}.{field}" if known else None

    def flag(self, raw: Any) -> object:
        """A flag, or a reference of any type, which is true if it has a value."""
        if isinstance(raw, dict) and isinstance(raw.get("first"), list) and len(raw) == 1:
            return First(tuple(map(self.flag, raw["first"])))
        if isinstance(raw, str) and raw.startswith("$"):
            name, _, field = raw[1:].partition(".")
            return self.value(raw, field_in(self.use(name), field))
        return self.value(raw, bool)

    def condition(self, field: str, annotation: object, raw: Any) -> Condition:
        with located(field):
            spec = dict(raw) if isinstance(raw, dict) and "first" not in raw else {"is": raw}
            within = spec.pop("within", None)
            for word in spec.keys() - _COMPARISONS:
                raise ValueError(unknown_name("comparison", word, _COMPARISONS))
            if len(spec) != 1 or None in spec.values():
                raise ValueError(f"give one value, or one of {', '.join(_COMPARISONS)}")
            [(word, operand)] = spec.items()
            if operand == field and field in self.scope["claim"] and not self.stored:
                raise _taken_literally(field, f"claim.{field}")
            comparison, category = _COMPARISONS[word], _category(annotation)
            ordered = comparison not in ("is", "not", "starts_with", "same_as", "includes")
            if (ordered or within) and category in ("text", "flag"):
                raise ValueError(f"a {category} has no size to compare")
            if word == "starts_with" and category != "text":
                raise ValueError("starts_with goes with text")
            if within and word != "is":
                raise ValueError("within goes with is")
            operand = self.value(operand, annotation)
            if word == "is" and not self.stored and self._are_both_lists(annotation, operand):
                raise ValueError(
                    "both are lists, so one shared member would be enough; write same_as for the"
                    " same members, includes for all of the claim's, or in if one is enough"
                )
            within = self.value(within, "number" if category == "number" else "duration")
            return Condition(field, comparison, operand, within)

    def _are_both_lists(self, annotation: object, operand: object) -> bool:
        """Whether a record's list is compared with a list from the claim."""
        if isinstance(operand, First):
            return any(self._are_both_lists(annotation, option) for option in operand.options)
        if not isinstance(operand, Ref) or operand.name != "claim":
            return False
        is_list = any(get_origin(each) is tuple for each in (annotation, *get_args(annotation)))
        return is_list and self.scope["claim"][operand.field] == "list"

    def conditions(self, fields: Fields, raw: Mapping[str, Any]) -> tuple[Condition, ...]:
        return tuple(self.condition(name, field_in(fields, name), raw[name]) for name in raw)
