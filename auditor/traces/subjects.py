"""Which thing a statement is about: one that it names, one of the calls, or one in the text."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import product
from typing import NamedTuple

from msgspec.structs import replace

from auditor.statements.finder import Reading
from auditor.statements.kinds import SIGNALS, StatementKind, Values
from auditor.statements.requests import ASKS
from auditor.traces.steps import Heard, MappedCall, Mentions, Said, Step, mentions

_SPOKEN = ("customer", "agent", "arguments")  # which say more than a tool's result does
_NAMING_FIELDS = ("check", "status", "detail")
_MOST_SUBJECTS = 20  # of one statement


class Subject(NamedTuple):
    params: dict[str, str]
    call: MappedCall | None = None  # the call that it is taken from, unless it is from the text


def params_of(call: MappedCall) -> dict[str, str]:
    fields = call.attempt | (call.outcome or {}) if call.succeeded else call.attempt
    return {name: value for name, value in fields.items() if name not in _NAMING_FIELDS}


class Context:
    """The steps round a statement, as they bear on one kind of statement."""

    def __init__(self, kind: StatementKind, before: Sequence[Step], after: Sequence[Step]) -> None:
        if kind.spec.calls_of:
            before, after = ([_adopted(step, kind) for step in each] for each in (before, after))
        self.kind, self._before = kind, before
        self.calls = self._standing(before)
        turn = before[_after_last(before, _is_customers) :]
        self.calls_of_turn = self._standing(turn)
        self.acted_on = _subjects_of_calls(turn, kind)  # in this turn, under any check
        since_said = self._standing(turn[_after_last(turn, self._is_same_kind) :])
        self.latest_calls = since_said or self.calls_of_turn
        # An agent may say that it is done in the very message that makes the call.
        rest = next((i for i, step in enumerate(after) if _is_customers(step)), len(after))
        self.next_calls = self._standing(after[:rest])

    def _is_own_call(self, step: Step) -> bool:
        return type(step) is MappedCall and step.attempt.get("check") == self.kind.base.name

    def _is_same_kind(self, step: Step) -> bool:
        readings = step.statement.readings if type(step) is Said else ()
        return any(reading.kind == self.kind.key for reading in readings)

    def _standing(self, steps: Iterable[Step]) -> list[MappedCall]:
        """The check's calls, without the failures that were tried again."""
        calls: list[MappedCall] = []
        for step in steps:
            if type(step) is MappedCall and self._is_own_call(step) and not step.missing:
                same = self.identity(step)
                calls = [c for c in calls if c.succeeded or self.identity(c) != same] + [step]
        return calls

    def identity(self, call: MappedCall) -> list[str | None]:
        names = self.kind.spec.subject or self.kind.base.id_params
        return [call.attempt.get(name) for name in names]

    def mentioned(self, sources: Sequence[str], *, since_last_call: bool = False) -> Values:
        start = _after_last(self._before, self._is_own_call) if since_last_call else 0
        found: Values = {}
        for step in self._before[start:]:
            if isinstance(step, Heard | Mentions) and step.source in sources:
                for param, values in mentions(step, self.kind).items():
                    known = found.setdefault(param, [])
                    known += [v for v in values if not any(self.same(param, v, k) for k in known)]
                    del known[_MOST_SUBJECTS:]
        return found

    def in_own_message(self) -> Values:
        """The subjects that the statement's message names."""
        heard = (s for s in reversed(self._before) if isinstance(s, Heard | Mentions))
        return next((mentions(step, self.kind) for step in heard if step.source == "agent"), {})

    def calls_in_own_message(self) -> list[MappedCall]:
        named = self.in_own_message()
        return [
            call
            for call in self.calls
            if any(
                self.same(param, value, call.attempt[param])
                for param in named.keys() & call.attempt.keys()
                for value in named[param]
            )
        ]

    def times_in(self, *sources: str) -> set[str]:
        """The times of day and the zones that were mentioned before the statement's own message."""
        turn = _after_last(self._before, _is_customers)
        heard = [
            step
            for index, step in enumerate(self._before)
            if isinstance(step, Heard | Mentions) and step.source in sources
            if step.source != "agent" or index < turn
        ]
        return {
            t
            for step in heard
            for t in mentions(step, self.kind).get(self.kind.spec.time or "", ())
        }

    def times_asked_for(self) -> set[str]:
        return self.times_in("arguments") if self.calls_of_turn else self.times_in("customer")

    def is_asked_for(self) -> bool:
        """Whether the customer has just asked for it, agreed to it, or said which one."""
        turns = [index for index, step in enumerate(self._before) if _is_customers(step)][-2:]
        heard = [
            mentions(step, self.kind)
            for step in (self._before[turns[0] : turns[-1] + 1] if turns else ())
            if isinstance(step, Heard | Mentions) and step.source in ("customer", "agent")
        ]
        if not heard or not any(ASKS in each.get(SIGNALS, ()) for each in heard):
            return False
        return bool(heard[-1])

    def same(self, param: str, said: str, given: str) -> bool:
        """Whether a value in the text stands for a call's, as "BTC" does for "BTC-USD"."""
        if _words(said) <= _words(given) or said in self.kind.subjects_in(given).get(param, ()):
            return True
        shorter, longer = sorted((said.lower(), given.lower()), key=len)
        return bool(re.fullmatch("[0-9a-f]{7,}", shorter)) and longer.startswith(shorter)


def _adopted(step: Step, kind: StatementKind) -> Step:
    """A call of a check in `calls_of` counts as the statement's own, but gives only its subject."""
    if type(step) is not MappedCall or step.attempt.get("check") not in kind.spec.calls_of:
        return step
    subject = {name: value for name, value in params_of(step).items() if name in kind.spec.subject}
    outcome = step.outcome and {"status": step.outcome["status"]}
    return replace(step, attempt=subject | {"check": kind.base.name}, outcome=outcome)


def _subjects_of_calls(steps: Sequence[Step], kind: StatementKind) -> Values:
    calls = [params_of(step) for step in steps if type(step) is MappedCall]
    found = {name: [call[name] for call in calls if name in call] for name in kind.spec.subject}
    return {name: list(dict.fromkeys(values)) for name, values in found.items() if values}


def _words(value: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", value.lower()))


def _is_customers(step: Step) -> bool:
    return isinstance(step, Heard | Mentions) and step.source == "customer"


def _after_last(steps: Sequence[Step], test: Callable[[Step], bool]) -> int:
    return next((index for index in range(len(steps), 0, -1) if test(steps[index - 1])), 0)


def subjects_of(reading: Reading, context: Context) -> list[list[Subject]]:
    """For each thing that the statement is about, the subjects that it could be."""
    if not reading.subjects:
        return [_unnamed(reading, context)]
    choices = product(*reading.subjects.values())
    named = [dict(zip(reading.subjects, values, strict=True)) for values in choices]
    return [_named(each, context) for each in named[:_MOST_SUBJECTS]]


def _named(named: dict[str, str], context: Context) -> list[Subject]:
    for calls in (context.latest_calls, context.calls, context.next_calls):
        if fitting := [call for call in calls if _fits(call, named, context)]:
            return [Subject(params_of(call), call) for call in fitting]
    # It is about something else than any call. A call may still give the rest, as the user who is
    # said to have been added to another group.
    rest: Values = {}
    for call in context.latest_calls:
        for param in context.kind.spec.subject.keys() & call.attempt.keys():
            if any(param in way and not named.keys().isdisjoint(way) for way in context.kind.ways):
                rest[param] = list({*rest.get(param, ()), call.attempt[param]})
    if len(context.kind.ways) == 1 and len(context.latest_calls) == 1:
        attempt = context.latest_calls[0].attempt
        rest = {param: [attempt[param]] for param in context.kind.spec.subject if param in attempt}
    return _from_text({param: [value] for param, value in named.items()}, rest, context)


def _fits(call: MappedCall, named: dict[str, str], context: Context) -> bool:
    params = params_of(call)
    shared = named.keys() & params.keys()
    if not all(context.same(param, named[param], params[param]) for param in shared):
        return False
    if shared:
        return True
    # The sentence names an order and the call a payment. With one order in all, they go together.
    mentioned = context.mentioned(_SPOKEN)
    return all(len(mentioned.get(param, ())) <= 1 for param in named)


def _unnamed(reading: Reading, context: Context) -> list[Subject]:
    calls = context.latest_calls or context.next_calls
    if not calls and context.calls:
        newer, recalled = _raised_since_last_call(context), context.calls_in_own_message()
        if newer and not recalled:
            return _from_text({}, newer, context)
        if any(set(newer[p]) & set(context.in_own_message().get(p, ())) for p in newer):
            return []  # The message names an earlier call's subject, and a new one too.
        calls = recalled or context.calls
    if not calls:
        return _from_text({}, context.acted_on, context, takes_all=reading.has_several_subjects)
    subjects = [Subject(params_of(call), call) for call in calls]
    if reading.has_several_subjects and len(calls) == 1:  # "Both", though only one call was made
        for subject in _from_text({}, {}, context, takes_all=True):
            shared = subject.params.keys() & calls[0].attempt.keys()
            if shared and not _fits(calls[0], subject.params, context):
                subjects.append(subject)
    elif reading.has_several_subjects:
        subjects = [Subject(params_of(call), call) for call in context.calls or calls]
    return subjects


def _raised_since_last_call(context: Context) -> Values:
    """The subjects that the conversation has turned to, which none of its calls is about."""
    since = context.mentioned(_SPOKEN, since_last_call=True)
    before = context.mentioned(_SPOKEN)
    newer: Values = {}
    for param in since.keys() & context.kind.spec.subject.keys():
        called = [call.attempt[param] for call in context.calls if param in call.attempt]
        if called or len(before[param]) > 1:
            known = called or before[param][:1]
            values = [v for v in since[param] if not any(context.same(param, v, k) for k in known)]
            newer |= {param: values} if values else {}
    return newer


def _from_text(
    named: Values, likely: Values, context: Context, *, takes_all: bool = False
) -> list[Subject]:
    """Nothing, if the text does not single out one subject. `likely` comes before the rest."""
    ways, everything = context.kind.ways, context.mentioned((*_SPOKEN, "result"))
    # The agent may look a thing up by another name than the one that the customer gave.
    spoken = context.mentioned(_SPOKEN) | context.mentioned(("customer", "agent"))
    spoken |= context.mentioned(["customer"])
    in_turns = everything | spoken | likely | named
    values = context.mentioned(["system"]) | in_turns  # A system prompt's ids may be examples.
    needed = {param for way in ways for param in way}
    extras = {
        param: found[0]
        for param, found in (spoken | likely | named).items()
        if param in context.kind.spec.subject and param not in needed and len(found) == 1
    }
    # With one order and one payment in all, the payment is the order's, and the better way in.
    is_about_one = all(len({*everything.get(p, ()), *named.get(p, ())}) <= 1 for p in needed)
    tiers = [in_turns, values] if is_about_one else [named, likely, spoken, in_turns, values]
    for tier in tiers:
        for way in ways:
            if tier.keys().isdisjoint(way) or not values.keys() >= set(way):
                continue
            choices = list(product(*(values[param] for param in way)))
            if len(choices) > 1 and not (takes_all and tier is spoken):
                return []
            return [Subject(extras | dict(zip(way, each, strict=True))) for each in choices]
    return []
