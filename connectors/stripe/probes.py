"""One read for each of a restricted key's permissions."""

from collections.abc import Iterator
from datetime import datetime

from auditor.connectors.base.probes import READ_ONLY, Probe, ProbeResult, warn_if_empty
from auditor.connectors.records.billing import Cancellation, Expiry, Invoice, Subscription
from auditor.connectors.records.payments import Dispute, Payment, Refund
from auditor.connectors.stripe import StripeOptions
from auditor.connectors.stripe.api import WITH_CHARGE, Api
from auditor.connectors.stripe.billing import reader
from auditor.connectors.stripe.billing.replies import (
    PaidInvoiceReply,
    SubscriptionEvent,
    SubscriptionReply,
)
from auditor.connectors.stripe.change_feed import EVENT_TYPES
from auditor.connectors.stripe.replies import ChargeReply, DisputeReply, EventReply, RefundReply
from auditor.connectors.vendor import ConnectorContext

_ONE = {"limit": 1}
_SECRET = ProbeResult("unsafe", "a secret key (sk_) can refund and charge; create a restricted key")


def probes(options: StripeOptions, context: ConnectorContext, now: datetime) -> Iterator[Probe]:
    api = Api(options, context, frozenset())
    [key] = context.secrets(options.api_key_env)

    def charges() -> ProbeResult | None:
        found = api.page("charges", _ONE, ChargeReply).data
        if api.test_mode:
            return ProbeResult("warning", "the key is for test mode, and sees no live payment")
        return warn_if_empty(found, "charges")

    yield Probe("charges", charges, (Payment,))
    yield Probe("refunds", lambda: api.page("refunds", _ONE | WITH_CHARGE, RefundReply), (Refund,))
    yield Probe("disputes", lambda: api.page("disputes", _ONE, DisputeReply), (Dispute,))
    yield Probe(
        "balance",
        lambda: next(api.refunds_with_balance(_ONE)),
        (Refund,),
        "without Read on Balance, a refund of just the uncaptured part of a payment may be UNKNOWN",
    )
    yield Probe(
        "payment intents",
        lambda: next(api.intents_for(["auditor-doctor"])),
        (Payment,),
        "an order that only a payment intent's metadata names needs Read on PaymentIntents",
    )
    yield Probe(
        "events",
        lambda: api.page("events", _ONE | {"types": EVENT_TYPES}, EventReply),
        (Refund,),
        "without Read on Events, every watched refund is read again each night",
    )
    yield Probe(
        "subscriptions",
        lambda: api.page("subscriptions", _ONE | {"status": "all"}, SubscriptionReply),
        (Subscription, Expiry),
        "without Read on Subscriptions, every subscription_cancellation is UNKNOWN",
    )
    yield Probe(
        "invoices",
        lambda: api.page("invoices", _ONE | {"status": "paid"}, PaidInvoiceReply),
        (Invoice,),
        "without Read on Invoices, no subscription_cancellation can pass",
    )
    yield Probe(
        "subscription events",
        lambda: api.page("events", _ONE | {"types": reader.EVENT_TYPES}, SubscriptionEvent),
        (Cancellation,),
        "without Read on Events, a cancellation that another has replaced is UNKNOWN",
    )
    if key.startswith("sk_"):
        yield Probe(READ_ONLY, lambda: _SECRET)
