"""One run's view of a Stripe account: look-ups by id, and turning replies into pages."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

from auditor.connectors.base.batching import collect_concurrently
from auditor.connectors.base.refunds import keep_paid_state
from auditor.connectors.records.payments import Payment
from auditor.connectors.stripe import StripeOptions
from auditor.connectors.stripe.api import Api, MissingError, is_payment_id
from auditor.connectors.stripe.holds import Holds
from auditor.connectors.stripe.replies import ChargeReply, RefundReply
from auditor.connectors.stripe.translate import metadata_at, to_payment, to_refund
from auditor.connectors.vendor import ConnectorContext
from auditor.model.errors import ReadError
from auditor.model.reading import Coverage, Page, ReadContext, Want
from auditor.model.records import Record
from auditor.model.time import Period
from auditor.model.values import Unknown

T = TypeVar("T")
# The objects whose id an agent may report in place of a refund's or a payment's, by id prefix.
_RELATED_OBJECTS = {
    "in": "an invoice",
    "inpay": "an invoice's payment",
    "cn": "a credit note",
    "sub": "a subscription",
    "cs": "a Checkout Session",
    "txn": "a balance transaction",
}


class Account:
    request: ReadContext

    def __init__(self, options: StripeOptions, context: ConnectorContext) -> None:
        self.options = options
        fields = context.footprint_fields
        self._footprint_keys = frozenset(field.removeprefix("metadata.") for field in fields)
        self.api = Api(options, context, self._footprint_keys | {options.order_metadata})
        self.order_by_intent: dict[str, str] = {}  # filled by the search for payment intents
        self._has_payments = False
        self._holds = Holds(self.api)
        # The moments of refunds that may be only released holds, each with the reason.
        self.uncertain_periods: dict[Period, str] = {}

    def refund_page(self, replies: Sequence[RefundReply]) -> Page:
        refunds = []
        for reply, release in zip(replies, self._holds.releases(replies), strict=True):
            refunds.append(refund := to_refund(reply, release, self._footprint_keys))
            # Without metadata in a footprint, the sweep can neither report it nor skip it.
            if isinstance(release, Unknown) and not self._footprint_keys:
                self.uncertain_periods[refund.extent()] = release.reason
        charges = [reply.charge for reply in replies if isinstance(reply.charge, ChargeReply)]
        return Page([*keep_paid_state(refunds, self.request), *self.charge_page(charges).records])

    def charge_page(self, replies: Sequence[ChargeReply]) -> Page:
        self._has_payments |= bool(replies)
        key, by_intent = self.options.order_metadata, self.order_by_intent
        refs = {
            reply.id: metadata_at(reply.metadata, key) or by_intent.get(reply.payment_intent or "")
            for reply in replies
        }
        # An order named on the payment intent alone was found by a search, which is not repeated.
        untagged = [charge for charge, ref in refs.items() if not ref]
        refs |= {p.id: p.order_ref for p in self.request.recall(Payment, untagged, False).values()}
        return Page([to_payment(reply, refs[reply.id]) for reply in replies])

    def payments_read(self, key: str, values: Sequence[str]) -> dict[str, list[Payment]]:
        """The payments that this run has read, by each value that they have for `key`."""
        found = defaultdict(list)
        for payment in self.request.recall_by(Payment, key, values, fresh=True):
            for value in payment.ids if key == "ids" else [payment.order_ref or ""]:
                found[value].append(payment)
        return found

    def unread_payments(self, wants: Sequence[Want]) -> list[Want]:
        """Return the requests whose payment this run has not read yet."""
        read = self.payments_read("ids", [want.value for want in wants])
        return [want for want in wants if is_payment_id(want.value) and want.value not in read]

    def read_payments(self, wants: Sequence[Want]) -> Iterator[Page]:
        unread = dict.fromkeys(self.unread_payments(wants))
        yield Page(coverage=[Coverage(Payment, want) for want in wants if want not in unread])
        yield from self.look_up_payments(unread)

    def look_up_payments(self, wants: Iterable[Want]) -> Iterator[Page]:
        return self.look_up(Payment, wants, self.api.charges_of, self.charge_page)

    def look_up(
        self,
        type: type[Record],
        wants: Iterable[Want],
        read: Callable[[str], Iterator[list[T]]],
        to_page: Callable[[list[T]], Page],
    ) -> Iterator[Page]:
        """Send one request for each want, and cover the want with its records or with a gap."""
        for want, items in collect_concurrently((want, read(want.value)) for want in wants):
            gap, page = None, Page()
            if isinstance(items, list):
                page = to_page(items)
            elif isinstance(items, MissingError):
                gap, page = self._why_absent(type, want), Page(missing=[want.value])
            else:
                gap = Unknown(str(items), "failed")
            yield replace(page, coverage=[Coverage(type, Want(want.key, want.value), gap)])

    def _why_absent(self, type: type[Record], want: Want) -> Unknown | None:
        """Return a gap if a record may exist although this account does not have its id."""
        if type is not Payment and want.value.isdecimal():
            return Unknown(
                f"{want.value} looks like an id of the shop's, but Stripe serves payments here;"
                " report Stripe's id, or none"
            )
        if type is not Payment and (related := _RELATED_OBJECTS.get(want.value.partition("_")[0])):
            return Unknown(
                f"{want.value} is the id of {related}; report the refund's own id, or its charge or"
                " payment intent"
            )
        if self.request.recall_by(Payment, "ids", [want.value]):
            return self.api.wrong_account(f"no longer shows {want.value}")
        return None if self._has_payments or self.options.account else self._empty_account_gap

    @cached_property
    def _empty_account_gap(self) -> Unknown | None:
        try:
            return self.api.wrong_account("has no payments at all") if self.api.is_empty() else None
        except ReadError as error:
            return Unknown(str(error), "failed")
