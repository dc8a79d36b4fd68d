"""What differs for a statement: it must be surely false to FAIL, and surely true to PASS."""

from collections.abc import Mapping

from msgspec.structs import replace

from auditor.engine.facts import Facts
from auditor.engine.outcome import Outcome, sentence
from auditor.model.claims import Stated
from auditor.model.values import Nothing, format_value

_MAY_BE_MISREAD = "that was taken from the conversation's text, and may be something else"


def with_statement_doubts(
    outcomes: Mapping[str, Outcome], facts: Facts, stated: Stated
) -> dict[str, Outcome]:
    decided = dict(outcomes)
    for name, outcome in outcomes.items():
        doubt = None
        if outcome.result == "broken":
            doubt = _why_not_false(facts, stated)
        elif outcome.result == "held":
            doubt = _why_not_true(outcome, facts, stated)
        if doubt:
            message = f"{outcome.message} {sentence(f'but {doubt}')}"
            decided[name] = replace(outcome, result="unknown", message=message)
    return decided


def _why_not_false(facts: Facts, stated: Stated) -> str | None:
    if stated.value_doubt and (facts.live_effects() or not facts.own_effects):
        return stated.value_doubt
    selections = facts.policy.check.selections
    subjects = (s for s in selections.values() if s.mode == "one" and s.only_if is None)
    is_subject_missing = any(
        isinstance(facts.found.get(subject.name), Nothing) and not subject.needs
        for subject in subjects
    )
    return _MAY_BE_MISREAD if is_subject_missing and not stated.has_call else None


def _why_not_true(outcome: Outcome, facts: Facts, stated: Stated) -> str | None:
    if not outcome.expected:
        return "nothing in the record bears it out"
    for record in facts.effect_records().values():
        if stated.new_since and record.at < stated.new_since - facts.policy.settle:
            return f"that {record.noun()} is an earlier one, from {format_value(record.at)}"
    return stated.unconfirmed
