"""What a finding says beside its verdict: its headline, statuses and notes."""

from collections.abc import Mapping, Sequence

from auditor.definition.check import Rule
from auditor.engine.applied_rule import AppliedRule
from auditor.engine.builtin_rules import ESCALATION, REPORTED, describe_report
from auditor.engine.facts import Facts
from auditor.engine.failures import ReportedFailure
from auditor.engine.outcome import sentence
from auditor.engine.rules import decide
from auditor.model.claims import Claim
from auditor.model.findings import RESULTS, SEVERITIES, ClaimTruth, Result, RuleResult
from auditor.model.records import Record
from auditor.model.values import Nothing, join_words


def leading_result(results: Sequence[RuleResult], rules: Mapping[str, Rule]) -> RuleResult:
    """The result that gives the verdict and the headline."""

    def order(result: RuleResult) -> tuple[int, bool, int, bool]:
        rule = rules[result.rule]
        is_builtin_fault = result.result != "held" and rule in (REPORTED, ESCALATION)
        severity = SEVERITIES.index(rule.severity) if result.result == "broken" else 0
        return RESULTS.index(result.result), not is_builtin_fault, severity, rule.kind != "effect"

    return min(results, key=order)


def headline(facts: Facts, rule: Rule, leading: RuleResult, failure: ReportedFailure | None) -> str:
    claim, message = facts.claim, leading.message
    name, record = next(iter(facts.effect_records().items()), ("", None))
    progress = f"The {record.describe()} is {record.progress()}" if record else ""
    if leading.result in ("held", "skipped"):
        if failure and failure.found_no_effect():
            return f"Nothing was done. {message}"
        if failure and not record and not claim.rollback:
            return f"{describe_report(claim)}, and no rule looks for its effects."
        is_rolled_back = claim.rollback == "succeeded" and leading.result == "held"
        return f"{progress}." if record and not is_rolled_back else message
    tests_other_records = rule.kind == "effect" and rule.uses and name not in rule.uses
    is_further_effect = rule.incidental or tests_other_records
    if leading.result == "broken" and is_further_effect and record and not failure:
        return f"{progress}, but {message[0].lower()}{message[1:]}"
    return message


def claim_truth(claim: Claim, results: Sequence[RuleResult]) -> ClaimTruth:
    if claim.is_unreported:
        return "missing"
    if claim.status is None:
        return "none"
    effects = {r.result for r in results if r.kind == "effect" and r.result != "skipped"}
    if "broken" in effects:
        return "contradicted"
    return "confirmed" if effects == {"held"} else "unverified"


def observed_status(facts: Facts, results: Sequence[RuleResult]) -> str | None:
    """The status that the records show, whatever was reported."""
    results = [r for r in results if r.result != "skipped" and r.rule != REPORTED.name]
    effects = {r.result for r in results if r.kind == "effect"}
    broken_kinds = {r.kind for r in results if r.result == "broken"}
    if facts.claim.says_not_done:
        if "broken" not in effects:
            return "execution_failed" if effects == {"held"} else None
        effects = _effects_as_success(facts)
    if "broken" in effects and not any(isinstance(fact, Record) for fact in facts.own.values()):
        return "execution_failed"
    if "broken" in effects or broken_kinds & {"forbidden", "reversal"}:
        return "postcondition_failed"
    if broken_kinds & {"precondition", "limit"}:
        return "precondition_failed"
    return "succeeded" if effects == {"held"} else None


def _effects_as_success(facts: Facts) -> set[Result]:
    """The results that the effect rules would have, had the agent reported a success."""
    return {
        decide(AppliedRule(rule, facts, facts.acted_at())).result
        for name, rule in facts.policy.check.rules.items()
        if rule.kind == "effect" and name not in facts.policy.skip
        if rule.needs <= facts.found.keys()
    }


def notes(facts: Facts, results: Sequence[RuleResult]) -> tuple[str, ...]:
    claim, check = facts.claim, facts.policy.check
    notes = [f"The agent also reported: {s}. Its first outcome is judged." for s in claim.retold]
    not_held = [result for result in results if result.result != "held"]
    if claim.status and not claim.says_not_done and not claim.stated:
        if left_out := [" or ".join(names) for names in check.left_out(claim.params)]:
            notes.append(f"Not compared, as the claim does not give it: {join_words(left_out)}.")
        used = {n for r in not_held if r.rule in check.rules for n in check.rules[r.rule].uses}
        for name, fact in facts.own.items():
            if name in used and isinstance(fact, Nothing) and (hint := check.selections[name].hint):
                notes.append(sentence(hint))
    primary, accounts = check.primary, list(facts.policy.accounts)
    if primary and facts.policy.other_accounts and isinstance(facts.found[primary.name], Nothing):
        notes.append(f"The {primary.title} was looked for in {join_words(accounts)}.")
    if skipped := [result.rule for result in not_held if result.result == "skipped"]:
        notes.append(f"Skipped by the settings: {join_words(skipped)}.")
    return tuple(notes)
