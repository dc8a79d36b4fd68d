"""A check's statements. Each is judged by a check of its own, which has only the rule `said`."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from pydantic import ValidationError

from auditor.definition.check import Check, RecordTypes
from auditor.definition.compiler import compile_check
from auditor.definition.phrases import all_compiled, compiled, with_shipped_phrases
from auditor.definition.schema import AddedPhrases, StatementSpec
from auditor.model.claims import SAID
from auditor.model.errors import UsageError, unknown_name
from auditor.model.validation import explain

_TITLE = "What the agent told the customer is true"
_ADVICE = "Do what the customer was told, or tell them what really happened."


@lru_cache(256)
def without_rules(name: str) -> Check:
    """The check of a statement whose subject is not known, for which nothing is read."""
    return compile_check({"name": name, "params": {}, "records": {}, "rules": {}}, {}, name)


def is_for_statements(check: Check) -> bool:
    return check.rules.keys() <= {SAID}


def statement_check(check: Check, name: str, types: RecordTypes) -> Check:
    """It has only the selections that its rule needs, so that nothing else is read."""
    spec, document = check.statements[name], check.document
    origin = f"{check.name}: statements.{name}"
    records = dict(document["records"])
    for selection, changes in spec.records.items():
        records[selection] = records.get(selection, {}) | changes
    params = document["params"] | spec.params
    rule = {"title": _TITLE, "advice": _ADVICE, "severity": spec.severity}
    derived = {
        **{key: document[key] for key in ("name", "title", "types", "settings") if key in document},
        "params": params,
        "records": records,
        "rules": {SAID: rule | {"effect": [*_tests_of_rules(check, spec, origin), *spec.effect]}},
    }
    needed = compile_check(derived, types, origin).rules[SAID].needs
    derived["records"] = {
        selection: records[selection] for selection in records if selection in needed
    }
    ids = [param for param in (*spec.subject, *check.id_params) if param in params]
    derived["subject"] = [f"$claim.{param}" for param in dict.fromkeys(ids)]
    return compile_check(derived, types, origin)


def _tests_of_rules(check: Check, spec: StatementSpec, origin: str) -> Iterator[Any]:
    effects = [name for name, rule in check.rules.items() if rule.kind == "effect"]
    by_default = [] if spec.effect else [name for name in effects if check.rules[name].shows_action]
    for name in spec.rules or by_default:
        if name not in effects:
            raise UsageError(f"{origin}: rules: {unknown_name('effect rule', name, effects)}")
        yield from check.document["rules"][name]["effect"]


def verify_statements(check: Check, types: RecordTypes) -> None:
    """Statements are compiled only when traces are read, so a user's are tried when they load."""
    for name, spec in check.statements.items():
        params = statement_check(check, name, types).params
        try:
            _verify_patterns(spec, params)
        except ValueError as error:
            raise UsageError(f"{check.name}: statements.{name}: {error}") from None


def _verify_patterns(spec: StatementSpec, params: Mapping[str, object]) -> None:
    if not with_shipped_phrases(spec).phrases:
        raise ValueError("give phrases, or like")
    by_param = spec.subject, spec.values, spec.unsure_values
    for param in filter(
        None, (*(name for each in by_param for name in each), spec.amount, spec.time)
    ):
        if param not in params:
            raise ValueError(unknown_name("parameter", param, params))
    for param in (param for way in spec.identified_by for param in way):
        if param not in spec.subject:
            raise ValueError(f"identified_by: {unknown_name('subject', param, spec.subject)}")
    for phrase in (
        *spec.phrases,
        *spec.vague,
        *spec.loose,
        *spec.unless,
        *spec.unsure,
        *spec.requests,
    ):
        compiled(phrase)
    for patterns in (patterns for each in by_param for patterns in each.values()):
        for each in patterns:
            for pattern in each.values() if isinstance(each, dict) else [each]:
                compiled(pattern)


def added_phrases(table: object, check: Check) -> dict[str, AddedPhrases]:
    """Validate the phrases that the settings add. Raises `ValueError` with the key and cause."""
    if not isinstance(table, dict):
        raise ValueError(": give a table for each statement, with its phrases")
    added = {}
    for name, given in table.items():
        if name not in check.statements:
            raise ValueError(f": {unknown_name('statement', name, check.statements)}")
        try:
            added[name] = AddedPhrases.model_validate(given)
            all_compiled([*added[name].phrases, *added[name].unless])
        except ValidationError as error:
            raise ValueError(f".{explain(error, name)}") from None
        except ValueError as error:
            raise ValueError(f".{name}: {error}") from None
    return added
