"""Replaying a recorded run with tau-bench's own tools, to learn what each call really did."""

import json
import pickle
import sys
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType

# For each of our examples: tau-bench's name for it, and the tables that its tools write.
DOMAINS = {
    "shop": ("retail", ("orders", "users")),
    "airline": ("airline", ("reservations", "users")),
}
_WRITING = ("book_", "cancel_", "exchange_", "modify_", "return_", "send_", "update_")


@dataclass
class Call:
    """A call of a tool that writes."""

    tool: str
    position: int  # of its result, among the run's messages
    failed: bool
    changed: bool  # A call may succeed and change nothing.
    redundant: bool  # whether it would succeed and change nothing, were it the run's only call
    as_recorded: bool  # whether the tool answered as it did in the recording


@dataclass
class Replay:
    calls: list[Call]
    written: dict[
        str, dict[str, dict]
    ]  # by table and id, the rows that were written, as they end up


class Domain:
    def __init__(self, root, name):
        self.name, (package, self.table_names) = name, DOMAINS[name]
        # tau-bench's own packages import its model clients, which the tools do not need.
        for parent in ("tau_bench", "tau_bench.envs", f"tau_bench.envs.{package}"):
            sys.modules[parent] = ModuleType(parent)
            sys.modules[parent].__path__ = [str(root.joinpath(*parent.split(".")))]
        tools = import_module(f"tau_bench.envs.{package}.tools").ALL_TOOLS
        self._tools = {tool.get_info()["function"]["name"]: tool for tool in tools}
        self.data = import_module(f"tau_bench.envs.{package}.data").load_data()
        self.tables = {table: self.data[table] for table in self.table_names}

    def has_tools_of(self, messages):
        return all(tool in self._tools for _, tool, _ in _calls(messages))

    def replay(self, messages):
        tables, calls, written = self.tables, [], {}
        for position, tool, arguments in _calls(messages):
            if not tool.startswith(_WRITING):
                continue
            alone, _, changes_alone = first = self._invoke(tool, arguments, self.tables)
            answer, tables, changes = self._invoke(tool, arguments, tables) if written else first
            for table, id in changes:
                written.setdefault(table, {})[id] = tables[table][id]
            call = Call(
                tool,
                position,
                failed=answer.startswith("Error"),
                changed=bool(changes),
                redundant=not alone.startswith("Error") and not changes_alone,
                as_recorded=answer == messages[position]["content"],
            )
            calls.append(call)
        return Replay(calls, written)

    def _invoke(self, tool, arguments, before):
        """The tool's answer, the tables after it, and the table and id of each changed row."""
        tables = pickle.loads(pickle.dumps(before))  # This is much faster than `deepcopy`.
        try:
            answer = str(self._tools[tool].invoke(self.data | tables, **json.loads(arguments)))
        except Exception as error:  # tau-bench's environment does the same.
            answer = f"Error: {error}"
        rows = ((table, id, row) for table in tables for id, row in tables[table].items())
        changes = [(table, id) for table, id, row in rows if row != before[table].get(id)]
        return answer, tables, changes


def _calls(messages):
    """Each answered call, with its result's position. tau-bench runs one call of a message."""
    for position, message in enumerate(messages):
        if message["role"] == "tool":
            function = messages[position - 1]["tool_calls"][0]["function"]
            yield position, function["name"], function["arguments"]
