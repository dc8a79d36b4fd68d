"""Judging a report that the action is not in effect: a failure, a deferral or a rollback."""

from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import replace

from auditor.engine import no_own_record
from auditor.engine.applied_rule import AppliedRule
from auditor.engine.builtin_rules import describe_report
from auditor.engine.by_id import is_named
from auditor.engine.facts import Facts
from auditor.engine.outcome import Cited, Outcome, undecided, unknown_on_bug, worst
from auditor.engine.rules import decide
from auditor.model.records import Record
from auditor.model.values import Nothing, Unknown

_NOT_APPLICABLE = Outcome("held", "Does not apply: nothing stands.", "", "does not apply")


class ReportedFailure:
    """Decides the rules of such an action. Its effect rules hold if the effects are absent."""

    def __init__(self, facts: Facts, rules: Sequence[AppliedRule]) -> None:
        self._facts = facts
        # With no own record to look for, all of the effect rules share this one outcome.
        self._effects: Outcome | None = None
        effect_rules = [applied for applied in rules if applied.rule.shows_action]
        if effect_rules and not facts.own_effects:
            outcome = no_own_record.decide_failure(effect_rules)
            self._effects = replace(outcome, expected="no effect")
        self._rollback = self._decide_rollback(rules)
        self._success_due = self._contested_until()

    def found_no_effect(self) -> bool:
        """Whether the action's effects were looked for, and are all absent or void."""
        if not self._facts.own_effects:
            return self._effects is not None and self._effects.result == "held"
        return all(
            isinstance(fact, Nothing) or (isinstance(fact, Record) and fact.state == "void")
            for fact in self._facts.own_effects.values()
        )

    def decide(self, applied: AppliedRule) -> Outcome:
        outcome = self._decide(applied)
        if self._success_due and outcome.result == "broken" and not applied.rule.is_constraint:
            return no_own_record.while_success_is_due(outcome, self._success_due)
        return outcome

    @unknown_on_bug
    def _decide(self, applied: AppliedRule) -> Outcome:
        rule, facts = applied.rule, applied.facts
        # Constraints apply to what was done, even if it then failed or was rolled back.
        if rule.is_constraint and facts.effect_records():
            outcome = decide(applied)
            if outcome.result == "broken" or outcome.read_failed:
                return outcome
        tested = [name for name in facts.own_effects if rule.shows_action and name in rule.uses]
        effects = self._effects if rule.shows_action else None
        if self._rollback:
            if tested or effects or self._rollback.result != "held":
                return self._rollback
            return _NOT_APPLICABLE
        if effects:
            return effects
        if tested:
            return worst([_decide_absence(name, facts) for name in tested])
        if facts.live_effects() or (self._effects and self._effects.result == "broken"):
            # The report is false, so the action is judged by its other rules like any other.
            return _NOT_APPLICABLE if rule.kind == "effect" else decide(applied)
        outcome = worst([_NOT_APPLICABLE, *(_decide_absence(n, facts) for n in facts.own_effects)])
        return _NOT_APPLICABLE if outcome.result == "held" else replace(outcome, expected="")

    def _decide_rollback(self, rules: Sequence[AppliedRule]) -> Outcome | None:
        """Whether a rule with `undoes` confirms a rollback that the action's record cannot show.

        None if no rollback is reported or none took place.
        """
        facts = self._facts
        if facts.claim.rollback != "succeeded":
            return None
        seems_done = facts.live_effects() or (self._effects and self._effects.result != "held")
        undoing_rule = next((applied for applied in rules if applied.rule.undoes), None)
        if not seems_done or undoing_rule is None:
            return None
        reversal, reported = decide(undoing_rule), describe_report(facts.claim)
        if reversal.result == "broken":
            message = f"{reported}, and the record agrees. {reversal.message}"
            return replace(reversal, result="held", message=message, expected="a rollback")
        if reversal.result != "held":
            return replace(reversal, expected="")
        if facts.clock.is_before(facts.on_time.end):
            return Outcome("waiting", f"{reported}, and so far there is none.")
        return None

    def _contested_until(self) -> datetime | None:
        """Until when a success may still claim the records that contradict this failure.

        That cannot excuse the failure if it gives their ids, or admits that it acted.
        """
        facts, records = self._facts, self._facts.live_effects()
        if not records or no_own_record.admits_acting(facts.claim):
            return None
        selections = facts.policy.check.selections
        if any(is_named(selections[name], record, facts) for name, record in records.items()):
            return None
        due = min(record.at for record in records.values()) + facts.policy.report_lag
        return due if facts.clock.is_before(due) else None


def _decide_absence(name: str, facts: Facts) -> Outcome:
    """Whether the own selection of this name has no live record, as the failure implies."""
    selection, fact = facts.policy.check.selections[name], facts.own_effects[name]
    expected, reported = f"no {selection.title} standing", describe_report(facts.claim)
    if isinstance(fact, Unknown):
        return undecided(fact, expected)
    cited: Cited = ()
    found, observed = f"no {selection.title} stands", "none"
    if isinstance(fact, Record):
        if isinstance(fact.state, Unknown):
            return undecided(fact.state, expected)
        observed, cited = fact.progress(), facts.cite(selection, fact)
        found = f"the {fact.describe()} is {observed}"
        if fact.state != "void":
            return Outcome("broken", f"{reported}, but {found}.", expected, observed, cited)
    if facts.is_settling():
        return Outcome("waiting", f"{reported}, and so far {found}.", expected, observed, cited)
    return Outcome("held", f"{reported}, and indeed {found}.", expected, observed, cited)
