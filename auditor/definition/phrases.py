"""The patterns with which a check says what an agent's statement sounds like."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

from auditor.definition.files import read_document
from auditor.definition.schema import StatementSpec
from auditor.model.errors import unknown_name

_ADVERBS = r"(?:(?:just|now|already|also|indeed|therefore|since|all|both|(?!near|only)\w+ly) )*"
_PAST = r"(?:\w+ed|sent|put|made|took|taken|caught|got|gave|given|found|sold|bought|set|ran|run)"
_I_HAVE = rf"(?:I|we)(?:'ve| have)? {_ADVERBS}(?:(?:gone|went) ahead and {_ADVERBS})?"
_START = r"(?:^|(?<=: )|(?<=[Dd]one, )|(?<=set, )|(?<=^[Oo][Kk], )|(?<=^[Yy]es, ))"
_LINK = r"(?:of|for|on|to|from|in|with|at|about|against|regarding)"
_WORD = r"(?:[^\s,;]|,(?=\d))+"
# The shorthands of phrases. docs/statements.md describes them.
_SHORTHANDS = {
    "{we} ": rf"(?:{_I_HAVE}(?:{_PAST} [^;]{{0,100}}?(?:,|,? and) {_ADVERBS})?|{_START}{_ADVERBS})",
    "{managed} ": rf"(?:I|we)(?:'ve| have)? {_ADVERBS}(?:(?:was|were|been) able|managed) to ",
    " {was} ": (
        rf"(?:(?: has| have|'s|'ve) {_ADVERBS}been| was| were| got|(?: is| are|'s|'re) now)"
        rf" {_ADVERBS}(?:{_PAST}(?:,| and) {_ADVERBS})?"
    ),
    " {is} ": rf"(?: is| are|'s|'re) {_ADVERBS}",
    " {went} ": rf"(?: {_ADVERBS}went|(?: has| have|'s) {_ADVERBS}gone) ",
    "{start} ": _START,
    "{end}": rf"(?=\W*$|[,:!]| [^\w\s]| (?:{_LINK}|and|as|via|effective|\w+ly|back)\b)",
    "{words} ": rf"(?:(?!(?!of ){_LINK} |and |no |than |instead |short ){_WORD} ){{0,6}}?",
    " {details}": (
        rf"(?: (?:{_LINK}|total\w+|worth|you|that|ID|number)(?: (?!and [a-z]){_WORD}){{1,12}}?"
        r"| (?:and )?[#$€£]?[\w-]*\d[\w.,-]*| \([^)]*\)|, [^,]{1,60},){0,4}?"
    ),
}
_SHORTHAND = re.compile(r"\{[a-z_]+\}")


def expanded(phrase: str) -> str:
    """The phrase as a regular expression. Raises `ValueError` if it is none."""
    terms, pattern = _shipped("terms.yaml"), phrase
    for name, term in reversed(terms.items()):  # A term may use those before it.
        pattern = pattern.replace(f"{{{name}}}", f"(?:{term})")
    pattern = pattern.replace("\n\\ ", " ").replace("\n", "")
    for shorthand, meaning in _SHORTHANDS.items():
        pattern = pattern.replace(shorthand, meaning)
    if unknown := _SHORTHAND.search(pattern):
        known = ", ".join(shorthand.strip() for shorthand in _SHORTHANDS)
        known += "".join(f", {{{name}}}" for name in terms)
        raise ValueError(f"{unknown[0]} cannot stand there in {phrase!r}; there are {known}")
    return pattern


@lru_cache(1024)
def compiled(phrase: str) -> re.Pattern[str]:
    """It matches in any case, and not inside a word of the Latin alphabet."""
    try:
        return re.compile(rf"(?<![a-z0-9])(?:{expanded(phrase)})(?![a-z0-9])", re.IGNORECASE)
    except re.error as error:
        raise ValueError(f"{phrase!r} is not a regular expression: {error.msg}") from None


def all_compiled(phrases: Iterable[str]) -> list[re.Pattern[str]]:
    return [compiled(phrase) for phrase in phrases]


def with_shipped_phrases(spec: StatementSpec) -> StatementSpec:
    """The statement with the phrases that its `like` names. Raises `ValueError` if none."""
    if spec.like is None:
        return spec
    sets = _shipped("phrases.yaml")
    if spec.like not in sets:
        raise ValueError(f"like: {unknown_name('set of phrases', spec.like, sets)}")
    shipped = sets[spec.like]
    lists = {key: [*shipped[key], *getattr(spec, key)] for key in shipped}
    if spec.phrases and not spec.keywords:  # The shipped keywords would hide the check's phrases.
        lists["keywords"] = []
    return spec.model_copy(update=lists)


@cache
def _shipped(name: str) -> Any:
    return read_document(files(__package__) / name)
