"""The `billing` role: subscriptions, their cancellations and their invoices."""

from datetime import datetime
from typing import ClassVar, Literal

from auditor.model.records import Record
from auditor.model.values import Money, Unknown, format_value

SubscriptionStatus = Literal["live", "ending", "ended"]
Timing = Literal["now", "period_end", "another_date"]


class Subscription(Record, frozen=True, kw_only=True):
    """A subscription is live until it is cancelled, even while it is paused or unpaid."""

    type_name: ClassVar[str] = "billing.subscription"

    customer: str | Unknown
    status: SubscriptionStatus | Unknown

    def is_immutable(self) -> bool:
        return self.status == "ended"


class OfSubscription(Record, frozen=True, kw_only=True):
    keys: ClassVar[tuple[str, ...]] = ("subscription",)

    subscription: str

    def is_immutable(self) -> bool:
        return True


class Cancellation(OfSubscription, frozen=True, kw_only=True):
    """A request to end a subscription. It stays done if the subscription is later resumed."""

    type_name: ClassVar[str] = "billing.cancellation"
    labels: ClassVar[dict[str, str]] = {"when": "timing"}

    when: Timing
    ends_at: datetime

    def describe(self) -> str:
        return f"cancellation of {self.subscription}"

    def progress(self) -> str:
        return "complete" if self.when == "now" else f"set for {format_value(self.ends_at)}"


class Expiry(OfSubscription, frozen=True, kw_only=True):
    """The moment when a subscription ended, for whatever reason."""

    type_name: ClassVar[str] = "billing.expiry"

    def describe(self) -> str:
        return f"end of {self.subscription}"


class Invoice(OfSubscription, frozen=True, kw_only=True):
    """An invoice on which the customer paid something. Its time is that of the payment."""

    type_name: ClassVar[str] = "billing.invoice"

    amount: Money
    pays_until: datetime | Unknown  # the end of the latest period that it charges for

    def describe(self) -> str:
        return f"invoice {self.id} of {format_value(self.amount)}"
