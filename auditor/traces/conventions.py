"""Where OpenTelemetry's GenAI conventions, OpenInference and Langfuse keep a span's content."""

from typing import Any, NamedTuple

from auditor.traces.answers import decoded
from auditor.traces.attributes import Attributes
from auditor.traces.conversation import Event, ToolCall, ToolResult
from auditor.traces.messages import events_of
from auditor.traces.spans import Span, events_in, is_readable, last_reply


class _Convention(NamedTuple):
    kind: str  # the attribute that says what a span is
    tool_kinds: tuple[str, ...]
    model_kinds: tuple[str, ...]
    arguments: tuple[str, ...]
    result: tuple[str, ...]
    input: tuple[str, ...]
    output: tuple[str, ...]
    listed_input: str  # the prefix of messages that are spread over many attributes
    listed_output: str
    how_to_capture: str


_CONVENTIONS = (
    _Convention(
        "openinference.span.kind",
        ("tool",),
        ("llm",),
        ("input.value",),
        ("output.value",),
        ("input.value",),
        ("output.value",),
        "llm.input_messages",
        "llm.output_messages",
        "unset OPENINFERENCE_HIDE_INPUTS and OPENINFERENCE_HIDE_OUTPUTS and, for the OpenAI Agents"
        " SDK, set OPENAI_AGENTS_TRACE_INCLUDE_SENSITIVE_DATA=true",
    ),
    _Convention(
        "gen_ai.operation.name",
        ("execute_tool",),
        ("chat", "generate_content", "text_completion"),
        ("gen_ai.tool.call.arguments", "tool_arguments", "gcp.vertex.agent.tool_call_args"),
        ("gen_ai.tool.call.result", "tool_response", "gcp.vertex.agent.tool_response"),
        ("gen_ai.input.messages",),
        ("gen_ai.output.messages",),
        "gen_ai.prompt",
        "gen_ai.completion",
        "set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY and"
        " OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental or, for pydantic-ai,"
        " include_content=True",
    ),
    _Convention(
        "langfuse.observation.type",
        ("tool",),
        ("generation",),
        ("langfuse.observation.input",),
        ("langfuse.observation.output",),
        ("langfuse.observation.input",),
        ("langfuse.observation.output",),
        "gen_ai.prompt",
        "gen_ai.completion",
        "set LANGFUSE_OBSERVE_DECORATOR_IO_CAPTURE_ENABLED=true, and leave capture_input and"
        " capture_output on",
    ),
)
_SESSIONS = ("gen_ai.conversation.id", "session.id", "langfuse.session.id")
_AGENTS = ("gen_ai.agent.name", "agent.name")


def describe(
    span: Span, name: str, attributes: Attributes, error: str | None, *, is_root: bool
) -> None:
    """Fill in what the span shows. `error` is the message of its status, if that is an error."""
    span.session = attributes.text(*_SESSIONS)
    for convention in _CONVENTIONS:
        if convention.kind in attributes.raw:
            break
    else:
        return
    kind, span.how_to_capture = str(attributes.get(convention.kind)), convention.how_to_capture
    if agent := attributes.text(*_AGENTS):
        span.agents = (agent,)
    if kind.lower() in convention.tool_kinds:
        _describe_tool(span, name, attributes, error, convention)
    elif kind.lower() in convention.model_kinds:
        reply = _events(attributes, convention.listed_output, convention.output, "assistant")
        span.set_reply(
            reply, is_withheld=not (reply or error or attributes.get(*convention.output))
        )
        span.input = lambda: _events(attributes, convention.listed_input, convention.input, "user")
    elif is_root:
        span.output = last_reply(attributes.get(*convention.output))
        span.input = lambda: events_in(attributes.get(*convention.input), "user")


def _describe_tool(
    span: Span, name: str, attributes: Attributes, error: str | None, convention: _Convention
) -> None:
    id = attributes.text("gen_ai.tool.call.id", "tool.id", "tool_call.id") or ""
    name = attributes.text("gen_ai.tool.name", "tool.name") or name.removeprefix("execute_tool ")
    arguments = attributes.get(*convention.arguments)
    if convention.kind.startswith("langfuse"):
        arguments = _keyword_arguments(arguments)
    span.call = ToolCall(id, name, arguments, span.began)
    content = attributes.get(*convention.result)
    failed = bool(error) or attributes.get("langfuse.observation.level") == "ERROR"
    if content is not None or failed:
        span.result = ToolResult(id, error if content is None else content, failed, span.ended)


def _keyword_arguments(arguments: Any) -> Any:
    """Langfuse's decorator records a function's input as its `args` and `kwargs`."""
    value = decoded(arguments)
    if isinstance(value, dict) and value.keys() == {"args", "kwargs"}:
        by_position = dict(enumerate(value["args"])) if isinstance(value["args"], list) else {}
        named = value["kwargs"] if isinstance(value["kwargs"], dict) else {}
        return {str(position): each for position, each in by_position.items()} | named
    return value


def _events(attributes: Attributes, prefix: str, keys: tuple[str, ...], role: str) -> list[Event]:
    if keys[0].startswith("gen_ai") and (whole := attributes.get(*keys)):
        return events_in(whole, role)
    messages = [each for each in attributes.listed(prefix) if isinstance(each, dict)]
    for message in messages:
        message.setdefault("role", role)
        message["content"] = message.get("content") or message.get("contents")
    events = events_of(messages)
    return events if is_readable(events) else events_in(attributes.get(*keys), role) or events
