"""The steps round a statement: its conversation's calls, and what has been mentioned."""

import re
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from functools import cached_property

from msgspec.structs import replace

from auditor.statements.kinds import SIGNALS, StatementKind, Values
from auditor.statements.requests import ASKS
from auditor.traces.steps import Heard, MappedCall, Mentions, Said, Step, mentions, things
from auditor.traces.things import Thing

SPOKEN = ("customer", "agent", "arguments")  # which say more than a tool's result does
MOST_SUBJECTS = 20  # of one statement
_NAMING_FIELDS = ("check", "status", "detail")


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
                    del known[MOST_SUBJECTS:]
        return found

    def results_that_mention(self, call: MappedCall) -> list[Values]:
        """All the subjects of each tool's result that has one of the call's."""
        heard = (step for step in self._before if isinstance(step, Heard | Mentions))
        results = (mentions(step, self.kind) for step in heard if step.source == "result")
        return [each for each in results if any(call.attempt.get(p) in each[p] for p in each)]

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

    def has_system_prompt(self) -> bool:
        return any(isinstance(s, Heard | Mentions) and s.source == "system" for s in self._before)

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
        if _words(said) == _words(given) or said in self.kind.subjects_in(given).get(param, ()):
            return True
        if _words(said) < _words(given):  # unless it is known to be a name of its own
            heard = (s for s in self._before if isinstance(s, Heard | Mentions))
            others = (step for step in heard if step.source != "agent")
            return not said.islower() or not any(
                said in mentions(step, self.kind).get(param, ()) for step in others
            )
        shorter, longer = sorted((said.lower(), given.lower()), key=len)
        if re.fullmatch("[0-9a-f]{7,}", shorter) and longer.startswith(shorter):
            return True
        is_alone = self.kind.ways == [[param]]  # An order may have both a name and an id.
        return is_alone and any(thing.has(said) and thing.has(given) for thing in self.things)

    @cached_property
    def things(self) -> list[Thing]:
        """Those that are enough to be a subject. One that is listed twice is given once."""
        merged: dict[str, Thing] = {}
        for step in self._before:
            for thing in things(step, self.kind) if isinstance(step, Heard | Mentions) else ():
                if way := next(
                    (w for w in self.kind.ways[:2] if thing.subjects.keys() >= set(w)), None
                ):
                    known = merged.setdefault(str([thing.subjects[p] for p in way]), copy(thing))
                    known.subjects = thing.subjects | known.subjects
                    known.words = thing.words | known.words
        listed = list(merged.values())
        return [t for t in listed if not any(o is not t and _is_part_of(t, o) for o in listed)]


def _is_part_of(thing: Thing, other: Thing) -> bool:
    is_within = all(other.has(value) for value in thing.subjects.values())
    is_less = not all(thing.has(value) for value in other.subjects.values())
    return is_within and (is_less or bool(other.id and not thing.id))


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
