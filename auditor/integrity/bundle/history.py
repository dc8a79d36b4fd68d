"""A finding's earlier judgements, from which a stale finding may have kept some results."""

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

import msgspec

from auditor.model.findings import RuleResult
from auditor.store.database import Database
from auditor.store.past_actions import PastActions


class PastJudgement(NamedTuple):
    run_id: int
    policy: str
    pins: str
    rules: tuple[RuleResult, ...]


def earlier_judgements(db: Database, key: int) -> list[PastJudgement]:
    """The judgements before the action's present one, the latest first."""
    rows = PastActions(db).earlier_judgements(key)
    return [
        PastJudgement(run_id, policy, pins, msgspec.json.decode(rules, type=tuple[RuleResult, ...]))
        for run_id, policy, pins, rules in rows
    ]


def origin_of(result: RuleResult, earlier: Sequence[PastJudgement]) -> PastJudgement:
    """The judgement that reached a result, which each later one then repeated or kept."""
    return list(takewhile(lambda judgement: result in judgement.rules, earlier))[-1]
