"""Reading conversations that are kept as lists of messages.

The shapes are those of OpenAI's chat and Responses APIs, Anthropic's, pydantic-ai's, LangChain's
and OpenTelemetry's. They differ enough to be told apart message by message.
"""

from collections.abc import Callable, Iterator
from datetime import datetime
from typing import IO, Any, Literal, NamedTuple

from auditor.rows import listed
from auditor.traces.conversation import Event, Problem, ToolCall, ToolResult, Unread, Words
from auditor.traces.json_stream import BrokenJsonError, JsonStream, first_line, json_lines

Speaker = Literal["agent", "customer", "system"]
Message = dict[str, Any]
ParseTime = Callable[[str], datetime]

_SPEAKERS: dict[str, Speaker] = {
    **dict.fromkeys(("assistant", "agent", "bot", "model", "response"), "agent"),
    **dict.fromkeys(("ai", "aimessage", "aimessagechunk"), "agent"),
    **dict.fromkeys(("user", "customer", "human", "humanmessage", "request"), "customer"),
    **dict.fromkeys(("system", "systemmessage", "developer"), "system"),
}
_TEXTS = {"text", "input_text", "output_text", "user-prompt"}
_CALLS = {"function_call", "custom_tool_call", "function", "tool_use", "mcp_tool_use"}
_CALLS |= {"tool_call", "tool-call", "builtin-tool-call", "server_tool_use", "mcp_call"}
_RESULTS = {"function_call_output", "custom_tool_call_output", "tool_result", "mcp_tool_result"}
_RESULTS |= {"tool_call_response", "tool-return", "builtin-tool-return", "retry-prompt"}
_NOT_A_CONVERSATION = 'give a list of messages, or {"id": ..., "at": ..., "messages": [...]}'


class Conversation(NamedTuple):
    line: int
    id: str | None
    at: datetime | None  # some time in it, for messages that have none of their own
    agent: str | None
    events: list[Event]


def read_conversations(file: IO[bytes], parse_time: ParseTime) -> Iterator[Conversation | Problem]:
    for item in json_lines(file, object) if _has_one_a_line(file) else _from_document(file):
        if isinstance(item, Problem):
            yield item
            continue
        line, value = item
        for each in _conversations_in(value):
            try:
                conversation = _conversation(line, each, parse_time)
            except ValueError as error:
                yield Problem(line, str(error))
                continue
            if unread := next((e for e in conversation.events if type(e) is Unread), None):
                yield Problem(line, f"{unread.what} was not read, as its format is not known")
            yield conversation


def _has_one_a_line(file: IO[bytes]) -> bool:
    return first_line(file) is not None


def _from_document(file: IO[bytes]) -> Iterator[tuple[int, Any] | Problem]:
    """An array holds either conversations, or the messages of one."""
    stream = JsonStream(file)
    try:
        while first := stream.peek():
            line, messages = stream.line, []
            for member in stream.members() if first == "[" else [(line, stream.value())]:
                if first != "[" or _is_conversation(member[1]):
                    yield member
                else:
                    messages.append(member[1])
            if messages:
                yield line, messages
    except BrokenJsonError as error:
        yield error.problem


def _is_conversation(value: Any) -> bool:
    return isinstance(value, list) or (isinstance(value, dict) and "messages" in value)


def _conversations_in(line: Any) -> list[Any]:
    return line if isinstance(line, list) and line and _is_conversation(line[0]) else [line]


def _conversation(line: int, value: Any, parse_time: ParseTime) -> Conversation:
    fields = value if isinstance(value, dict) else {"messages": value}
    messages = fields.get("messages")
    if not isinstance(messages, list) or not all(isinstance(each, dict) for each in messages):
        raise ValueError(_NOT_A_CONVERSATION)
    events = events_of(messages, parse_time)
    if messages and all(type(event) is Unread for event in events):
        raise ValueError("none of its messages is in a known format")
    id = _first(fields, "id", "conversation_id")
    if id is None and messages:
        id = messages[0].get("conversation_id")
    try:
        at = parse_time(str(fields["at"])) if fields.get("at") else None
    except ValueError as error:
        raise ValueError(f"at: {error}") from None
    agent = fields.get("agent")
    return Conversation(
        line, None if id in (None, "") else str(id), at, str(agent) if agent else None, events
    )


def events_of(messages: list[Any], parse_time: ParseTime | None = None) -> list[Event]:
    """Without `parse_time`, the messages' own times are passed over."""
    events: list[Event] = []
    for message in messages:
        if isinstance(message, dict):
            stamp = parse_time and (message.get("timestamp") or message.get("created_at"))
            _add_message(events, message, parse_time(str(stamp)) if parse_time and stamp else None)
    return events


def _add_message(events: list[Event], message: Message, at: datetime | None) -> None:
    content = message.get("content")
    if (
        type(content) is str
        and len(message) == 2
        and (who := _SPEAKERS.get(str(message.get("role"))))
    ):
        events.append(Words(who, content, at))  # the commonest kind, without the cost of the rest
        return
    if "role" not in message and isinstance(inner := _first(message, "kwargs", "data"), dict):
        message = {"type": _class_of(message), **inner}  # LangChain wraps its messages.
    role = str(message.get("role") or message.get("kind") or message.get("type")).lower()
    content = message.get("content")
    if content is None:
        content = _first(message, "parts", "text")
    speaker = _SPEAKERS.get(role)
    is_tools = role in ("tool", "toolmessage", "function")
    if speaker is None and not is_tools and ("role" in message or role == "none"):
        events.append(Unread(f"a message with the role {ascii(message.get('role'))[:40]}"))
    elif speaker is None and not is_tools:
        _add_part(events, message, "system", at)  # The Responses API has calls beside messages.
    elif speaker is None and "parts" not in message:
        failed = message.get("status") == "error"
        events.append(ToolResult(str(message.get("tool_call_id") or ""), content, failed, at))
    elif isinstance(content, str):
        events.append(Words(speaker or "system", content, at))
    elif isinstance(content, list | dict):
        # LangChain repeats the calls of a model's own blocks under `tool_calls`.
        for part in listed(content):
            if not (message.get("tool_calls") and _kind(part) in _CALLS):
                _add_part(events, part, speaker or "system", at)
    elif speaker == "agent" and _first(message, "message", "audio"):
        events.append(Unread("a message of the agent"))
    if speaker == "agent":
        calls = listed(message.get("tool_calls") or message.get("function_call"))
        events += [_call(call, at) for call in calls if isinstance(call, dict)]


def _class_of(wrapped: Message) -> Any:
    path = wrapped.get("id")
    return path[-1] if isinstance(path, list) and path else wrapped.get("type")


def _kind(part: Any) -> str:
    return str(part.get("type") or part.get("part_kind")) if isinstance(part, dict) else "text"


def _add_part(events: list[Event], part: Any, speaker: Speaker, at: datetime | None) -> None:
    kind = _kind(part)
    if kind in _TEXTS:
        text = _first(part, "text", "content") if isinstance(part, dict) else part
        texts = listed(text.get("value") if isinstance(text, dict) else text)
        events += [Words(speaker, each, at) for each in texts if isinstance(each, str)]
        if text is None and speaker == "agent":
            events.append(Unread("a text of the agent"))
    elif kind in _CALLS:
        events.append(call := _call(part, at))
        if kind == "mcp_call":  # OpenAI runs the tool, and gives its result in the same item.
            content = _first(part, "error", "output")
            events.append(ToolResult(call.id, content, bool(part.get("error")), at))
    elif kind in _RESULTS:
        id = _first(part, "call_id", "tool_use_id", "tool_call_id", "id")
        content = _first(part, "output", "content", "response", "result")
        went_well = kind != "retry-prompt" and part.get("outcome") in (None, "success")
        failed = bool(part.get("is_error")) or not went_well
        events.append(ToolResult(str(id or ""), content, failed, at))
    elif kind.endswith("_call"):  # The Responses API has a kind for each tool of its own.
        events.append(ToolCall(str(_first(part, "call_id", "id") or ""), kind, part, at))
    elif kind == "None" and speaker == "agent":
        events.append(Unread("a part of the agent's message"))


def _call(part: Message, at: datetime | None) -> ToolCall:
    id = _first(part, "call_id", "tool_call_id", "id")
    if isinstance(inner := _first(part, "function", "custom"), dict):
        part = inner
    name, arguments = _first(part, "name", "tool_name"), _first(part, "arguments", "args", "input")
    return ToolCall(str(id or ""), str(name or ""), arguments, at)


def _first(fields: Message, *names: str) -> Any:
    for name in names:
        if (value := fields.get(name)) is not None:
            return value
    return None
