"""Taking many cases through each selection together, so that the store is asked once for all.

This changes only the order of the work. A case that skips it comes to the same facts.
"""

from collections import defaultdict
from collections.abc import Iterable

from auditor.definition.check import Selection
from auditor.definition.rule_policies import RuleGroup, RulePolicies
from auditor.engine.case import Case
from auditor.engine.reading_plan import reading_steps
from auditor.model.errors import BUGS


def prefetch_for_judging(cases: Iterable[Case]) -> None:
    for rule_policies, alike in _by_rule_policies(cases).items():
        for step in rule_policies.steps:
            _answer(alike, *step)


def prefetch_for_reading(cases: Iterable[Case], round: int, with_own: bool) -> None:
    groups = defaultdict(list)
    for case in cases:
        groups[case.rule_policies, case.level_in(round)].append(case)
    for (rule_policies, level), alike in groups.items():
        own = rule_policies.at_level[level, True] if with_own else []
        planned = [(step.group, step.widest) for step in reading_steps(rule_policies, level)] + own
        steps = rule_policies.at_level[level, False] + own
        needed = {name for _, selection in steps for name in selection.needs}
        for group, selection in rule_policies.steps:
            if selection.name in needed:
                _answer(alike, group, selection)
        for step in planned:
            _prefetch(alike, *step)


def _by_rule_policies(cases: Iterable[Case]) -> dict[RulePolicies, list[Case]]:
    groups = defaultdict(list)
    for case in cases:
        groups[case.rule_policies].append(case)
    return groups


def _prefetch(cases: list[Case], group: RuleGroup, selection: Selection) -> None:
    for case in cases:
        try:
            case.prefetch(group, selection)
        except BUGS:  # it is met again, and dealt with, when the case is taken up alone
            continue


def _answer(cases: list[Case], group: RuleGroup, selection: Selection) -> None:
    _prefetch(cases, group, selection)
    for case in cases:
        case.select(group, selection)
