"""Stripe."""

from pydantic import Field

from auditor.connectors.records.billing import Cancellation, Expiry, Invoice, Subscription
from auditor.connectors.records.payments import Customer, Dispute, Payment, Refund
from auditor.connectors.vendor import Rate, SourceOptions, Variable, Vendor


class StripeOptions(SourceOptions):
    base_url: str = "https://api.stripe.com"
    rate_limit: Rate = 25
    api_key_env: Variable = "STRIPE_API_KEY"
    account: str | None = Field(
        default=None,
        pattern=r"^acct_\w+$",
        description="The account's id, so that a key for another gives UNKNOWN and not FAIL",
        examples=["acct_replace_me"],
    )
    order_metadata: str = Field(
        default="order_id",
        min_length=1,
        description="The metadata key that names a payment's order",
    )

    @property
    def names_account(self) -> bool:
        return bool(self.account)


STRIPE = Vendor(
    serves=(Payment, Refund, Dispute, Customer, Subscription, Cancellation, Expiry, Invoice),
    options=StripeOptions,
    reads=(
        "GET /v1/account",
        r"GET /v1/refunds(/\w+)?",
        r"GET /v1/charges(/\w+)?",
        "GET /v1/disputes",
        "GET /v1/events",
        "GET /v1/payment_intents/search",
        r"GET /v1/subscriptions(/\w+)?",
        "GET /v1/invoices",
    ),
    variables=("STRIPE_API_KEY",),
    footprint_fields={"metadata.*": ".+"},
    setup="set STRIPE_API_KEY",
    connect=f"{__name__}.connector:Stripe",
    probes=f"{__name__}.probes:probes",
    dashboard_links={
        "payments.refund": "https://dashboard.stripe.com/payments/{payment}",
        "payments.payment": "https://dashboard.stripe.com/payments/{id}",
        "payments.dispute": "https://dashboard.stripe.com/disputes/{id}",
        "billing.subscription": "https://dashboard.stripe.com/subscriptions/{id}",
        "billing.cancellation": "https://dashboard.stripe.com/subscriptions/{subscription}",
        "billing.invoice": "https://dashboard.stripe.com/invoices/{id}",
    },
    credentials="Set STRIPE_API_KEY to a restricted key with Read on Charges, Disputes, Events,"
    " PaymentIntents and Balance, or for subscriptions on Subscriptions, Invoices and Events",
    footprint_example={"metadata.agent": "my-agent"},
)
