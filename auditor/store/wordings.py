"""Splitting a finding's rule results into a wording, which findings share, and its own values.

The wording is the results' JSON with a control character in place of each value. JSON never has
such a character itself. The view `full_history` puts the values back as `filled` does.

Erasure searches the stored text, so a name or an address must never be cut in two. Only amounts,
times and cited ids are cut out. A sentence that has any other identifier is a value as a whole.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache

import msgspec

from auditor.model.findings import RuleResult
from auditor.store.database import to_json

_PLACEHOLDERS = [chr(number) for number in range(1, 32)]
_AMOUNT_OR_TIME = re.compile(r"\d(?:[\d,]*\.\d+ [A-Z]{3,4}|\d{3}-\d\d-\d\d \d\d:\d\d:\d\d UTC)\b")
_IDENTIFIER = re.compile(r"\d{3}|\d[a-zA-Z]|@")
# The pattern of a whole sentence and of a cited id, by the character that each begins with.
_KINDS_OF_VALUE = {'"': r'"[^"\\]*"', ":": r':[^"\\]*"'}
_GROUPS = [f"v{ord(placeholder)}" for placeholder in _PLACEHOLDERS]
_OFTEN = 200  # Compiling a wording's pattern costs as much as splitting this many findings.
_MAX_PATTERNS = 8
_MAX_COUNTED = 1000  # wordings
# What lies between quotes and placeholders: a part of a JSON string, or punctuation.
_PIECE = re.compile(r'(?:[^"\\\x00-\x1f]|\\.)+')
_RULES = msgspec.json.Decoder(tuple[RuleResult, ...])
_VALUES = msgspec.json.Decoder(list[str])


class Splitter:
    """Splits many findings. It knows a common wording by its pattern, which is much quicker."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._patterns: dict[str, re.Pattern[str]] = {}

    def split(self, rules: Sequence[RuleResult]) -> tuple[str, str]:
        """Return the wording, and the values as a JSON list."""
        text = to_json(rules)
        for wording, pattern in self._patterns.items():
            if found := pattern.fullmatch(text):
                return wording, to_json([found[name] for name in _GROUPS[: pattern.groups]])
        wording, values = _cut_out(_parts_of(rules), text)
        if len(self._counts) > _MAX_COUNTED:
            self._counts.clear()
        self._counts[wording] += 1
        if self._counts[wording] == _OFTEN and len(self._patterns) < _MAX_PATTERNS:
            self._patterns[wording] = _pattern(wording, values)
        return wording, to_json(values)


def filled(wording: str | None, stored: str) -> tuple[RuleResult, ...]:
    """The results of a row of `history`. A row without a wording stores them whole."""
    if wording is None:
        return _RULES.decode(stored)
    for placeholder, value in zip(_PLACEHOLDERS, _VALUES.decode(stored), strict=False):
        wording = wording.replace(placeholder, value)
    return _RULES.decode(wording)


def with_each_text(wording: str, change: Callable[[str], str]) -> str:
    """The wording with `change` applied to its texts, and its form and placeholders kept."""

    def changed(piece: re.Match[str]) -> str:
        return to_json(change(msgspec.json.decode(f'"{piece[0]}"')))[1:-1]

    return _PIECE.sub(changed, wording)


def _parts_of(rules: Sequence[RuleResult]) -> list[str]:
    parts: list[str] = []
    for rule in rules:
        parts += _own_parts(rule.message) + _own_parts(rule.expected) + _own_parts(rule.observed)
        for citation in rule.evidence:  # Each is SOURCE:TYPE:ID.
            parts.append(f':{citation.split(":", 2)[-1]}"')
    return parts


@lru_cache(1024)
def _own_parts(sentence: str) -> tuple[str, ...]:
    """The parts of a sentence that are likely to differ from one action to the next."""
    if _IDENTIFIER.search(_AMOUNT_OR_TIME.sub("", sentence)):
        return (f'"{sentence}"',)  # With its quotes, it cannot be found inside another text.
    return tuple(_AMOUNT_OR_TIME.findall(sentence))


def _cut_out(parts: Sequence[str], text: str) -> tuple[str, list[str]]:
    """Return the text with placeholders, and the parts that they stand for."""
    values: list[str] = []
    # The longest part goes first, because it may contain a shorter one.
    for part in sorted(dict.fromkeys(parts), key=len, reverse=True):
        if len(values) < len(_PLACEHOLDERS) and part in text:
            text = text.replace(part, _PLACEHOLDERS[len(values)])
            values.append(part)
    return text, values


def _pattern(wording: str, values: Sequence[str]) -> re.Pattern[str]:
    """Matches the wording with other values of the same kinds. Each is one of `_GROUPS`."""
    pieces, seen = [], set()
    for character in wording:
        number = ord(character)
        if character not in _PLACEHOLDERS:
            pieces.append(re.escape(character))
        elif character in seen:
            pieces.append(f"(?P=v{number})")
        else:
            seen.add(character)
            kind = _KINDS_OF_VALUE.get(values[number - 1][0], _AMOUNT_OR_TIME.pattern)
            pieces.append(f"(?P<v{number}>{kind})")
    return re.compile("".join(pieces))
