"""A validated check, as the engine uses it."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import tzinfo
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from auditor.definition.schema import Param, Setting, StatementSpec
from auditor.model.currency_signs import without_currency_sign
from auditor.model.errors import unknown_name
from auditor.model.findings import Kind, Severity
from auditor.model.notation import UNSTATED, Notation
from auditor.model.parsing import parse_list, parse_number, parse_time, refuse_rounded
from auditor.model.records import Record
from auditor.model.time import parse_duration
from auditor.model.values import Money, members, plain_number, without_float_noise

Comparison = Literal[
    "is", "not", "at_most", "below", "at_least", "above", "starts_with", "same_as", "includes"
]
Mode = Literal["all", "one", "own"]
RecordTypes = Mapping[str, type[Record]]
FOREVER = "forever"
_JSON_LIST = re.compile(r'\[(["{].*["}]|[\d, ]*)\]')


class Ref(Struct, frozen=True):
    """`$name.field`, where the name is `claim`, `settings`, `sources` or a selection."""

    name: str
    field: str


@dataclass(frozen=True, slots=True)
class First:
    """The first of these that has a value."""

    options: tuple[object, ...]


def params_in(operand: object) -> Iterator[str]:
    """The claim's parameters that an operand of a check refers to."""
    if isinstance(operand, First):
        for option in operand.options:
            yield from params_in(option)
    elif isinstance(operand, Ref) and operand.name == "claim":
        yield operand.field


class Condition(Struct, frozen=True, cache_hash=True):
    """`field` compared with an operand: a literal, a `Ref` or a `First`."""

    field: str
    comparison: Comparison
    operand: object
    within: object = None

    @property
    def param(self) -> str | None:
        """The claim's parameter that it compares with, if there is just one."""
        operand = self.operand
        if isinstance(operand, First):
            params = [o.field for o in operand.options if isinstance(o, Ref) and o.name == "claim"]
            return params[0] if len(params) == 1 else None
        return operand.field if isinstance(operand, Ref) and operand.name == "claim" else None

    def contradicts(self, other: "Condition") -> bool:
        """Whether it is plain from the check alone that no value meets both."""
        if self.field != other.field or other.comparison != "is":
            return False
        mine, theirs = set(members(self.operand)), set(members(other.operand))
        if self.comparison == "not":
            return theirs <= mine
        are_literal = not any(isinstance(each, Ref | First) for each in mine | theirs)
        return self.comparison == "is" and are_literal and mine.isdisjoint(theirs)


@dataclass(frozen=True, slots=True)
class During:
    """A selection's period. With no `start`, it is all time until `before` ahead of the end."""

    start: tuple[object, ...]  # the earliest of these (the latest, with no `to`), less `before`
    end: tuple[object, ...]  # the latest of these (or else of `start`), plus `after`
    before: object
    after: object


@dataclass(frozen=True, slots=True, eq=False)
class Selection:
    name: str
    title: str
    mode: Mode  # `accounts_for` is an incidental `own` that no rule needs
    type: type[Record]
    named: tuple[tuple[Condition, ...], ...]  # the ways to give its id, tried in turn
    by: tuple[tuple[Condition, ...], ...]  # a union; always at least one, perhaps empty
    where: tuple[Condition, ...]
    keyed: bool  # whether a source can be asked for it by key, or only by window
    during: During | None
    only_if: object  # a flag: unless it is true, the selection is nothing and is not read
    unless: object  # a flag that has that effect if it is true
    footprint: bool
    unclaimed: bool
    incidental: bool  # a failed action may leave such a record too
    parts_by: str  # a field: the action may be several records, one for each of its values
    fallback_for: str | None  # the selection that answers in its place, if that finds a record
    expected: object  # a flag: whether finding none decides nothing
    expected_count: object  # a number: finding some, but fewer than this, decides nothing
    hint: str | None
    needs: frozenset[str]  # every selection that it is built on
    level: int = 0  # the round of reading that it belongs to
    alternatives: frozenset[str] = frozenset()  # the other options of its `any` test
    total_of: str | None = None  # the field that a rule sums
    sums_money: bool = False

    @property
    def needs_time(self) -> bool:
        """Whether it finds its records by their `at`."""
        return self.mode == "own" or self.during is not None


class Guard(NamedTuple):
    word: Literal["if", "unless"]
    operand: object


@dataclass(frozen=True, slots=True)
class Test:
    form: Literal["compare", "some", "none", "done", "count", "sum", "any"]
    name: str = ""  # the selection tested, or `claim`
    condition: Condition | None = None
    where: tuple[Condition, ...] = ()
    wait: object = None  # a duration, or FOREVER
    options: tuple["Test", ...] = ()
    guards: tuple[Guard, ...] = ()  # those of its `all` group, and then its own
    title: str = ""  # in place of the selection's
    uses: frozenset[str] = frozenset()  # the selections that it names


@dataclass(frozen=True, eq=False)
class Rule:
    name: str
    title: str
    kind: Kind
    severity: Severity
    tests: tuple[Test, ...] = ()
    watch: object = None
    needs: frozenset[str] = frozenset()  # the selections that it uses, and all that they need
    undoes: bool = False  # whether breaking it confirms a reported rollback
    incidental: bool = False

    @cached_property
    def is_constraint(self) -> bool:
        """Whether it restricts what may be done, whatever is reported and by whom."""
        return self.kind in ("precondition", "limit")

    @cached_property
    def shows_action(self) -> bool:
        """Whether its records show that the action was done, and so can contradict a failure."""
        return self.kind == "effect" and not self.incidental

    @cached_property
    def uses(self) -> frozenset[str]:
        return frozenset().union(*(test.uses for test in self.tests))

    def conditions_on(self, selection: Selection) -> list[Condition]:
        """The conditions that it puts on the fields of a single record."""
        tests = (option for test in self.tests for option in test.options or [test])
        compared = (t for t in tests if t.form == "compare" and t.name == selection.name)
        return [test.condition for test in compared if test.condition]


@dataclass(frozen=True, eq=False)
class Check:
    name: str
    title: str
    types: RecordTypes  # the record types that the check file declares
    params: Mapping[str, Param]
    settings: Mapping[str, Setting]
    selections: Mapping[str, Selection]  # each after those that it needs
    rules: Mapping[str, Rule]
    subject: First
    stake: First  # the money that an action is about
    primary: Selection | None  # the own selection that is the action itself, and gives its time
    unreported: Mapping[str, str]  # for the sweep: the primary record's field for each parameter
    statements: Mapping[str, StatementSpec]
    # As written, for storing beside verdicts. A change of phrases outdates no action's verdict.
    document: Mapping[str, Any]

    @cached_property
    def roles(self) -> dict[str, set[type[Record]]]:
        """The record types that the check reads, by role."""
        types = {selection.type for selection in self.selections.values()}
        return {type.role(): {t for t in types if t.role() == type.role()} for type in types}

    @cached_property
    def primary_role(self) -> str:
        return self.primary.type.role() if self.primary else ""

    @cached_property
    def id_params(self) -> dict[str, None]:
        """The parameters that say which record is meant, and claim nothing about it."""
        return dict.fromkeys(name for name, param in self.params.items() if param.type == "id")

    @cached_property
    def only_accounted_for(self) -> frozenset[str]:
        """The own selections that no rule needs. They only keep their records from the sweep."""
        needed = {name for rule in self.rules.values() for name in rule.needs}
        return frozenset(name for name, s in self.selections.items() if s.incidental) - needed

    @cached_property
    def state_selections(self) -> tuple[Selection, ...]:
        """The selections that read a user's records by key. Only those may change in place."""
        return tuple(
            selection
            for selection in self.selections.values()
            if selection.type.declared and selection.keyed
            if selection.mode != "own" and not selection.unclaimed and not selection.fallback_for
        )

    def is_set_by_effect(self, rule: Rule, selection: Selection) -> bool:
        """Whether an effect contradicts the rule, so that the action must change the record."""
        return any(
            tested.contradicts(effect)
            for other in self.rules.values()
            if other.kind == "effect"
            for effect in other.conditions_on(selection)
            for tested in rule.conditions_on(selection)
        )

    @cached_property
    def has_money(self) -> bool:
        return any(param.type == "money" for param in self.params.values())

    @cached_property
    def _choices(self) -> list[list[str]]:
        """The parameters that are compared, each with those that may stand in for it."""
        choices: dict[str, list[str]] = {}
        for name, param in self.params.items():
            if param.type != "id" and not (name == "currency" and self.has_money):
                choices.setdefault(param.instead_of or name, []).append(name)
        return list(choices.values())

    def left_out(self, given: Mapping[str, str]) -> list[tuple[str, ...]]:
        """The compared parameters that the claim lacks, each with its alternatives."""
        return [tuple(names) for names in self._choices if given.keys().isdisjoint(names)]

    def clean(
        self, given: Iterable[tuple[str, str]], zone: tzinfo | None, notation: Notation = UNSTATED
    ) -> dict[str, str]:
        """Validate parameters, and put each in the one format that the ledger stores."""
        params, written = {}, dict(given)
        for name, text in written.items():
            if name not in self.params:
                raise ValueError(unknown_name("parameter", name, self.params))
            is_money = self.params[name].type == "money"
            if is_money and "currency" not in written:
                raise ValueError(f"{name} needs a currency")
            try:
                if is_money:
                    text = without_currency_sign(text, written["currency"])
                params[name] = _clean(self.params[name], text, zone, notation)
            except ValueError as error:
                raise ValueError(f"{name}: {error}") from None
        for name in params:
            if (other := self.params[name].instead_of) in params:
                raise ValueError(f"give {other} or {name}, not both")
        return params

    @cached_property
    def _non_text_types(self) -> dict[str, str]:
        return {name: p.type for name, p in self.params.items() if p.type not in ("id", "text")}

    @cached_property
    def _stored_prefixes(self) -> dict[str, str]:
        return {name: p.prefix for name, p in self.params.items() if p.stored_with_prefix}

    def param_values(self, params: Mapping[str, str]) -> dict[str, object]:
        """The ledger's parameters as values."""
        values: dict[str, object] = dict(params)
        for name, type in self._non_text_types.items():
            if (text := params.get(name)) is not None:
                if type == "money":
                    values[name] = Money(Decimal(text), params["currency"])
                else:
                    values[name] = _PARSERS[type](text)
        for name, prefix in self._stored_prefixes.items():
            if name in params:
                values[name] = params[name], prefix + params[name]
        return values


_PARSERS: dict[str, Callable[[str], object]] = {
    "decimal": Decimal,
    "time": parse_time,
    "duration": parse_duration,
    "list": lambda text: tuple(json.loads(text)),
}


def _clean(param: Param, text: str, zone: tzinfo | None, notation: Notation) -> str:
    if param.type in ("decimal", "money"):
        return plain_number(without_float_noise(parse_number(text, notation)))
    if param.type == "time":
        return parse_time(text, zone, notation).isoformat()
    if param.type == "duration":
        parse_duration(text)
    if param.type == "id":
        refuse_rounded(text)
    if param.type == "list":  # The order of its members says nothing.
        members = sorted(_clean_text(param, member) for member in parse_list(text))
        return json.dumps(members, ensure_ascii=False)
    if _JSON_LIST.fullmatch(text):
        raise ValueError("it is a list, where one value is needed")
    return _clean_text(param, text)


def _clean_text(param: Param, text: str) -> str:
    text = param.cased(text.removeprefix(param.prefix) or text)
    if not param.pattern or param.pattern.fullmatch(text):
        return text
    # A code that may come in either case may also come with another separator, as BTC/USD does.
    hyphenated = text.replace("/", "-").replace("_", "-")
    if param.case and param.pattern.fullmatch(hyphenated):
        return hyphenated
    if param.help:
        raise ValueError(f"{text!r} does not fit the description: {param.help}")
    raise ValueError(f"{text!r} does not fit the form that the check asks for")
