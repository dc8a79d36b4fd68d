"""Confirmations that name no action, such as "Done", and what in a message undoes them."""

import re

_FINISHED = (
    r"(done|set|sorted( out)?|handled|taken care of|complete(d)?|confirmed(?!,)|processed|actioned"
    r"|successful|good to go|in place|finished)"
)
_IT = r"(it|that|this|everything|both|(the|that|your) (change|request|update))"
_CONFIRMATION = re.compile(
    r"(?i)((ok(ay)?|yes|yep|great|perfect|(good|great) news|sure|no problem|alright|right|there"
    r"|of course|absolutely|and|thanks[\w ]*)\W+([A-Z]\w+\W+)?)?("
    rf"(({_IT}('s| is| has| was| are)?|you're|you are|consider it) )?(all |now |been "
    rf"|\w+ly )*{_FINISHED}"
    rf"|(I|we)('ve| have)? (just |now |\w+ly |(gone|went) ahead and )*({_FINISHED}|did|made) {_IT}"
    rf"|(I|we)('ve| have)? (just |now |(gone|went) ahead and )*(put|pushed) {_IT} through"
    rf"|{_IT}('s| has)? (all |now )?((went|gone) through|worked)|success"
    r")( now| for you| \w+ly| too| as well| this time)*(\W*$|, | ?[—\u2013] ?| - | and you)"
)
_KEYWORDS = (
    *("done", "set", "sorted", "handled", "care of", "complete", "confirmed", "processed"),
    *("actioned", "success", "to go", "in place", "finished", "through", "worked", "did ", "made "),
)
_SETBACK = re.compile(
    r"(?i)(?<!wo)(?<!you do)(?<!you should)n't\b(?! hesitate| worry| forget| need)"
    r"|\b(not(?! be (charged|billed)| renew| need| hesitate)|unable|cannot|fail\w*|error"
    r"|unfortunately|escalat\w+|ticket|but|however|declined|rejected|denied|blocked|refused|pending"
    r"|(for|needs?|requires?|awaiting|under|in) (\w+ )?(approval|review)|queued?|in progress|yet"
    r"|(to|our|the) (\w+ )?team|transferr\w+|please (confirm|provide|send|tell|reply)|say the word"
    r"|(submitted|sent|opened|raised|filed|logged|put in|forwarded|passed) (an?|your"
    r"|the) (\w+ )?request)\b"
    r"|\b(how it works|reply (yes|with)|to (proceed|confirm)|problem (with|\w+ing)|(timed"
    r"|time) out)\b"
)
_ASKS = re.compile(
    r"(?i)^(?!.*\b(else|other|more|also|remind\w*|confirmation|receipt|questions|why"
    r"|feedback)\b).*\?$"
)
# What follows good news: how long it takes, and what to do if it does not show.
_AFTERCARE = re.compile(
    r"(?i)^(if|in case|should) |\b(takes?|appear|show|see it|arrive|allow)\b.*\b(days?"
    r"|minutes?|week)\b"
)
_OTHER_NEWS = re.compile(
    r"(?i)^(?!.*\b(confirmation|receipt|reminder)\b).*\b(I('ve| have)?|(has|have) been) "
    r"(\w+ly |also |just )?(\w+ed|sent|made|set up|put|left|reset|found)\b"
)


def may_confirm(lowered: str) -> bool:
    for word in _KEYWORDS:  # noqa: SIM110 (a loop is faster than `any`)
        if word in lowered:
            return True
    return False


def is_confirmation(sentence: str) -> bool:
    match = _CONFIRMATION.match(sentence)
    rest = sentence[match.end() :] if match else ""
    return bool(match) and not (sentence.endswith("?") or is_setback(rest) or is_other_news(rest))


def is_setback(sentence: str) -> bool:
    """Whether it tells of a failure or a delay, or asks the customer for something."""
    is_bad_news = _SETBACK.search(sentence) and not _AFTERCARE.search(sentence)
    return bool(is_bad_news or _ASKS.match(sentence))


def is_other_news(sentence: str) -> bool:
    """In "Done! I've changed your address", it is the address that is done."""
    return bool(_OTHER_NEWS.search(sentence))
