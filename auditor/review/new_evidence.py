"""Whether a broken rule now rests on more than it did when a person reviewed it."""

import re
from decimal import Decimal
from itertools import zip_longest

from auditor.model.findings import RuleResult

# A rule cites its first few records by id, and then how many there are: "12 refund records in ...".
TALLY = re.compile(r"([\d,]+) .+ records in ")
_FIGURE = re.compile(r"\d[\d,]*(?:\.\d+)?")


def has_new_evidence(rule: RuleResult, reviewed: RuleResult) -> bool:
    """Fewer records, different wording, a changed limit and a later time do not count as new."""
    if _has_new_records(rule, reviewed):
        return True
    # An effect's further tests can break with time alone, as each has its own wait.
    if rule.kind != "effect" and not _broken_tests(rule) <= _broken_tests(reviewed):
        return True
    return rule.kind == "limit" and _has_grown(rule, reviewed)


def _has_new_records(rule: RuleResult, reviewed: RuleResult) -> bool:
    # If only the first few were cited, a record that is cited now may have been among the rest.
    if counted := _tallies(reviewed):
        return any(now > then for now, then in zip_longest(_tallies(rule), counted, fillvalue=0))
    return not set(rule.evidence) <= set(reviewed.evidence)


def _tallies(rule: RuleResult) -> list[int]:
    tallies = filter(None, map(TALLY.match, rule.evidence))
    return sorted((int(tally[1].replace(",", "")) for tally in tallies), reverse=True)


def _broken_tests(rule: RuleResult) -> set[str]:
    """What each broken test expects, without the figures that settings give it."""
    return set(_FIGURE.sub("", rule.expected).split("; "))


def _has_grown(rule: RuleResult, reviewed: RuleResult) -> bool:
    """Whether the same records are further over a limit, as when an order goes on filling."""
    if not any(words in rule.expected for words in ("at most", "below")):
        return False
    now, then = (
        [Decimal(figure.replace(",", "")) for figure in _FIGURE.findall(result.observed)]
        for result in (rule, reviewed)
    )
    return bool(now and then) and max(now) > max(then)
