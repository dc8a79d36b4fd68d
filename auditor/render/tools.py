"""The tools that traces show, as a file of mappings for the user to confirm."""

from collections.abc import Iterable, Mapping
from typing import Any

import yaml

from auditor.traces.drafts import SeenTool

_HEADING = """\
# These mappings are guesses from the names of tools and values. Confirm each, and above all whether
# an amount is in major or minor units, and its currency. Then pass this file as --tools.
"""


def mappings_file(tools: Iterable[SeenTool], drafts: Mapping[str, dict[str, Any] | None]) -> str:
    parts = [_HEADING]
    for tool in tools:
        lines = [_comment(f"{tool.name}: {tool.calls:,} {'call' if tool.calls == 1 else 'calls'}")]
        if tool.name not in drafts:
            parts.append(f"{lines[0]}, mapped already\n")
            continue
        lines.append(_comment(f"  arguments: {', '.join(tool.arguments) or 'none in the traces'}"))
        if tool.answer:
            lines.append(_comment(f"  answer: {', '.join(tool.answer)}"))
        if draft := drafts[tool.name]:
            text = yaml.safe_dump({tool.name: draft}, sort_keys=False, default_flow_style=None)
            lines.append(text.rstrip())
        else:
            lines.append("#   No check fits. Write one, or give the tool `ignore: true`.")
        parts.append("\n".join(lines) + "\n")
    return "\n".join(parts)


def _comment(text: str) -> str:
    """A name in a trace must not end the comment, nor steer the terminal."""
    return "# " + "".join(each if each.isprintable() else "?" for each in text)
