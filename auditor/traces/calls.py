"""The calls of mapped tools, cut down to the fields of their reports."""

from collections import Counter
from datetime import datetime

from msgspec import Struct

from auditor.traces.answers import Answer, decoded
from auditor.traces.conversation import ToolCall, ToolResult
from auditor.traces.tools import Tool, Tools


class MappedCall(Struct, tag=True, omit_defaults=True, gc=False):
    id: str
    attempt: dict[str, str]
    outcome: dict[str, str] | None = None  # None if the trace has no result
    at: datetime | None = None
    ended: datetime | None = None
    missing: str | None = None  # what the trace lacks, if it has no arguments


class CallMapper:
    def __init__(self, tools: Tools) -> None:
        self._tools = tools
        self.unmapped: Counter[str] = Counter()  # the number of calls of each other tool

    def map(self, call: ToolCall, result: ToolResult | None, missing: str) -> MappedCall | None:
        """`missing` says what to do about a trace that has no arguments."""
        candidates = self._tools.named(call.name)
        if not candidates:
            self.unmapped[call.name] += 1
            return None
        arguments = decoded(call.arguments)
        is_captured = isinstance(arguments, dict)
        tool = self._tools.for_call(call.name, arguments) if is_captured else candidates[0]
        if tool is None:
            self.unmapped[call.name] += 1
            return None
        attempt = tool.attempt(call.name, arguments)
        if attempt is None:
            return None
        mapped = MappedCall(call.id, attempt, at=call.at, missing=None if is_captured else missing)
        if result:
            mapped.outcome, mapped.ended = _outcome(tool, result), result.at
        return mapped


def _outcome(tool: Tool, result: ToolResult) -> dict[str, str]:
    return tool.outcome(Answer(result.content, result.is_error))
