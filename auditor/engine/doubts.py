"""What a trace leaves in doubt, such as when a call was made, must not give a FAIL."""

from collections.abc import Mapping

from msgspec.structs import replace

from auditor.definition.check import Rule
from auditor.engine.facts import Facts
from auditor.engine.outcome import Outcome, sentence
from auditor.model.claims import Traced
from auditor.model.time import Period
from auditor.model.values import Unknown

NO_TIME = Unknown('the conversation has no time; give its line an "at"')
_MAY_BE_ANOTHERS = "the conversation's time does not show whether this call did that"


def with_doubts(
    outcomes: Mapping[str, Outcome], rules: Mapping[str, Rule], facts: Facts, traced: Traced
) -> dict[str, Outcome]:
    """The outcomes, with each broken one that the trace cannot bear out made unknown."""
    decided = dict(outcomes)
    for name, outcome in outcomes.items():
        if outcome.result == "broken" and (doubt := _doubt(rules[name], facts, traced)):
            message = f"{outcome.message} {sentence(f'but {doubt}')}"
            decided[name] = replace(outcome, result="unknown", message=message)
    return decided


def _doubt(rule: Rule, facts: Facts, traced: Traced) -> str | None:
    claim, records = facts.claim, facts.effect_records().values()
    if traced.doubt and not (rule.is_constraint and records):
        return traced.doubt
    if traced.is_exact or traced.stated:
        return None
    if claim.says_not_done and records:  # A call is often refused because it was made before.
        near = Period(claim.at, claim.at).widened(facts.policy.settle)
        is_its_own = claim.timed and any(near.contains(record.at) for record in records)
        return None if is_its_own else _MAY_BE_ANOTHERS
    # With neither a time nor a record of its own, nothing tells what came before the call.
    rests_on_order = claim.says_not_done or rule.kind not in ("effect", "limit")
    return NO_TIME.reason if rests_on_order and not claim.timed and not records else None
