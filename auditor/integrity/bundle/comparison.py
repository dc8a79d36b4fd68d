"""Comparing a finding in a bundle with the one that its evidence gives."""

import re
from collections.abc import Iterable, Iterator

from auditor.model.erasure import ERASED
from auditor.model.findings import COLUMNS, Finding, RuleResult
from auditor.store.coverage import could_not_read
from auditor.store.database import to_json
from auditor.store.pruned import PRUNED_MARK

# These columns say when a finding was judged and what people decided, so no record gives them.
_NOT_DERIVED = {"checked_at", "run_id", "first_run", "review", "unresolved", "assignee"}
# These columns hold a finding's meaning, however another version words it or schedules it.
_MEANING = (
    *("action_id", "check_name", "agent", "origin", "reported", "subject", "acted_at"),
    *("verdict", "claim", "observed", "severity", "amount", "currency", "flagged"),
)
_FIGURE = re.compile(r"\d+(?:[.,]\d+)*")
# Coverage keeps only the latest reason for a failed read, so that reason is never compared.
_READ_FAILURE_REASON = re.compile(f"(?<={could_not_read('')}).*", re.DOTALL)


def differences(stored: Finding, derived: Finding) -> list[str]:
    """Compare everything that a reader sees, word for word."""
    fields = [name for name in COLUMNS if name not in _NOT_DERIVED]
    if stored.stale:  # a later run, whose read failed, set these two
        fields = [name for name in fields if name not in ("stale", "final")]
    elif stored.review and "unknown" in stored.flagged.values():  # its review may have retired it
        fields.remove("final")
    found = list(_field_differences(stored, derived, fields))
    derived_rules = {rule.rule: rule for rule in derived.rules}
    if [rule.rule for rule in stored.rules] != list(derived_rules):
        return [*found, f"Its rules should be {', '.join(derived_rules)}."]
    for rule in stored.rules:
        found += _field_differences(rule, derived_rules[rule.rule], rule.__struct_fields__)
    return found


def has_results(derived: Finding, results: Iterable[RuleResult], word_for_word: bool) -> bool:
    derived_rules = {rule.rule: rule for rule in derived.rules}
    fields = RuleResult.__struct_fields__ if word_for_word else ["result"]
    return all(
        result.rule in derived_rules
        and not any(_field_differences(result, derived_rules[result.rule], fields))
        for result in results
    )


def mentions_removed(*findings: Finding) -> bool:
    """Whether any has erased text or names a pruned action, so that their words may differ."""
    text = to_json(findings)
    return ERASED in text or PRUNED_MARK in text


def differences_in_results(stored: Finding, derived: Finding) -> list[str]:
    found = list(_field_differences(stored, derived, _MEANING))
    results = {rule.rule: rule.result for rule in derived.rules}
    for rule in stored.rules:
        if rule.result != (result := results.get(rule.rule, "held")):
            found.append(f"Its rule {rule.rule} is given as {rule.result}, but is {result}.")
    return found


def differences_in_meaning(stored: Finding, derived: Finding) -> list[str]:
    """Compare a finding of another version, whose words may differ but whose figures may not."""
    found = differences_in_results(stored, derived)
    stored_figures, derived_figures = _figures(stored), _figures(derived)
    if unfounded := set().union(*stored_figures.values()).difference(*derived_figures.values()):
        found.append(f"The evidence does not give its figures {', '.join(sorted(unfounded))}.")
    for part, given in stored_figures.items():
        right = derived_figures.get(part, [])
        if [each for each in given if each in right] != [each for each in right if each in given]:
            found.append(f"The figures in its {part} have changed places.")
    return found


def describe_mismatch(stored: Finding, derived: Finding, differences: list[str]) -> str:
    if (stored.verdict, stored.claim) == (derived.verdict, derived.claim):
        return f"{stored.action_id} is not as the evidence gives it. {' '.join(differences[:2])}"
    return (
        f"{stored.action_id} is given as {stored.verdict} ({stored.claim}), but the evidence"
        f" gives {derived.verdict} ({derived.claim}). {derived.headline}"
    )


def _field_differences(stored: object, derived: object, fields: Iterable[str]) -> Iterator[str]:
    owner = f"Its rule {stored.rule}'s" if isinstance(stored, RuleResult) else "Its"
    for field in fields:
        given, right = getattr(stored, field), getattr(derived, field)
        if given != right and _comparable(given) != _comparable(right):
            yield f"{owner} {field} is {given!r}, and should be {right!r}."


def _comparable(value: object) -> object:
    return _READ_FAILURE_REASON.sub("", value) if isinstance(value, str) else value


def _figures(finding: Finding) -> dict[str, list[str]]:
    """The figures in each part of a finding's text, in the order in which they first appear."""
    parts = {"headline": [finding.headline]}
    for rule in finding.rules:
        parts[f"rule {rule.rule}'s message"] = [rule.message]
        parts[f"rule {rule.rule}'s values"] = [rule.expected, rule.observed]
        parts |= {f"evidence {item!r}": [item] for item in rule.evidence}
    parts |= {f"note {note!r}": [note] for note in finding.notes}
    figures = {}
    for part, texts in parts.items():
        text = " ".join(_READ_FAILURE_REASON.sub("", text) for text in texts)
        figures[part] = list(dict.fromkeys(_FIGURE.findall(text)))
    return figures
