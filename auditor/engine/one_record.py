"""The tests of a single record or of the claim: `NAME.FIELD`, `some` and `done`."""

from auditor.definition.check import FOREVER, Selection, Test
from auditor.engine.applied_rule import AppliedRule
from auditor.engine.by_id import ids_given, other_ids
from auditor.engine.compare import Criterion, meets
from auditor.engine.facts import NOT_GIVEN
from auditor.engine.outcome import Cited, Outcome, measure, undecided, worst
from auditor.engine.wording import is_plural, with_time
from auditor.model.records import Record
from auditor.model.time import format_duration
from auditor.model.values import NO_VALUE, Unknown, format_value


def decide_comparison(test: Test, applied: AppliedRule) -> Outcome | None:
    assert test.condition
    facts, field = applied.facts, test.condition.field
    criteria = facts.criteria([test.condition])
    if criteria == [] or (value := facts.field(test.name, field)) is NOT_GIVEN:
        return None
    selection = facts.policy.check.selections.get(test.name)
    label = (selection.type if selection else Record).label(field)
    if not isinstance(criteria, list):
        return applied.without_value(value if isinstance(value, NO_VALUE) else criteria)
    record = facts.found.get(test.name)
    if criteria[0].takes_whole_lists and isinstance(record, Record):
        value = getattr(record, field)  # An empty list is compared like any other.
    if isinstance(value, NO_VALUE):
        return applied.without_value(value, f"{label} {criteria[0].phrase()}")
    subject = test.title or f"{selection.title if selection else 'claim'}'s {label}"
    cited = facts.cite(selection, record) if selection and isinstance(record, Record) else ()
    verb = "are" if is_plural(test.title or label) else "is"
    return measure(f"The {subject} {verb}", label, value, criteria[0], cited)


def decide(test: Test, selection: Selection, record: Record, applied: AppliedRule) -> Outcome:
    facts, cited = applied.facts, applied.facts.cite(selection, record)
    if selection.mode == "own":
        # A claim's ids only say where to look. The record must also be as the claim describes it.
        described = facts.criteria(selection.by[0])
        if not isinstance(described, list):
            return applied.without_value(described, f"one {selection.title}")
        criteria = [*other_ids(ids_given(selection, facts), record), *described]
        if meets(record, criteria) is not True:
            return worst([_measure_field(selection, record, c, cited) for c in criteria])
    if test.form == "done":
        return _decide_done(test, record, cited, applied)
    created = "exists" if record.is_undated() else f"was created at {format_value(record.at)}"
    message = f"The {record.describe()} {created}."
    return Outcome("held", message, f"one {selection.title}", with_time(record), cited)


def _decide_done(test: Test, record: Record, cited: Cited, applied: AppliedRule) -> Outcome:
    facts = applied.facts
    wait = facts.policy.settle if test.wait is None else facts.value(test.wait)
    if isinstance(wait, NO_VALUE):
        return applied.without_value(wait, "completed")
    has_period = wait and wait != FOREVER
    expected = f"completed within {format_duration(wait)}" if has_period else "completed"
    if isinstance(record.state, Unknown):
        return undecided(record.state, expected)
    progress = record.progress()
    message = f"The {record.describe()} is {progress}"
    if record.state == "done":
        return Outcome("held", f"{message}.", expected, progress, cited)
    if record.state == "in_flight":
        if wait == FOREVER or facts.clock.is_before(applied.acted_at + wait):
            return Outcome("waiting", f"{message}.", expected, progress, cited)
        message += f", past the {format_duration(wait)} allowed"
    return Outcome("broken", f"{message}.", expected, progress, cited)


def _measure_field(
    selection: Selection, record: Record, wanted: Criterion, cited: Cited
) -> Outcome:
    label, value = record.label(wanted.field), getattr(record, wanted.field)
    return measure(f"The {selection.title}'s {label} is", label, value, wanted, cited)
