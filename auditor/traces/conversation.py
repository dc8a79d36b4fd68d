"""What every reader of traces gives: tool calls, their results, and people's and agents' words."""

from datetime import datetime
from typing import Any, Literal, NamedTuple

from msgspec import Struct


class ToolCall(Struct, gc=False):
    id: str  # empty if the trace gives none
    name: str
    arguments: Any  # an object or its text, or None if the trace does not have them
    at: datetime | None = None


class ToolResult(Struct, gc=False):
    call_id: str
    content: Any
    is_error: bool = False
    at: datetime | None = None


class Words(Struct, gc=False):
    speaker: Literal["agent", "customer", "system"]
    text: str
    at: datetime | None = None


class Unread(Struct, gc=False):
    """What may be the agent's words or its call, in a shape that is not known or with no text."""

    what: str
    at: datetime | None = None


Event = ToolCall | ToolResult | Words | Unread


class Problem(NamedTuple):
    """A part of a file that could not be read."""

    line: int
    cause: str
