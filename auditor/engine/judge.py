"""From an action's facts to its finding. Pure: no I/O and no clock."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import TypeVar

from msgspec.structs import replace

from auditor.definition.check import First, Rule
from auditor.engine import reporting
from auditor.engine.case import Case
from auditor.engine.facts import Facts, Found
from auditor.engine.outcome import Outcome, sentence, undecided
from auditor.engine.rules import decide, watched_until
from auditor.engine.terms import Terms, pinned_rules
from auditor.model.claims import Claim
from auditor.model.errors import BUGS
from auditor.model.findings import (
    RESULTS,
    SEVERITIES,
    Finding,
    Judgement,
    Kind,
    Result,
    RuleResult,
    Truth,
    Verdict,
)
from auditor.model.records import Record
from auditor.model.time import ALWAYS, iso
from auditor.model.values import Money, Nothing, crashed, plain_number, spell_list

T = TypeVar("T")
_VERDICTS: dict[Result, Verdict] = {"broken": "FAIL", "unknown": "UNKNOWN", "waiting": "PENDING"}
_FOREMOST = reporting.REPORTED, reporting.APPROVED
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
    lead, settled, severity = _lead(results, rules), not unread, None
    for name, result in flagged.items():
        # No later read can tell what a claim that never came would have said.
        settled &= result == "broken" or (outcomes[name].unsaid and claim.origin == "sweep")
        if result == "broken":
            severity = min(severity or "low", rules[name].severity, key=SEVERITIES.index)
    stake = _first(check.stake, Money, facts)
    finding = Finding(
        action_id=claim.action_id,
        check_name=check.name,
        agent=claim.agent,
        subject=_first(check.subject, str, facts),
        verdict=_VERDICTS.get(lead.result, "PASS"),
        final=facts.now >= watch_until and settled and not _in_flight(facts),
        claim=_truth(claim, results),
        reported=claim.status,
        observed=_observed(facts, results),
        severity=severity,
        headline=_headline(facts, rules[lead.rule], lead),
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
        notes=_notes(facts, results),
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


def _lead(results: Sequence[RuleResult], rules: Mapping[str, Rule]) -> RuleResult:
    """The rule that the headline speaks of: one with the worst result."""

    def weight(result: RuleResult) -> tuple[int, bool, int, bool]:
        rule = rules[result.rule]
        return (
            RESULTS.index(result.result),
            result.result == "held" or rule not in _FOREMOST,
            SEVERITIES.index(rule.severity) if result.result == "broken" else 0,
            rule.kind != "effect",
        )

    return min(results, key=weight)


def _headline(facts: Facts, rule: Rule, lead: RuleResult) -> str:
    name, record = "", None
    for name, fact in facts.deeds.items():  # noqa: B007
        if isinstance(fact, Record):
            record = fact
            break
    did = f"The {record.describe()} is {record.progress()}" if record else ""
    if lead.result in ("held", "skipped"):
        if facts.claim.denies and not any(map(reporting.stands, facts.deeds.values())):
            return f"Nothing was done. {lead.message}"
        undone = facts.claim.rollback == "succeeded" and lead.result == "held"
        return f"{did}." if did and not undone else lead.message
    half_done = rule.kind == "effect" and rule.uses and name not in rule.uses
    if lead.result == "broken" and half_done and did and not facts.claim.denies:
        return f"{did}, but {lead.message[0].lower()}{lead.message[1:]}"
    return lead.message


def _truth(claim: Claim, results: Sequence[RuleResult]) -> Truth:
    if claim.missing:
        return "missing"
    if claim.status is None:
        return "none"
    effects = {r.result for r in results if r.kind == "effect" and r.result != "skipped"}
    if "broken" in effects:
        return "contradicted"
    return "confirmed" if effects == {"held"} else "unverified"


def _observed(facts: Facts, results: Sequence[RuleResult]) -> str | None:
    """The status that the record shows, whatever was reported."""
    effects: set[Result] = set()
    broken: set[Kind] = set()
    for result in results:
        if result.result != "skipped" and result.rule != reporting.REPORTED.name:
            if result.kind == "effect":
                effects.add(result.result)
            if result.result == "broken":
                broken.add(result.kind)
    own = facts.own.values()
    if facts.claim.denies:
        if effects == {"held"}:
            return "execution_failed"
        if "broken" not in effects:
            return None
        acted_at, skip = facts.acted_at(), facts.policy.skip
        rules = [r for r in facts.policy.check.rules.values() if r.kind == "effect"]
        usable = [r for r in rules if r.name not in skip and r.needs <= facts.found.keys()]
        effects = {decide(rule, facts, acted_at).result for rule in usable}
        broken = broken if "broken" in effects else broken - {"effect"}
    if "effect" in broken and not any(isinstance(fact, Record) for fact in own):
        return "execution_failed"
    if not broken.isdisjoint(("effect", "forbidden", "reversal")):
        return "postcondition_failed"
    if broken:
        return "precondition_failed"
    return "succeeded" if effects == {"held"} else None


def _first(values: First, kind: type[T], facts: Facts) -> T | None:
    """The first that is known."""
    for option in values.options:
        name = getattr(option, "name", "claim")
        if (name == "claim" or name in facts.found) and isinstance(v := facts.value(option), kind):
            return v
    return None


def _notes(facts: Facts, results: Sequence[RuleResult]) -> tuple[str, ...]:
    claim, check = facts.claim, facts.policy.check
    notes = []
    for story in claim.retold:
        notes.append(f"The agent also reported: {story}. Its first outcome is judged.")
    others = [result for result in results if result.result != "held"]
    if claim.status and not claim.denies:
        if left_out := check.left_out(claim.params):
            notes.append(f"Not compared, as the claim does not give it: {spell_list(left_out)}.")
        for name, fact in facts.own.items():
            if isinstance(fact, Nothing) and (hint := check.selections[name].hint):
                failing = (check.rules[r.rule] for r in others if r.rule in check.rules)
                notes += [sentence(hint)] * any(name in rule.uses for rule in failing)
    if skipped := [result.rule for result in others if result.result == "skipped"]:
        notes.append(f"Skipped by the settings: {spell_list(skipped)}.")
    return tuple(notes)
