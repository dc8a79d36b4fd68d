"""A whole conversation's steps, from a list of messages or from the spans of its traces."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from auditor.model.time import EPOCH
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
    """With no id for the conversation, a step is known by all that led up to it. So it keeps its
    id when the conversation is saved again with further messages.
    """
    so_far, hashed = hashlib.sha256(repr(conversation.at).encode()), 0
    # An id such as "1" may be used again in another file.
    ids = _Ids(ascii((conversation.at, conversation.events[:1])))
    for position, step in steps:
        if is_audited(step):
            if conversation.id is None:
                for event in conversation.events[hashed : position + 1]:
                    so_far.update(ascii(event).encode())
                hashed = position + 1
            ids.give(step, conversation.id or so_far.hexdigest()[:12])
    place = f"{file}:{conversation.line}"
    agents = (conversation.agent,) if conversation.agent else ()
    in_order = [step for _, step in steps]
    return Transcript(conversation.id or place, agents, place, conversation.at, in_order)


def from_traces(traces: Iterable[tuple[str, list[Step]]]) -> list[Step]:
    """The steps of a conversation's traces, each of which is given with its id."""
    traces = [(trace, sorted(steps, key=_time)) for trace, steps in traces]
    recalled = [call for _, steps in traces for call in _calls(steps, "recalled")]
    all_steps, ids = [], _Ids("")
    for trace, steps in traces:
        calls = _distinct_calls(steps, recalled)
        for step in steps:
            if type(step) is not MappedCall or any(step is call for call in calls):
                all_steps.append(step)
                if is_audited(step):
                    ids.give(step, trace.replace("-", "")[-12:])
    return sorted(all_steps, key=_time)


def _time(step: Step) -> datetime:
    return step.at or EPOCH


def _calls(steps: Iterable[Step], seen: str) -> list[MappedCall]:
    return [step for step in steps if type(step) is MappedCall and step.seen == seen]


def _distinct_calls(steps: list[Step], recalled: list[MappedCall]) -> list[MappedCall]:
    """One call may show in a model's reply, in the tool's span, and in the model's next input."""
    running: list[MappedCall] = []
    for call in _calls(steps, "running"):
        if not any(_is_traced_twice(call, other) for other in running):
            running.append(call)
    unpaired, only_asked = list(running), []
    for asked in _without_repeats(_calls(steps, "asked")):
        fitting = [call for call in unpaired if _is_run_of(asked, call)]
        if not fitting:
            only_asked.append(asked)
            continue
        unpaired = [call for call in unpaired if call is not fitting[0]]
        fitting[0].id = asked.id
        if fitting[0].missing:
            fitting[0].attempt, fitting[0].missing = asked.attempt, asked.missing
    for call in (*running, *only_asked):
        same = (each for each in recalled if (each.id, each.attempt) == (call.id, call.attempt))
        later = [each for each in same if _time(each) >= _time(call)]
        if call.outcome is None and later:
            first = min(later, key=_time)
            call.outcome, call.ended = first.outcome, call.ended or first.at
    return running + only_asked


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


class _Ids:
    def __init__(self, salt: str) -> None:
        self._salt, self._repeats = salt, Counter[str]()

    def give(self, step: Step, prefix: str) -> None:
        if isinstance(step, Said):
            name = step.id or step.name(self._salt)
        else:
            assert isinstance(step, MappedCall)
            name = step.id or step.span or "call"
        id = f"{prefix}:{name}"
        self._repeats[id] += 1
        step.id = id if self._repeats[id] == 1 else f"{id}-{self._repeats[id]}"
