"""A conversation, cut down to what its reports are made from."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from auditor.traces.calls import CallMapper, MappedCall
from auditor.traces.conversation import Event, ToolCall, ToolResult
from auditor.traces.messages import Conversation

Step = MappedCall
_NO_ARGUMENTS = "the conversation does not have the call's arguments as a JSON object"


class Transcript(NamedTuple):
    conversation: str
    agents: tuple[str, ...]  # the names that the trace has for the agent, the likeliest first
    place: str  # its file and line
    at: datetime | None  # some time in it, for steps that have none of their own
    steps: list[Step]  # in order, each with an id that is the same whenever it is read


def from_messages(conversation: Conversation, file: str, mapper: CallMapper) -> Transcript | None:
    """None if there is nothing in it to audit."""
    events, steps = conversation.events, {}
    for position, call, result in _answered_calls(events):
        if mapped := mapper.map(call, result, _NO_ARGUMENTS):
            steps[position] = mapped
    if not steps:
        return None
    _give_ids(conversation, steps)
    place = f"{file}:{conversation.line}"
    agents = (conversation.agent,) if conversation.agent else ()
    in_order = [steps[position] for position in sorted(steps)]
    return Transcript(conversation.id or place, agents, place, conversation.at, in_order)


def _answered_calls(events: list[Event]) -> Iterator[tuple[int, ToolCall, ToolResult | None]]:
    """Each call with its position and result. Models reuse ids, and some formats have none."""
    waiting: dict[str, list[tuple[int, ToolCall]]] = defaultdict(list)
    for position, event in enumerate(events):
        if type(event) is ToolCall:
            waiting[event.id].append((position, event))
        elif type(event) is ToolResult and waiting[event.call_id]:
            yield *waiting[event.call_id].pop(0), event
    for calls in waiting.values():
        for position, call in calls:
            yield position, call, None


def _give_ids(conversation: Conversation, steps: dict[int, Step]) -> None:
    """With no id for the conversation, a step is known by all that led up to it. So it keeps its
    id when the conversation is saved again with further messages.
    """
    so_far, repeats = hashlib.sha256(repr(conversation.at).encode()), Counter[str]()
    for position, event in enumerate(conversation.events):
        if conversation.id is None:
            so_far.update(ascii(event).encode())
        if step := steps.get(position):
            name = step.id or "call"
            repeats[name] += 1
            suffix = f"-{repeats[name]}" if repeats[name] > 1 else ""
            step.id = f"{conversation.id or so_far.hexdigest()[:12]}:{name}{suffix}"
