"""A check's selections and tests in words, for a reviewer."""

from collections.abc import Iterator
from itertools import groupby

from auditor.definition.check import FOREVER, Check, Condition, During, First, Ref, Rule, Test
from auditor.model.values import format_value, join_words

_VERBS = {"is": "is", "not": "is not", "starts_with": "starts with"}
_VERBS |= {"same_as": "has the same members as", "includes": "includes"}


def explain_selection(check: Check, name: str) -> str:
    selection = check.selections[name]
    noun = f"{selection.type.noun()} in {selection.type.role()}"
    text = {"all": "Every {}", "one": "The one {}", "own": "The action's own {}"}
    parts = [text[selection.mode].format(noun)]
    if named := [_conditions(ids) for ids in selection.named if ids]:
        parts.append(f"named by the claim (its {', or its '.join(named)})")
    if by := [_conditions(conditions) for conditions in selection.by if conditions]:
        parts.append(f"whose {', or whose '.join(by)}")
    if selection.where:
        whose = "preferably one whose" if selection.mode == "own" else "whose"
        parts.append(f"{whose} {_conditions(selection.where)}")
    if selection.parts_by:
        parts.append(f"or else one for each {selection.parts_by}, added up")
    if selection.during:
        parts.append(_during(selection.during))
    if selection.footprint and selection.mode != "own":
        parts.append("by the agent")
    if selection.unclaimed:
        parts.append("that no claim accounts for")
    if selection.only_if is not None:
        parts.append(f"if {_flag(selection.only_if)}")
    if selection.unless is not None:
        parts.append(f"unless {_flag(selection.unless)}")
    if selection.fallback_for:
        parts.append(f"unless there is any {selection.fallback_for}")
    if name in check.only_accounted_for:
        return f"{', '.join(parts)}. No rule tests it, and the sweep does not report it."
    return f"{', '.join(parts)}."


def explain_rule(rule: Rule) -> Iterator[str]:
    """A line for each test. A guard that several tests in a row share is stated once."""
    if rule.title:
        yield rule.title
    for shared, run in groupby(rule.tests, lambda test: test.guards[:1]):
        tests = list(run)
        if shared and len(tests) > 1:
            yield f"- {shared[0].word} {_flag(shared[0].operand)}:"
            yield from (f"  - {_guarded(test, stated=1)}" for test in tests)
        else:
            yield from (f"- {_guarded(test)}" for test in tests)
    if rule.watch:
        yield f"Watched for {explain_value(rule.watch)}."
    if rule.incidental:
        yield "It does not apply to a reported failure."


def _test(test: Test) -> str:
    condition = test.condition
    name = f"{test.name} whose {_conditions(test.where)}" if test.where else test.name
    if test.form == "any":
        return ", or ".join(map(_guarded, test.options))
    if condition:
        over = f"over the {name}, the"
        subject = {"compare": f"the {name}'s", "count": over, "sum": f"{over} total"}[test.form]
        return f"{subject} {_condition(condition)}"
    if test.form == "done":
        has_deadline = test.wait and test.wait != FOREVER
        deadline = f" within {explain_value(test.wait)}" if has_deadline else ""
        return f"the {name} is complete{deadline}"
    return f"there is some {name}" if test.form == "some" else f"there are no {name}"


def _guarded(test: Test, stated: int = 0) -> str:
    """The test with its guards, less the first `stated` of them."""
    guards = (f" ({guard.word} {_flag(guard.operand)})" for guard in test.guards[stated:])
    return _test(test) + "".join(guards)


def explain_value(operand: object) -> str:
    if isinstance(operand, First):
        return " or else ".join(map(explain_value, operand.options))
    if not isinstance(operand, Ref):
        return format_value(operand)
    if operand.name == "sources":
        return f"there is a {operand.field} source"
    owner = "the setting" if operand.name == "settings" else f"the {operand.name}'s"
    return f"{owner} {'time' if operand.field == 'at' else operand.field}"


def _flag(operand: object) -> str:
    is_source = isinstance(operand, Ref) and operand.name == "sources"
    return explain_value(operand) if is_source else f"{explain_value(operand)} is set"


def _condition(condition: Condition) -> str:
    verb = _VERBS.get(condition.comparison) or f"is {condition.comparison.replace('_', ' ')}"
    within = "" if condition.within is None else f", to within {explain_value(condition.within)}"
    return f"{condition.field} {verb} {explain_value(condition.operand)}{within}"


def _conditions(conditions: tuple[Condition, ...]) -> str:
    return join_words([_condition(condition) for condition in conditions])


def _during(during: During) -> str:
    start = join_words([explain_value(time) for time in during.start])
    end = join_words([explain_value(time) for time in during.end or during.start])
    before = "" if during.before is None else f"{explain_value(during.before)} before "
    after = "" if during.after is None else f"{explain_value(during.after)} after "
    return f"from {before}{start} to {after}{end}" if during.start else f"up to {before}{end}"
