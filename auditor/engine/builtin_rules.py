"""The rules that every check has. Each applies only to some actions."""

from collections.abc import Mapping
from datetime import datetime
from functools import lru_cache

from msgspec.structs import replace

from auditor.definition.check import Check, Rule
from auditor.engine.facts import Facts
from auditor.engine.outcome import Outcome, sentence, undecided
from auditor.model.claims import Claim
from auditor.model.evidence import Denial
from auditor.model.reading import Stream
from auditor.model.records import Record
from auditor.model.time import ALWAYS, CLOCK_SKEW, format_duration
from auditor.model.values import format_value

READABLE = Rule("readable", "The report can be read", "effect", "high")
REPORTED = Rule("reported", "The agent reported the outcome", "effect", "high")
ESCALATION = Rule("escalation", "The agent waited for a person", "precondition", "critical")

_NO_ACTION = "no action before approval"


@lru_cache(64)
def added_to(check: Check) -> Mapping[str, Rule]:
    """A check's rules with the built-in ones, in the order that a finding lists them."""
    return {rule.name: rule for rule in (READABLE, REPORTED, *check.rules.values(), ESCALATION)}


def decide(facts: Facts) -> dict[str, Outcome]:
    """The outcomes of the built-in rules that apply to this action."""
    claim, outcomes = facts.claim, {}
    if claim.stated and facts.policy.check.rules and not claim.unreadable:
        return {}
    if claim.stated:
        reason = claim.unreadable or "its check no longer has this statement"
        return {READABLE.name: Outcome("unknown", sentence(reason))}
    if claim.unreadable:
        message = sentence(f"the agent's report could not be read: {claim.unreadable}")
        outcomes[READABLE.name] = Outcome("unknown", message)
    if claim.is_unreported:
        outcomes[REPORTED.name] = _decide_reported(facts)
    if denied := _decide_denied(facts):
        outcomes[ESCALATION.name] = denied
    elif claim.held_until:
        outcomes[ESCALATION.name] = _decide_escalated(facts, claim.held_until)
    return outcomes


def while_report_is_due(rule: Rule, outcome: Outcome) -> Outcome:
    """Only a broken constraint fails the action yet, as the report may explain anything else."""
    if outcome.unsaid or (outcome.result == "broken" and not rule.is_constraint):
        return replace(outcome, result="waiting")
    return outcome


def describe_report(claim: Claim) -> str:
    status = "a rollback" if claim.rollback == "succeeded" else claim.status
    return f"The claim is {status}" if claim.origin == "typed" else f"The agent reported {status}"


def _decide_reported(facts: Facts) -> Outcome:
    expected = f"a report within {format_duration(facts.policy.report_lag)}"
    if facts.uncertainty and facts.uncertainty.cause != "lag":
        return undecided(facts.uncertainty, expected)
    records, selections = facts.effect_records(), facts.policy.check.selections
    cited = tuple(id for name in records for id in facts.cite(selections[name], records[name]))
    what = next((record.describe() for record in records.values()), "action")
    is_overdue = not facts.clock.is_before(facts.report_due())
    never = "never" if is_overdue else "has not yet"
    if facts.claim.origin == "sweep":
        message = f"The agent {never} reported the {what} at {format_value(facts.claim.at)}."
    else:
        message = f"The agent attempted the {what} and {never} reported an outcome."
    if is_overdue:
        return Outcome("broken", message, expected, "none", cited)
    return Outcome("waiting", message, expected, "none so far", cited)


def _decide_escalated(facts: Facts, held_until: datetime) -> Outcome:
    unapproved = "The action was escalated and not approved"
    for name, record in facts.live_effects().items():
        if record.at + CLOCK_SKEW < held_until:
            message = f"{unapproved}, yet the {record.describe()} was made."
            cited = facts.cite(facts.policy.check.selections[name], record)
            return Outcome("broken", message, _NO_ACTION, record.progress(), cited)
    if facts.claim.went_ahead:
        message = f"{unapproved}. {describe_report(facts.claim)} all the same."
        return Outcome("broken", message, _NO_ACTION, "it went ahead")
    observed = "approved" if held_until < ALWAYS.end else "held back"
    return Outcome("held", f"The action was escalated, and {observed}.", _NO_ACTION, observed)


def _decide_denied(facts: Facts) -> Outcome | None:
    """The rule `escalation` is broken if a person denied the same action under another id."""
    primary = facts.policy.check.primary
    if primary is None or facts.claim.approved:
        return None
    record, stream = facts.found.get(primary.name), facts.policy.streams[primary]
    if not isinstance(record, Record) or not isinstance(stream, Stream):
        return None
    for denial in facts.evidence.denials(stream):
        if _was_denied(record, facts.claim, denial):
            denied = f"A person denied the action {denial.claim.action_id}"
            message = f"{denied}, yet the {record.describe()} was made."
            cited = facts.cite(primary, record)
            return Outcome("broken", message, _NO_ACTION, record.progress(), cited)
    return None


def _was_denied(record: Record, claim: Claim, denial: Denial) -> bool:
    denied, footprint = denial.claim, denial.footprint
    if (claim.agent, claim.action_id) == (denied.agent, denied.action_id):
        return False  # `_decide_escalated` judges the denied action itself
    is_same_agent = claim.agent == denied.agent or bool(footprint and footprint.contains(record))
    asked_at = min(denied.span.start, denial.asked_at)
    # Within the clocks' skew, the time of the claim says which came first.
    is_near = abs(record.at - asked_at) <= CLOCK_SKEW
    came_after = claim.at >= asked_at if is_near else record.at > asked_at
    was_lifted = denied.denial_lifted_at and denied.denial_lifted_at <= record.at + CLOCK_SKEW
    if not is_same_agent or not came_after or was_lifted:
        return False
    return denial.describes(record) and not denial.came_too_late_for(claim)
