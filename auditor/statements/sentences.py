"""Splitting an agent's message into sentences and clauses."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_LONGEST = 600  # characters of a sentence that are searched, which bounds the patterns' work
_TITLES = r"(?<!\b[DM]r\.)(?<!\bM[sr]s\.)(?<!\bMs\.)(?<!\bNo\.)(?<!\be\.g\.)(?<!\bi\.e\.)"
_END = re.compile(rf"(?<=[.!?]){_TITLES} +(?![a-z\d]\w* |\d)|(?<=[!?]) +|(?<=[。\uff01\uff1f])")
_MARKUP = re.compile(r"[*`]+|(?<!\w)_+|_+(?!\w)")
_BULLET = re.compile(r"^(?:\d{1,2}[.)] |#+ |[^\w#$€£\"(¿>])+")
_LIST_ITEM = re.compile(r"\s*(?:[-•*+] |\d{1,2}[.)] |\|)")
# A list under such a heading is a plan, an offer or a history.
_NOT_NEWS = re.compile(
    r"(?i)\b(will|'ll|would|going to|about to|plan|propos\w+|options?|next steps?|draft|if|once"
    r"|before|to (proceed|be)|please (confirm|review)|history|previous|past|example|template"
    r"|how (\w+ ){1,3}works?|what happens|what to expect)\b"
)
_STRONG_BREAK = re.compile(
    r"(?i); *| *[—\u2013] *(?!\d)| --? |,? (?:but|however|although|though|whereas|because),? "
    r"|, (?:so|while) "
)
_QUOTED = re.compile(r'"[^"]* [^"]* [^"]*"')


class Sentence(NamedTuple):
    written: str
    plain: str  # without markup


def sentences_of(message: str) -> Iterator[Sentence]:
    """It leaves out quotations, code, and lists of what is not news."""
    heading, in_code = "", False
    for line in message.splitlines():
        text = line.strip()
        if text.startswith("```"):
            in_code = not in_code
        if in_code or not text or text.startswith(">"):
            continue
        if not _LIST_ITEM.match(line):
            heading = _END.split(text)[-1] if text.rstrip("*").endswith(":") else ""
        elif _NOT_NEWS.search(_plain(heading)):
            continue
        for written in _END.split(text):
            yield Sentence(written, _plain(written[:_LONGEST]))


def _plain(text: str) -> str:
    text = text.replace("\u2019", "'").replace("“", '"').replace("”", '"')
    return _BULLET.sub("", " ".join(_MARKUP.sub("", text).split()))


def segments_of(sentence: str) -> list[str]:
    """The parts of a sentence that no negation or condition reaches across."""
    return _STRONG_BREAK.split(_QUOTED.sub('""', sentence))
