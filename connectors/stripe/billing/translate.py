"""From Stripe's subscriptions and invoices to billing records."""

from datetime import UTC, datetime

from auditor.connectors.records.billing import (
    Cancellation,
    Expiry,
    Invoice,
    Subscription,
    SubscriptionStatus,
    Timing,
)
from auditor.connectors.stripe.billing.replies import (
    LinePeriod,
    PaidInvoiceReply,
    SubscriptionReply,
)
from auditor.connectors.stripe.translate import to_money
from auditor.model.values import Unknown

_LIVE = ("incomplete", "trialing", "active", "past_due", "unpaid", "paused")
_ENDED = ("canceled", "incomplete_expired")
_BY_STRIPE = ("payment_failed", "payment_disputed", "canceled_by_retention_policy")
_AT_ONCE = 60  # A subscription that ends within this many seconds of the request ends now.


def _time(seconds: int) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def to_subscription(reply: SubscriptionReply) -> Subscription:
    customer = reply.customer or reply.customer_account
    return Subscription(
        id=reply.id,
        at=_time(reply.created),
        customer=customer or Unknown(f"Stripe names no customer for {reply.id}"),
        status=_status(reply),
    )


def _status(reply: SubscriptionReply) -> SubscriptionStatus | Unknown:
    if reply.status in _ENDED:
        return "ended"
    if reply.status not in _LIVE:
        return Unknown(f"Stripe gives {reply.id} the unfamiliar status {reply.status!r}")
    if reply.cancel_at or reply.cancel_at_period_end:
        return "ending"
    if reply.schedule:
        return Unknown(f"the schedule {reply.schedule}, which is not read, may end {reply.id}")
    return "live"


def to_expiry(reply: SubscriptionReply) -> Expiry | None:
    if reply.status not in _ENDED:
        return None
    ended = max(reply.created, reply.ended_at or 0, reply.canceled_at or 0)
    return Expiry(id=reply.id, at=_time(ended), subscription=reply.id)


def to_cancellation(reply: SubscriptionReply) -> Cancellation | None:
    """The latest request to cancel, unless it was withdrawn or was Stripe's own doing."""
    asked, details = reply.canceled_at, reply.cancellation_details
    if not asked or (details and details.reason in _BY_STRIPE):
        return None
    given = (reply.current_period_end, *(item.current_period_end for item in reply.items.data))
    period_ends = [end for end in given if end]
    end = reply.ended_at or reply.cancel_at
    if not end and reply.cancel_at_period_end:
        end = min(period_ends, default=None)
    if not end:
        return None
    when: Timing = "another_date"
    if reply.ended_at and end - asked <= _AT_ONCE:
        when = "now"
    elif reply.cancel_at_period_end or end in period_ends:
        when = "period_end"  # With flexible billing, only cancel_at is set.
    # Times are in whole seconds, so the timing tells two requests of one second apart.
    return Cancellation(
        id=f"{reply.id}/{asked}/{when}",
        at=_time(asked),
        subscription=reply.id,
        when=when,
        ends_at=_time(end),
    )


def to_invoice(reply: PaidInvoiceReply, subscription: str) -> Invoice:
    lines = reply.lines.data
    credited = [line.period for line in lines if line.amount < 0]
    charged = (_charged_until(line.period, credited) for line in lines if line.amount > 0)
    too_long = Unknown(f"the invoice {reply.id} has more lines than Stripe lists with it")
    return Invoice(
        id=reply.id,
        at=_time(reply.status_transitions.paid_at),
        subscription=subscription,
        amount=to_money(reply.amount_paid, reply.currency),
        pays_until=too_long if reply.lines.has_more else _time(max(charged, default=0)),
    )


def _charged_until(charged: LinePeriod, credited: list[LinePeriod]) -> int:
    """A last invoice may charge an upgrade to the period's end, and credit the unused part."""
    unused = (each.start for each in credited if each.end == charged.end)
    return max((start for start in unused if start > charged.start), default=charged.end)
