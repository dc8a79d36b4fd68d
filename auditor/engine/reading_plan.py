"""Which of a level's selections decide what must be read.

Several selections often ask for the same key over periods that lie within one another, such as a
subject's records of the last hour and of the last two days. Reading for the widest serves them all.
"""

from datetime import timedelta
from functools import lru_cache
from typing import NamedTuple

from auditor.definition.check import During, Ref, Selection
from auditor.definition.policy import Policy
from auditor.definition.rule_policies import RuleGroup, RulePolicies
from auditor.engine.query import period_around
from auditor.model.time import EPOCH, Period


class ReadingStep(NamedTuple):
    group: RuleGroup
    widest: Selection
    narrower: list[Selection]  # They need no reads of their own if `widest` has a query.


@lru_cache(256)
def reading_steps(rule_policies: RulePolicies, level: int) -> list[ReadingStep]:
    """The selections at this level, other than the action's own."""
    steps: list[ReadingStep] = []
    for group, selection in rule_policies.at_level[level, False]:
        same_group = [step for step in steps if step.group is group]
        wider = [step for step in same_group if _includes(step.widest, selection, group.policy)]
        if wider:
            wider[0].narrower.append(selection)
            continue
        narrower = []
        for step in same_group:
            if _includes(selection, step.widest, group.policy):
                narrower += [step.widest, *step.narrower]
                steps.remove(step)
        steps.append(ReadingStep(group, selection, narrower))
    return steps


def _includes(wide: Selection, narrow: Selection, policy: Policy) -> bool:
    """Whether one selection's read requests include the other's, whatever the action."""
    if not wide.keyed or (wide.type, wide.by) != (narrow.type, narrow.by):
        return False
    if wide.during is None or narrow.during is None:
        return wide.during is None
    if (wide.during.start, wide.during.end) != (narrow.during.start, narrow.during.end):
        return False
    outer, inner = _example_period(wide.during, policy), _example_period(narrow.during, policy)
    return outer is not None and inner is not None and outer.includes(inner)


def _example_period(during: During, policy: Policy) -> Period | None:
    """The period around an arbitrary time. None if its margins may differ between actions."""
    margins = []
    for operand in (during.before, during.after):
        if isinstance(operand, Ref) and operand.name == "settings":
            operand = policy.settings[operand.field]
        if not isinstance(operand, timedelta | None):
            return None
        margins.append(operand or timedelta())
    return period_around(during, EPOCH, EPOCH, *margins)
