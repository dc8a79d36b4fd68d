"""From a check's document to a `Check`, with every reference verified."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from auditor.definition.check import Check, First, RecordTypes, Rule, Selection
from auditor.definition.operands import Fields, Operands, field_in, fields_of
from auditor.definition.policy import COMMON_SETTINGS, resolve_settings
from auditor.definition.rule_compiler import compile_rule
from auditor.definition.schema import CheckSpec, Param
from auditor.definition.selection_compiler import compile_selection, in_reading_order, type_of
from auditor.definition.types import declare
from auditor.definition.values import located
from auditor.model.claims import AgentReport
from auditor.model.errors import UsageError, unknown_name
from auditor.model.validation import explain
from auditor.model.values import Money

_CURRENCY = Param(
    type="text", case="upper", pattern=re.compile("[A-Z]{3}|USDC"), help="ISO code, such as USD"
)
_RESERVED_PARAMS = {*AgentReport.__struct_fields__, "config", "db", "format", "record", "replay"}
_RESERVED_PARAMS |= {"help", "timezone", "no_store", "fail_on"}


def compile_check(document: Any, types: RecordTypes, origin: str, *, stored: bool = False) -> Check:
    """`origin` says where the document came from, for errors.

    A `stored` check has judged actions and cannot be edited, so likely slips in it are accepted.
    """
    try:
        return _compile(document, types, stored)
    except ValidationError as error:
        raise UsageError(f"{origin}: {explain(error)}") from None
    except ValueError as error:
        raise UsageError(f"{origin}: {error}") from None


def _compile(document: Any, known_types: RecordTypes, stored: bool) -> Check:
    spec = CheckSpec.model_validate(document)
    declared_types, types = {}, {}
    for name, type_spec in spec.types.items():
        with located(f"types.{name}"):
            declared_types[name] = declare(name, type_spec)
    _refuse_reserved_names(spec)
    params, settings = _params(spec), COMMON_SETTINGS | spec.settings
    resolve_settings(settings, {})  # to validate the defaults
    for name, raw in spec.records.items():
        with located(f"records.{name}"):
            types[name] = type_of(name, raw, {**declared_types, **known_types})
    scope: dict[str, Fields] = {
        "claim": {"at": "time"} | {name: param.type for name, param in params.items()},
        "settings": {name: setting.type for name, setting in settings.items()},
        **{name: fields_of(type) for name, type in types.items()},
        "sources": {type.role(): bool for type in types.values()},
    }
    primary = next((n for n, raw in spec.records.items() if raw.own and not raw.incidental), "")

    selections, rules = {}, {}
    for name, raw in spec.records.items():
        with located(f"records.{name}"):
            selections[name] = compile_selection(name, raw, types, primary, Operands(scope, stored))
    selections = in_reading_order(selections)
    for name, rule_spec in spec.rules.items():
        with located(f"rules.{name}"):
            rules[name] = compile_rule(name, rule_spec, selections, Operands(scope, stored))
            for used in rules[name].needs:
                if spec.records[used].accounts_for:
                    raise ValueError(f"{used} is only accounted for; make it own to test it")
    _note_alternatives(selections, rules)

    with located("subject"):
        subject = First(tuple(Operands(scope, stored).value(raw, str) for raw in spec.subject))
    with located("stake"):
        stake = First(tuple(Operands(scope, stored).value(raw, Money) for raw in spec.stake))
    with located("unreported"):
        for param, field in spec.unreported.items():
            if not primary:
                raise ValueError("there is no own selection to sweep for")
            field_in(params, param)
            field_in(scope[primary], field)
    return Check(
        name=spec.name,
        title=spec.title,
        types=declared_types,
        params=params,
        settings=settings,
        selections=selections,
        rules=rules,
        subject=subject,
        stake=stake,
        primary=selections.get(primary),
        unreported=spec.unreported,
        statements=spec.statements,
        document={key: value for key, value in document.items() if key != "statements"},
    )


def _refuse_reserved_names(spec: CheckSpec) -> None:
    for name in spec.params.keys() & _RESERVED_PARAMS:
        raise ValueError(f"params: every claim or command has {name}; choose another name")
    for name in spec.settings.keys() & {"skip", "sources"}:
        raise ValueError(f"settings: every check has {name}; choose another name")
    for name in spec.rules.keys() & {"reported", "escalation"}:
        raise ValueError(f"rules: every check has {name}; choose another name")


def _params(spec: CheckSpec) -> dict[str, Param]:
    params = dict(spec.params)
    if any(param.type == "money" for param in params.values()):
        params.setdefault("currency", _CURRENCY)
    for name, param in params.items():
        if param.instead_of and param.instead_of not in params:
            cause = unknown_name("parameter", param.instead_of, params)
            raise ValueError(f"params.{name}.instead_of: {cause}")
    return params


def _note_alternatives(selections: dict[str, Selection], rules: Mapping[str, Rule]) -> None:
    """A selection that only an `any` of `done` tests uses is not needed once another is done."""
    for name, selection in selections.items():
        tests = [test for rule in rules.values() for test in rule.tests if name in test.uses]
        if len(tests) == 1 and {option.form for option in tests[0].options} == {"done"}:
            selections[name] = replace(selection, alternatives=tests[0].uses - {name})
