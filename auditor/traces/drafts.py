"""The tools that traces show, and a draft of a mapping for each that has none."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from auditor.definition.check import Check
from auditor.rows import field_name
from auditor.traces.answers import Answer, decoded
from auditor.traces.conversation import ToolCall, ToolResult
from auditor.traces.messages import Conversation
from auditor.traces.spans import Span
from auditor.traces.steps import results_by_position
from auditor.traces.tools import READING_VERBS, Tools

_EXAMPLES = 20  # calls of each tool whose arguments and answers are looked at
_MOST_PATHS = 40
_READS = re.compile(rf"(^|__|\.)({READING_VERBS}|think)(_|$)")
_ALSO_WRITES = re.compile(r"_(and|or|then)_|check_(in|out)(_|$)")
_COMMON_WORDS = {"agent", "workflow"}  # in the names of checks


@dataclass
class SeenTool:
    name: str
    ran: int = 0
    asked: int = 0  # for by a model, which a trace may show as well as the run, or instead
    unmapped: bool = False  # whether some call fits no mapping
    examples: int = 0
    arguments: dict[str, None] = field(default_factory=dict)  # their paths
    answer: dict[str, None] = field(default_factory=dict)

    @property
    def calls(self) -> int:
        return max(self.ran, self.asked)


def seen_tools(items: Iterable[Conversation | Span], tools: Tools) -> list[SeenTool]:
    """The most used comes first."""
    seen: dict[str, SeenTool] = {}
    for item in items:
        for call, result, ran in _calls(item):
            tool = seen.setdefault(call.name, SeenTool(call.name))
            if ran:
                tool.ran += 1
            else:
                tool.asked += 1
            arguments = decoded(call.arguments)
            if tools.for_call(call.name, arguments) is None:
                tool.unmapped = True
                _add_example(tool, arguments, result)
    return sorted(seen.values(), key=lambda tool: (-tool.calls, tool.name))


def _calls(item: Conversation | Span) -> Iterator[tuple[ToolCall, ToolResult | None, bool]]:
    if isinstance(item, Span):
        if item.call:
            yield item.call, item.result, True
        yield from ((event, None, False) for event in item.output if type(event) is ToolCall)
        return
    results = results_by_position(item.events)
    for position, event in enumerate(item.events):
        if type(event) is ToolCall:
            yield event, results.get(position), True


def _add_example(tool: SeenTool, arguments: Any, result: ToolResult | None) -> None:
    if tool.examples >= _EXAMPLES:
        return
    tool.examples += result is not None
    answer = Answer(result.content, result.is_error) if result else None
    documents = answer.documents if answer and not answer.is_error else []
    for paths, values in ((tool.arguments, [arguments]), (tool.answer, documents)):
        for path in (path for value in values for path in _paths(value, 3)):
            if len(paths) < _MOST_PATHS:
                paths[path] = None


def _paths(value: Any, depth: int) -> Iterator[str]:
    for key, member in value.items() if isinstance(value, dict) else ():
        if not isinstance(member, dict):
            yield str(key)
        elif depth > 1:
            yield from (f"{key}.{path}" for path in _paths(member, depth - 1))


def draft(tool: SeenTool, checks: Mapping[str, Check]) -> dict[str, Any] | None:
    """A guess from the names of the tool and of its values, or None if they suggest nothing."""
    if _READS.search(name := field_name(tool.name)) and not _ALSO_WRITES.search(name):
        return {"ignore": True}
    drafts = [
        (shared, _mapping(tool, check))
        for check in checks.values()
        if (shared := len(_stems(tool.name) & _stems(" ".join([check.name, *check.statements]))))
    ]
    useful = [(shared, mapping) for shared, mapping in drafts if len(mapping) > 1]
    # Of two checks that fit equally, the one with fewer sources is the likelier.
    return max(
        useful,
        key=lambda each: (
            len(each[1].get("arguments", ())),
            each[0],
            -len(checks[each[1]["check"]].roles),
        ),
        default=(0, None),
    )[1]


def _stems(name: str) -> set[str]:
    words = set(re.findall("[a-z]+", field_name(name))) - _COMMON_WORDS
    return {word[:5] for word in words}


def _mapping(tool: SeenTool, check: Check) -> dict[str, Any]:
    arguments = _params_at(tool.arguments, check)
    answer = {
        param: path
        for param, path in _params_at(tool.answer, check).items()
        if param not in arguments and (param in check.id_params or param == "currency")
    }
    named = [c.param for ids in (check.primary.named if check.primary else ()) for c in ids]
    if named and named[0] and "id" in tool.answer:
        answer.setdefault(named[0], "id")
    answer.pop("currency", None)  # A call that fails has no answer to take it from.
    mapping = {"check": check.name, "arguments": arguments, "answer": answer}
    if "currency" not in arguments and any(check.params[p].type == "money" for p in arguments):
        mapping["constants"] = {"currency": "USD"}
    return {key: value for key, value in mapping.items() if value}


def _params_at(paths: Iterable[str], check: Check) -> dict[str, str]:
    found: dict[str, str] = {}
    for path in paths:
        key = field_name(path.rpartition(".")[2])
        for name, param in check.params.items():
            if key in (name, f"{name}_id", *param.mistaken_for):
                found.setdefault(name, path)
                break
    return found
