"""The `payments` role: where the money moved."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import reduce
from typing import ClassVar, Literal

from auditor.model.records import Record
from auditor.model.values import EXACT, Money, Unknown, format_value, join_words

RefundStatus = Literal["succeeded", "pending", "failed", "cancelled", "released"]
DisputeKind = Literal["chargeback", "inquiry"]


class Payment(Record, frozen=True, kw_only=True):
    """A payment is done once it is captured, and void if it failed."""

    type_name: ClassVar[str] = "payments.payment"
    keys: ClassVar[tuple[str, ...]] = ("ids", "order_ref")
    labels: ClassVar[dict[str, str]] = {"ids": "id"}

    ids: tuple[str, ...]  # the payment's id, and any other id that the source has for it
    order_ref: str | None = None  # the order's id or name, from the payment's metadata
    amount: Money
    refunded: Money | None = None  # the source's own running total, if it keeps one
    disputed: bool | None = None

    def describe(self) -> str:
        return f"payment of {format_value(self.amount)}"

    def progress(self) -> str:
        words = {"done": "captured", "in_flight": "not captured", "void": "failed"}
        return super().progress() if isinstance(self.state, Unknown) else words[self.state]


class Customer(Record, frozen=True, kw_only=True):
    type_name: ClassVar[str] = "payments.customer"

    payments: tuple[str, ...]  # the id of each payment that they have made


class Refund(Record, frozen=True, kw_only=True):
    """A refund that was seen to succeed stays done. Its status tells if it failed afterwards.

    A source may list the release of a hold as a refund. Such a refund is void, with the status
    `released`, as the customer had never paid the money.
    """

    type_name: ClassVar[str] = "payments.refund"
    keys: ClassVar[tuple[str, ...]] = ("payments",)
    labels: ClassVar[dict[str, str]] = {
        "payments": "payment",
        "amounts": "amount",
        "currencies": "currency",
        "shown": "amount in the customer's currency",
    }

    payments: tuple[str, ...]  # every id of the refunded payment, its main id first
    amount: Money  # in the currency that the merchant set the price in
    shown: Money | None = None  # in the customer's currency, if the source converted it
    minor_units: Decimal | Unknown = Unknown("only Stripe gives amounts in minor units")
    status: RefundStatus | Unknown
    metadata: Mapping[str, str] = {}  # only the entries that a footprint tests
    app: str | Unknown = ""
    may_be_release: bool = False  # the source does not say whether it only released a hold

    @property
    def payment(self) -> str | None:
        return self.payments[0] if self.payments else None

    @property
    def amounts(self) -> tuple[Money, ...]:
        return (self.amount, self.shown) if self.shown else (self.amount,)

    @property
    def currency(self) -> str:
        return self.amount.currency

    @property
    def customer_currency(self) -> str:
        return (self.shown or self.amount).currency

    @property
    def currencies(self) -> tuple[str, ...]:
        return tuple(money.currency for money in self.amounts)

    @property
    def live(self) -> bool | Unknown:
        status = self.status
        return status if isinstance(status, Unknown) else status in ("succeeded", "pending")

    @property
    def in_parts(self) -> bool:
        return len(self.parts()) > 1

    @property
    def part_count(self) -> Decimal:
        return Decimal(len(self.parts()))

    @property
    def part_amounts(self) -> tuple[Money, ...]:
        """The amounts of the whole, and of each part."""
        return self.amounts

    @classmethod
    def combined(cls, parts: Sequence["Refund"]) -> "Refund | None":
        """The whole is pending while any part is, and has failed if any part has."""
        first, amount = parts[0], _total([part.amount for part in parts])
        if amount is None:
            return None
        units = [part.minor_units for part in parts if isinstance(part.minor_units, Decimal)]
        return _RefundInParts(
            id=first.id,
            at=max(part.at for part in parts),
            state=next((part.state for part in parts if part.state != "done"), first.state),
            payments=tuple(payment for part in parts for payment in part.payments),
            amount=amount,
            shown=_total([part.shown for part in parts]),
            minor_units=sum(units, Decimal(0)) if len(units) == len(parts) else first.minor_units,
            status=min((part.status for part in parts), key=_status_rank),
            metadata=first.metadata,
            app=first.app,
            refunds=tuple(parts),
        )

    def needs_report(self) -> bool:
        """Nobody is blamed for what may be a release, unless it has an agent's metadata."""
        return self.status != "released" and not (self.may_be_release and not self.metadata)

    def describe(self) -> str:
        noun = "released hold" if self.status == "released" else "refund"
        return f"{noun} of {format_value(self.amount)}"

    def progress(self) -> str:
        if self.status == "released":
            return "no refund, as that money was never collected"
        if self.state == "done":
            return "paid out" if self.live else f"{format_value(self.status)} after being paid out"
        status = format_value(self.status)
        return {"pending": "still pending", "failed": "marked failed"}.get(status, status)


class _RefundInParts(Refund, frozen=True, kw_only=True):
    """One refund of an order that went back to several payments."""

    refunds: tuple[Refund, ...]

    @property
    def part_amounts(self) -> tuple[Money, ...]:
        return (*self.amounts, *(money for part in self.refunds for money in part.amounts))

    def parts(self) -> Sequence[Record]:
        return self.refunds

    def describe(self) -> str:
        parts = join_words([format_value(part.amount) for part in self.refunds])
        return f"{super().describe()} ({parts})"


def _total(amounts: Sequence[Money | None]) -> Money | None:
    """The sum, or None if an amount is missing or the currencies differ."""
    given = [money for money in amounts if money]
    if len(given) < len(amounts) or len({money.currency for money in given}) > 1:
        return None
    return Money(reduce(EXACT.add, (money.amount for money in given)), given[0].currency)


def _status_rank(status: RefundStatus | Unknown) -> int:
    """The worst comes first: a failure, a status that is not known, pending, and succeeded."""
    return 1 if isinstance(status, Unknown) else {"pending": 2, "succeeded": 3}.get(status, 0)


class Dispute(Record, frozen=True, kw_only=True):
    type_name: ClassVar[str] = "payments.dispute"
    keys: ClassVar[tuple[str, ...]] = ("payments",)

    payments: tuple[str, ...]
    kind: DisputeKind | Unknown  # an inquiry moves no money
    won: bool

    def describe(self) -> str:
        noun = "dispute" if isinstance(self.kind, Unknown) else self.kind
        return f"{noun} {self.id}"
