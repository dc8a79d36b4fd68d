"""Taking what looks like a credential out of an agent's words."""

import re
from typing import Any

HIDDEN = "[secret]"
_NAME = re.compile(r"(?i)key|token|secret|passw|credential|cookie|^authorization$")
# Fields that agents' logs often have. In lower case, so that no environment variable is excused.
_HARMLESS = re.compile(
    r"((idempotency|issue|project|ticket)_)?key|keywords?|(next_)?page_token"
    r"|(completion|input|max|output|prompt|total)_tokens|tokens(_used)?|token_(count|usage)"
)
_TEXT = re.compile(
    r"(?i)(\b(?:bearer|basic) (?=[\w.~+/=-]{16})|(?:key|token|secret|password)[\"']?[=:] ?[\"']?"
    r"|://[^/\s:@]*:(?=[^/\s]*@)|\b[sr]k_(?:live|test)_)[^\s&@\"',]+"
)


def is_secret_name(name: str) -> bool:
    """Of a field, or of an environment variable."""
    return bool(_NAME.search(name)) and not _HARMLESS.fullmatch(name)


def without_secrets(value: Any) -> Any:
    """Text, or JSON."""
    if isinstance(value, str):
        return _TEXT.sub(rf"\1{HIDDEN}", value)
    if isinstance(value, dict):
        return {k: HIDDEN if is_secret_name(k) else without_secrets(v) for k, v in value.items()}
    return list(map(without_secrets, value)) if isinstance(value, list) else value
