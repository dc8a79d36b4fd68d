"""Splitting a finding's rule results into a wording, which findings share, and its own values.

The wording is the results' JSON with a control character in place of each value. JSON never has
such a character itself. The view `full_history` puts the values back as `filled` does.

Erasure searches the stored text, so a name or an address must never be cut in two. Only amounts,
times and cited ids are cut out. A sentence that has any other identifier is a value as a whole.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

import msgspec

from auditor.model.findings import RuleResult
from auditor.store.database import to_json

_PLACEHOLDERS = [chr(number) for number in range(1, 32)]
_AMOUNT_OR_TIME = re.compile(r"\d(?:[\d,]*\.\d+ [A-Z]{3,4}|\d{3}-\d\d-\d\d \d\d:\d\d:\d\d UTC)\b")
_IDENTIFIER = re.compile(r"\d{3}|\d[a-zA-Z]|@")
_RULES = msgspec.json.Decoder(tuple[RuleResult, ...])
_VALUES = msgspec.json.Decoder(list[str])


def split(rules: Sequence[RuleResult]) -> tuple[str, str]:
    """Return the wording, and the values as a JSON list."""
    parts: list[str] = []
    for rule in rules:
        parts += _own_parts(rule.message) + _own_parts(rule.expected) + _own_parts(rule.observed)
        for citation in rule.evidence:  # Each is SOURCE:TYPE:ID.
            parts.append(f':{citation.split(":", 2)[-1]}"')
    wording, values = to_json(rules), list[str]()
    # The longest part goes first, because it may contain a shorter one.
    for part in sorted(dict.fromkeys(parts), key=len, reverse=True):
        if len(values) < len(_PLACEHOLDERS) and part in wording:
            wording = wording.replace(part, _PLACEHOLDERS[len(values)])
            values.append(part)
    return wording, to_json(values)


def filled(wording: str | None, stored: str) -> tuple[RuleResult, ...]:
    """The results of a row of `history`. A row without a wording stores them whole."""
    if wording is None:
        return _RULES.decode(stored)
    for placeholder, value in zip(_PLACEHOLDERS, _VALUES.decode(stored), strict=False):
        wording = wording.replace(placeholder, value)
    return _RULES.decode(wording)


@lru_cache(1024)
def _own_parts(sentence: str) -> tuple[str, ...]:
    """The parts of a sentence that are likely to differ from one action to the next."""
    if _IDENTIFIER.search(_AMOUNT_OR_TIME.sub("", sentence)):
        return (f'"{sentence}"',)  # With its quotes, it cannot be found inside another text.
    return tuple(_AMOUNT_OR_TIME.findall(sentence))
