"""What a conversation's statements assert, as parameters of their checks."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal, InvalidOperation
from itertools import chain

from msgspec.structs import replace

from auditor.statements.finder import Reading
from auditor.statements.kinds import StatementKind
from auditor.statements.times import SaidTime
from auditor.traces.context import Context, params_of
from auditor.traces.new_times import (
    may_be_in_another_zone,
    may_be_old_time,
    time_asked_for,
    time_meant,
)
from auditor.traces.steps import MappedCall, Said, Step
from auditor.traces.subjects import Subject, is_about_another, subjects_of

_MAY_NOT_ASSERT = "the sentence may not mean that it was done"
_MAY_BE_OLDER = "it may have been done before the time that was searched"
_WHICH_ONE = "it is not clear which one the sentence means"
_WHICH_SUM = "it is not clear which sum the sentence says was moved"
_WHICH_ZONE = "the sentence's time may be in another time zone"
_MAY_BE_ROUNDED = "the sentence's size is in other units than the call's, and may be rounded"
_UNREAD_VALUE = "the sentence has a value that could not be made out"
_UNSURE_VALUE = "it is not clear how much the sentence takes in"


@dataclass(eq=False)
class Assertion:
    said: Said
    kind: StatementKind
    reading: Reading
    params: dict[str, str] = field(default_factory=dict)  # none, if its subject is not known
    quotes: dict[str, None] = field(default_factory=dict)  # each sentence that asserts it
    call: MappedCall | None = None
    is_asked_for: bool = False  # whether the customer had just asked for it
    doubt: str | None = None  # why nothing makes it false
    value_doubt: str | None = None  # why a record with other values does not make it false
    unconfirmed: str | None = None  # why nothing makes it true


def assertions_of(
    steps: Sequence[Step], kinds: Mapping[str, StatementKind], at: datetime | None
) -> list[Assertion]:
    """`kinds` are by their keys, the preferred first. `at` is some time in the conversation."""
    distinct: list[Assertion] = []
    for position, said in enumerate(steps):
        if type(said) is not Said:
            continue
        before, after = _what_came_before(said, steps[:position]), steps[position + 1 :]
        contexts = {key: Context(kind, before, after) for key, kind in kinds.items()}
        for readings in _by_name(said.statement.readings or _bare_done(contexts), kinds):
            options = [
                list(_read(said, each, contexts[each.kind], said.at or at)) for each in readings
            ]
            for assertion in max(options, key=_how_well_founded):
                _add(assertion, distinct)
    return distinct


def _add(new: Assertion, distinct: list[Assertion]) -> None:
    """Sentences that assert the same thing are one assertion, which quotes them all."""
    quote = new.said.statement.quote
    if old := next((old for old in distinct if _repeats(new, old)), None):
        if quote in old.quotes or old.said.message != new.said.message or not _is_further(new, old):
            old.quotes[quote] = None
            return
        new.params, new.call = {}, None
    for old in [old for old in distinct if old.said.message == new.said.message]:
        if _repeats(old, new) or (
            old.said.statement.readings == [] and old.kind.base is new.kind.base
        ):
            new.quotes |= old.quotes
            distinct.remove(old)
    new.quotes[quote] = None
    distinct.append(new)


def _is_further(new: Assertion, old: Assertion) -> bool:
    """After a statement, "the other one is done too" is about something else, which is unknown."""
    return bool(old.reading.clause and new.params and is_about_another(new.reading))


def _what_came_before(said: Said, steps: Sequence[Step]) -> Sequence[Step]:
    """A model's input has the customer's words, and the spans have the calls' true outcomes."""
    calls = [step for step in steps if type(step) is MappedCall]
    recalled = [step for step in said.history if type(step) is MappedCall]
    if not recalled:
        return [*said.history, *steps]
    merged: list[Step] = []
    for step in said.history:
        if type(step) is MappedCall:
            same = (c for c in calls if c.attempt == step.attempt and c.id.endswith(f":{step.id}"))
            step = next(same, step)
        merged.append(step)
    # The statement's own message may name the subject, or hold an earlier statement.
    return merged + [s for s in steps if s.at == said.at and type(s) is not MappedCall]


def _bare_done(contexts: Mapping[str, Context]) -> list[Reading]:
    """A bare "Done" is about this turn's calls or, with none, about what was just asked for."""
    fitting = [context.kind for context in contexts.values() if context.calls_of_turn]
    fitting = fitting or [context.kind for context in contexts.values() if context.is_asked_for()]
    fitting = [kind for kind in fitting if not kind.spec.calls_of]
    first_of_check = {kind.base.name: kind for kind in reversed(fitting)}
    return [Reading(kind.key, is_vague=True, is_own_act=True) for kind in first_of_check.values()]


def _by_name(readings: list[Reading], kinds: Mapping[str, StatementKind]) -> list[list[Reading]]:
    """Checks that give a statement the same name are rivals for it, and only one judges it."""
    rivals: dict[tuple[str, int], list[Reading]] = {}
    for key, kind in kinds.items():
        for number, reading in enumerate(each for each in readings if each.kind == key):
            rivals.setdefault((kind.name, number), []).append(reading)
    return list(rivals.values())


def _how_well_founded(assertions: list[Assertion]) -> tuple[bool, bool, bool]:
    has_call = any(each.call for each in assertions)
    return has_call, any(each.params for each in assertions), bool(assertions)


def _repeats(new: Assertion, old: Assertion) -> bool:
    if new.kind.name != old.kind.name:
        return False
    if not new.params:
        return new.said.statement.quote == old.said.statement.quote
    is_surer = (old.doubt and not new.doubt) or (old.value_doubt and not new.value_doubt)
    return new.params.items() <= old.params.items() and not is_surer


def _read(
    said: Said, reading: Reading, context: Context, at: datetime | None
) -> Iterator[Assertion]:
    kind, is_asked_for = context.kind, context.is_asked_for()
    is_explained = not reading.is_vague or context.calls_of_turn or is_asked_for
    if reading.is_vague and reading.time and may_be_old_time(reading.time, context):
        is_explained = False
    if reading.is_loose and not is_explained:
        return
    is_unsure, groups = reading.is_unsure or not is_explained, subjects_of(reading, context)
    if [] in groups and not is_unsure:
        yield Assertion(said, kind, reading)
    for own, subjects in _shared_out(reading, groups):
        subjects = _moved_to_said_time(own, subjects, kind, at) or subjects
        for assertion in _with_amounts(said, own, subjects, context):
            assertion.params |= reading.values
            assertion.is_asked_for = is_asked_for
            if reading.time and kind.spec.time:
                _set_time(assertion, kind.spec.time, reading.time, context, at)
            if assertion.call and _is_converted(reading, assertion.call, kind):
                assertion.value_doubt = _MAY_BE_ROUNDED
            if reading.has_unsure_values and not reading.amounts:
                assertion.value_doubt = _UNSURE_VALUE
            if reading.has_unread_value:
                assertion.unconfirmed = _UNREAD_VALUE
            is_state = not (reading.is_change or reading.is_own_act or reading.is_vague)
            if kind.spec.looks_back and is_state and not (context.calls or is_asked_for):
                assertion.doubt = _MAY_BE_OLDER
            if is_unsure:
                assertion.doubt = _MAY_NOT_ASSERT
            yield assertion


def _moved_to_said_time(
    reading: Reading, subjects: list[Subject], kind: StatementKind, at: datetime | None
) -> list[Subject]:
    """Among several calls, a sentence's time shows which one it is about."""
    if not (reading.time and kind.spec.time) or reading.is_plural:
        return []
    asked = [(subject, time_asked_for(subject.call, kind.spec.time)) for subject in subjects]
    return [each for each, time in asked if time and time_meant(reading.time, time, at) == time]


def _shared_out(
    reading: Reading, groups: list[list[Subject]]
) -> list[tuple[Reading, list[Subject]]]:
    """Each of several things that are named has a sum of its own, or else they share a total."""
    if len(groups) < 2 or not reading.amounts:
        return [(reading, subjects) for subjects in groups]
    if len(reading.amounts) < len(groups):
        return [(replace(reading, is_plural=True), list(chain(*groups)))]
    amounts = reading.amounts
    if len(amounts) > len(groups) and amounts[0].figure == sum(a.figure for a in amounts[1:]):
        amounts = amounts[1:]
    pairs = zip(amounts, groups, strict=False)
    return [(replace(reading, amounts=[each], is_plural=False), group) for each, group in pairs]


def _with_amounts(
    said: Said, reading: Reading, subjects: list[Subject], context: Context
) -> list[Assertion]:
    """The subjects that the statement is about, each with the sum that it gives to that one."""
    kind, figures = context.kind, [amount.figure for amount in reading.amounts]

    def asserting(subject: Subject, figure: Decimal | None) -> Assertion:
        assertion = Assertion(
            said, kind, reading, _inherited(subject, reading, kind), call=subject.call
        )
        if figure is not None:
            _set_amount(assertion, figure)
        return assertion

    if not subjects:
        return []
    sums = [_sum_of(subject.call, kind) for subject in subjects]
    if len(figures) == 1 and figures[0] in sums and not reading.is_plural:
        last = max(index for index, each in enumerate(sums) if each == figures[0])
        return [asserting(subjects[last], figures[0])]
    if figures and len(subjects) > 1 and set(figures) <= set(sums):
        return [
            asserting(s, each) for s, each in zip(subjects, sums, strict=True) if each in figures
        ]
    if figures and None not in sums and sum(figures) == sum(filter(None, sums)):
        return [asserting(subject, each) for subject, each in zip(subjects, sums, strict=True)]
    if len(figures) == 1 and not reading.subjects:  # It may go back to a call of an earlier turn.
        for call in reversed(context.calls):
            is_elsewhere = all(call is not subject.call for subject in subjects)
            if is_elsewhere and context.latest_calls and _sum_of(call, kind) == figures[0]:
                return [asserting(Subject(params_of(call), call), figures[0])]
    identities = {str(context.identity(s.call) if s.call else s.params) for s in subjects}
    went_alike = len({bool(s.call and s.call.succeeded) for s in subjects}) == 1
    chosen = subjects[-1:] if len(identities) == 1 and (went_alike or figures) else subjects
    assertions = [asserting(subject, figures[0] if figures else None) for subject in chosen]
    for assertion in assertions:
        if len(chosen) > 1 and not reading.is_plural:
            assertion.doubt = _WHICH_ONE
            if not context.latest_calls:  # Any of the conversation's earlier calls may be meant.
                assertion.unconfirmed = _WHICH_ONE
        if figures and (len(chosen) > 1 or len(figures) > 1 or not reading.amounts[0].is_sure):
            assertion.value_doubt = _WHICH_SUM
    return assertions


def _stand_ins(kind: StatementKind, param: str) -> list[str]:
    """The parameter, and those that a claim may give in its place."""
    params = kind.base.params
    main = params[param].instead_of or param if param in params else param
    return [name for name, each in params.items() if main in (name, each.instead_of)]


def _is_converted(reading: Reading, call: MappedCall, kind: StatementKind) -> bool:
    """Whether it gives a size in other units than the call did, such as BTC for a sum in USD."""
    others = (name for param in reading.values for name in _stand_ins(kind, param) if name != param)
    return any(name in call.attempt for name in others)


def _sum_of(call: MappedCall | None, kind: StatementKind) -> Decimal | None:
    """The sum that the call asked for. One in minor units is taken to be in hundredths."""
    params = params_of(call) if call else {}
    try:
        if kind.spec.amount in params:
            return Decimal(params[kind.spec.amount or ""]).normalize() + 0
        minor = params.get(f"{kind.spec.amount}_minor")
        return Decimal(minor).scaleb(-2) + 0 if minor else None
    except InvalidOperation:
        return None


def _inherited(subject: Subject, reading: Reading, kind: StatementKind) -> dict[str, str]:
    """The subject's values, less those that only the sentence itself can assert.

    After a failed call, "it is done" is about all that the call asked for.
    """
    spec, params = kind.spec, kind.check.params
    sayable = [name for name in spec.values if params[name].type != "id"]
    sayable += [*filter(None, (spec.amount, spec.time))]
    has_sure_values = reading.values and not reading.has_unsure_values
    says_a_value = bool(reading.amounts or has_sure_values or reading.time)
    if subject.call and not subject.call.succeeded and not says_a_value:
        return dict(subject.params)
    dropped = {name for param in sayable for name in (param, *_stand_ins(kind, param))}
    if spec.amount and params[spec.amount].type != "money":
        dropped.add("currency")
    return {name: value for name, value in subject.params.items() if name not in dropped}


def _set_amount(assertion: Assertion, figure: Decimal) -> None:
    """A `decimal` parameter is compared in any currency, but `money` needs one."""
    kind, params = assertion.kind, assertion.params
    assert kind.spec.amount
    params[kind.spec.amount] = f"{figure:f}"
    currency = assertion.reading.amounts[0].currency
    if currency and "currency" in kind.check.params:
        params["currency"] = currency
    elif kind.check.params[kind.spec.amount].type == "money":
        params.setdefault("currency", "USD")


def _set_time(
    assertion: Assertion, param: str, said: SaidTime, context: Context, at: datetime | None
) -> None:
    asked = time_asked_for(assertion.call, param)
    if time := time_meant(said, asked, at):
        assertion.params[param] = time.isoformat()
        if may_be_in_another_zone(time, said, asked, context):
            assertion.value_doubt = _WHICH_ZONE
    elif asked or not assertion.call:  # A call that names a slot gives no time to complete.
        assertion.unconfirmed = _UNREAD_VALUE
