"""Reading Stripe's events, so that a cached record is read again only if it has changed."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from auditor.connectors.base.change_feed import ChangeFeed, LookupKey, limit_pages
from auditor.connectors.records.payments import Dispute, Payment, Refund
from auditor.connectors.stripe.account import Account
from auditor.connectors.stripe.order_search import requested_orders
from auditor.connectors.stripe.replies import EventReply
from auditor.model.reading import CachedReads, Page, ReadContext

EVENT_TYPES = [
    *("refund.created", "refund.updated", "refund.failed"),
    *("charge.dispute.created", "charge.dispute.updated", "charge.dispute.closed"),
]
_EDIT_TYPES = ["charge.updated"]  # Every charge may have one, so it is read only for metadata.
_BY_ID: list[LookupKey] = [(Refund, "id"), (Refund, "payments"), (Payment, "id"), (Payment, "ids")]
_BY_ORDER: LookupKey = (Payment, "order_ref")
_DISPUTES: LookupKey = (Dispute, "payments")
_MAX_AGE = timedelta(days=28)  # Stripe keeps events for 30 days.
_LAG = timedelta(hours=1)  # An event may be listed some time after the change.
_READS_PER_PAGE = 20  # One page of events is worth reading for this many cached reads.


class _Events(ChangeFeed):
    def __init__(self, account: Account, keys: Sequence[LookupKey], types: list[str]) -> None:
        super().__init__(keys, 3 * _READS_PER_PAGE, _MAX_AGE)
        self._account, self._types = account, types

    def _read(self, request: ReadContext, key: LookupKey, cached: CachedReads) -> Iterator[Page]:
        account, api = self._account, self._account.api
        # Read one cached record first, because a key for another account would see no events.
        if key[0] is Refund:
            yield from map(account.refund_page, api.refund(cached.example))
        else:
            yield from map(account.charge_page, api.charges_of(cached.example))
        start = int((cached.since - _LAG).timestamp())
        pages = api.pages("events", {"types": self._types, "created": {"gte": start}}, EventReply)
        for events in limit_pages(1 + cached.number / _READS_PER_PAGE, pages):
            for item in (event.data.object for event in events):
                self.changed.update(filter(None, (item.id, item.charge, item.payment_intent)))


class Revalidator:
    def __init__(self, account: Account) -> None:
        self._money = _Events(account, [*_BY_ID, _BY_ORDER], EVENT_TYPES)
        self._edits = _Events(account, [_BY_ORDER], _EDIT_TYPES)

    def mark_unchanged(self, request: ReadContext) -> Iterator[Page]:
        money, edits = self._money, self._edits
        yield from money.revalidate(request)
        if not money.since:
            return
        for type, key in (*_BY_ID, _DISPUTES):
            # A missing refund or payment is never cached: the key may have been another account's.
            request.mark_unchanged(type, key, money.since, money.changed, absence=type is Dispute)
        yield from edits.revalidate(request)
        if edits.since:
            since, changed = max(money.since, edits.since), money.changed | edits.changed
            unsure = set(_stale_orders(request, since, changed))
            request.mark_unchanged(*_BY_ORDER, since, unsure, absence=True)


def _stale_orders(request: ReadContext, since: datetime, changed: set[str]) -> Iterator[str]:
    """Yield all the names of each order whose payments must be searched for again."""
    for orders in requested_orders(request):
        values = [want.value for names in orders for want in names]
        payments = request.recall_by(Payment, "order_ref", values)
        paid = {payment.order_ref for payment in payments if payment.state == "done"}
        unsure = {p.order_ref for p in payments if p.id in changed or p.state != "done"}
        for names in orders:
            own = {want.value for want in names}
            # The search lags, so a search made soon after the action is repeated.
            searched = all(want.near and want.near + _LAG <= since for want in names)
            if not searched or own & unsure or not own & paid:
                yield from own
