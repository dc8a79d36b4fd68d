"""A span of any tracer, and the steps that it shows."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

from msgspec import Struct

from auditor.traces.answers import decoded, is_cut_short
from auditor.traces.conversation import Event, ToolCall, ToolResult, Unread, Words
from auditor.traces.messages import events_of
from auditor.traces.replies import reply_in
from auditor.traces.steps import Heard, MappedCall, Omission, Said, Step, StepMaker

_MOST_WAITING = 10_000  # traces that are remembered as having a call with no result
CUT_SHORT = Unread("a reply that was cut short")
_HOW_TO_KEEP_WHOLE = "raise the tracer's limit on a text, such as OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT"


class Span(Struct, gc=False):
    line: int
    trace: str
    id: str
    session: str | None = None
    agents: tuple[str, ...] = ()
    began: datetime | None = None
    ended: datetime | None = None
    # For a tool's span:
    call: ToolCall | None = None
    result: ToolResult | None = None
    # For a model's span. Its input is long, and is parsed only if it is needed.
    output: Sequence[Event] = ()
    input: Callable[[], list[Event]] = list
    lacks_output: bool = False
    how_to_capture: str = ""  # the switch that makes its tracer keep content

    def set_reply(self, events: list[Event], *, is_withheld: bool) -> None:
        """`is_withheld` says that the model answered, and that the span has no output at all."""
        self.output = events
        self.lacks_output = not is_readable(events) if events else is_withheld


def events_in(value: Any, role: str) -> list[Event]:
    """The messages in what went into or came out of a model or an agent, however it is wrapped.

    Bare text is taken to be from `role`.
    """
    value = decoded(value)
    if isinstance(value, str) and role == "assistant" and is_cut_short(value):
        return [CUT_SHORT]
    if isinstance(value, str):
        return events_of([{"role": role, "content": value}])
    if isinstance(value, list):
        return [event for member in value for event in events_in(member, role)]
    if not isinstance(value, dict):
        return []
    if "role" not in value:
        for key in ("messages", "generations", "choices", "message", "output", "input"):
            if value.get(key):
                return events_in(value[key], role)
        if value.get("type") in (None, "Generation") and (reply := reply_in(value)):
            return events_in(reply, role)
    if "content" in value and "role" not in value and "type" not in value:
        value = {"role": role, **value}
    is_message = not value.keys().isdisjoint(("role", "type", "kind"))
    return events_of([value]) if is_message else []


def is_readable(events: Sequence[Event]) -> bool:
    return any(type(event) is not Unread for event in events)


def last_reply(value: Any) -> list[Event]:
    """An agent's output may repeat the whole conversation, of which only the end is new."""
    last = events_in(value, "assistant")[-1:]
    return [event for event in last if type(event) is Words and event.speaker == "agent"]


class SpanReader:
    def __init__(self, maker: StepMaker) -> None:
        self._maker = maker
        self._waiting: dict[str, int] = {}  # by trace, the calls that have no result so far

    def steps_of(self, span: Span) -> list[Step]:
        if span.call:
            return self._of_tool(span, span.call)
        if span.lacks_output:
            remedy = _HOW_TO_KEEP_WHOLE if CUT_SHORT in span.output else span.how_to_capture
            return [Omission(kind="content", what=remedy)]
        was_waiting, steps = span.trace in self._waiting, list[Step]()
        if was_waiting and span.output:
            del self._waiting[span.trace]
        for event in span.output:
            event.at = span.ended
            if type(event) is Words and event.speaker == "agent":
                steps += self._maker.of_reply(event)
            elif type(event) is ToolCall:
                steps += self._of_request(event, span)
        statements = [step for step in steps if type(step) is Said]
        if statements or (was_waiting and span.output):
            history = self._history(span)
            for said in statements:
                said.history = list(history)
            steps += [step for step in history if type(step) is MappedCall and step.outcome]
        # Its words alone need not be kept, as the input of a later statement's span has them too.
        return steps if statements else [step for step in steps if type(step) is not Heard]

    def _of_tool(self, span: Span, call: ToolCall) -> list[Step]:
        uncaptured = f"the trace has no arguments of the call; {span.how_to_capture}"
        steps = self._maker.of_call(call, span.result, uncaptured)
        if type(mapped := steps[-1]) is MappedCall:
            mapped.span, mapped.ended = span.id[-12:], span.ended
            if mapped.outcome and (waiting := self._waiting.pop(span.trace, 0)) > 1:
                self._waiting[span.trace] = waiting - 1
        return steps

    def _of_request(self, call: ToolCall, span: Span) -> list[Step]:
        """Where only the model is traced, its request is all that shows a call."""
        uncaptured = f"the trace has no arguments of the call; {span.how_to_capture}"
        steps = self._maker.of_call(call, None, uncaptured)
        if type(step := steps[-1]) is Omission:
            step.kind = "asked"
        elif type(step) is MappedCall:
            step.seen, step.span = "asked", span.id[-12:]
            self._waiting[span.trace] = self._waiting.get(span.trace, 0) + 1
            if len(self._waiting) > _MOST_WAITING:
                del self._waiting[next(iter(self._waiting))]
        return steps

    def _history(self, span: Span) -> list[Step]:
        events = span.input()
        history: list[Step] = []
        for _, step in self._maker.of_events(events, with_statements=False):
            if type(step) is MappedCall:
                step.seen, step.at = "recalled", span.began
            if type(step) is MappedCall or type(step) is Heard:
                history.append(step)
        return history
