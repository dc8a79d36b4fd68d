"""Finding a tool's own answer inside the envelopes that frameworks put round it."""

import re
from typing import Any

import msgspec

from auditor.traces.reprs import fields_of, from_repr

# Numbers stay as written, so that no amount passes through a float.
_JSON = msgspec.json.Decoder(float_hook=str)
_DEEPEST = 8  # envelopes within one another
_STRIPE_OBJECT = re.compile(r"<[^<>]{1,200}> JSON: ")  # how the repr of one starts
_OPENING = re.compile(r"""\s*(\[\s*)*\{\s*["']""")
_TEXT_BLOCKS = ("text", "input_text", "output_text")
_SOLE_KEYS = ("result", "output", "return_value")
_MCP_KEYS = {"content", "structuredContent", "isError", "resultType", "_meta", "meta"}


def decoded(value: Any) -> Any:
    """The value that JSON text or a Python repr stands for. Anything else is returned as it is."""
    if not isinstance(value, str) or not value.lstrip().startswith(("{", "[", '"')):
        return value
    try:
        return _JSON.decode(value)
    except (ValueError, RecursionError):
        return from_repr(value)


def is_cut_short(text: str) -> bool:
    """Whether text that could not be decoded is the start of an object, as tracers leave it."""
    return bool(_OPENING.match(text)) and text.count("{") > text.count("}")


def _printed_object(text: str) -> Any:
    if start := _STRIPE_OBJECT.match(text):
        return text[start.end() :]
    return fields_of(text) or text


class Answer:
    """A tool's result, as JSON objects and plain text."""

    def __init__(self, content: Any, is_error: bool = False) -> None:
        self.documents: list[dict[str, Any]] = []
        self.texts: list[str] = []
        self.is_error = is_error
        self._add(content, _DEEPEST)

    @property
    def is_cut_short(self) -> bool:
        return not self.is_error and any(map(is_cut_short, self.texts))

    def _add(self, content: Any, depth: int) -> None:
        value = decoded(content)
        if isinstance(value, str) and value is content:
            value = _printed_object(value)
        if isinstance(value, str) and value is content:
            self.texts.append(value)
        elif depth and isinstance(value, str):
            self._add(value, depth - 1)
        elif depth and isinstance(value, list):
            for member in value:
                self._add(member, depth - 1)
        elif depth and isinstance(value, dict):
            for inner in self._open(value):
                self._add(inner, depth - 1)

    def _open(self, value: dict[str, Any]) -> list[Any]:
        """What an envelope holds. An object that is no envelope is the tool's own."""
        kind = value.get("type")
        if kind in _TEXT_BLOCKS and "text" in value:
            return [value["text"]]
        if kind == "tool" and "data" in value:  # LangChain has three ways to write a message.
            return [value["data"]]
        if kind == "constructor" and "kwargs" in value:
            return [value["kwargs"]]
        if "tool_call_id" in value and "content" in value:
            self.is_error |= value.get("status") == "error"
            return [value["content"]]
        if isinstance(value.get("update"), dict) and "goto" in value:  # LangGraph's Command
            return [value["update"].get("messages")]
        if value.keys() <= _MCP_KEYS or "isError" in value or "structuredContent" in value:
            self.is_error |= bool(value.get("isError"))
            return [value.get("structuredContent"), value.get("content")]
        self.documents.append(value)
        return [value[key] for key in _SOLE_KEYS if list(value) == [key]]
