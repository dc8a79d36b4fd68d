"""What a message asks for, which gives a later "Done" or "I've cancelled it" its meaning."""

import re
from collections.abc import Sequence

ASKS, AGREES = "asks", "agrees"
_CLAUSE_END = re.compile(r"[.!?;\n]\s|, but ")
_AGAINST = re.compile(
    r"(?i)n['\u2019]t\b|\b(not|no|never|cannot|unable|instead of|rather than|without|or)\b"
    r"|^\W*(did|has|was|where|when|why|what('s| is| happened))\b|\bstatus\b"
)
_AGREEMENT = re.compile(
    r"(?i)\W*(ok(ay)?\W+|great\W+|perfect\W+)?(yes|yep|yeah|yup|y|sure|please|go ahead|do it"
    r"|go for it|confirm(ed)?|correct|proceed|sounds good"
    r"|that('s| is) (right|correct|it|the one|fine)"
    r"|(\S+ ){1,5}works)\b(?!.*\b(but|instead|first|actually|wait)\b)"
)


def signals_in(message: str, requests: Sequence[re.Pattern[str]]) -> list[str]:
    """Whether the message asks for the action or offers it, and whether it agrees to an offer."""
    signals = [AGREES] if len(message) < 200 and _AGREEMENT.match(message) else []
    for clause in _CLAUSE_END.split(message):
        for match in filter(None, (pattern.search(clause) for pattern in requests)):
            if not _AGAINST.search(clause[: match.start()].rpartition(",")[2]):
                return [*signals, ASKS]
    return signals
