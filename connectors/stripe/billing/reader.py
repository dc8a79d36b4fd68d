"""Reading subscriptions by id, their invoices, and the events that show earlier cancellations."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import cached_property

from auditor.connectors.base.batching import chunked, collect_concurrently
from auditor.connectors.records.billing import Cancellation, Expiry, Invoice, Subscription
from auditor.connectors.stripe import StripeOptions
from auditor.connectors.stripe.api import Api, MissingError
from auditor.connectors.stripe.billing.replies import (
    PaidInvoiceReply,
    SubscriptionEvent,
    SubscriptionReply,
)
from auditor.connectors.stripe.billing.translate import (
    to_cancellation,
    to_expiry,
    to_invoice,
    to_subscription,
)
from auditor.connectors.transport.http import RefusedError
from auditor.model.errors import ReadError
from auditor.model.reading import Coverage, Page, ReadContext, Want
from auditor.model.time import Period, Periods
from auditor.model.values import Unknown

EVENT_TYPES = ["customer.subscription.updated", "customer.subscription.deleted"]
_EVENTS_KEPT = timedelta(days=30)
_EVENT_LAG = timedelta(minutes=5)  # An event may be dated a little after its change.
_OTHER_IDS = ("cus_", "si_", "sub_sched_", "in_", "cs_")
_CHUNK = 1000


class BillingReader:
    def __init__(self, api: Api, options: StripeOptions) -> None:
        self._api, self._options = api.needing("Subscriptions and on Invoices"), options
        self._has_subscriptions = False

    def read(self, request: ReadContext) -> Iterator[Page]:
        for wants in chunked(request.wants(Subscription, "id"), _CHUNK):
            yield from self._subscriptions([want.value for want in wants], request)
        for wants in chunked(request.wants(Expiry, "subscription"), _CHUNK):
            yield from self._subscriptions([want.value for want in wants], request)
            read = request.recall(Subscription, [want.value for want in wants])
            yield Page(coverage=[Coverage(Expiry, want) for want in wants if want.value in read])
        for wants in chunked(request.wants(Cancellation, "subscription"), _CHUNK):
            yield from self._subscriptions([want.value for want in wants], request)
            yield from self._cancellations(wants, request)
        for wants in chunked(request.wants(Invoice, "subscription"), _CHUNK):
            yield from self._invoices(wants)

    def _subscriptions(self, ids: Sequence[str], request: ReadContext) -> Iterator[Page]:
        """Each comes with its latest cancellation and its expiry."""
        read = request.recall(Subscription, ids)
        ended = (id for id in read if read[id].is_immutable())  # These are not read again.
        yield Page(coverage=[Coverage(Subscription, Want("id", id)) for id in ended])
        unread = (id for id in dict.fromkeys(ids) if id not in read)
        jobs = ((id, self._api.subscription(id, SubscriptionReply)) for id in unread)
        for id, replies in collect_concurrently(jobs):
            if isinstance(replies, list):
                self._has_subscriptions = True
                [reply] = replies
                records = to_subscription(reply), to_cancellation(reply), to_expiry(reply)
                yield Page([record for record in records if record])
            elif isinstance(replies, MissingError):
                gap = self._why_absent(id, request)
                yield Page(coverage=[Coverage(Subscription, Want("id", id), gap)], missing=[id])
            else:
                gap = Unknown(str(replies), "failed")
                yield Page(coverage=[Coverage(Subscription, Want("id", id), gap)])

    def _why_absent(self, id: str, request: ReadContext) -> Unknown | None:
        """Return a gap if the subscription may exist although this account does not have its id."""
        if id.startswith(_OTHER_IDS):
            return Unknown(f"{id} is not the id of a subscription; report that, which starts sub_")
        if request.recall(Subscription, [id], fresh=False):
            return self._api.wrong_account(f"no longer shows {id}")
        return None if self._has_subscriptions or self._options.account else self._empty_account_gap

    @cached_property
    def _empty_account_gap(self) -> Unknown | None:
        try:
            page = self._api.page("subscriptions", {"limit": 1, "status": "all"}, SubscriptionReply)
        except ReadError as error:
            return Unknown(str(error), "failed")
        return None if page.data else self._api.wrong_account("has no subscriptions at all")

    def _cancellations(self, wants: Sequence[Want], request: ReadContext) -> Iterator[Page]:
        """A subscription shows only its latest cancellation, and none once it is resumed."""
        read = request.recall(Subscription, [want.value for want in wants])
        kept = Period(request.now - _EVENTS_KEPT, request.now)
        periods = Periods(_event_period(w) for w in wants if kept.contains(w.period.start))
        gaps: dict[Period, Unknown | None] = {}
        jobs = ((period, self._events(period)) for period in periods)
        for period, events in collect_concurrently(jobs):
            if isinstance(events, list):
                found = (to_cancellation(event.data.object) for event in events)
                yield Page([each for each in found if each and each.subscription in read])
            gaps[period] = _why_unread(events) if isinstance(events, ReadError) else None
        cancellations = request.recall_by(Cancellation, "subscription", list(read))
        cancelled = {cancellation.subscription for cancellation in cancellations}
        for want in (want for want in wants if want.value in read):
            too_old = Unknown("Stripe no longer has the events that would show the cancellation")
            gap = next((gaps[p] for p in gaps if p.includes(_event_period(want))), too_old)
            status = read[want.value].status
            if isinstance(status, Unknown):
                gap = gap or status
            elif status == "live" and gap and gap.cause != "failed":
                gap = None  # Whatever the events would show, no cancellation stands.
            elif status == "ending" and want.value not in cancelled:
                gap = gap or Unknown(f"Stripe does not say when {want.value} was set to end")
            yield Page(coverage=[Coverage(Cancellation, want, gap)])

    def _events(self, period: Period) -> Iterator[list[SubscriptionEvent]]:
        created = {"gte": int(period.start.timestamp()), "lte": int(period.end.timestamp())}
        params = {"types": EVENT_TYPES, "created": created}
        yield from self._api.pages("events", params, SubscriptionEvent)

    def _invoices(self, wants: Sequence[Want]) -> Iterator[Page]:
        def paid(id: str) -> Iterator[list[PaidInvoiceReply]]:
            params = {"subscription": id, "status": "paid"}
            yield from self._api.pages("invoices", params, PaidInvoiceReply)

        ids = dict.fromkeys(want.value for want in wants)
        for id, replies in collect_concurrently((id, paid(id)) for id in ids):
            want = Want("subscription", id)
            if isinstance(replies, ReadError):
                yield Page(coverage=[Coverage(Invoice, want, Unknown(str(replies), "failed"))])
            else:
                invoices = [to_invoice(reply, id) for reply in replies if reply.amount_paid > 0]
                yield Page(invoices, [Coverage(Invoice, want)])


def _event_period(want: Want) -> Period:
    return Period(want.period.start, want.period.end + _EVENT_LAG)


def _why_unread(error: ReadError) -> Unknown:
    if isinstance(error, RefusedError) and error.status == 403:
        return Unknown("without Read on Events, Stripe shows only the latest cancellation")
    return Unknown(str(error), "failed")
