"""Reading LangSmith's runs, each of which is a span."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import IO, Any, Generic, TypeVar

from msgspec import Raw, Struct

from auditor.model.parsing import parse_time
from auditor.traces.answers import decoded
from auditor.traces.conversation import Problem, ToolCall, ToolResult
from auditor.traces.json_stream import (
    BrokenJsonError,
    JsonStream,
    converted,
    first_line,
    json_lines,
)
from auditor.traces.spans import Span, events_in, last_reply

V = TypeVar("V")  # `Raw` leaves a run's content unparsed until it is asked for.
_HOW_TO_CAPTURE = "unset LANGSMITH_HIDE_INPUTS and LANGSMITH_HIDE_OUTPUTS"


class _Metadata(Struct, frozen=True, gc=False):
    conversation_id: Any = None
    session_id: Any = None
    thread_id: Any = None
    lc_agent_name: Any = None


class _Extra(Struct, frozen=True, gc=False):
    tool_call_id: str | None = None
    metadata: _Metadata | None = None


class _Run(Struct, Generic[V], gc=False):
    """Its own `session_id` is that of its project, and not of a conversation."""

    id: str
    run_type: str
    start_time: str | int
    name: str = ""
    end_time: str | int | None = None
    trace_id: str | None = None
    parent_run_id: str | None = None
    error: str | None = None
    extra: _Extra | None = None
    inputs: V = None  # type: ignore[assignment]
    outputs: V = None  # type: ignore[assignment]
    child_runs: V = None  # type: ignore[assignment]


def read_spans(file: IO[bytes]) -> Iterator[Span | Problem]:
    first = first_line(file)
    has_one_a_line = first is not None and not first.lstrip().startswith(b"[")
    for item in json_lines(file, _Run[Raw], _Run[Any]) if has_one_a_line else _from_document(file):
        yield from _spans(item)


def _from_document(file: IO[bytes]) -> Iterator[tuple[int, _Run[Any]] | Problem]:
    stream = JsonStream(file)
    try:
        while first := stream.peek():
            for line, value in (
                stream.members() if first == "[" else [(stream.line, stream.value())]
            ):
                yield converted(line, value, _Run[Any])
    except BrokenJsonError as error:
        yield error.problem


def _spans(item: tuple[int, _Run[Any]] | Problem) -> Iterator[Span | Problem]:
    if isinstance(item, Problem):
        yield item
        return
    line, run = item
    try:
        yield _span(line, run)
    except ValueError as error:
        yield Problem(line, f"the run {run.id} cannot be read: {error}")
    children = _value(run.child_runs)
    for child in children if isinstance(children, list) else ():
        yield from _spans(converted(line, child, _Run[Any]))


def _span(line: int, run: _Run[Any]) -> Span:
    extra = run.extra or _Extra()
    metadata = extra.metadata or _Metadata()
    session = metadata.conversation_id or metadata.session_id or metadata.thread_id
    span = Span(line, run.trace_id or run.parent_run_id or run.id, run.id)
    span.session, span.how_to_capture = str(session) if session else None, _HOW_TO_CAPTURE
    if run.run_type not in ("tool", "llm") and run.parent_run_id:
        return span
    span.agents = (str(metadata.lc_agent_name),) if metadata.lc_agent_name else ()
    span.began, span.ended = _time(run.start_time), _time(run.end_time or run.start_time)
    outputs = _value(run.outputs)
    if run.run_type == "tool":
        id = extra.tool_call_id or ""
        span.call = ToolCall(id, run.name, _arguments(_value(run.inputs)), span.began)
        if outputs or run.error:
            span.result = ToolResult(id, outputs or run.error, bool(run.error), span.ended)
        return span
    if run.run_type == "llm":
        is_withheld = bool(run.end_time) and not (outputs or run.error)
        span.set_reply(events_in(outputs, "assistant"), is_withheld=is_withheld)
    else:
        span.output = last_reply(outputs)
    span.input = lambda: events_in(_value(run.inputs), "user")
    return span


def _arguments(inputs: Any) -> Any:
    """Older versions of LangChain give the arguments as a repr under `input`."""
    if isinstance(inputs, dict) and list(inputs) == ["input"]:
        inner = decoded(inputs["input"])
        return inner if isinstance(inner, dict) else inputs
    return inputs or None


def _value(content: Any) -> Any:
    if type(content) is not Raw:
        return content
    text = str(content, "utf-8", "replace")
    return None if text == "null" else decoded(text)


def _time(given: str | int) -> datetime:
    """The hosted service gives its times in UTC, and does not say so."""
    return parse_time(str(given), UTC)
