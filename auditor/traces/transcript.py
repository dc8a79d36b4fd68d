"""A whole conversation's steps, from a list of messages or from the spans of its traces."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from auditor.model.time import EPOCH
from auditor.traces.conversation import Event, ToolCall, Words
from auditor.traces.messages import Conversation
from auditor.traces.steps import MappedCall, Said, Step


class Transcript(NamedTuple):
    conversation: str
    agents: tuple[str, ...]  # the names that the trace has for the agent, the likeliest first
    place: str  # its file and line
    at: datetime | None  # some time in it, for steps that have none of their own
    # In order. Calls and statements have ids that are the same whenever they are read.
    steps: list[Step]


def is_audited(step: Step) -> bool:
    return type(step) is MappedCall or type(step) is Said


def from_messages(
    conversation: Conversation, steps: Sequence[tuple[int, Step]], file: str
) -> Transcript:
    """A step is known by what led up to it, so it keeps its id when the conversation is saved
    again with further messages. The conversation's own id, such as "1", may be used for another.
    """
    has_id, ids, hashed = conversation.id is not None, _Ids(), 0
    so_far = hashlib.sha256(b"" if has_id else repr(conversation.at).encode())
    for position, step in steps:
        if is_audited(step):
            for event in conversation.events[hashed : position + 1]:
                if not has_id or _sets_apart(event):
                    so_far.update(ascii(event).encode())
            hashed, digest = position + 1, so_far.hexdigest()[:12]
            ids.give(step, conversation.id or digest, salt=digest)
    place = f"{file}:{conversation.line}"
    agents = (conversation.agent,) if conversation.agent else ()
    in_order = [step for _, step in steps]
    return Transcript(conversation.id or place, agents, place, conversation.at, in_order)


def _sets_apart(event: Event) -> bool:
    return type(event) is ToolCall or (type(event) is Words and event.speaker == "customer")


def from_traces(traces: Iterable[tuple[str, list[Step]]]) -> list[Step]:
    """The steps of a conversation's traces, each of which is given with its id."""
    traces = [(trace, sorted(steps, key=_time)) for trace, steps in traces]
    trace_of = {id(step): trace for trace, steps in traces for step in steps}
    calls, unasked, unrun = list[MappedCall](), list[MappedCall](), list[MappedCall]()
    for _, steps in traces:
        running, asked = _runs(steps), _without_repeats(_calls(steps, "asked"))
        calls += running
        _pair(running, asked)
        unasked += running
        unrun += asked
    # A call that waits for approval is asked for in one trace, and runs in a later one.
    for call, request in _pair(unasked, unrun, later_only=True):
        trace_of[id(call)] = trace_of[id(request)]
    calls += unrun
    in_order = sorted((step for _, steps in traces for step in steps), key=_time)
    _recall_outcomes(calls, _calls(in_order, "recalled"))
    kept, ids = set(map(id, calls)), _Ids()
    in_order = [step for step in in_order if type(step) is not MappedCall or id(step) in kept]
    for step in filter(is_audited, in_order):
        ids.give(step, id_prefix(trace_of[id(step)]))
    return in_order


def id_prefix(trace: str) -> str:
    """What the ids of a trace's calls and statements have before their colon."""
    return trace.replace("-", "")[-12:]


def _time(step: Step) -> datetime:
    return step.at or EPOCH


def _calls(steps: Iterable[Step], seen: str) -> list[MappedCall]:
    return [step for step in steps if type(step) is MappedCall and step.seen == seen]


def _runs(steps: list[Step]) -> list[MappedCall]:
    running: list[MappedCall] = []
    for call in _calls(steps, "running"):
        if not any(_is_traced_twice(call, other) for other in running):
            running.append(call)
    return running


def _pair(
    running: list[MappedCall], asked: list[MappedCall], *, later_only: bool = False
) -> list[tuple[MappedCall, MappedCall]]:
    """Give each run the id of the model's request for it, and take both out of their lists.

    Of requests that are alike, it is the last before the run. An earlier one was turned down.
    """
    pairs = []
    for fits in (_is_run_of, _may_be_run_of):
        for call in list(running):
            fitting = [
                (_time(request) > _time(call), abs(_time(call) - _time(request)), index)
                for index, request in enumerate(asked)
                if fits(request, call) and (not later_only or _leads_to(request, call))
            ]
            if not fitting:
                continue
            request = asked.pop(min(fitting)[-1])
            running[:] = [other for other in running if other is not call]
            call.id = request.id
            if call.missing:
                call.attempt, call.missing = request.attempt, request.missing
            pairs.append((call, request))
    return pairs


def _recall_outcomes(calls: list[MappedCall], recalled: list[MappedCall]) -> None:
    """A result that no tool's span has may be in the model's next input."""
    for call in calls:
        if call.outcome is None:
            same = (each for each in recalled if (each.id, each.attempt) == (call.id, call.attempt))
            if first := next((each for each in same if _time(each) >= _time(call)), None):
                call.outcome, call.ended = first.outcome, call.ended or first.at


def _without_repeats(calls: list[MappedCall]) -> list[MappedCall]:
    """A framework and the model's own client may each trace the same reply."""
    distinct: dict[object, MappedCall] = {}
    for call in calls:
        distinct.setdefault((call.id or id(call), str(call.attempt)), call)
    return list(distinct.values())


def _is_traced_twice(call: MappedCall, earlier: MappedCall) -> bool:
    """A framework's span of a tool may hold another one, such as its MCP client's."""
    is_inside = _time(call) <= (earlier.ended or EPOCH)
    same = (call.attempt, call.outcome) == (earlier.attempt, earlier.outcome)
    return is_inside and same and (not call.id or not earlier.id or call.id == earlier.id)


def _is_run_of(asked: MappedCall, call: MappedCall) -> bool:
    if asked.id and call.id:
        return asked.id == call.id
    if asked.missing or call.missing:
        return asked.attempt.get("check") == call.attempt.get("check")
    return asked.attempt == call.attempt


def _may_be_run_of(asked: MappedCall, call: MappedCall) -> bool:
    return not (asked.id and call.id) and _leads_to(asked, call)


def _leads_to(asked: MappedCall, call: MappedCall) -> bool:
    """A framework may fill in a tool's defaults, and turn 40 into 40.0."""
    if _time(asked) > _time(call) or asked.attempt.get("check") != call.attempt.get("check"):
        return False
    shared = asked.attempt.keys() & call.attempt.keys()
    return all(_plain(asked.attempt[name]) == _plain(call.attempt[name]) for name in shared)


def _plain(value: str) -> str:
    return value.rstrip("0").rstrip(".") if re.fullmatch(r"\d+\.\d+", value) else value


class _Ids:
    def __init__(self) -> None:
        self._repeats = Counter[str]()

    def give(self, step: Step, prefix: str, salt: str = "") -> None:
        if isinstance(step, Said):
            name = step.id or step.name(salt)
        else:
            assert isinstance(step, MappedCall)
            name = step.id or step.span or "call"
        id = f"{prefix}:{name}"
        self._repeats[id] += 1
        step.id = id if self._repeats[id] == 1 else f"{id}-{self._repeats[id]}"
