"""Revalidating cached orders, and the records that belong to them, against Shopify's changes."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import islice

from auditor.connectors.base.batching import chunked
from auditor.connectors.base.change_feed import ChangeFeed, FeedUnusableError, LookupKey
from auditor.connectors.records import commerce
from auditor.connectors.records.commerce import Cancellation, Order
from auditor.connectors.records.payments import Dispute, Payment, Refund
from auditor.connectors.shopify.api import FIRST_BATCH, Api
from auditor.connectors.shopify.changed_orders import changed_orders, disputed_orders
from auditor.model.errors import ReadError
from auditor.model.reading import CachedReads, Page, ReadContext
from auditor.model.records import Record
from auditor.model.time import EPOCH
from auditor.model.values import Unknown

_MIN_CACHED_READS = 200  # Fewer records are cheaper to read again.
_CHUNK = 2000
# An action's primary record is read by one of these keys. Its absence is never cached.
_PRIMARY_KEYS: list[LookupKey] = [
    *((Order, "names"), (Order, "id")),
    *((Payment, "ids"), (Payment, "id"), (Refund, "id")),
]
_DEPENDENT_KEYS: list[LookupKey] = [
    *((commerce.Sale, "order"), (commerce.Shipment, "order"), (commerce.Refund, "order")),
    *((Cancellation, "order"), (Cancellation, "id"), (Refund, "payments")),
    (Payment, "order_ref"),
]


class Revalidator(ChangeFeed):
    def __init__(self, api: Api, fetch: Callable[[Iterable[str]], Iterator[Page]]) -> None:
        super().__init__(_PRIMARY_KEYS, _MIN_CACHED_READS)
        self._api, self._fetch = api, fetch
        self._request_budget = 0.0  # how many requests the feed may take
        self._disputed: set[str] | None = None
        self._asked_for_disputes = False

    def mark_unchanged(self, request: ReadContext, missing: Collection[str]) -> Iterator[Page]:
        """`missing` holds the ids of the orders that this run did not find."""
        yield from self.revalidate(request)
        if not self.since:
            return
        changed = self.changed | set(_with_related_ids(request, missing))
        for lookup in (*_PRIMARY_KEYS, *_DEPENDENT_KEYS):
            unsure = changed.union(_never_cacheable(request, lookup))
            absence = lookup in _DEPENDENT_KEYS and lookup[1] != "id"
            request.mark_unchanged(*lookup, self.since, unsure, absence)
        if any(request.wants(Dispute, "payments")):
            self._mark_undisputed(request, self.since, changed)

    def _read(self, request: ReadContext, lookup: LookupKey, cached: CachedReads) -> Iterator[Page]:
        # First read the oldest orders, which are the next to need their final read. They show that
        # the shop is the same, what the app may see, and how many orders one request can hold.
        api, oldest = self._api, islice(request.wants(*lookup), 4 * FIRST_BATCH)
        ids = _orders_of(request, lookup, [want.value for want in oldest])[:FIRST_BATCH]
        yield from self._fetch(ids)
        self._request_budget = cached.number / api.by_id.size / 2
        if not request.recall(Order, ids) or api.denied or self._request_budget < 2:
            raise FeedUnusableError
        # Without that scope, an order vanishes on its 60th day and no list of changes shows that.
        if not api.sees_all_orders:
            raise FeedUnusableError
        if not api.sees_disputes and _has_cached_dispute_reads(request, ids):
            raise FeedUnusableError
        orders = set(changed_orders(api, cached.since, self._request_budget))
        self.changed.update(_with_related_ids(request, orders))

    def _mark_undisputed(self, request: ReadContext, since: datetime, changed: set[str]) -> None:
        """Only the absence of disputes is revalidated. An existing dispute is read again."""
        if not self._asked_for_disputes:
            self._asked_for_disputes = True
            with suppress(ReadError):
                orders = set(disputed_orders(self._api, since, self._request_budget))
                self._disputed = set(_with_related_ids(request, orders))
        if self._disputed is not None:
            unsure = changed.union(self._disputed, _never_cacheable(request, (Dispute, "payments")))
            request.mark_unchanged(Dispute, "payments", since, unsure, absence=True)


def _stored(request: ReadContext, lookup: LookupKey, values: Collection[str]) -> list[Record]:
    type, key = lookup
    if key == "id":
        return list(request.recall(type, values, fresh=False).values())
    return request.recall_by(type, key, values)


def _orders_of(request: ReadContext, lookup: LookupKey, values: Sequence[str]) -> list[str]:
    """Return the ids of the orders that the stored records belong to, sorted as `values` is."""
    ids = []
    lookup = (commerce.Refund, "id") if lookup[0] is Refund else lookup
    for record in (r for value in values for r in _stored(request, lookup, [value])):
        if isinstance(record, Payment):
            ids.append(record.order_ref or "")
        else:
            ids.append(record.order if isinstance(record, commerce.Refund) else record.id)
    return list(dict.fromkeys(ids))


def _with_related_ids(request: ReadContext, orders: Collection[str]) -> Iterator[str]:
    """Yield the ids of these orders, and all the ids of their payments and refunds."""
    for ids in chunked(orders, _CHUNK):
        yield from ids
        yield from (id for p in request.recall_by(Payment, "order_ref", ids) for id in p.ids)
        yield from (refund.id for refund in request.recall_by(commerce.Refund, "order", ids))


def _never_cacheable(request: ReadContext, lookup: LookupKey) -> Iterator[str]:
    """Yield the ids of the requested records that can change without appearing in any list."""
    if lookup[0] not in (Order, Cancellation, Refund, Dispute):
        return
    for wants in chunked(request.wants(*lookup), _CHUNK):
        for record in _stored(request, lookup, [want.value for want in wants]):
            no_app = isinstance(record, Cancellation | Refund) and isinstance(record.app, Unknown)
            hidden = isinstance(record, Order) and record.partial
            if no_app or hidden or isinstance(record, Dispute):
                yield record.id


def _has_cached_dispute_reads(request: ReadContext, orders: Sequence[str]) -> bool:
    payments = [payment.id for payment in request.recall_by(Payment, "order_ref", orders)]
    return len(request.uncovered(Dispute, "payments", payments, EPOCH)) < len(payments)
