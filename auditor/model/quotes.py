"""The sentences that quote an agent's `detail`, and taking those quotes out again."""

import re

_UNKNOWN_STATE = "failed, so its state is not known."
_QUOTE = re.compile(f"(?<={re.escape(_UNKNOWN_STATE)}) .*", re.DOTALL)


def failed_rollback(what: str, detail: str | None) -> str:
    return f"The rollback of {what} {_UNKNOWN_STATE} {detail or ''}".strip()


def without_quotes(text: str) -> str:
    return _QUOTE.sub("", text)
