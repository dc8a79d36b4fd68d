"""Everything that one action's rules are decided on, and the values that it gives to operands."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any, TypeVar, final

from msgspec import Struct

from auditor.definition.check import Condition, First, Ref, Selection
from auditor.definition.policy import Policy
from auditor.engine.clock import Clock
from auditor.engine.compare import Criterion
from auditor.model.claims import Claim
from auditor.model.evidence import Evidence
from auditor.model.reading import Stream
from auditor.model.records import Record
from auditor.model.time import Period
from auditor.model.values import NO_VALUE, Nothing, Unknown, members

T = TypeVar("T")
NOT_GIVEN: Any = object()  # the value of a parameter that the claim leaves out


@final
class FoundRecords(Struct, frozen=True, gc=False):
    """The answer to an `all` selection. A selection by window lists only its first few records."""

    records: Sequence[Record]
    number: int
    total: Decimal
    period: Period
    gap: Unknown | None  # why there may be more


Fact = Record | FoundRecords | Nothing | Unknown


class Facts(Struct, gc=False):
    claim: Claim
    policy: Policy
    evidence: Evidence
    clock: Clock
    params: dict[str, object]
    on_time: Period  # the time of the claim, give or take `settle`
    # Selections that an earlier run answered. They may lead to other records, but decide no test.
    stale: dict[str, Unknown]
    found: dict[str, Fact] = {}  # the answer to each selection, by name
    own: dict[str, Fact] = {}  # the answers to the `own` selections
    own_effects: dict[str, Fact] = {}  # the same, without the incidental selections
    names: dict[Selection, list[list[Criterion]]] = {}  # a cache of the ids that the claim gives
    primary_at: datetime | None = None  # the time of the matched primary record
    _began: datetime | None = None
    uncertainty: Unknown | None = None  # why some claim may account for this unreported record

    def add(self, selection: Selection, fact: Fact) -> None:
        self.found[selection.name] = fact
        if selection.mode == "own":
            self.own[selection.name] = fact
            if not selection.incidental:
                self.own_effects[selection.name] = fact

    def effect_records(self) -> dict[str, Record]:
        return {name: fact for name, fact in self.own_effects.items() if isinstance(fact, Record)}

    def live_effects(self) -> dict[str, Record]:
        return {n: r for n, r in self.effect_records().items() if r.state in ("done", "in_flight")}

    def began(self) -> datetime:
        """When the action had its first effect. Ask only once every selection is answered."""
        if self._began is None:
            times = [record.at for record in self.effect_records().values()]
            self._began = min(times, default=self.claim.span.start)
        return self._began

    def own_records(self, type: type[Record]) -> list[Record] | Unknown:
        """The action's own records of this type, with a record in parts as its parts."""
        records: list[Record] = []
        for name, fact in self.own.items():
            if self.policy.check.selections[name].type is type:
                if isinstance(fact, Unknown):
                    return fact
                if isinstance(fact, Record):
                    records += [part for part in fact.parts() if part not in records]
        return records

    def records(self, name: str) -> Sequence[Record]:
        fact = self.found[name]
        if isinstance(fact, NO_VALUE):
            return ()
        return fact.records if isinstance(fact, FoundRecords) else (fact,)

    def first_record_after(self, name: str, time: datetime) -> Record | None:
        """The selection's earliest record, if that is later and the check gives it no period."""
        selection, records = self.policy.check.selections[name], self.records(name)
        has_period = selection.during or selection.mode == "own"
        return records[0] if records and not has_period and records[0].at > time else None

    def is_settling(self) -> bool:
        """Whether an effect of the action may still appear."""
        return self.claim.timed and self.clock.is_before(self.on_time.end)

    def report_due(self) -> datetime:
        return self.claim.at + self.policy.report_lag

    def cite(self, selection: Selection, record: Record) -> tuple[str, ...]:
        stream = self.policy.streams[selection]
        assert isinstance(stream, Stream)
        cited: tuple[str, ...] = ()
        for part in record.parts():
            cited += (stream.cite(part.id),)
        return cited

    def value(self, operand: Any) -> Any:
        """A plain value, a tuple of them, `Nothing`, `Unknown` or `NOT_GIVEN`."""
        if type(operand) is Ref:
            return self.field(operand.name, operand.field)
        if type(operand) is First:
            value = NOT_GIVEN
            for option in operand.options:
                value = self.value(option)
                if value is not NOT_GIVEN and not isinstance(value, Nothing):
                    break
            return value
        return operand

    def field(self, name: str, field: str) -> Any:
        """The value of `$name.field`."""
        if name == "claim":
            return self.params.get(field, NOT_GIVEN)
        if name == "settings":
            return self.policy.settings[field]
        if name == "sources":
            return field in self.policy.sources
        fact = self.found[name]
        if type(fact) is FoundRecords:
            values, gap = self._field_of_all(name, fact, field)
            return gap or values
        if isinstance(fact, NO_VALUE):
            return fact
        value = getattr(fact, field)
        if value is None or (type(value) is tuple and not value):
            title = self.policy.check.selections[name].title
            return Nothing(f"the {title} has no {fact.label(field)}")
        return value

    def flag(self, operand: Any) -> bool | Unknown:
        value = self.value(operand)
        if isinstance(value, (bool, Unknown)):
            return value
        return not (value is None or value is NOT_GIVEN or isinstance(value, Nothing))

    def first_known(self, values: First, kind: type[T]) -> T | None:
        """The first of the values that is known. It passes over selections that were not read."""
        for option in values.options:
            name = option.name if isinstance(option, Ref) else "claim"
            if name == "claim" or name in self.found:
                value = self.value(option)
                if type(value) is tuple and name == "claim":  # an id with and without its prefix
                    value = self.claim.params[option.field]  # type: ignore[attr-defined]
                if isinstance(value, kind):
                    return value
        return None

    def partial(self, name: str, field: str) -> tuple[Any, Unknown | None]:
        """A selection's field as far as it is known, and why there may be more to it."""
        fact = self.found[name]
        if type(fact) is FoundRecords:
            return self._field_of_all(name, fact, field)
        value = self.field(name, field)
        return ((), value) if type(value) is Unknown else (value, None)

    def _field_of_all(
        self, name: str, found: FoundRecords, field: str
    ) -> tuple[Any, Unknown | None]:
        selection = self.policy.check.selections[name]
        values = [v for record in found.records for v in members(getattr(record, field))]
        gap = found.gap or next((v for v in values if isinstance(v, Unknown)), None)
        if found.number > len(found.records):
            gap = gap or Unknown(f"there are too many {selection.title} to refer to")
        known = tuple(v for v in values if v is not None and not isinstance(v, Unknown))
        return known or Nothing(f"there are no {selection.title}"), gap

    def criteria(self, conditions: Iterable[Condition]) -> list[Criterion] | Nothing | Unknown:
        """The conditions with their values. A parameter that is not given drops its condition."""
        criteria = []
        for condition in conditions:
            operand: Any = condition.operand
            if type(operand) is Ref:  # the usual case, inlined for speed
                operand = self.field(operand.name, operand.field)
            elif type(operand) is First:
                operand = self.value(operand)
            if operand is NOT_GIVEN:
                continue
            if isinstance(operand, NO_VALUE):
                return operand
            within = condition.within
            if within is not None:
                within = self.value(within)
                if isinstance(within, NO_VALUE):
                    return within
                within = None if within is NOT_GIVEN else within
            criteria.append(Criterion(condition.field, condition.comparison, operand, within))
        return criteria

    def acted_at(self) -> datetime:
        """The claim's time, or its primary record's if the claim has none or was made late."""
        primary, primary_at = self.policy.check.primary, self.primary_at
        if not primary or not primary_at or primary.during:
            return self.claim.at
        is_late = primary_at < self.on_time.start
        return primary_at if is_late or not self.claim.timed else self.claim.at
