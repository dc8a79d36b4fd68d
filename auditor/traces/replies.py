"""The part of a model's reply that is meant for the customer."""

import re
from typing import Any

from auditor.traces.answers import decoded

_THOUGHTS = re.compile(r"<(think|thinking|reasoning|scratchpad)>.*?(</\1>|\Z)", re.DOTALL)
_REPLY_KEYS = ("reply", "response", "answer", "message", "text", "completion", "final_output")


def spoken(text: str) -> str:
    if "<" in text:
        text = _THOUGHTS.sub("", text)
    if text.startswith("{") and isinstance(fields := decoded(text), dict):
        return reply_in(fields) or text
    return text


def reply_in(fields: dict[str, Any]) -> str:
    """The reply within a structured output, or nothing."""
    return "\n".join(text for key in _REPLY_KEYS if isinstance(text := fields.get(key), str))
