"""The sentences that quote an agent's `detail`, and taking those quotes out again."""

import re

_UNKNOWN_STATE = "failed, so its state is not known."
_SAID = "The agent said: "
_QUOTE = re.compile(f"{_SAID}“.*” |(?<={re.escape(_UNKNOWN_STATE)}) .*", re.DOTALL)


def after_statement(detail: str | None, headline: str) -> str:
    return f"{_SAID}“{detail}” {headline}" if detail else headline


def failed_rollback(what: str, detail: str | None) -> str:
    return f"The rollback of {what} {_UNKNOWN_STATE} {detail or ''}".strip()


def without_quotes(text: str) -> str:
    return _QUOTE.sub("", text)
