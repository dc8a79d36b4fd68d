"""Adding up the money at risk in open FAILs, so that each cent is counted once."""

from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal

from auditor.model.impact import RISKS, AtRisk, Risk, Share
from auditor.model.values import EXACT, plain_number
from auditor.review.impacts import unstored_impacts
from auditor.store.database import Database
from auditor.store.filters import NOT_CLOSED, FindingFilter
from auditor.store.impacts import FindingShares, Impacts

Amounts = dict[tuple[Risk, str], Decimal]  # by risk and currency


def at_risk(db: Database, chosen: FindingFilter) -> AtRisk:
    return added(at_risk_by_agent(db, chosen).values())


def at_risk_by_agent(db: Database, chosen: FindingFilter) -> dict[tuple[str, str], AtRisk]:
    """By agent and check. Money that several findings share goes to one, so the parts add up."""
    chosen &= NOT_CLOSED
    found = list(Impacts(db).shares(chosen))
    for finding, impact in unstored_impacts(db, chosen):
        found.append(FindingShares(finding.agent, finding.check_name, impact.shares))
    pools: dict[tuple[str, str], list[tuple[Share, tuple[str, str]]]] = defaultdict(list)
    for agent, check, shares in found:
        for share in shares:
            pools[share.pool, share.currency].append((share, (agent, check)))
    totals: dict[tuple[str, str], Amounts] = defaultdict(lambda: defaultdict(Decimal))
    for members in pools.values():
        left = max(share.pool_size for share, _ in members)
        for share, group in sorted(members, key=_due_first):
            taken = min(share.amount, left)
            left = EXACT.subtract(left, taken)
            if share.risk != "due":
                _add(totals[group], share.risk, share.currency, taken)
    return {group: _as_text(amounts) for group, amounts in totals.items()}


def added(parts: Iterable[AtRisk]) -> AtRisk:
    amounts: Amounts = defaultdict(Decimal)
    for part in parts:
        for risk in RISKS:
            for currency, amount in getattr(part, risk).items():
                _add(amounts, risk, currency, Decimal(amount))
    return _as_text(amounts)


def _due_first(member: tuple[Share, tuple[str, str]]) -> tuple[bool, str, tuple[str, str]]:
    share, group = member
    return share.risk != "due", share.risk, group


def _add(amounts: Amounts, risk: Risk, currency: str, amount: Decimal) -> None:
    if amount:
        amounts[risk, currency] = EXACT.add(amounts[risk, currency], amount)


def _as_text(amounts: Amounts) -> AtRisk:
    result = AtRisk()
    for (risk, currency), amount in sorted(amounts.items(), key=lambda item: item[0][1]):
        getattr(result, risk)[currency] = plain_number(amount)
        total = EXACT.add(Decimal(result.total.get(currency, 0)), amount)
        result.total[currency] = plain_number(total)
    return result
