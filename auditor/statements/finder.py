"""Finding the statements in an agent's message, and what each says by itself."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from auditor.model.redaction import without_secrets
from auditor.statements.amounts import Amount, amounts_in, has_sum_in_words
from auditor.statements.confirmations import is_confirmation, is_other_news, is_setback, may_confirm
from auditor.statements.grammar import clause_of, is_first_person, is_without_subject, stance_of
from auditor.statements.kinds import StatementKind, Values
from auditor.statements.sentences import Sentence, segments_of, sentences_of
from auditor.statements.times import SaidTime, new_time_in, time_in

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
_PERFECT = re.compile(r"(?i)\b(been|now|was|were)\b")
_NOT_THE_REFUND = re.compile(r"(?i)voucher|coupon|gift|store credit|discount|code|bonus|balance")
_UNREAL = re.compile(r"(?i)\b(if|would|could|can|rather|prefer)\b|\?$")
_GIVES_TIME = re.compile(
    r"(?i)(new [\w &]*|now|when|to|date[\w &]*|time):|it('s| is) now |see you "
)
# What a clause mentions only by way of contrast is not its subject.
_CONTRAST = re.compile(
    r"(?i)\b(replac\w+|instead of|rather than|not|previously|was on|up from|over) (\w+ )?\S+"
    r"|\bfrom (\S+ ){1,2}(?=to )|\b(leaving|bringing|keeping|ready for|same as) .*"
)


class Reading(Struct, omit_defaults=True, gc=False):
    """A sentence, taken as one kind of statement."""

    kind: str  # the key of its `StatementKind`
    clause: str = ""  # redacted like the quote
    subjects: Values = {}  # those that it names
    values: dict[str, str] = {}
    amounts: list[Amount] = []
    time: SaidTime | None = None
    is_vague: bool = False  # It does not say what was done, as in "I've cancelled it".
    is_loose: bool = False  # It is no statement at all, unless the conversation calls for one.
    is_unsure: bool = False  # It may not assert anything.
    is_plural: bool = False
    has_several_subjects: bool = False  # "The orders were" has, but not "the charges were".
    is_own_act: bool = False  # The agent says that it did it, and not only that it was done.
    is_change: bool = False  # It tells of a change, and not of how things stand.
    says_already: bool = False
    is_just_now: bool = False  # It was done in this conversation, as in "I've refunded it".
    has_unread_value: bool = False  # It has a sum or a value that could not be made out.
    has_unsure_values: bool = False  # as "in full", which may mean one item or the whole payment


class Statement(Struct, omit_defaults=True, gc=False):
    quote: str
    readings: list[Reading]  # none for a bare "Done", which is about the last call


def find_statements(message: str, kinds: Sequence[StatementKind]) -> list[Statement]:
    lowered = message.lower()
    possible = [kind for kind in kinds if kind.may_be_in(lowered)]
    may_say_done = bool(kinds) and may_confirm(lowered)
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
        elif may_say_done and is_confirmation(sentence.plain):
            statements.append(Statement(_quote(sentence.written), []))
        else:
            others.append(sentence.plain)
    return _beside(statements, others)


def _beside(statements: list[Statement], others: list[str]) -> list[Statement]:
    """The message's other sentences may show that a vague one is not news of the action."""
    readings = [reading for statement in statements for reading in statement.readings]
    if not statements or any(not reading.is_vague for reading in readings):
        return statements
    if any(map(is_setback, others)):
        for statement in statements:
            kept = (reading for reading in statement.readings if not reading.is_loose)
            statement.readings = [replace(reading, is_unsure=True) for reading in kept]
    elif not any(map(is_other_news, others)):
        return statements
    return [statement for statement in statements if statement.readings]


def _statement(
    sentence: Sentence, readings: list[tuple[StatementKind, Reading]], following: list[Sentence]
) -> Statement:
    """The quote includes any later sentence that gives the statement a value."""
    quoted = {sentence.written: None}
    for kind, reading in readings:
        for other in following:
            if _take_values(reading, other.plain, kind):
                quoted[other.written] = None
    return Statement(_quote(" ".join(quoted)), [reading for _, reading in readings])


def _take_values(reading: Reading, sentence: str, kind: StatementKind) -> bool:
    """Give the reading the values that it lacks and this sentence has. Returns whether it did."""
    spec, had = kind.spec, (reading.amounts, reading.time, reading.values)
    if spec.amount and not reading.amounts and _GIVES_AMOUNT.search(sentence):
        amounts = [] if _NOT_THE_REFUND.search(sentence) else amounts_in(sentence)
        reading.amounts = amounts if len(amounts) == 1 else []
    if spec.time and not reading.time and _GIVES_TIME.match(sentence):
        reading.time = time_in(sentence)
    if spec.values_nearby and not reading.values and not _UNREAL.search(sentence):
        reading.values = _only(kind.values_in(sentence))
    return had != (reading.amounts, reading.time, reading.values)


def _only(values: Values) -> dict[str, str]:
    return {param: found[0] for param, found in values.items() if len(found) == 1}


def _quote(written: str) -> str:
    """The sentence as it is stored: without credentials, contacts or a card's number."""
    text = without_secrets(written[: 4 * _LONGEST_QUOTE].encode(errors="replace").decode())
    text = _PRIVATE.sub("[private]", text)
    return text if len(text) <= _LONGEST_QUOTE else f"{text[: _LONGEST_QUOTE - 1]}…"


def _readings(sentence: str, kind: StatementKind) -> Iterator[Reading]:
    for segment in segments_of(sentence):
        if not (kind.may_be_in(segment.lower()) and kind.any_phrase.search(segment)):
            continue
        read: list[tuple[int, int]] = []
        for pattern in (*kind.phrases, *kind.vague, *kind.loose):
            is_loose = pattern in kind.loose
            for phrase in pattern.finditer(segment):
                start, end = clause_of(phrase)
                if any(start < other_end and other < end for other, other_end in read):
                    continue
                stance = stance_of(phrase, takes_time=bool(kind.spec.time), is_loose=is_loose)
                if stance == "none" or any(each.search(segment[start:end]) for each in kind.unless):
                    continue
                if is_loose and (stance == "unsure" or is_setback(sentence)):
                    continue
                read.append((start, end))
                reading = _reading(phrase, segment[start:end], sentence, kind)
                reading.is_loose, reading.is_vague = is_loose, is_loose or pattern in kind.vague
                is_hedged = any(each.search(segment) for each in kind.unsure)
                reading.is_unsure = stance == "unsure" or is_hedged
                yield reading


def _reading(phrase: re.Match[str], clause: str, sentence: str, kind: StatementKind) -> Reading:
    spec, about = kind.spec, _CONTRAST.sub("", clause)
    values = kind.values_in(about)
    # "Order #1001 has been cancelled and a refund has been issued" names its subject once.
    earlier = _only(kind.subjects_in(sentence.partition(clause)[0]))
    amounts = amounts_in(clause) if spec.amount else []
    is_terse = is_without_subject(phrase)
    reading = Reading(
        kind.key,
        clause=_quote(about),
        subjects=kind.subjects_in(about) or {param: [each] for param, each in earlier.items()},
        values=_only(values),
        amounts=amounts,
        time=new_time_in(phrase.string[phrase.start() :]) if spec.time else None,
        is_plural=bool(_SEVERAL.search(clause) or _PLURAL.search(phrase[0])),
        has_several_subjects=bool(_SEVERAL.search(clause)) or _names_several(phrase[0], kind),
        is_own_act=is_terse or is_first_person(phrase),
        is_just_now=bool(_JUST_NOW.search(phrase[0])),
        is_change=bool(_PERFECT.search(phrase[0])),
        says_already="already" in sentence.lower(),
    )
    _take_values(reading, sentence, kind)
    is_sum_unread = bool(spec.amount) and not reading.amounts and has_sum_in_words(clause)
    reading.has_unread_value = is_sum_unread or len(values) > len(reading.values)
    if not (values or reading.values or reading.amounts):
        reading.values = _only(kind.values_in(about, unsure=True))
        reading.has_unsure_values = bool(reading.values)
    return reading


def _names_several(phrase: str, kind: StatementKind) -> bool:
    words = re.findall(r"\w+", phrase.lower())
    return "they" in words or any(f"{param}s" in words for param in kind.spec.subject)
