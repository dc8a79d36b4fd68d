"""Whether a phrase asserts that something was done, going by the English round it."""

import re
from typing import Literal

Stance = Literal["asserted", "unsure", "none"]

_COMMA = re.compile(r"[,:] |\(")
_AND = re.compile(
    r"(?i), and (?![#$€£]?\d[\w.,]*\W*$|[#$€£]\d\S* (for|on) )| and (?=(?:I|we|the|your|an?"
    r"|it|you|they"
    r"|order|\w+ed|sent|left|kept|bought|sold|put|set|made|is|was|has|will|its|\S+ (will|is"
    r"|stays))\b)"
)
_IDIOMS = re.compile(
    r"(?i)\b(no (problem|worries|need to worry)|(not to|don't|do not) worry"
    r"|(I|we) (can|could|'d like to|would like to|want(ed)? to|just want(ed)? to)( now| also)?"
    r" (confirm|see|assure you|tell you|let you know)|as you (asked|requested|can see)"
    r"|(I|we) (hereby )?confirm that|(happy|glad|pleased|writing|this is|just) to \w+"
    r"|you('ll| will) be (glad|happy|pleased) to \w+"
    r"|(if you [^,.]*)?you('ll| will| can| should)( now)? (see|notice|find) that"
    r"|once again|not only)\b"
)
_NEGATION = re.compile(
    r"(?i)n't\b|\b(not|never|no(?!\.| longer active)|none|nothing|neither|nor|cannot|unable"
    r"|failed to|without|nobody"
    r"|nicht|keine?n?|pas|aucune?|não|nenhum|non|nessun[ao]?|niet|geen|ningún)\b"
)
_NOT_YET = re.compile(
    r"(?i)'ll\b|'d\b|\b(will|would|can|could|may(?! \d)|might|shall|should|must|going to|let me"
    r"|wish|so that|hope|want|need|tr(y|ied|ying)|attempt\w*"
    r"|ensure|make sure|(check|verify|confirm) that)\b"
)
_CONDITION = re.compile(
    r"(?i)\b(if|once|when|whenever|after|before|until|unless|whether|as soon as|in case|assuming"
    r"|provided|suppose|why|how|wenn|falls|sobald|si|cuando|quand|lorsque)\b"
)
_OPENS_WITH_CONDITION = re.compile(
    r"(?i)(if|once|unless|should|say the word|just say|as soon as|assuming|in case)\b"
)
_CONDITION_WITHIN = re.compile(r"(?i)\b(if|once|when|until|as soon as) .*\b(is|are|been)\b")
_EXAMPLE = re.compile(r"(?i)((let's )?(say|imagine|suppose)\b|for (example|instance)|e\.g\.)")
# "As the order has been cancelled" recalls it, and seldom says which one.
_GIVES_REASON = re.compile(r"(?i)\b(as|since) ((your|the|an?|this|that) (\S+ )?)?$")
_HEARSAY = re.compile(
    r"(?i)\b(you(?:'ve|'re| have| are| were)? (sa(y|id|ying)|mention\w*|wrote|told|stated?|think"
    r"|thought|believe|claim\w*|reported|heard|asked (if|whether))|according to you"
    r"|(I|we) (\w+ly )?(said|told you|stated|thought)|(e-?mail|message|text) (say\w*|said))\b"
)
_HEDGE = re.compile(
    r"(?i)\b(looks like|seems?|appears?|apparently|probably|likely|possibl[ey]|perhaps|maybe"
    r"|I (think|believe|understand|assume)|sorry (to hear )?(that )?(your|the))\b"
)
# In "a copy of your refund has been sent", it is the copy that was sent.
_AFTER_LINK = re.compile(
    r"(?i)(?<!both )(?<!all )(?<!each )(?<!two )(?<!three )(?<!status )"
    r"(?<!sum )(?<!total )(?<!amount )"
    r"\b(of|for|about|regarding|on|from|in|with) ((your|the|an?|this|that) (\S+ )?)?$"
)
_EARLIER_ONE = re.compile(
    r"(?i)\b(earlier|previous|prior|last|old|past|any|every|most recent) (\S+ )?$"
)
_PERFECT = re.compile(r"(?i)'ve\b|'s\b|'re\b|\b(has|have|is|are|just|now)\b")
_DAY = r"(mon|tues|wednes|thurs|fri|satur|sun)day"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_LONG_AGO = re.compile(
    rf"(?i)\b((?<!moment )(?<!moments )(?<!second )(?<!seconds )(?<!minute )ago|yesterday"
    rf"|last (week|month|year|night|time|{_DAY})|previously|originally"
    r"|earlier(?= today| this|\W*$|,)|(this|in the) (morning|spring|summer|winter)"
    r"|back (in|on) \w+ ?\d*\W*$)"
)
_ON_A_DATE = re.compile(rf"(?i)\b(on|in) ({_DAY}|{_MONTH}\b|\d{{1,2}}\w* {_MONTH}|\d+[-/]\d+)")
_QUESTION = re.compile(
    r"(?i)^(so,? |and )?(has|have|was|were|is|are|did|do|does|can|could|would|will|shall)\b"
)
# As in "Refunded amounts take five days".
_PARTICIPLE_AS_ADJECTIVE = re.compile(
    r"(?i)\w+ed (?!your |the |an? |it |to |and )([a-z]+ ){1,2}"
    r"(are|is|takes?|can|cannot|can't|will|may|\w+ly|appears?|shows?|go|get|do|don't|must"
    r"|keep|stay)\b"
)
# As in "Orders cancelled after dispatch carry a fee".
_CLASS_OF_THINGS = re.compile(
    r"(?i)\w+s \w+ed (with|within|without|less|more|after|before|by|outside|under|online"
    r"|at least|up to)\b"
)
_IS = re.compile(r"(?i) (is|are)\b")
_NOT_SIMPLE_PRESENT = re.compile(r"(?i)\b(now|has|have|been|was|were)\b|^(I|we)\b")
_USUALLY = re.compile(
    r"(?i)\b(usually|normally|typically|generally|always|automatically|currently|presently|only)\b"
)
_RULE_FOLLOWS = re.compile(
    r"(?i)( \S+){0,5}? (once|when|after|as soon as|if|automatically|only|upon)\b"
    r"| (by|within|manually|separately|nightly|daily|weekly|monthly|every|each)\b"
    r"|( \S+){0,5}? at a time\b"
)
_PARTICULAR = re.compile(r"(?i)\b(your?|the|both|these|those|they|two|three)\b|\d|@")
# What comes before "I" has no bearing on it after a reason, or in "you'll see the $40 I refunded".
_STANDS_APART = re.compile(r"(?i)^(because|since|as|given) |^you.*\bthe \S*\d\S* (that )?$")
_INFINITIVE = re.compile(
    r"(?i)\b(be|being|getting|having|to (get|have|see)|like|wanted|asked|request(ed|ing)|ready|once"
    r"|eligible|propos\w+|suggest\w*|says?"
    r"|previous|last|earlier|policy|still|original\w*)\b"
)
_AS_ADJECTIVE = re.compile(
    r"(?i)\b(an?|the|any|your|for|of|that's|that (was|is)) $(?<!^that's )|^\w+[^s'\W]s $"
)
_SUBJECTLESS = re.compile(r"(?i)(just |\w+ly )?(\w+ed|bought|sold) ")
_FIRST_PERSON = re.compile(r"(?i)(I|we)\b")


def is_first_person(phrase: re.Match[str]) -> bool:
    return bool(_FIRST_PERSON.match(phrase[0]))


def is_without_subject(phrase: re.Match[str]) -> bool:
    """As in "Bought 2 ETH", where the agent leaves out the "I"."""
    return phrase.start() == 0 and bool(_SUBJECTLESS.match(phrase[0]))


def stance_of(phrase: re.Match[str], *, takes_time: bool, is_loose: bool) -> Stance:
    """`phrase` is a match in one segment. With `takes_time`, a date says when a thing will be."""
    segment, said = phrase.string, phrase[0]
    before, after = _IDIOMS.sub("", segment[: phrase.start()]), segment[phrase.end() :]
    since_comma = _COMMA.split(before)[-1]
    if is_first_person(phrase) and _STANDS_APART.search(since_comma):
        since_comma = ""
    own_clause = _AND.split(since_comma)[-1]
    if is_loose and _is_not_finite(own_clause, said, after):
        return "none"
    if _EXAMPLE.match(before) or (_CONDITION_WITHIN.search(said) and not is_first_person(phrase)):
        return "none"
    if _is_question(segment, after) or _HEARSAY.search(before) or _CONDITION.search(since_comma):
        return "none"
    if _NEGATION.search(f"{own_clause} {_without_asides(said)}") or _NOT_YET.search(own_clause):
        return "none"
    if _is_general(before, said, after):
        return "none"
    if _is_earlier_state(before, said, after, takes_time):
        return "none"
    is_conditional = bool(_OPENS_WITH_CONDITION.match(before))
    if not is_first_person(phrase) and (is_conditional or _AFTER_LINK.search(own_clause)):
        return "none"
    was_so_already = "already" in said.lower() and not _PERFECT.search(said)
    has_proviso = re.match(r"(?i)[^,]*\b(only if|if and when|unless|whenever)\b", after)
    is_reason = not is_first_person(phrase) and _GIVES_REASON.search(own_clause)
    if is_conditional or was_so_already or has_proviso or is_reason or _HEDGE.search(own_clause):
        return "unsure"
    return "unsure" if _NOT_YET.search(_without_asides(said)) else "asserted"


def _is_not_finite(clause: str, said: str, after: str) -> bool:
    """A loose phrase may be a bare participle, whose place in the clause decides what it says."""
    is_participle = said.lower().endswith(("ed", "sold", "bought")) and " " not in said
    if _INFINITIVE.search(clause + said) or (is_participle and _AS_ADJECTIVE.search(clause)):
        return True
    whole = clause + said
    is_past = not _PERFECT.search(whole) and _LONG_AGO.search(after)
    return bool(is_past or _is_general("", whole, after) or _RULE_FOLLOWS.match(after))


def _without_asides(phrase: str) -> str:
    """In "the refund for the lamp that didn't arrive has been issued", nothing is denied."""
    return re.sub(
        r"(?i)\([^)]*\)|\b(that|which|you) (\w+ )?(\S+n't|not|never|no longer)", "", phrase
    )


def _is_question(segment: str, after: str) -> bool:
    """In "I've refunded it, is there anything else?", only the second clause asks."""
    if not segment.rstrip('")').endswith(("?", "\uff1f")):
        return False
    follows = re.search(r"(?i),( and| so)? (is|are|would|can|do|shall|anything|what|how)\b", after)
    return bool(_QUESTION.match(segment)) or not follows


def _is_general(before: str, said: str, after: str) -> bool:
    """Whether it says how things are or are done, as in "Orders are cancelled after 30 days"."""
    if not before.strip() and _PARTICIPLE_AS_ADJECTIVE.match(said + after):
        return True
    if _CLASS_OF_THINGS.match(before + said + after):
        return True
    if _NOT_SIMPLE_PRESENT.search(said) or not (verb := _IS.search(said)):
        return False
    if _USUALLY.search(_COMMA.split(before)[-1] + said) or _RULE_FOLLOWS.match(after):
        return True
    subject = _COMMA.split(before)[-1] + said[: verb.start()]
    is_indefinite = verb[0].lower() == " are" or re.match(r"(?i)an? (?!full|partial)", subject)
    return bool(is_indefinite) and not _PARTICULAR.search(subject)


def _is_earlier_state(before: str, said: str, after: str, takes_time: bool) -> bool:
    opening = "".join(re.findall(r"^(?:\S+ ){0,2}", said)) if not _FIRST_PERSON.match(said) else ""
    if (
        _EARLIER_ONE.search(before)
        or _EARLIER_ONE.search(opening)
        or re.search(r"(?i)\bpreviously\b", said)
    ):
        return True
    if _PERFECT.search(said):
        return False
    rest = _AND.split(after)[0]
    is_dated = not takes_time and _ON_A_DATE.search(_COMMA.split(rest)[0])
    opens_dated = _LONG_AGO.match(before) or _ON_A_DATE.match(before)
    return bool(is_dated or opens_dated or _LONG_AGO.search(rest))


def clause_of(phrase: re.Match[str]) -> tuple[int, int]:
    """Where in its segment the words are that belong to the phrase, such as its amount."""
    segment, start = phrase.string, 0
    # In "I cancelled the order and refunded it", the phrase reaches back to the "I".
    reach = phrase.end() if is_first_person(phrase) else phrase.start()
    for conjunction in _AND.finditer(segment):
        if conjunction.end() <= reach:
            start = conjunction.end()
    following = _AND.search(segment, phrase.end())
    return start, following.start() if following else len(segment)
