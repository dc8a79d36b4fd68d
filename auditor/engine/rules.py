"""Deciding a rule of a check from the outcomes of its tests."""

from msgspec.structs import replace

from auditor.definition.check import Test
from auditor.engine import in_place, many_records, one_record
from auditor.engine.applied_rule import AppliedRule
from auditor.engine.by_id import ids_given
from auditor.engine.facts import Facts, FoundRecords
from auditor.engine.outcome import Outcome, best, undecided, unknown_on_bug, worst
from auditor.model.values import NO_VALUE, Unknown, format_value


@unknown_on_bug
def decide(applied: AppliedRule) -> Outcome:
    if applied.facts.policy.check.state_selections:
        return in_place.decide(applied, _decide_tests)
    return _decide_tests(applied)


def _decide_tests(applied: AppliedRule) -> Outcome:
    outcomes, is_effect = [], applied.rule.kind == "effect"
    for test in applied.rule.tests:
        if outcome := decide_test(test, applied):
            outcomes.append(outcome)
            # Amounts mean little until the record is there and complete.
            if is_effect and test.form in ("some", "done") and outcome.result != "held":
                break
    if not outcomes:
        return Outcome("held", "The claim gives nothing to compare.", "", "not compared")
    return worst(outcomes)


def decide_test(test: Test, applied: AppliedRule) -> Outcome | None:
    """None if the test does not apply, as when the claim leaves out the value to compare."""
    facts = applied.facts
    for guard in test.guards:
        flag = facts.flag(guard.operand)
        if isinstance(flag, Unknown):
            return undecided(flag)
        if flag != (guard.word == "if"):
            return None
    if test.form == "any":
        return _decide_any(test, applied)
    if facts.stale and (stale := test.uses & facts.stale.keys()):
        return undecided(facts.stale[min(stale)])
    outcome = _decide_form(test, applied)
    if outcome and outcome.result == "held" and not facts.own_effects:
        return _doubt_about_time(test, applied) or outcome
    return outcome


def _decide_form(test: Test, applied: AppliedRule) -> Outcome | None:
    if test.form == "compare":
        return one_record.decide_comparison(test, applied)
    facts = applied.facts
    selection, fact = facts.policy.check.selections[test.name], facts.found[test.name]
    if type(fact) is FoundRecords:
        return many_records.decide(test, selection, fact, applied)
    if not isinstance(fact, NO_VALUE):
        return one_record.decide(test, selection, fact, applied)
    title = test.title or selection.title
    if not test.condition:
        quantity = {"some": "one", "done": "one completed", "none": "no"}[test.form]
        return applied.without_value(fact, f"{quantity} {title}")
    criteria = facts.criteria([test.condition])
    if criteria and isinstance(criteria, list):
        return applied.without_value(fact, f"{title} {criteria[0].phrase()}")
    return applied.without_value(fact, title)


def _doubt_about_time(test: Test, applied: AppliedRule) -> Outcome | None:
    """In a check with no own record, nothing else ties an effect to the time of the claim."""
    facts = applied.facts
    shows_effect = applied.rule.kind == "effect" and test.form in ("compare", "some", "done")
    if not (shows_effect and facts.claim.succeeded and test.name in facts.found):
        return None
    record = facts.first_record_after(test.name, facts.on_time.end)
    if record is None:
        return None
    # The rule is not broken, as a user's source may date a record by its last change.
    dated = f"the {record.describe()} is dated {format_value(record.at)}, after the claim"
    return undecided(Unknown(f"{dated}, so it does not show that this action took effect"))


def _decide_any(test: Test, applied: AppliedRule) -> Outcome | None:
    dropped = [option for option in test.options if not _has_source(option, applied.facts)]
    if len(dropped) == len(test.options):
        dropped = []
    options = [o for o in test.options if o not in dropped] if dropped else test.options
    outcomes = [outcome for option in options if (outcome := decide_test(option, applied))]
    if not outcomes:
        return None
    outcome = best(outcomes)
    if outcome.result == "broken":  # every option is broken, so the message covers them all
        outcome = replace(worst(outcomes), message=" ".join(o.message for o in outcomes))
    if outcome.result == "waiting" and any(o.read_failed for o in outcomes):
        outcome = replace(outcome, read_failed=True)
    if dropped:
        names = ", ".join(option.name for option in dropped)
        message = f"{outcome.message} Not looked for, having no source: {names}."
        return replace(outcome, message=message)
    return outcome


def _has_source(option: Test, facts: Facts) -> bool:
    """A claim that gives the record's id implies a source, even if none is configured."""
    selection = facts.policy.check.selections.get(option.name)
    if selection is None or selection.type.role() in facts.policy.sources:
        return True
    return bool(ids_given(selection, facts))
