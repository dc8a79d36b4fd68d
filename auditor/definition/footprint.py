"""Which of a source's records belong to one agent."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from auditor.model.errors import unknown_name
from auditor.model.evidence import Precedence
from auditor.model.records import Record
from auditor.model.values import Unknown

_OPERATORS = ("is", "prefix", "not", "not_prefix")
_NO_SUCH_FIELD = Unknown("this type of record has no such field")


@dataclass(frozen=True, slots=True)
class _Condition:
    field: str
    entry: str  # within a field that is a table, such as `metadata.agent`
    operator: str
    values: tuple[str, ...]

    def fits(self, record: Record) -> bool:
        value = getattr(record, self.field, _NO_SUCH_FIELD)
        if isinstance(value, Unknown):  # the record cannot be ruled out
            return True
        if self.entry:
            value = value.get(self.entry)
        if self.operator.endswith("prefix"):
            found = isinstance(value, str) and value.startswith(self.values)
        else:
            found = value in self.values
        return found != self.operator.startswith("not")


@dataclass(frozen=True, slots=True)
class Footprint:
    conditions: tuple[_Condition, ...]

    @classmethod
    def parse(cls, raw: Mapping[str, Any]) -> "Footprint":
        conditions = []
        for path, spec in raw.items():
            field, _, entry = path.partition(".")
            by_operator = spec if isinstance(spec, dict) and spec else {"is": spec}
            for operator, given in by_operator.items():
                if operator not in _OPERATORS:
                    raise ValueError(f"{path}: {unknown_name('key', operator, _OPERATORS)}")
                values = given if isinstance(given, list) else [given]
                if not values or not all(isinstance(value, str) and value for value in values):
                    raise ValueError(f"{path}: give some text, or a list of texts")
                conditions.append(_Condition(field, entry, operator, tuple(values)))
        return cls(tuple(conditions))

    def verify(self, fields: Mapping[str, str]) -> None:
        """`fields` are those that the source offers, each with a pattern for its values."""
        for condition in self.conditions:
            pattern = fields.get(f"{condition.field}.*" if condition.entry else condition.field)
            if pattern is None:
                raise ValueError(unknown_name("key", condition.field, fields))
            for value in condition.values:
                if re.fullmatch(pattern, value):
                    continue
                variants = (value.lower(), value.upper(), value.upper().replace("/", "-"))
                near = next((text for text in variants if re.fullmatch(pattern, text)), None)
                remedy = f"did you mean {near!r}?" if near else "see its source's page in the docs"
                raise ValueError(f"{condition.field}: no record has {value!r}; {remedy}")

    def doubt(self, record: Record) -> Unknown | None:
        """Why the source cannot say who made the record."""
        values = (getattr(record, condition.field, None) for condition in self.conditions)
        return next((value for value in values if isinstance(value, Unknown)), None)

    def contains(self, record: Record) -> bool:
        for condition in self.conditions:  # noqa: SIM110 (a loop is faster than `all`)
            if not condition.fits(record):
                return False
        return True

    def applies_to(self, type: type[Record]) -> bool:
        """Whether any of its conditions is on a field that records of this type have."""
        return any(hasattr(type, condition.field) for condition in self.conditions)

    def surely_contains(self, record: Record) -> bool:
        return self.contains(record) and not self.doubt(record)

    @property
    def precedence(self) -> Precedence:
        return Precedence.MARKED if self.conditions else Precedence.WHOLE_SOURCE


@dataclass(frozen=True, slots=True)
class NotOthers:
    """In place of a footprint: every record that is not known to be another agent's."""

    others: tuple[Footprint, ...]
    precedence = Precedence.NO_FOOTPRINT

    def contains(self, record: Record) -> bool:
        applying = (other for other in self.others if other.applies_to(type(record)))
        return not any(other.surely_contains(record) for other in applying)
