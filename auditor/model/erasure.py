"""Finding a person's name or address in text, however it is written, and putting a mark there.

A text is found as whole words, whatever their case and accents, and whatever stands between them.
So "Ann Lee" is found in "ann.lee" and in "ANNLEE", but not in "Joann Lee".
"""

import html
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import msgspec

ERASED = "[erased-"  # the beginning of each mark
NOT_KEPT = "holds text that was erased, so it was not kept or compared"
MIN_DIGITS = 7  # a shorter number could be an amount or a count

# In Thai, Chinese, Japanese and Korean, each character counts as a word.
_UNSPACED = "\u0e00-\u0eff\u1100-\u11ff\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af"
_UNSPACED += "\uf900-\ufaff\uff66-\uff9f"
_ACCENTS = "\u0300-\u036f"
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # whose vowel signs are not letters to `\w`
_WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W_{_UNSPACED}]|[{_ACCENTS}{_INDIC}])+")
_ASCII_WORD = re.compile(r"[a-zA-Z0-9]+")
_ACCENT = re.compile(f"[{_ACCENTS}]")
_NOT_IN_WORDS = bytes(byte for byte in range(128) if not chr(byte).isalnum())
# Unicode does not take these letters apart from their strokes. Turkish has a small I with no dot.
_PLAIN_LETTERS = str.maketrans("\u00f8\u0142\u0111\u0127\u0131", "oldhi")
# Escapes of JSON and Python that are quoted in prose, of URLs and of HTML.
_ESCAPE = re.compile(
    r"\\+u[dD][89abAB][0-9a-fA-F]{2}\\+u[0-9a-fA-F]{4}|\\+u[0-9a-fA-F]{4}|\\+[nrt]"
    r"|(?:%|\\+x)(?:[c-fC-F][0-9a-fA-F](?:(?:%|\\+x)[89abAB][0-9a-fA-F])+|[0-9a-fA-F]{2})"
    r"|&#?\w{2,8};"
)
_MOST_ESCAPINGS = 3  # A URL within a URL is escaped twice.
_JSON_VALUE = re.compile(r'"(?:[^"\\]|\\.)*+"|-?\d[\d.eE+-]*')
_TIME_OR_AMOUNT = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d)|-?\d+\.\d{1,3}")


def folded(text: str) -> str:
    """The text's letters and digits, without case or accents."""
    if text.isascii():
        return text.encode().lower().translate(None, _NOT_IN_WORDS).decode()
    return "".join(map(_folded_word, _WORD.findall(text)))


@lru_cache(4096)
def _folded_word(word: str) -> str:
    plain = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", word).casefold())
    return _ACCENT.sub("", plain).translate(_PLAIN_LETTERS)


def may_hold(text: str, wanted: Collection[str]) -> bool:
    """A quick test for any of these folded texts, which never misses one."""
    letters = folded(text)
    if ("\\" in text or "%" in text or "&" in text) and _ESCAPE.search(text):
        return True
    return any(each in letters for each in wanted)


def without_marked_params(params: Mapping[str, str]) -> tuple[dict[str, str], str]:
    """The parameters that hold no mark, and why the claim cannot be judged without the others."""
    marked = [name for name, value in params.items() if ERASED in value]
    kept = {name: value for name, value in params.items() if name not in marked}
    return kept, f"its {marked[0]} {NOT_KEPT}"


class _Hit(NamedTuple):
    erasure: int
    start: int
    end: int


class Eraser:
    """It need not know the texts, if it can recognise them."""

    def __init__(
        self,
        lengths: Collection[int],
        erasure_of: Callable[[str], int | None],
        label: Callable[[str], str],
    ) -> None:
        """`erasure_of` is given folded text of one of these lengths, and numbers its erasure.

        `label` makes the rest of a mark from the text that it replaces. Equal values then stay
        equal and different ones stay different, so ids remain unique and comparisons hold.
        """
        self._lengths, self._erasure_of, self._label = lengths, erasure_of, label
        self._in_json_value = lru_cache(4096)(self._erased_from_json_value)

    def __call__(self, text: str) -> str:
        """The text with a mark in each place. JSON stays valid, and keeps its form."""
        if text.startswith(("{", "[")) and _is_json(text):
            return _JSON_VALUE.sub(lambda value: self._in_json_value(value[0]), text)
        done = 0
        # Erasures are made in their order, so a report that is read again equals its stored copy.
        while hits := sorted(hit for hit in self._hits(text) if hit.erasure > done):
            done = hits[0].erasure
            text = self._marked(text, [hit for hit in hits if hit.erasure == done])
        return text

    def _erased_from_json_value(self, literal: str) -> str:
        text = msgspec.json.decode(literal) if literal.startswith('"') else literal
        erased = self(text)
        return literal if erased == text else msgspec.json.encode(erased).decode()

    def _hits(self, text: str) -> Iterator[_Hit]:
        if _TIME_OR_AMOUNT.fullmatch(text):
            return
        # Each reading is needed: the \n of "CORP\nancy" is no escape.
        yield from self._hits_in_plain(text)
        origins: Sequence[int] = range(len(text) + 1)
        for _ in range(_MOST_ESCAPINGS):
            if not _ESCAPE.search(text):
                return
            text, places = _unescaped(text)
            origins = [origins[place] for place in places]
            for erasure, start, end in self._hits_in_plain(text):
                yield _Hit(erasure, origins[start], origins[end])

    def _hits_in_plain(self, text: str) -> Iterator[_Hit]:
        pattern, fold = (_ASCII_WORD, str.lower) if text.isascii() else (_WORD, _folded_word)
        words = list(map(fold, pattern.findall(text)))
        letters = "".join(words)
        # By its offset in `letters`, the number of the word that starts there.
        starts = {offset: n for n, offset in enumerate(accumulate(map(len, words), initial=0))}
        for length in self._lengths:
            for offset, first in starts.items() if length <= len(letters) else ():
                after = starts.get(offset + length)
                if after and (erasure := self._erasure_of(letters[offset : offset + length])):
                    found = list(pattern.finditer(text))
                    yield _Hit(erasure, found[first].start(), found[after - 1].end())

    def _marked(self, text: str, hits: Sequence[_Hit]) -> str:
        """Hits that overlap get one mark."""
        spans: list[list[int]] = []
        for _, start, end in hits:
            if spans and start < spans[-1][1]:
                spans[-1][1] = max(spans[-1][1], end)
            else:
                spans.append([start, end])
        for start, end in reversed(spans):
            text = f"{text[:start]}{ERASED}{self._label(text[start:end])}]{text[end:]}"
        return text


def _is_json(text: str) -> bool:
    try:
        msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        return False
    return True


def _unescaped(text: str) -> tuple[str, list[int]]:
    """The text without escapes, and where each of its characters, and its end, came from."""
    parts, origins, done = list[str](), list[int](), 0
    for escape in _ESCAPE.finditer(text):
        meaning = _meaning(escape[0])
        parts += text[done : escape.start()], meaning
        origins += *range(done, escape.start()), *[escape.start()] * len(meaning)
        done = escape.end()
    return "".join(parts) + text[done:], [*origins, *range(done, len(text) + 1)]


def _meaning(escape: str) -> str:
    if pairs := re.findall(r"(?:%|\\x)(..)", escape):
        encoded = bytes.fromhex("".join(pairs))
        return encoded.decode("latin-1" if len(encoded) == 1 else "utf-8", "replace")
    if escape.startswith("&"):
        meaning = html.unescape(escape)
        return " " if meaning == escape else meaning
    units = "".join(re.findall("u(....)", escape))
    return bytes.fromhex(units).decode("utf-16-be", "replace") or " "
