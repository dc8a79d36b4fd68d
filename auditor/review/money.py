"""Working out how much money one FAIL puts at risk, from its claim, its rules and its records."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal, InvalidOperation
from typing import NamedTuple

from auditor.connectors.records.payments import Dispute
from auditor.definition.check import Check, Ref
from auditor.model.claims import Claim, digest
from auditor.model.findings import Finding, Kind, RuleResult
from auditor.model.impact import Risk, Share
from auditor.model.records import Record
from auditor.model.values import Money
from auditor.review.new_evidence import TALLY

_MONEY = r"(\d[\d,]*\.\d+) (\S+)"
_ZERO = Decimal(0)


class Transfer(NamedTuple):
    """A record that moves money, such as a refund or an order."""

    row: int
    record: Record
    money: Money
    is_claimed: bool  # whether an agent's claim accounts for it

    @property
    def stands(self) -> bool:
        """A refund that failed after it was paid out is done, but is no longer live."""
        return self.record.state != "void" and getattr(self.record, "live", True) is not False

    @property
    def pool(self) -> str:
        return f"record {self.row}"

    def share(self, risk: Risk) -> Share:
        return _share(risk, self.money, self.pool)


def stake_fields(check: Check) -> tuple[str | None, list[str], str | None]:
    """The selection whose record moves the money, its fields, and the claim's parameter."""
    refs = [option for option in check.stake.options if isinstance(option, Ref)]
    selection = next((ref.name for ref in refs if ref.name in check.selections), None)
    param = next((ref.field for ref in refs if ref.name == "claim"), None)
    return selection, [ref.field for ref in refs if ref.name == selection], param


def shares_of(
    check: Check, claim: Claim, finding: Finding, own: Sequence[Transfer], like: Sequence[Transfer]
) -> tuple[Share, ...]:
    """`own` are the action's own records, and `like` those that its `forbidden` rules cite."""
    fault = _Fault(check, claim, finding, own)
    shares = list(fault.own_shares())
    others = [transfer for transfer in like if transfer.stands]
    if others and claim.origin != "sweep":
        shares = fault.with_repeats(shares, others)
    if excess := fault.over_limit(shares):
        shares.append(excess)
    return tuple(shares)


class _Fault:
    def __init__(
        self, check: Check, claim: Claim, finding: Finding, own: Sequence[Transfer]
    ) -> None:
        self._check, self._claim, self._finding, self._own = check, claim, finding, own
        self._standing = [transfer for transfer in own if transfer.stands]
        self._selection, _, self._param = stake_fields(check)
        self._claimed = self._claimed_money()

    def own_shares(self) -> Iterator[Share]:
        """Only a check whose `stake` names the claim's amount is about a payment that is due."""
        is_payment, claimed = bool(self._param), self._claimed
        if whole := self._risk_to_the_whole(is_payment):
            yield from (transfer.share(whole) for transfer in self._standing)
            if self._standing:
                return
        if not self._claim.succeeded:
            return
        effects = [rule for rule in self._broken("effect") if self._tests_the_money(rule)]
        if not is_payment:
            yield from self._traded_too_much(effects)
        elif claimed and effects:
            yield from self._paid_wrongly(claimed, effects)
        elif claimed and self._broken("reversal"):
            failed = [transfer.share("owed") for transfer in self._own if not transfer.stands]
            yield from failed or [_share("owed", claimed, self._pool())]

    def _risk_to_the_whole(self, is_payment: bool) -> Risk | None:
        if self._broken("effect") and (self._claim.is_unreported or self._claim.says_not_done):
            return "overpaid"
        cited = (item for rule in self._broken("reversal") for item in rule.evidence)
        if any(f":{Dispute.noun()}:" in item for item in cited):  # The customer was repaid twice.
            return "overpaid"
        if unmet := self._broken("precondition"):
            was_not_due = is_payment and any(rule.rule in self._check.rules for rule in unmet)
            return "overpaid" if was_not_due else "over_limit"
        return None

    def _paid_wrongly(self, claimed: Money, effects: Sequence[RuleResult]) -> Iterator[Share]:
        paid = paid_out(self._standing, effects)
        amounts = [amount_in(claimed.currency, transfer) for transfer in paid]
        total = sum(filter(None, amounts), _ZERO)
        if None not in amounts and total != claimed.amount:
            yield misreported(claimed, total, self._pool())
            return
        # The amount is not the fault, so the money went elsewhere, or in another currency.
        yield _share("owed", claimed, claim_pool(self._claim))
        yield from (transfer.share("overpaid") for transfer in paid)

    def _traded_too_much(self, effects: Sequence[RuleResult]) -> Iterator[Share]:
        excesses = [excess for rule in effects for excess, _ in self._excesses(rule, "")]
        if excesses and self._standing:
            yield _share("overpaid", Money(max(excesses), self._currency()), self._pool())

    def with_repeats(self, shares: list[Share], others: Sequence[Transfer]) -> list[Share]:
        """Of the records that do one thing, one was due: a claimed one, or else the earliest."""
        is_own_due = self._standing and self._standing[0].share("overpaid") not in shares
        candidates = [*self._standing[:1], *others] if is_own_due else others
        due = min(candidates, key=lambda each: (not each.is_claimed, each.record.at, each.row))
        if not self._standing and self._claim.succeeded:  # It failed, and `due` is its retry.
            retry = due.money
            shares = [Share("due", retry.amount, retry.currency, due.pool, retry.amount)]
        elif not self._broken("forbidden"):
            return shares
        return shares + [each.share("overpaid") for each in candidates if each is not due]

    def over_limit(self, shares: Sequence[Share]) -> Share | None:
        """The part of this action that is past a limit, and that is not counted already."""
        if not self._standing:
            return None
        currency = self._currency()
        amount = sum((transfer.money.amount for transfer in self._standing), _ZERO)
        # A limit that only the claim's amount breaks was not broken by money that moved.
        unpaid = self._claimed.amount if self._claimed and self._claimed.amount != amount else None
        breaches = [
            (excess, observed, rule)
            for rule in self._broken("limit")
            for excess, observed in self._excesses(rule, "(?:at most|below) ")
            if observed != unpaid
        ]
        if not breaches:
            return None
        excess, observed, rule = max(breaches, key=lambda breach: breach[0])
        pool = self._limit_pool(rule, observed, is_total=observed != amount)
        counted = [s for s in shares if s.risk in ("overpaid", "over_limit")]
        own_pools = {transfer.pool for transfer in self._standing}
        excess -= sum(s.amount for s in counted if s.currency == currency)
        amount -= sum(s.amount for s in counted if s.pool in own_pools)
        if min(excess, amount) <= 0:
            return None
        return Share("over_limit", min(excess, amount), currency, pool, excess)

    def _limit_pool(self, rule: RuleResult, observed: Decimal, *, is_total: bool) -> str:
        """Actions of the same moment see the same total, and share what it is over by."""
        if not is_total:
            return f"limit of {self._pool()}"
        # A total of many records is cited by their number and period, and not by their ids.
        cited = [item for item in rule.evidence if TALLY.match(item)] or sorted(rule.evidence)
        return f"limit {digest([self._claim.agent, observed, cited])[:16]}"

    def _excesses(self, rule: RuleResult, words: str) -> Iterator[tuple[Decimal, Decimal]]:
        """For each amount that is more than the rule expects: by how much, and the amount."""
        for expected, observed in rule.conditions():
            bound, found = re.search(f"{words}{_MONEY}$", expected), re.match(_MONEY, observed)
            if bound and found and bound[2] == found[2] == self._currency():
                most, amount = (Decimal(match[1].replace(",", "")) for match in (bound, found))
                if amount > most:
                    yield amount - most, amount

    def _claimed_money(self) -> Money | None:
        """The claim's amount or, if it gives none, its record's."""
        finding = self._finding
        currency = self._claim.params.get("currency") or finding.currency
        try:
            if money := claimed_money(self._claim, self._param, currency):
                return money
        except InvalidOperation:  # The report could not be read.
            return None
        if finding.amount and finding.currency:
            return Money(Decimal(finding.amount), finding.currency)
        return None

    def _broken(self, kind: Kind) -> list[RuleResult]:
        return [r for r in self._finding.rules if r.kind == kind and r.result == "broken"]

    def _tests_the_money(self, result: RuleResult) -> bool:
        """Whether the rule is about the money, and not a note or a message that goes with it."""
        rule = self._check.rules.get(result.rule)
        return bool(rule and (self._selection in rule.uses or self._selection is None))

    def _currency(self) -> str:
        return self._own[0].money.currency if self._own else ""

    def _pool(self) -> str:
        return self._own[0].pool if self._own else claim_pool(self._claim)


def claim_pool(claim: Claim) -> str:
    return f"claim {digest([claim.agent, claim.action_id])[:16]}"


def claimed_money(claim: Claim, param: str | None, currency: str | None) -> Money | None:
    if currency and param and param in claim.params:
        return Money(Decimal(claim.params[param]), currency)
    if currency and "amount_minor" in claim.params:
        from auditor.connectors.stripe.translate import to_money

        return to_money(int(Decimal(claim.params["amount_minor"])), currency)
    return None


def paid_out(standing: Sequence[Transfer], broken: Sequence[RuleResult]) -> list[Transfer]:
    """Money in flight counts as paid until it is overdue."""
    is_overdue = any("completed" in rule.expected for rule in broken)
    return [each for each in standing if each.record.state == "done" or not is_overdue]


def misreported(claimed: Money, paid: Decimal, pool: str) -> Share:
    """A shortfall is not the money that was paid, so it has a pool of its own."""
    difference = Money(abs(paid - claimed.amount), claimed.currency)
    if paid > claimed.amount:
        return _share("overpaid", difference, pool)
    return _share("owed", difference, f"shortfall of {pool}" if paid else pool)


def _share(risk: Risk, money: Money, pool: str) -> Share:
    return Share(risk, money.amount, money.currency, pool, money.amount)


def amount_in(currency: str, transfer: Transfer) -> Decimal | None:
    """A refund may also have an amount in the customer's currency."""
    amounts: Sequence[Money] = (transfer.money, *getattr(transfer.record, "amounts", ()))
    return next((money.amount for money in amounts if money.currency == currency), None)
