"""A span's attributes, each of which is decoded only when it is asked for."""

import json
from typing import Any

import msgspec

from auditor.rows import listed

_DECODER = msgspec.json.Decoder(float_hook=str)
_WITHHELD = ("", "__REDACTED__", "<redacted>")


class Attributes:
    __slots__ = ("raw",)

    def __init__(self, raw: dict[str, Any]) -> None:
        self.raw = raw

    def get(self, *keys: str) -> Any:
        """The value of the first of these that has one."""
        for key in keys:
            if key in self.raw and (value := _plain(self.raw[key])) not in (None, *_WITHHELD):
                return value
        return None

    def text(self, *keys: str) -> str | None:
        value = self.get(*keys)
        return None if value is None else str(value)

    def listed(self, prefix: str) -> list[Any]:
        """The list that is spread over keys such as `PREFIX.0.role`."""
        tree: dict[str, Any] = {}
        for key in self.raw:
            if key.startswith(prefix):
                *path, last = key[len(prefix) + 1 :].split(".")
                node = tree
                for name in path:
                    if not isinstance(node := node.setdefault(name, {}), dict):
                        break
                else:
                    node[last] = self.get(key)
        members = _with_lists(tree)
        return members if isinstance(members, list) else []


def _with_lists(node: Any) -> Any:
    """OpenInference puts each member under a further key, such as `message`, which is dropped."""
    if not isinstance(node, dict):
        return node
    if node and all(key.isdecimal() for key in node):
        return [_unwrapped(_with_lists(node[key])) for key in sorted(node, key=int)]
    return {key: _with_lists(value) for key, value in node.items()}


def _unwrapped(member: Any) -> Any:
    if isinstance(member, dict) and len(member) == 1:
        return (
            member.get("message")
            or member.get("tool_call")
            or member.get("message_content")
            or member
        )
    return member


def _plain(value: Any) -> Any:
    """The Python value of an OTLP `AnyValue`."""
    if type(value) is msgspec.Raw:
        try:
            value = _DECODER.decode(value)
        except ValueError:  # Python's own parser also takes half an emoji.
            value = json.loads(bytes(value), parse_float=str)
    if not isinstance(value, dict):
        return None
    for kind, inner in value.items():
        if kind not in ("arrayValue", "kvlistValue"):
            return inner
        members = listed(inner.get("values")) if isinstance(inner, dict) else []
        if kind == "arrayValue":
            return [_plain(member) for member in members]
        pairs = (member for member in members if isinstance(member, dict))
        return {str(pair.get("key")): _plain(pair.get("value")) for pair in pairs}
    return None
