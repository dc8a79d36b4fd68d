"""Recognising an action that a person denied, however it is worded when it is attempted again.

This reads no vendor. Where only a vendor could tell two ids apart, a run decides from the records.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime
from functools import cache
from typing import NamedTuple

from auditor.claims.field_map import FieldMap
from auditor.claims.unknown_fields import letters
from auditor.definition.check import Check, params_in
from auditor.model.claims import AgentReport
from auditor.store.admissions import Admission, Admissions
from auditor.store.ledger import Entry, Ledger

_MINOR_UNITS = "_minor"
_SHORT_HASH = re.compile(r"[0-9a-f]{7,}")
# Marks that tell kinds of id apart: `ch_` and `pi_`, `#1001`, or the @ of an e-mail address.
_KIND_OF_ID = re.compile(r"^[a-z]+_|^#|@")


class Repeat(NamedTuple):
    entry: Entry
    denial: Admission
    is_certain: bool  # If not, the denied action had a check, and only the target is the same.


def objection(denial: Admission) -> str:
    return f"a person denied the same action, {denial.action_id}"


class Denials:
    def __init__(self, admissions: Admissions, ledger: Ledger, field_map: FieldMap) -> None:
        self._admissions, self._ledger = admissions, ledger
        self._field_map, self._checks = field_map, field_map.checks

    def in_force(self, attempt: AgentReport) -> Admission | None:
        """The latest denial that has not been lifted and that may be of the same action."""
        for denial in reversed(self._admissions.decided(attempt.agent, "denied")):
            denied = self._attempt_of(denial)
            if self._may_be_same(denied, attempt) and not self.lifted_at(denial):
                return denial
        return None

    def lifted_at(self, denial: Admission) -> datetime | None:
        """When a person next approved what is certainly the same action."""
        denied = self._attempt_of(denial)
        for approval in self._admissions.decided(denial.agent, "approved", denial.decided_at):
            if self._is_same(denied, self._attempt_of(approval)):
                return approval.decided_at
        return None

    def unchecked_repeats(self) -> Iterator[Repeat]:
        """Actions on a denied action's target that ran with no check and without asking."""
        by_agent: dict[str, dict[str, list[Admission]]] = defaultdict(lambda: defaultdict(list))
        for denial in self._admissions.denied():
            for target in self._targets(self._attempt_of(denial)):
                by_agent[denial.agent][target].append(denial)
        for agent, by_target in by_agent.items():
            since = min(denial.at for denials in by_target.values() for denial in denials)
            for entry in self._ledger.unchecked(agent, by_target, since):
                for denial in by_target.get(entry.target.lower(), []):
                    if entry.report.ran and (repeat := self._repeat(entry, denial)):
                        yield repeat

    def _repeat(self, entry: Entry, denial: Admission) -> Repeat | None:
        denied, lifted_at = self._attempt_of(denial), self.lifted_at(denial)
        if entry.report.at < denial.at or (lifted_at and lifted_at <= entry.reported_at):
            return None
        if denied.check or self._is_same(denied, entry.report):
            return Repeat(entry, denial, is_certain=not denied.check)
        return None

    def _targets(self, denied: AgentReport) -> set[str]:
        """The targets that a report with no check could give, as written and in lower case."""
        check = self._checks.get(denied.check or "")
        ids = [denied.params.get(name) for name in check.id_params] if check else []
        return {t for given in (denied.target, *ids) if given for t in (given, given.lower())}

    def _attempt_of(self, admission: Admission) -> AgentReport:
        """The attempt that the admission answered, as it would be read today."""
        attempt = self._ledger.first_attempt(admission.action_id, admission.agent)
        return self._field_map.applied(attempt.report.redacted(), attempt.extra)

    def _is_same(self, one: AgentReport, other: AgentReport) -> bool:
        return one.check == other.check and self._identity(one) == self._identity(other)

    def _may_be_same(self, one: AgentReport, other: AgentReport) -> bool:
        """Whether some value is the same in both, and no value shows that they differ."""
        if self._is_same(one, other):
            return True
        check = self._checks.get(one.check or "")
        if check is None or one.check != other.check:
            return False
        ours, theirs = self._identity(one), self._identity(other)
        agreed = False
        for name, value in ours.items():
            if name in theirs:
                same = _same_value(value, theirs[name], name in check.id_params)
            else:
                same = _same_amount(name, value, theirs)
            if same is False:
                return False
            if same and name != "currency":
                agreed = True
        return agreed

    def _identity(self, report: AgentReport) -> dict[str, str]:
        """The values that say what is done, without labels and ids that are new each time."""
        if report.check is None:
            return {"action": letters(report.action or ""), "target": (report.target or "").lower()}
        if report.check not in self._checks:
            return report.params
        names = _identifying_params(self._checks[report.check])
        return {n: value for n, value in report.params.items() if n in names} or report.params


@cache
def _identifying_params(check: Check) -> frozenset[str]:
    """The parameters that are compared, and the ids of what the action is done to."""
    if check.primary is None:
        return frozenset(check.params)
    selections = [check.primary, *(check.selections[name] for name in check.primary.needs)]
    conditions = [condition for s in selections for keys in s.by for condition in keys]
    subjects = {name for condition in conditions for name in params_in(condition.operand)}
    return frozenset(check.params.keys() - check.id_params.keys() | subjects)


def _same_value(one: str, other: str, are_ids: bool) -> bool | None:
    """Whether two values are the same, or None if only the vendor could tell."""
    if one.lower() == other.lower():
        return True
    if not are_ids:
        return False
    if _KIND_OF_ID.findall(one) != _KIND_OF_ID.findall(other):
        return None
    shorter, longer = sorted((one, other), key=len)
    return bool(_SHORT_HASH.fullmatch(shorter)) and longer.startswith(shorter)


def _same_amount(name: str, value: str, others: Mapping[str, str]) -> bool | None:
    """Compare `amount` with `amount_minor` by their digits, as currencies differ in decimals."""
    other = others.get(name + _MINOR_UNITS) or others.get(name.removesuffix(_MINOR_UNITS))
    if other is None:
        return None
    return value.replace(".", "").strip("0") == other.replace(".", "").strip("0")
