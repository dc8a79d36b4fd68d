"""From an action's case to its finding. It reads no source and no clock."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime

from msgspec.structs import replace

from auditor.definition.check import Rule
from auditor.engine import describing, reporting
from auditor.engine.case import Case
from auditor.engine.facts import Facts, Found
from auditor.engine.outcome import Outcome, sentence, undecided
from auditor.engine.rules import decide, watched_until
from auditor.engine.terms import Terms, pinned_rules
from auditor.model.errors import BUGS
from auditor.model.findings import (
    SEVERITIES,
    Finding,
    Judgement,
    Result,
    RuleResult,
    Verdict,
)
from auditor.model.records import Record
from auditor.model.time import ALWAYS, iso
from auditor.model.values import Money, crashed, plain_number

_VERDICTS: dict[Result, Verdict] = {"broken": "FAIL", "unknown": "UNKNOWN", "waiting": "PENDING"}
_SKIPPED = Outcome("skipped", "Turned off by skip in the settings.", "", "not checked")


def verdict_of(results: Collection[Result]) -> Verdict:
    return next((verdict for result, verdict in _VERDICTS.items() if result in results), "PASS")


def judge(
    case: Case, basis: str, previous: Judgement | None, run_id: int, now: datetime
) -> Judgement:
    """`basis` stands for the claim and its records."""
    action, terms, views = case.action, case.terms, case.facts()
    claim, facts = action.claim, views[0]
    check, acted_at = facts.policy.check, facts.acted_at()
    owed = claim.missing and facts.now < reporting.report_due(facts)
    outcomes: dict[str, Outcome] = {}
    pinned = pinned_rules(action.pins)
    pins: list[str] = []
    watch_until = reporting.report_due(facts) if claim.missing else claim.at + facts.policy.settle
    undoing = _undoing(terms, views, acted_at)
    for view, seen in zip(terms.views, views, strict=True):
        decided = []
        for rule in view.rules:
            skipped = rule.name in view.policy.skip
            outcome = _SKIPPED if skipped else _decide(rule, seen, acted_at, undoing)
            outcome = reporting.while_report_is_due(rule, outcome) if owed else outcome
            outcomes[rule.name] = outcome
            if _is_decided(outcome, rule.name in pinned):
                decided.append(rule.name)
        if decided:
            pins.append(f"{view.policy.hash}:{','.join(decided)}")
        watch_until = max(watch_until, _watch_until(view.rules, seen, acted_at))

    rules: Mapping[str, Rule] = check.rules
    if claim.missing:
        rules = {reporting.REPORTED.name: reporting.REPORTED, **rules}
        outcomes[reporting.REPORTED.name] = reporting.for_silence(facts)
    if claim.held_until:
        rules = {**rules, reporting.APPROVED.name: reporting.APPROVED}
        outcomes[reporting.APPROVED.name] = reporting.for_escalation(facts, claim.held_until)
    if claim.unreadable:
        rules = {reporting.READABLE.name: reporting.READABLE, **rules}
        message = sentence(f"the agent's report could not be read: {claim.unreadable}")
        outcomes[reporting.READABLE.name] = Outcome("unknown", message)
    results, unread = [], set()
    for name, rule in rules.items():
        o = outcomes[name]
        results.append(
            RuleResult(name, rule.kind, o.result, o.message, o.expected, o.observed, o.evidence)
        )
        if o.unread:
            unread.add(name)
    stale = False
    if unread and previous and previous.basis == basis:
        results, stale = _keep_stored(results, unread, previous.finding.rules)
        if stale and tuple(results) == previous.finding.rules:
            finding = replace(previous.finding, stale=True, final=False, run_id=run_id)
            return Judgement(finding, basis, action.pins, previous.terms)

    flagged = {r.rule: r.result for r in results if r.result in _VERDICTS}
    lead, settled, severity = describing.leading_rule(results, rules), not unread, None
    for name, result in flagged.items():
        # No later read can tell what a claim that never came would have said.
        settled &= result == "broken" or (outcomes[name].unsaid and claim.origin == "sweep")
        if result == "broken":
            severity = min(severity or "low", rules[name].severity, key=SEVERITIES.index)
    stake = describing.first_known(check.stake, Money, facts)
    finding = Finding(
        action_id=claim.action_id,
        check_name=check.name,
        agent=claim.agent,
        subject=describing.first_known(check.subject, str, facts),
        verdict=_VERDICTS.get(lead.result, "PASS"),
        final=facts.now >= watch_until and settled and not _in_flight(facts),
        claim=describing.truth(claim, results),
        reported=claim.status,
        observed=describing.observed(facts, results),
        severity=severity,
        headline=describing.headline(facts, rules[lead.rule], lead),
        acted_at=iso(acted_at),
        checked_at=iso(now),
        watch_until=iso(watch_until),
        run_id=run_id,
        stale=stale,
        origin=claim.origin,
        policy=facts.policy.hash,
        amount=plain_number(stake.amount) if stake else None,
        currency=stake.currency if stake else None,
        flagged=flagged,
        notes=describing.notes(facts, results),
        rules=tuple(results),
    )
    return Judgement(finding, basis, " ".join(pins), terms.spelt)


def _undoing(terms: Terms, views: Sequence[Facts], acted_at: datetime) -> Outcome | None:
    """How far a reported rollback is borne out, where the action's own record would not show it."""
    facts = views[0]
    if facts.claim.rollback == "succeeded" and any(map(reporting.stands, facts.deeds.values())):
        for view, seen in zip(terms.views, views, strict=True):
            for rule in view.rules:
                if rule.undoes and rule.name not in view.policy.skip:
                    return reporting.for_rollback(decide(rule, seen, acted_at), facts)
    return None


def _decide(rule: Rule, facts: Facts, acted_at: datetime, undoing: Outcome | None) -> Outcome:
    if undoing:
        tells = rule.kind == "effect" and not rule.uses.isdisjoint(facts.deeds)
        return undoing if tells or undoing.result != "held" else reporting.NOT_APPLICABLE
    try:
        denial = reporting.for_denial(rule, facts) if facts.claim.denies else None
        return denial or decide(rule, facts, acted_at)
    except BUGS as error:
        return undecided(crashed(error))


def _is_decided(outcome: Outcome, before: bool) -> bool:
    """Holding with nothing to measure decides nothing, and a failed read undoes nothing."""
    if outcome.result == "held":
        return before or bool(outcome.expected)
    return outcome.result == "broken" or (
        before and (outcome.unread or outcome.result == "waiting")
    )


def _keep_stored(
    results: list[RuleResult], unread: set[str], stored: Sequence[RuleResult]
) -> tuple[list[RuleResult], bool]:
    """A failed read leaves a rule's earlier result standing, unless it is now shown broken."""
    earlier = {r.rule: r for r in stored if r.result not in ("unknown", "skipped")}
    kept = {r.rule for r in results if r.rule in unread & earlier.keys() and r.result != "broken"}
    return [earlier[r.rule] if r.rule in kept else r for r in results], bool(kept)


def _in_flight(facts: Facts) -> bool:
    return any(isinstance(f, Record) and f.state == "in_flight" for f in facts.deeds.values())


def _watch_until(rules: Sequence[Rule], facts: Facts, acted_at: datetime) -> datetime:
    ends = [fact.period.end for fact in facts.found.values() if type(fact) is Found]
    if not facts.claim.denies or any(map(reporting.stands, facts.deeds.values())):
        ends += [end for r in rules if r.watch and (end := watched_until(r, facts, acted_at))]
    return max([end for end in ends if end < ALWAYS.end] or [acted_at])
