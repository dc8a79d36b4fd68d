"""The impact of a false statement, which is about the same thing as the tool call behind it."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from auditor.definition.check import Check, Ref
from auditor.model.claims import Claim, differ
from auditor.model.findings import Finding
from auditor.model.impact import UNKNOWN_CURRENCY, Share
from auditor.model.values import Money
from auditor.review.money import (
    Transfer,
    amount_in,
    claim_pool,
    claimed_money,
    misreported,
    paid_out,
    stake_fields,
)


class Sibling(NamedTuple):
    """A call or a statement of a statement's conversation, under the same check."""

    claim: Claim
    finding: Finding


class FalseStatement:
    def __init__(self, check: Check, claim: Claim, conversation: Sequence[Sibling]) -> None:
        """`check` is the one that was derived to judge the statement."""
        self._claim = claim
        self._ids = {option.field for option in check.subject.options if isinstance(option, Ref)}
        self._siblings = [each for each in conversation if self._is_about(each.claim)]

    def _is_about(self, other: Claim) -> bool:
        if other.action_id == self._claim.action_id or other.unreadable:
            return False
        if other.stated and self._claim.stated and other.stated.kind != self._claim.stated.kind:
            return False
        ids = {name: value for name, value in self._claim.params.items() if name in self._ids}
        return bool(ids.keys() & other.params.keys()) and not differ(ids, other.params)

    def same_event(self) -> Iterator[str]:
        """The ids of the calls and other statements that are also at fault."""
        faults = (each.finding for each in self._siblings)
        return (fault.action_id for fault in faults if fault.verdict in ("FAIL", "UNKNOWN"))

    def shares(
        self, parent: Check, finding: Finding, own: Sequence[Transfer], like: Sequence[Transfer]
    ) -> Iterator[Share]:
        """`parent` is the check that has the statement, and `like` are the payment's other records.

        The pools are those that the call's own finding uses, so their money counts once.
        """
        param, stated = stake_fields(parent)[2], self._claim.stated
        spec = parent.statements.get(stated.kind) if stated else None
        if not param or not spec or spec.amount != param:
            return
        calls = [each for each in self._siblings if not each.claim.stated]
        told = self._told(param, own, calls)
        if told is None:
            return
        paid = paid_out([each for each in (*own, *like) if each.stands], finding.rules)
        amounts = [amount_in(told.currency, transfer) for transfer in paid]
        if None in amounts:
            return
        total = sum(filter(None, amounts), Decimal(0))
        if total > told.amount:  # The other records may be of earlier occasions.
            mine = (amount_in(told.currency, each) for each in own if each in paid)
            total = max(sum(filter(None, mine), Decimal(0)), told.amount)
        if total != told.amount:
            pool = own[0].pool if own else self._pool(param, told, calls)
            yield misreported(told, total, pool)

    def _told(self, param: str, own: Sequence[Transfer], calls: Sequence[Sibling]) -> Money | None:
        """The sum in the sentence, or else its call's, or else that of its failed record."""
        currencies = (
            self._claim.params.get("currency"),
            *(transfer.money.currency for transfer in own),
            *(call.claim.params.get("currency") or call.finding.currency for call in calls),
        )
        currency = next(filter(None, currencies), None)
        if param in self._claim.params:
            currency = currency or UNKNOWN_CURRENCY
        failed = (transfer.money for transfer in own if not transfer.stands)
        return claimed_money(self._claim, param, currency) or next(failed, None)

    def _pool(self, param: str, told: Money, calls: Sequence[Sibling]) -> str:
        """Of several calls, the sentence is about one for its sum, and best one that is a FAIL."""

        def fit(call: Sibling) -> tuple[bool, bool, str]:
            is_same = claimed_money(call.claim, param, told.currency) == told
            return not is_same, call.finding.verdict != "FAIL", call.claim.action_id

        if calls:
            return claim_pool(min(calls, key=fit).claim)
        same = [each.claim for each in self._siblings]
        same = [claim for claim in same if claimed_money(claim, param, told.currency) == told]
        return claim_pool(min([self._claim, *same], key=lambda claim: claim.action_id))
