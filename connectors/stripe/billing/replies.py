"""The parts of Stripe's subscriptions and invoices that we use."""

from typing import Annotated

from pydantic import BaseModel, Field

from auditor.connectors.stripe.replies import Object

Seconds = Annotated[int, Field(ge=0, lt=2**33)]


class SubscriptionItem(BaseModel):
    current_period_end: Seconds | None = None


class SubscriptionItems(BaseModel):
    data: list[SubscriptionItem]


class CancellationDetails(BaseModel):
    reason: str | None = None


class SubscriptionReply(Object):
    status: str
    customer: str | None = None
    customer_account: str | None = None
    cancel_at_period_end: bool
    cancel_at: Seconds | None
    canceled_at: Seconds | None
    ended_at: Seconds | None
    cancellation_details: CancellationDetails | None = None
    schedule: str | None = None
    items: SubscriptionItems
    # An event has the API version of its account. Before 2025-03-31, the period was given here.
    current_period_end: Seconds | None = None


class Snapshot(BaseModel):
    object: SubscriptionReply


class SubscriptionEvent(Object):
    data: Snapshot


class LinePeriod(BaseModel):
    start: Seconds
    end: Seconds


class Line(BaseModel):
    amount: int
    period: LinePeriod


class Lines(BaseModel):
    data: list[Line]
    has_more: bool


class StatusTransitions(BaseModel):
    paid_at: Seconds


class PaidInvoiceReply(Object):
    amount_paid: int
    currency: str
    status_transitions: StatusTransitions
    lines: Lines
