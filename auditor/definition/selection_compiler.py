"""Compiling the `records` section of a check."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import chain

from auditor.definition.check import During, Mode, RecordTypes, Selection
from auditor.definition.operands import BUILTIN_NAMES, Operands, field_in, fields_of
from auditor.definition.schema import SELECTION_KEYS, DuringSpec, SelectionSpec
from auditor.model.errors import unknown_name
from auditor.model.records import Record
from auditor.rows import listed


def type_of(name: str, spec: SelectionSpec, types: RecordTypes) -> type[Record]:
    given = [getattr(spec, key) for key in SELECTION_KEYS if getattr(spec, key)]
    if len(given) != 1 or name in BUILTIN_NAMES:
        keys = ", ".join(SELECTION_KEYS)
        raise ValueError(f"give it a name of its own and exactly one of {keys}")
    if given[0] not in types:
        raise ValueError(unknown_name("record type", given[0], types))
    return types[given[0]]


def compile_selection(
    name: str, spec: SelectionSpec, types: RecordTypes, primary: str, operands: Operands
) -> Selection:
    """`types` has the record type of every selection, by name."""
    type, fields = types[name], fields_of(types[name])
    mode: Mode = "all" if spec.all else "one" if spec.one else "own"
    if spec.fallback_for:
        operands.use(spec.fallback_for)
        if mode != "all" or types.get(spec.fallback_for) is not type:
            raise ValueError("fallback_for goes with all, and a selection of the same type")
    if mode == "own" and primary not in ("", name):
        operands.use(primary)  # the primary record gives the time of the others
    by = tuple(operands.conditions(fields, raw) for raw in listed(spec.by) or [{}])
    footprint = spec.unclaimed if spec.footprint is None else spec.footprint
    selection = Selection(
        name=name,
        title=spec.title or name.replace("_", " "),
        mode=mode,
        type=type,
        named=tuple(operands.conditions(fields, raw) for raw in listed(spec.named)),
        by=by,
        where=operands.conditions(fields, spec.where),
        keyed=all(any(c.field in ("id", *type.keys) for c in conditions) for conditions in by),
        during=_during(spec.during, operands) if spec.during else None,
        only_if=operands.flag(spec.only_if),
        unless=operands.flag(spec.unless),
        footprint=footprint or mode == "own",
        unclaimed=spec.unclaimed,
        incidental=spec.incidental or bool(spec.accounts_for),
        parts_by=spec.parts_by,
        fallback_for=spec.fallback_for,
        expected=operands.flag(spec.expected),
        expected_count=operands.value(spec.expected_count, "number"),
        hint=spec.hint,
        needs=frozenset(operands.used),  # last, as the operands above add to it
    )
    _validate(selection)
    return selection


def _during(spec: DuringSpec, operands: Operands) -> During:
    if not spec.start and (not spec.to or spec.after):
        raise ValueError("during takes from, or else to without after")
    return During(
        start=tuple(operands.value(raw, "time") for raw in listed(spec.start or [])),
        end=tuple(operands.value(raw, "time") for raw in listed(spec.to or [])),
        before=operands.value(spec.before, "duration"),
        after=operands.value(spec.after, "duration"),
    )


def _validate(selection: Selection) -> None:
    type, keys = selection.type, dict.fromkeys(["id", *selection.type.keys])
    for condition in chain(*selection.named):
        field_in(keys, condition.field)
        if not condition.param:
            raise ValueError("named takes ids from the claim")
    for condition in chain(*selection.named, *selection.by):
        if condition.field in keys and (condition.comparison != "is" or condition.within):
            raise ValueError("a key takes a plain value; put comparisons in where")
    if selection.mode == "own":
        if len(selection.by) > 1 or selection.unclaimed:
            raise ValueError("own takes a single by, and is never unclaimed")
        if selection.only_if is not None or selection.unless is not None:
            raise ValueError("if and unless go with all and one")
    elif selection.named or selection.incidental or selection.parts_by:
        raise ValueError("named, incidental and parts_by go with own")
    elif not selection.keyed and (not selection.during or len(selection.by) > 1):
        raise ValueError(f"give during, or by with one of the keys {', '.join(keys)}")
    if selection.parts_by:
        field_in(fields_of(type), selection.parts_by)
        if "combined" not in vars(type):
            raise ValueError(f"parts_by: {type.type_name} records cannot be added up")


def in_reading_order(drafts: Mapping[str, Selection]) -> dict[str, Selection]:
    """Put each selection after those that it needs, and give it its level and indirect needs."""
    try:
        order = list(TopologicalSorter({n: s.needs for n, s in drafts.items()}).static_order())
    except CycleError as error:
        raise ValueError(f"records: {' needs '.join(error.args[1][::-1])}") from None
    selections: dict[str, Selection] = {}
    for name in order:
        needs = with_needs(drafts[name].needs, selections)
        level = max((selections[need].level + 1 for need in needs), default=0)
        selections[name] = replace(drafts[name], needs=needs, level=level)
    # A selection that no other needs waits for the last round, so that windows are read together.
    last = max((selection.level for selection in selections.values()), default=0)
    needed = {need for draft in drafts.values() for need in draft.needs}
    for name, selection in selections.items():
        if name not in needed and selection.mode != "own":
            selections[name] = replace(selection, level=last)
    return selections


def with_needs(names: Iterable[str], selections: Mapping[str, Selection]) -> frozenset[str]:
    return frozenset(names).union(*(selections[name].needs for name in names))
