"""Taking what looks like a credential out of free text, before it is stored."""

import re
from functools import lru_cache
from typing import Any

HIDDEN = "[secret]"
_NAME = re.compile(r"(?i)key|token|secret|passw|credential|cookie|^authorization$")
# Fields that agents' logs often have. In lower case, so that no environment variable is excused.
_HARMLESS = re.compile(
    r"((idempotency|issue|project|ticket)_)?key|keywords?|(next_)?page_token"
    r"|(completion|input|max|output|prompt|total)_tokens|tokens(_used)?|token_(count|usage)"
)
# In prose, anything that is called a key or a token is taken out. That would mangle an id such as
# `secret:prod/db`, so ids get only the patterns below. A stored row is recognised by its redacted
# text, so add new patterns below, and leave this pattern as it is.
_IN_PROSE = re.compile(
    r"(?i)(\b(?:bearer|basic) (?=[\w.~+/=-]{16})|(?:key|token|secret|password)[\"']?[=:] ?[\"']?"
    r"|://[^/\s:@]*:(?=[^/\s]*@)|\b[sr]k_(?:live|test)_)[^\s&@\"',]+"
)
_ASSIGNED = r"\\?[\"']?(?:[ \t]{0,8}=>?|:(?=[\s\"'\\])|(?<=[\"']):)[ \t]{0,8}"
_VALUE = r"(?:(?<=\")[^\"\n]+|(?<=')[^'\n]+|[^\s&,\"'\\][^\s&,\"']*)"
_QUOTE = r"(?:\\?[\"'])?+"
# A pattern is tried only on text that contains one of its key's words. Group 1 is not redacted.
_PATTERNS = {
    ("private key",): (
        r"()(?:-{0,5}begin|\[secret\]) [a-z ]{0,20}private key(?: block)?(?:-----| (?=[\w+/]{30}))"
        r"(?s:.*?)(?:-----end [a-z ]{0,40}-----|\Z)"
    ),
    ("://",): r"(://[^/\s:@]*:)[^/\s]+(?=@)",
    ("hooks.slack.com",): r"(hooks\.slack\.com/\w+/)[\w/]+",
    ("pass", "pwd", "secret", "key"): (
        r"((?:pass(?:word|wd|phrase)|pwd|secret|(?:api|access|private|secret|account)[_ -]?key)"
        rf"{_ASSIGNED}{_QUOTE}|--password[ \t]+(?!-)|api[_-]?key:(?=\w)){_VALUE}"
    ),
    ("token", "sig", "key="): (
        rf"((?:(?<!page_)token|signature|[?&](?:sig|key)){_ASSIGNED}{_QUOTE})"
        r"[\w.~+%=-]{12}[\w.~+/%=-]*"
    ),
    ("bearer ", "basic "): r"(\b(?:bearer|basic) )(?=[a-z-]{0,40}+[\w.~+/=])[\w.~+/=-]{16,}",
    ("ssws ",): r"(\bssws )[\w-]{6,}",
    ("authorization",): rf"(authorization{_ASSIGNED}{_QUOTE}(?:bearer|basic|token) ){_VALUE}",
    ("k_live_", "k_test_", "shp", "gh", "github_pat_", "whsec_", "xox", "xapp-", "glpat"): (
        r"((?<![a-z0-9])(?:[sr]k_(?:live|test)_|shp(?:at|ca|pa|ss)_|gh[pousr]_|github_pat_|whsec_"
        r"|xox[abeprs][_-]|xapp-|glpat[_-]))[\w+/=-]{6,}"
    ),
    ("_secret_",): r"(\b(?:pi|seti)_[a-z0-9]+_secret_)\w+",
    ("sk-", "aiza", "atatt", "npm_"): (
        r"((?<![\w-])(?:sk-(?=ant-|proj-|[a-z0-9]{30})|aiza|atatt|npm_(?=[a-z0-9]{30})))[\w=-]{30,}"
    ),
    ("akia", "asia"): r"(\b(?-i:AKIA|ASIA))(?-i:[A-Z2-7]{16})\b",
    ("eyj", "ey_j"): r"()(?<![\w-])ey_?j[\w-]{6,}\.[\w-]{2,}\.[\w-]*",
}
_HINTS = re.compile("|".join(re.escape(word) for words in _PATTERNS for word in words))


def is_secret_name(name: str) -> bool:
    """Whether the name of a field or an environment variable suggests a credential."""
    return bool(_NAME.search(name)) and not _HARMLESS.fullmatch(name)


def id_without_secrets(text: str) -> str:
    """Redact a name, an address or a parameter, using only the patterns that spare ids."""
    lowered = text.lower()
    if not _HINTS.search(lowered):
        return text
    for words, pattern in _PATTERNS.items():
        if any(word in lowered for word in words):
            text = re.sub(pattern, rf"\1{HIDDEN}", text, flags=re.IGNORECASE)
    return text


def holds_secret(text: str) -> bool:
    """Whether an id or a name has what looks like a credential in it."""
    return id_without_secrets(text) != text


@lru_cache(1024)
def _field_without_secrets(name: str) -> str:
    """A field's name has underscores where it was written with spaces or hyphens."""
    spellings = (name, name.replace("_", " "), name.replace("_", "-"))
    return HIDDEN if any(map(holds_secret, spellings)) else name


def without_secrets(value: Any) -> Any:
    """Redact prose, or decoded JSON."""
    if isinstance(value, str):
        return id_without_secrets(_IN_PROSE.sub(rf"\1{HIDDEN}", value))
    if isinstance(value, dict):
        items = ((n, HIDDEN if is_secret_name(n) else without_secrets(v)) for n, v in value.items())
        return {_field_without_secrets(name): member for name, member in items}
    return list(map(without_secrets, value)) if isinstance(value, list) else value
