"""Compiling the `rules` section of a check."""

from dataclasses import replace
from typing import Any, cast

from auditor.definition.check import FOREVER, Guard, Rule, Selection, Test
from auditor.definition.operands import Operands, field_in, fields_of
from auditor.definition.schema import SELECTION_TESTS, RuleSpec
from auditor.definition.selection_compiler import with_needs
from auditor.model.errors import unknown_name
from auditor.model.findings import KINDS
from auditor.model.records import plain_types
from auditor.model.values import Money
from auditor.rows import listed

Selections = dict[str, Selection]


def compile_rule(name: str, spec: RuleSpec, selections: Selections, operands: Operands) -> Rule:
    """This also sets `total_of` on each of the `selections` that the rule sums."""
    kinds = [kind for kind in KINDS if getattr(spec, kind)]
    if len(kinds) != 1:
        raise ValueError(f"give tests under exactly one of {', '.join(KINDS)}")
    if spec.incidental and kinds != ["effect"]:
        raise ValueError("incidental goes with effect")
    [kind] = kinds
    tests = tuple(test for raw in getattr(spec, kind) for test in _tests(raw, selections, operands))
    watch = operands.value(spec.watch, "duration")
    needs = with_needs(operands.used.union(*(test.uses for test in tests)), selections)
    return Rule(
        name, spec.title, kind, spec.severity, tests, watch, needs, spec.undoes, spec.incidental
    )


def _tests(raw: Any, selections: Selections, outer: Operands) -> list[Test]:
    """One test, or the members of an `all` group, each of which takes the group's guards."""
    if not isinstance(raw, dict):
        raise ValueError(f"{raw!r} is not a test")
    operands, rest = Operands(outer.scope, outer.stored), dict(raw)
    given = Guard("if", rest.pop("if", None)), Guard("unless", rest.pop("unless", None))
    guards = tuple(Guard(word, operands.flag(flag)) for word, flag in given if flag is not None)
    if "all" in rest:
        members = listed(rest.pop("all") or [])
        if rest or not members:
            raise ValueError("all takes a list of tests, and nothing beside it but if and unless")
        tests = [test for member in members for test in _tests(member, selections, outer)]
    else:
        title = str(rest.pop("title", ""))
        tests = [replace(_test(rest, selections, operands), title=title)]
    return [replace(t, guards=guards + t.guards, uses=t.uses | operands.used) for t in tests]


def _test(raw: dict[str, Any], selections: Selections, operands: Operands) -> Test:
    if list(raw) == ["any"]:
        given = listed(raw["any"])
        options = tuple(test for option in given for test in _tests(option, selections, operands))
        if any("any" in option or "all" in option for option in given):
            raise ValueError("any does not nest, and takes no all")
        return Test("any", options=options, uses=frozenset().union(*(o.uses for o in options)))
    if form := next((form for form in SELECTION_TESTS if form in raw), None):
        return _selection_test(form, raw, selections, operands)
    if len(raw) != 1 or "." not in str(next(iter(raw))):
        forms = ", ".join(SELECTION_TESTS)
        raise ValueError(f"a test is `name.field: value`, any, all, or {forms}")
    [(path, spec)] = raw.items()
    name, _, field = path.partition(".")
    if name in ("settings", "sources") or (name in selections and selections[name].mode == "all"):
        raise ValueError(f"{path}: only the claim and single records have fields to test")
    annotation = field_in(operands.use(name), field)
    return Test("compare", name, operands.condition(field, annotation, spec))


def _selection_test(
    form: str, raw: dict[str, Any], selections: Selections, operands: Operands
) -> Test:
    name, _, field = str(raw.pop(form)).partition(".")
    fields, selection = operands.use(name), selections.get(name)
    modes = {"some": ("all", "one", "own"), "done": ("one", "own")}.get(form, ("all",))
    if not selection or selection.mode not in modes:
        raise ValueError(f"{form} cannot test {name}")
    where = operands.conditions(fields, raw.pop("where", {}))
    if where and (selection.mode != "all" or not selection.keyed):
        raise ValueError(f"put this where into records.{name}")
    test = Test(cast(Any, form), name, where=where)
    if form == "sum":
        selections[name] = _summing(selection, field)
    if form in ("count", "sum"):
        return replace(test, condition=operands.condition(field or form, "number", raw))
    wait = raw.pop("wait", None) if form == "done" else None
    for word in raw:
        raise ValueError(unknown_name("key", word, ["where", "wait"]))
    return replace(test, wait=wait if wait == FOREVER else operands.value(wait, "duration"))


def _summing(selection: Selection, field: str) -> Selection:
    is_money = Money in plain_types(field_in(fields_of(selection.type), field))
    if selection.total_of not in (None, field):
        raise ValueError(f"only one field of {selection.name} can be summed")
    has_currency = any(condition.field == "currency" for condition in selection.where)
    if is_money and not has_currency and not selection.keyed:
        raise ValueError(
            f"to sum money over a period, give records.{selection.name} one currency, as in"
            " where: {currency: USD}"
        )
    return replace(selection, total_of=field, sums_money=is_money)
