"""Finding the statements in an agent's message, and what each says by itself."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from auditor.model.redaction import without_secrets
from auditor.statements.amounts import Amount, amounts_in, has_sum_in_words
from auditor.statements.grammar import clause_of, is_first_person, stance_of
from auditor.statements.kinds import StatementKind, Values
from auditor.statements.sentences import Sentence, segments_of, sentences_of
from auditor.statements.times import SaidTime, time_in

_LONGEST_QUOTE = 300
_PRIVATE = re.compile(r"[\w.+-]+@[\w-]+(\.[\w-]+)+|\+\d[\d ()-]{7,}\d|\b\d{4}([ -]?\d{4}){3}\b")
_SEVERAL = re.compile(
    r"(?i)\b(both|each|all (of|the|your|two|three|\d)|total(?! amount| cost)|altogether)\b"
)
_PLURAL = re.compile(r"(?i)(?<!you)(?<!\bI)(?<!\bwe) (have been|were|are)\b|[^s]s$")
# A sentence that follows a statement may give its amount.
_GIVES_AMOUNT = re.compile(
    r"(?i)^(\w+ )?amount( \w+)?:|\b(you|it)('ll| will| should) (see|get|receive|have)\b"
    r"|\b(will|should) (appear|be back|show|arrive|reach|land)\b"
)
_JUST_NOW = re.compile(r"(?i)^I('ve| have| went)\b| just ")
_DONE = re.compile(
    r"(?i)((ok(ay)?|yes|yep|great|perfect|good news|sure|no problem|alright)\W+)?"
    r"((it|that|this|everything)('s| is| has)?|you're|you are|I've|consider it)? ?"
    r"(all |now |been )*"
    r"(done|set|sorted|handled|taken care of( it| that)?|(went|gone) through)( now| for you)?"
    r"(\W*$|, | ?[—\u2013] ?| - )"
)
_DONE_WORDS = re.compile(r"done|all set|re set|sorted|handled|taken care of|(went|gone) through")
_SETBACK = re.compile(
    r"(?i)(?<!wo)n't\b(?! hesitate| worry| forget| need| see it)"
    r"|\b(not(?! be (charged|billed)| renew)|request"
    r"|unable|cannot|fail\w*|error|unfortunately|escalat\w+|instead|ticket|but|however"
    r"|(to|our|the) (\w+ )?team)\b|^(?!.*\b(else|other|more|also|remind\w*|confirmation)\b).*\?$"
)
# "Done! I've changed your address" is about the address.
_OTHER_NEWS = re.compile(
    r"(?i)^(?!.*\b(confirmation|receipt|reminder)\b).*\b(I('ve| have)?|(has|have) been|is now) "
    r"(\w+ly |also |just )?(\w+ed|sent|made|set up|put|left|reset|found)\b"
)


class Reading(Struct, omit_defaults=True, gc=False):
    """A sentence, taken as one kind of statement."""

    kind: str  # the key of its `StatementKind`
    subjects: Values = {}  # those that it names
    values: dict[str, str] = {}
    amounts: list[Amount] = []
    time: SaidTime | None = None
    is_vague: bool = False  # It does not say what was done, as in "I've cancelled it".
    is_unsure: bool = False  # It may not assert anything.
    is_plural: bool = False
    has_several_subjects: bool = False  # "The orders were" has, but not "the charges were".
    is_own_act: bool = False  # The agent says that it did it, and not only that it was done.
    says_already: bool = False
    is_just_now: bool = False  # It was done in this conversation, as in "I've refunded it".
    has_unread_value: bool = False  # It has a sum or a value that could not be made out.


class Statement(Struct, omit_defaults=True, gc=False):
    quote: str
    readings: list[Reading]  # none for a bare "Done", which is about the last call


def find_statements(message: str, kinds: Sequence[StatementKind]) -> list[Statement]:
    lowered = message.lower()
    possible = [kind for kind in kinds if kind.may_be_in(lowered)]
    may_say_done = bool(kinds and _DONE_WORDS.search(lowered))
    if not possible and not may_say_done:
        return []
    sentences, statements, others = list(sentences_of(message)), [], []
    for index, sentence in enumerate(sentences):
        lowered = sentence.plain.lower()
        readings = [
            (kind, reading)
            for kind in possible
            if kind.may_be_in(lowered)
            for reading in _readings(sentence.plain, kind)
        ]
        if readings:
            statements.append(_statement(sentence, readings, sentences[index + 1 : index + 5]))
        elif (
            may_say_done and _DONE.match(sentence.plain) and not _OTHER_NEWS.search(sentence.plain)
        ):
            statements.append(Statement(_quote(sentence.written), []))
        else:
            others.append(sentence.plain)
    return _beside(statements, others)


def _beside(statements: list[Statement], others: list[str]) -> list[Statement]:
    """The message's other sentences may show that a vague one is not news of the action."""
    readings = [reading for statement in statements for reading in statement.readings]
    if not statements or (readings and not all(reading.is_vague for reading in readings)):
        return statements
    is_set_back = any(_SETBACK.search(sentence) for sentence in others)
    for reading in readings:
        reading.is_unsure |= is_set_back
    if is_set_back or any(_OTHER_NEWS.search(sentence) for sentence in others):
        return [statement for statement in statements if statement.readings]
    return statements


def _statement(
    sentence: Sentence, readings: list[tuple[StatementKind, Reading]], following: list[Sentence]
) -> Statement:
    written = sentence.written
    lacking = [reading for kind, reading in readings if kind.spec.amount and not reading.amounts]
    for other in following if lacking else ():
        amounts = amounts_in(other.plain)
        if len(amounts) == 1 and _GIVES_AMOUNT.search(other.plain):
            written = f"{written} {other.written}"
            for reading in lacking:
                reading.amounts = amounts
            break
    return Statement(_quote(written), [reading for _, reading in readings])


def _quote(written: str) -> str:
    """The sentence as it is stored: without credentials, contacts or a card's number."""
    text = without_secrets(written[: 4 * _LONGEST_QUOTE].encode(errors="replace").decode())
    text = _PRIVATE.sub("[private]", text)
    return text if len(text) <= _LONGEST_QUOTE else f"{text[: _LONGEST_QUOTE - 1]}…"


def _readings(sentence: str, kind: StatementKind) -> Iterator[Reading]:
    for segment in segments_of(sentence):
        if not kind.may_be_in(segment.lower()):
            continue
        read: list[tuple[int, int]] = []
        for pattern in (*kind.phrases, *kind.vague):
            for phrase in pattern.finditer(segment):
                start, end = clause_of(phrase)
                if any(start < other_end and other < end for other, other_end in read):
                    continue
                stance = stance_of(phrase, takes_time=bool(kind.spec.time))
                if stance == "none" or any(each.search(segment[start:end]) for each in kind.unless):
                    continue
                read.append((start, end))
                reading = _reading(phrase, segment[start:end], sentence, kind)
                reading.is_vague = pattern in kind.vague
                reading.is_unsure = stance == "unsure" or any(
                    p.search(segment) for p in kind.unsure
                )
                yield reading


def _reading(phrase: re.Match[str], clause: str, sentence: str, kind: StatementKind) -> Reading:
    values, spec = kind.values_in(clause), kind.spec
    # "Order #1001 has been cancelled and a refund has been issued" names its subject once.
    subjects = kind.subjects_in(clause)
    elsewhere = {p: found for p, found in kind.subjects_in(sentence).items() if len(found) == 1}
    amounts = amounts_in(clause) if spec.amount else []
    if spec.amount and not amounts and _GIVES_AMOUNT.search(sentence):
        amounts = amounts_in(sentence)
    is_sum_unread = bool(spec.amount) and not amounts and has_sum_in_words(clause)
    return Reading(
        kind.key,
        subjects=subjects or elsewhere,
        values={param: found[0] for param, found in values.items() if len(found) == 1},
        amounts=amounts,
        time=time_in(phrase.string[phrase.end() :]) if spec.time else None,
        is_plural=bool(_SEVERAL.search(clause) or _PLURAL.search(phrase[0])),
        has_several_subjects=bool(_SEVERAL.search(clause)) or _names_several(phrase[0], kind),
        is_own_act=is_first_person(phrase),
        is_just_now=bool(_JUST_NOW.search(phrase[0])),
        says_already="already" in sentence.lower(),
        has_unread_value=is_sum_unread or any(len(found) > 1 for found in values.values()),
    )


def _names_several(phrase: str, kind: StatementKind) -> bool:
    words = re.findall(r"\w+", phrase.lower())
    return "they" in words or any(f"{param}s" in words for param in kind.spec.subject)
