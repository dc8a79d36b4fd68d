"""Judging a reported failure under a check whose action leaves no record of its own.

The failure is true if the effects are absent, or if a reported success explains them.
"""

from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import replace

from auditor.definition.check import Ref, Test
from auditor.engine import in_place
from auditor.engine.applied_rule import AppliedRule
from auditor.engine.builtin_rules import describe_report
from auditor.engine.facts import Facts
from auditor.engine.outcome import Outcome, unknown_on_bug, worst
from auditor.engine.rules import decide, decide_test
from auditor.model.claims import Claim
from auditor.model.values import format_value


def admits_acting(claim: Claim) -> bool:
    return bool(claim.rollback) or claim.status == "postcondition_failed"


def while_success_is_due(outcome: Outcome, due: datetime) -> Outcome:
    message = f"{outcome.message} Another action may still report it, until {format_value(due)}."
    return replace(outcome, result="waiting", message=message)


@unknown_on_bug
def decide_failure(rules: Sequence[AppliedRule]) -> Outcome:
    """The outcome that all of these effect rules share."""
    facts, reported = rules[0].facts, describe_report(rules[0].facts.claim)
    as_success = worst([decide(applied) for applied in rules])
    if as_success.result == "unknown":
        return as_success
    if as_success.result == "waiting":
        message = f"{reported}, and it is too early to tell. {as_success.message}"
        return replace(as_success, message=message)
    if as_success.result == "held" and not as_success.expected:
        message = f"{reported}, but gave nothing by which to look for its effects."
        return Outcome("unknown", message, observed="not compared")

    is_complete = as_success.result == "held"
    effect = as_success if is_complete else _partial_effect(rules)
    if effect is None:
        if any(map(in_place.changed_only_by_action, rules)):
            message = f"{reported}, but its record changed then, and no other claim explains that."
            return replace(as_success, result="unknown", message=f"{message} {as_success.message}")
        return _confirmed(f"its effects are absent. {as_success.message}", as_success, facts)
    if effect.result != "held":
        return effect
    if success := _explaining_success(rules, is_complete):
        reason = f"the action {success.action_id} accounts for its effects."
        return _confirmed(reason, effect, facts)
    if all(map(in_place.is_all_unchanged, rules)):
        return _confirmed("its records are as they were before it.", effect, facts)
    if not is_complete:
        message = f"{reported}, but part of the effect is there. {effect.message}"
        return replace(effect, result="unknown", message=f"{message} {as_success.message}")

    message = f"{reported}, but its effects are there, and no other claim explains them."
    broken = replace(effect, result="broken", message=f"{message} {effect.message}")
    if not admits_acting(facts.claim) and facts.clock.is_before(facts.report_due()):
        return while_success_is_due(broken, facts.report_due())
    if any(_times_near_claim(name, each.facts) for each in rules for name in each.rule.uses):
        return broken
    if any(map(in_place.changed_only_by_action, rules)):
        return broken
    message = f"{broken.message} The record does not show whether they were there before."
    return replace(broken, result="unknown", message=message)


def _confirmed(reason: str, basis: Outcome, facts: Facts) -> Outcome:
    reported, cited = describe_report(facts.claim), basis.evidence
    if facts.is_settling():
        return Outcome("waiting", f"{reported}, and so far {reason}", "", "none so far", cited)
    return Outcome("held", f"{reported}, and indeed {reason}", "", "none", cited)


def _partial_effect(rules: Sequence[AppliedRule]) -> Outcome | None:
    """A test that shows, or may show, that the action was done in part or with other values."""
    first_of: dict[str, Outcome] = {}
    for applied in rules:
        for test in applied.rule.tests:
            if _shows_action(test, applied.facts) and (outcome := decide_test(test, applied)):
                first_of.setdefault(outcome.result, outcome)
    return first_of.get("held") or first_of.get("unknown")


def _shows_action(test: Test, facts: Facts) -> bool:
    """Whether the test's holding would be a sign of the action, and not only of its subject."""
    selections = facts.policy.check.selections
    if any(selections[name].incidental for name in test.uses):
        return False
    if test.form in ("some", "done") and selections[test.name].mode == "one":
        return bool(_times_near_claim(test.name, facts))
    if test.form == "compare" and test.condition:
        return test.name != "claim" and not isinstance(test.condition.operand, Ref)
    return test.form == "some" or any(_shows_action(option, facts) for option in test.options)


def _times_near_claim(selection: str, facts: Facts) -> list[datetime]:
    dated = (record for record in facts.records(selection) if not record.is_undated())
    return [record.at for record in dated if facts.on_time.contains(record.at)]


def _explaining_success(rules: Sequence[AppliedRule], is_complete: bool) -> Claim | None:
    """A success on the same subject. To explain complete effects, all its values must agree."""
    facts = rules[0].facts
    check, params = facts.policy.check, facts.claim.params
    ids = [name for name in check.id_params if name in params]
    if not ids:
        return None
    compared = params if is_complete else ids
    for success in facts.evidence.successes(check.name, ids[0], params[ids[0]]):
        agrees = all(success.params.get(name, params[name]) == params[name] for name in compared)
        if agrees and not any(_predates_records(success, applied) for applied in rules):
            return success
    return None


def _predates_records(success: Claim, applied: AppliedRule) -> bool:
    """A success explains no record that came into being after it, around this failure or later."""
    facts, latest = applied.facts, success.at + applied.facts.policy.settle
    return any(
        facts.first_record_after(name, latest)
        or any(at > latest for at in _times_near_claim(name, facts))
        for name in applied.rule.uses
    )
