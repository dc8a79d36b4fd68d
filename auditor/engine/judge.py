"""Turning an action's case into its finding. Nothing here reads a source or a clock."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime

from msgspec.structs import replace

from auditor.definition.check import Rule
from auditor.definition.rule_policies import format_rule_policies, pinned_rules
from auditor.engine import builtin_rules, messages
from auditor.engine.applied_rule import AppliedRule
from auditor.engine.by_id import ids_given
from auditor.engine.case import Case
from auditor.engine.doubts import with_doubts
from auditor.engine.facts import Facts, FoundRecords
from auditor.engine.failures import ReportedFailure
from auditor.engine.outcome import Outcome, worst
from auditor.engine.rules import decide
from auditor.engine.statements import with_statement_doubts
from auditor.model.findings import SEVERITIES, Finding, Judgement, Result, RuleResult, Verdict
from auditor.model.quotes import after_statement
from auditor.model.time import ALWAYS, iso
from auditor.model.values import Money, Nothing, plain_number

_VERDICTS: dict[Result, Verdict] = {"broken": "FAIL", "unknown": "UNKNOWN", "waiting": "PENDING"}
_SKIPPED = Outcome("skipped", "Turned off by skip in the settings.", "", "not checked")


def verdict_of(results: Collection[Result]) -> Verdict:
    return next((verdict for result, verdict in _VERDICTS.items() if result in results), "PASS")


def judge(
    case: Case, input_digest: str, previous: Judgement | None, run_id: int, now: datetime
) -> Judgement:
    """`input_digest` identifies the claim and its matched records."""
    groups = case.facts()
    facts, acted_at = groups[0], groups[0].acted_at()
    claim, check = facts.claim, facts.policy.check
    applied = _applied_rules(case, groups, acted_at)
    failure = ReportedFailure(facts, applied) if claim.says_not_done else None

    outcomes = _decide_rules(case, applied, failure, facts)
    pins = _pins(case, outcomes)
    outcomes |= builtin_rules.decide(facts)
    rules = builtin_rules.added_to(check)
    if claim.traced:
        outcomes = with_doubts(outcomes, rules, facts, claim.traced)
    if claim.stated:
        outcomes = with_statement_doubts(outcomes, facts, claim.stated)
    results = _results(rules, outcomes)

    kept: dict[str, RuleResult] = {}
    if previous and previous.input_digest == input_digest:
        kept = _results_to_keep(outcomes, previous)
    if previous and kept:
        results = tuple(kept.get(r.rule, r) for r in results)
        if results == previous.finding.rules:
            finding = replace(previous.finding, stale=True, final=False, run_id=run_id)
            return Judgement(finding, input_digest, case.action.pins, previous.rule_policies)

    flagged = {r.rule: r.result for r in results if r.result in _VERDICTS}
    severities = [rules[name].severity for name in flagged if flagged[name] == "broken"]
    leading = messages.leading_result(results, rules)
    headline = messages.headline(facts, rules[leading.rule], leading, failure)
    watch_until = _watch_until(case, groups, acted_at)
    stake = facts.first_known(check.stake, Money)
    finding = Finding(
        action_id=claim.action_id,
        check_name=check.name,
        agent=claim.agent,
        subject=facts.first_known(check.subject, str),
        verdict=_VERDICTS.get(leading.result, "PASS"),
        final=not facts.clock.is_before(watch_until) and _is_settled(outcomes, facts),
        claim=messages.claim_truth(claim, results),
        reported=claim.status,
        observed=messages.observed_status(facts, results),
        severity=min(severities, key=SEVERITIES.index, default=None),
        headline=after_statement(claim.detail, headline) if claim.stated else headline,
        acted_at=iso(acted_at),
        checked_at=iso(now),
        watch_until=iso(watch_until),
        run_id=run_id,
        stale=bool(kept),
        origin=claim.origin,
        policy=facts.policy.hash,
        amount=plain_number(stake.amount) if stake else None,
        currency=stake.currency if stake else None,
        flagged=flagged,
        notes=messages.notes(facts, results),
        conversation=claim.traced.conversation if claim.traced else None,
        rules=results,
    )
    return Judgement(finding, input_digest, pins, case.rule_policies.serialized)


def _applied_rules(case: Case, groups: Sequence[Facts], acted_at: datetime) -> list[AppliedRule]:
    """The rules that are not skipped, each with the facts under its own policy."""
    return [
        AppliedRule(rule, facts, acted_at)
        for group, facts in zip(case.rule_policies.groups, groups, strict=True)
        for rule in group.rules
        if rule.name not in group.policy.skip
    ]


def _decide_rules(
    case: Case, applied: Sequence[AppliedRule], failure: ReportedFailure | None, facts: Facts
) -> dict[str, Outcome]:
    """The outcome of each of the check's rules, by name."""
    rules = facts.policy.check.rules
    outcomes = dict.fromkeys(rules, _SKIPPED)
    for each in applied:
        outcomes[each.rule.name] = failure.decide(each) if failure else decide(each)
    for name, breaches in _constraint_breaches(case, facts).items():
        outcomes[name] = worst([outcomes[name], *breaches])
    if facts.claim.is_unreported and facts.clock.is_before(facts.report_due()):
        for name, rule in rules.items():
            outcomes[name] = builtin_rules.while_report_is_due(rule, outcomes[name])
    return outcomes


def _constraint_breaches(case: Case, facts: Facts) -> dict[str, list[Outcome]]:
    """The further constraints that the record breaks or may break: see `Case.constraint_cases`."""
    breaches = defaultdict(list)
    for agent, other in case.constraint_cases().items():
        for applied in _applied_rules(other, other.facts(), facts.acted_at()):
            outcome = decide(applied)
            if agent != case.action.claim.agent and outcome.result != "held":
                why = f"The settings of {agent} apply, as the record is theirs."
                outcome = replace(outcome, message=f"{outcome.message} {why}")
            elif outcome.result != "broken":
                continue
            breaches[applied.rule.name].append(outcome)
    return breaches


def _pins(case: Case, outcomes: Mapping[str, Outcome]) -> str:
    """Each decided rule is pinned to its policy, so that later settings do not change it."""
    pinned, pins = pinned_rules(case.action.pins), {}
    for group in case.rule_policies.groups:
        names = [r.name for r in group.rules if _is_decided(outcomes[r.name], r.name in pinned)]
        if names:
            pins[group.policy.hash] = names
    return format_rule_policies(pins)


def _is_decided(outcome: Outcome, was_decided: bool) -> bool:
    if outcome.result == "held":  # holding with nothing to measure decides nothing
        return was_decided or bool(outcome.expected)
    if outcome.result == "broken":
        return True
    return was_decided and (outcome.read_failed or outcome.result == "waiting")


def _results(rules: Mapping[str, Rule], outcomes: Mapping[str, Outcome]) -> tuple[RuleResult, ...]:
    return tuple(
        RuleResult(name, rule.kind, o.result, o.message, o.expected, o.observed, o.evidence)
        for name, rule in rules.items()
        if (o := outcomes.get(name))
    )


def _results_to_keep(outcomes: Mapping[str, Outcome], previous: Judgement) -> dict[str, RuleResult]:
    """After a failed read, a rule keeps its stored result unless it is now shown to be broken."""
    unread = {name for name, o in outcomes.items() if o.read_failed and o.result != "broken"}
    stored = (r for r in previous.finding.rules if r.rule in unread)
    return {r.rule: r for r in stored if r.result not in ("unknown", "skipped")}


def _is_settled(outcomes: Mapping[str, Outcome], facts: Facts) -> bool:
    """Whether reading again could change nothing, once the watch has ended."""
    for outcome in outcomes.values():
        # No later read can tell what a claim that never came would have said.
        is_unknowable = outcome.unsaid and facts.claim.origin == "sweep"
        if outcome.read_failed or (outcome.result in ("unknown", "waiting") and not is_unknowable):
            return False
    return all(record.state != "in_flight" for record in facts.effect_records().values())


def _watch_until(case: Case, groups: Sequence[Facts], acted_at: datetime) -> datetime:
    """The time until which a new record or report could change the finding."""
    base = groups[0]
    claim, primary = base.claim, base.policy.check.primary
    until = base.report_due() if claim.is_unreported else claim.at + base.policy.settle
    if claim.says_not_done and primary and ids_given(primary, base):
        # The missing record that a failure names would contradict it, if it appeared by then.
        is_missing = isinstance(base.found[primary.name], Nothing)
        until = max(until, base.report_due()) if is_missing else until
    is_watched = not claim.says_not_done or base.live_effects()
    for group, facts in zip(case.rule_policies.groups, groups, strict=True):
        ends = [fact.period.end for fact in facts.found.values() if type(fact) is FoundRecords]
        watched = [AppliedRule(r, facts, acted_at) for r in group.rules if is_watched and r.watch]
        ends += [end for applied in watched if (end := applied.watched_until())]
        until = max(until, max([end for end in ends if end < ALWAYS.end], default=acted_at))
    return until
