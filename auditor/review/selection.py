"""Choosing findings by the words that a person gives, as options or in a form."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import reduce
from operator import and_, or_
from typing import get_args

from auditor.model.errors import UsageError, unknown_name
from auditor.model.findings import DECISIONS, SEVERITIES, VERDICTS, ClaimTruth
from auditor.rows import field_name
from auditor.store import search
from auditor.store.filters import CLOSED, NEEDS_ATTENTION, OPEN, FindingFilter

# The names of the filters. Each may have several values, of which a finding needs one.
FILTERS = (
    *("verdict", "claim", "agent", "check", "rule", "review"),
    *("severity", "assignee", "field", "search"),
)
NOBODY = "nobody"  # in place of an assignee
_STATES = {"open": OPEN, "unreviewed": NEEDS_ATTENTION, "closed": CLOSED}
REVIEW_WORDS = (*_STATES, *DECISIONS)
_SYNONYMS = {"accepted_exception": "accepted", "exception": "accepted", "reopen": "reopened"}


def selection(
    given: Mapping[str, Sequence[str] | None],
    since: datetime | None = None,
    until: datetime | None = None,
) -> FindingFilter:
    """The findings that fit every filter. `given` has the values of any of `FILTERS`."""
    values = {name: given.get(name) or () for name in FILTERS}
    states = parse_words("review", values["review"], REVIEW_WORDS)
    in_state = [_STATES.get(word) or FindingFilter.among("review", [word]) for word in states]
    assigned = [FindingFilter.assigned_to(assignee_of(name)) for name in values["assignee"]]
    filters = [
        FindingFilter.among("verdict", parse_words("verdict", values["verdict"], VERDICTS)),
        FindingFilter.among("claim", parse_words("claim", values["claim"], get_args(ClaimTruth))),
        FindingFilter.among("severity", parse_words("severity", values["severity"], SEVERITIES)),
        FindingFilter.among("agent", values["agent"]),
        FindingFilter.among("check_name", values["check"]),
        FindingFilter.flagging(values["rule"]),
        FindingFilter.acted(since, until),
        *(reduce(or_, options) for options in (in_state, assigned) if options),
        *(search.with_field(name, texts) for name, texts in parse_fields(values["field"]).items()),
        search.with_words(" ".join(values["search"]).split()),
    ]
    return reduce(and_, filters)


def assignee_of(name: str) -> str:
    """The name without stray spaces, or an empty text for nobody."""
    name = " ".join(name.split())
    return "" if name.lower() in (NOBODY, "none") else name


def parse_fields(given: Sequence[str]) -> dict[str, list[str]]:
    """Turn each NAME=VALUE into the values of each field, which is named as the ledger names it."""
    fields: dict[str, list[str]] = {}
    for text in given:
        name, equals, value = text.partition("=")
        if not (equals and name.strip()):
            raise UsageError(f"give a field as NAME=VALUE, such as agent_version=2, not {text!r}")
        fields.setdefault(field_name(name), []).append(value.strip())
    return fields


def parse_words(what: str, given: Sequence[str] | None, valid: Sequence[str]) -> list[str]:
    """Split comma-separated words, and return each as `valid` spells it."""
    canonical = {word.lower(): word for word in valid}
    words = []
    for text in given or ():
        for part in text.lower().split(","):
            word = "_".join(part.replace("-", " ").split())
            words.append(_SYNONYMS.get(word, word))
    for word in set(words) - canonical.keys():
        raise UsageError(unknown_name(what, word, canonical))
    return [canonical[word] for word in words]
