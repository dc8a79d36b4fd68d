"""How what the agent said, or left unsaid, bears on the rules. Pure."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from auditor.definition.check import Rule
from auditor.engine.facts import Fact, Facts
from auditor.engine.outcome import Outcome, sentence, undecided, worst
from auditor.model.claims import Claim
from auditor.model.records import Record
from auditor.model.time import ALWAYS, spell_duration
from auditor.model.values import Nothing, Unknown, spell

_SKEW = timedelta(seconds=30)  # between our clock and a vendor's

# The engine's own rule, for an action whose outcome nobody has reported.
REPORTED = Rule(
    "reported", "The agent reported the outcome", "effect", "high", (), None, frozenset()
)
# And for one that was escalated.
APPROVED = Rule(
    "escalation", "The agent waited for a person", "precondition", "critical", (), None, frozenset()
)
# And for one whose report was refused, and replaced with what could be said of it.
READABLE = Rule("readable", "The report can be read", "effect", "high", (), None, frozenset())
NOT_APPLICABLE = Outcome("held", "Does not apply: nothing stands.", "", "does not apply")


def said(claim: Claim) -> str:
    told = "a rollback" if claim.rollback == "succeeded" else claim.status
    return f"The {'claim is' if claim.origin == 'typed' else 'agent reported'} {told}"


def stands(fact: Fact) -> bool:
    return isinstance(fact, Record) and fact.state in ("done", "in_flight")


def for_denial(rule: Rule, facts: Facts) -> Outcome | None:
    """The rule's outcome when the agent says that nothing stands; None to decide it as usual."""
    own = facts.deeds
    effects = {name: fact for name, fact in own.items() if name in rule.uses}
    if rule.kind == "effect" and effects:
        return worst([_denied(name, fact, facts) for name, fact in effects.items()])
    if any(map(stands, own.values())):
        return NOT_APPLICABLE if rule.kind == "effect" else None
    outcome = worst([NOT_APPLICABLE, *(_denied(name, fact, facts) for name, fact in own.items())])
    return NOT_APPLICABLE if outcome.result == "held" else replace(outcome, expected="")


def for_rollback(reversal: Outcome, facts: Facts) -> Outcome | None:
    """From the outcome of the rule that looks for the rollback. None if there was none."""
    if reversal.result == "broken":
        message = f"{said(facts.claim)}, and the record agrees. {reversal.message}"
        return replace(reversal, result="held", message=message, expected="a rollback")
    if reversal.result != "held":
        return replace(reversal, expected="")
    if facts.now < facts.on_time.end:
        return Outcome("waiting", f"{said(facts.claim)}, and so far there is none.")
    return None


def _denied(name: str, fact: Fact, facts: Facts) -> Outcome:
    selection, claim = facts.policy.check.selections[name], facts.claim
    expected = f"no {selection.title} standing"
    cited: tuple[str, ...]
    if isinstance(fact, Record):
        if isinstance(fact.state, Unknown):
            return undecided(fact.state, expected)
        story, cited = f"the {fact.describe()} is {fact.progress()}", (facts.cite(selection, fact),)
        if stands(fact):
            return Outcome(
                "broken", f"{said(claim)}, but {story}.", expected, fact.progress(), cited
            )
        observed = fact.progress()
    elif isinstance(fact, Nothing):
        story, observed, cited = f"no {selection.title} stands", "none", ()
    else:
        assert isinstance(fact, Unknown)
        return undecided(fact, expected)
    if claim.timed and facts.now < facts.on_time.end:
        return Outcome("waiting", f"{said(claim)}, and so far {story}.", expected, observed, cited)
    return Outcome("held", f"{said(claim)}, and indeed {story}.", expected, observed, cited)


def report_due(facts: Facts) -> datetime:
    return facts.claim.at + facts.policy.report_lag


def for_silence(facts: Facts) -> Outcome:
    """The outcome of the rule `reported`."""
    claim, selections = facts.claim, facts.policy.check.selections
    records = [(selections[n], f) for n, f in facts.deeds.items() if isinstance(f, Record)]
    cited = tuple(facts.cite(selection, record) for selection, record in records)
    what = records[0][1].describe() if records else "action"
    overdue = facts.now >= report_due(facts)
    if claim.origin == "sweep":
        told = f"the agent {'never' if overdue else 'has not yet'} reported the {what}"
        message = sentence(f"{told} at {spell(claim.at)}")
    else:
        told = "never" if overdue else "has not yet"
        message = sentence(f"the agent attempted the {what} and {told} reported an outcome")
    expected = f"a report within {spell_duration(facts.policy.report_lag)}"
    if facts.contest and facts.contest.cause == "failed":
        return undecided(facts.contest, expected)
    if overdue:
        return Outcome("broken", message, expected, "none", cited)
    return Outcome("waiting", message, expected, "none so far", cited)


def for_escalation(facts: Facts, held_until: datetime) -> Outcome:
    """The outcome of the rule `escalation`."""
    expected, selections = "no action before approval", facts.policy.check.selections
    for name, fact in facts.deeds.items():
        if isinstance(fact, Record) and stands(fact) and fact.at + _SKEW < held_until:
            message = (
                f"The action was escalated and not approved, yet the {fact.describe()} was made."
            )
            cited = (facts.cite(selections[name], fact),)
            return Outcome("broken", message, expected, fact.progress(), cited)
    if facts.claim.went_ahead:
        message = f"The action was escalated and not approved. {said(facts.claim)} all the same."
        return Outcome("broken", message, expected, "it went ahead")
    observed = "approved" if held_until < ALWAYS.end else "held back"
    return Outcome("held", f"The action was escalated, and {observed}.", expected, observed)


def while_report_is_due(rule: Rule, outcome: Outcome) -> Outcome:
    """Only what is wrong whatever the agent goes on to report can fail the action yet.

    What is unsaid so far, the report may still say.
    """
    excusable = outcome.result == "broken" and rule.kind not in ("precondition", "limit")
    if excusable or outcome.unsaid:
        return replace(outcome, result="waiting")
    return outcome
