"""Planning Stripe's reads: by id for a few claims, by window for many."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import datetime
from heapq import merge

from auditor.connectors.base.batching import chunked, grouped
from auditor.connectors.records.payments import Dispute, Payment, Refund
from auditor.connectors.stripe import StripeOptions
from auditor.connectors.stripe.account import Account
from auditor.connectors.stripe.api import WITH_CHARGE
from auditor.connectors.stripe.billing.reader import BillingReader
from auditor.connectors.stripe.change_feed import Revalidator
from auditor.connectors.stripe.customers import read_customers
from auditor.connectors.stripe.listing import Lister
from auditor.connectors.stripe.order_search import OrderSearch, requested_orders
from auditor.connectors.stripe.replies import DisputeReply, RefundReply
from auditor.connectors.stripe.translate import to_dispute
from auditor.connectors.vendor import ConnectorContext
from auditor.model.errors import ReadError
from auditor.model.reading import Coverage, Page, ReadContext, Want
from auditor.model.time import ALWAYS, Period, Periods, from_micros, to_micros

_CHUNK = 1000


class Stripe:
    def __init__(self, options: StripeOptions, context: ConnectorContext) -> None:
        self._account = Account(options, context)
        self._api = self._account.api
        self._refunds = Lister(self._api, "refunds", WITH_CHARGE, RefundReply)
        self._disputes = Lister(self._api, "disputes", {}, DisputeReply)
        self._order_search = OrderSearch(self._account, self._refunds)
        self._revalidator = Revalidator(self._account)
        self._billing = BillingReader(self._api, options)
        self._account_id: Future[str | None] | None = None

    def read(self, request: ReadContext) -> Iterator[Page]:
        """The account is fetched concurrently with the first page, and is yielded before it."""
        pages = (p for p in self._read(request) if p.records or p.coverage or p.failure)
        with ThreadPoolExecutor(1) as pool:
            self._account_id = self._account_id or pool.submit(self._api.account)
            first = next(pages, Page())
        yield Page(account=self._account_id.result())
        yield first
        yield from pages

    def _read(self, request: ReadContext) -> Iterator[Page]:
        self._request = self._account.request = request
        to_page, now = self._account.refund_page, request.now
        yield from self._revalidator.mark_unchanged(request)
        for page in self._refunds.read([want.period for want in request.wants(Refund, "")], now):
            yield Page.failed(page) if isinstance(page, ReadError) else to_page(page)
        yield from map(to_page, self._refunds.read_if_cheaper(self._hints, now))
        yield from self._refunds_by_id()
        for key in ("id", "ids"):
            for wants in chunked(request.wants(Payment, key), _CHUNK):
                yield from self._account.read_payments(wants)
        yield from self._refunds_by_payment()
        yield from self._refund_windows()
        yield from self._disputes_by_payment()
        yield from self._order_search.read()
        yield from read_customers(self._account)
        yield from self._billing.read(request)

    def _hints(self) -> Iterator[Period]:
        """Yield the expected time of each refund that is requested, or whose payment is."""
        wants, search = self._request.wants, self._order_search
        payment_chunks = chunked(wants(Payment, "ids"), _CHUNK)
        order_chunks = requested_orders(self._request)
        singly = (
            wants(Refund, "id"),
            (want for want in wants(Refund, "payments") if want.period.start > ALWAYS.start),
            (want for chunk in payment_chunks for want in self._account.unread_payments(chunk)),
            (names[0] for chunk in order_chunks for names in search.without_payment(chunk)),
        )
        for time in merge(*((want.near for want in kind if want.near) for kind in singly)):
            yield Period(time, time)
        histories = (w for w in wants(Refund, "payments") if w.period.start == ALWAYS.start)
        for _, payment, complete in self._with_refunds(histories):
            if payment and not complete:
                yield Period(payment.at, self._request.now)

    # Refunds

    def _refund_windows(self) -> Iterator[Page]:
        """Cover the listed periods, except around malformed items and possibly released holds."""
        unsure = self._refunds.malformed_periods | self._account.uncertain_periods
        wanted = Periods(want.period for want in self._request.wants(Refund, ""))
        if reasons := [reason for period, reason in unsure.items() if wanted.overlaps(period)]:
            yield Page(failure=reasons[0])
        left_out = Periods(unsure)
        parts = (part for period in self._refunds.listed for part in left_out.holes(period))
        yield Page(coverage=[Coverage(Refund, Want(period=part)) for part in parts])

    def _refunds_by_id(self) -> Iterator[Page]:
        to_page = self._account.refund_page
        for chunk in chunked(self._request.wants(Refund, "id"), _CHUNK):
            read = self._request.recall(Refund, [want.value for want in chunk])
            unread = {want.value: want for want in chunk if want.value not in read}
            yield from self._account.look_up(Refund, unread.values(), self._api.refund, to_page)

    def _with_payments(self, wants: Iterable[Want]) -> Iterator[list[tuple[Want, Payment | None]]]:
        for chunk in chunked(wants, _CHUNK):
            read = self._account.payments_read("ids", [want.value for want in chunk])
            live = {id: [p for p in ps if p.state != "void"] or ps for id, ps in read.items()}
            yield [(want, next(iter(live.get(want.value, ())), None)) for want in chunk]

    def _with_refunds(self, wants: Iterable[Want]) -> Iterator[tuple[Want, Payment | None, bool]]:
        """Yield each want, its payment, and whether this run has read all the payment's refunds."""
        for chunk in self._with_payments(wants):
            ids = self._fully_read_payments({p.id: p for _, p in chunk if p})
            for want, payment in chunk:
                yield want, payment, payment is not None and payment.id in ids

    def _fully_read_payments(self, payments: dict[str, Payment]) -> set[str]:
        """Return the ids of the payments whose refunded total equals this run's refunds."""
        stored = self._request.recall_by(Refund, "payments", list(payments))
        fresh = self._request.recall(Refund, [refund.id for refund in stored])
        refunds_of = grouped(stored, lambda refund: refund.payment)
        # A failed refund may or may not still be in the total, so it proves nothing.
        return {
            id
            for id, payment in payments.items()
            if payment.refunded
            and all(refund.id in fresh and refund.live is True for refund in refunds_of[id])
            and sum(refund.amount.amount for refund in refunds_of[id]) == payment.refunded.amount
        }

    def _refunds_by_payment(self) -> Iterator[Page]:
        now, to_page = self._request.now, self._account.refund_page
        for chunk in chunked(self._with_refunds(self._request.wants(Refund, "payments")), _CHUNK):
            answered, unread, to_list = [], {}, []
            for want, payment, complete in chunk:
                if not payment:  # A look-up shows whether it is in the other mode, test or live.
                    unread[want.value] = want
                elif complete and _has_refunds(payment):
                    answered.append(want)
                else:
                    period = Period(max(want.period.start, payment.at), want.period.end)
                    to_list.append((period.until(now), payment.id, want))
            # Other refunds of many payments may be cheaper to rule out with a longer list.
            periods = sorted(period for period, _, _ in to_list)
            yield from map(to_page, self._refunds.read_if_cheaper(periods.copy, now))
            for period, charge, want in to_list:
                if self._refunds.has_all(charge, period):
                    answered.append(want)
                else:
                    unread[want.value] = want
            yield Page(coverage=[Coverage(Refund, want) for want in answered])
            yield from self._account.look_up(Refund, unread.values(), self._api.refunds_of, to_page)

    # Disputes

    def _disputable_since(self) -> Iterator[datetime]:
        """Yield where each want's list starts: at the action if the payment shows no dispute."""
        for chunk in self._with_payments(self._request.wants(Dispute, "payments")):
            for want, payment in chunk:
                if payment and payment.disputed is False and want.near:
                    yield want.near
                else:
                    yield payment.at if payment else ALWAYS.start

    def _disputes_by_payment(self) -> Iterator[Page]:
        now, starts = self._request.now, array("q", map(to_micros, self._disputable_since()))

        def to_page(replies: Sequence[DisputeReply]) -> Page:
            return Page([to_dispute(reply) for reply in replies])

        def hints() -> Iterator[Period]:
            for start in map(from_micros, starts):
                yield ALWAYS if start == ALWAYS.start else Period(min(start, now), now)

        yield from map(to_page, self._disputes.read_if_cheaper(hints, now))
        periods = zip(self._request.wants(Dispute, "payments"), hints(), strict=True)
        wants = ((want, self._disputes.has_all(want.value, period)) for want, period in periods)
        for chunk in chunked(wants, _CHUNK):
            yield Page(coverage=[Coverage(Dispute, want) for want, covered in chunk if covered])
            unread = {want.value: want for want, covered in chunk if not covered}.values()
            yield from self._account.look_up(Dispute, unread, self._api.disputes_of, to_page)


def _has_refunds(payment: Payment) -> bool:
    """With a refunded total of zero, there may still be a failed refund that explains the claim."""
    return bool(payment.refunded and payment.refunded.amount)
