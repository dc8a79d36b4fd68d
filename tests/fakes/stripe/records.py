"""The objects of an account, each able to give its state at any time."""

import base64
import hashlib
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

UNPAID = {"failed", "canceled"}


def make_id(prefix, seed):
    digest = hashlib.blake2b(f"{prefix}{seed}".encode(), digest_size=18).digest()
    return f"{prefix}_{base64.b64encode(digest, b'xY').decode()}"


class Scope(NamedTuple):
    account: str
    livemode: bool


@dataclass(slots=True, eq=False)
class Record:
    id: str
    position: tuple
    scope: Scope = field(repr=False)
    at: datetime


@dataclass(slots=True, eq=False)
class Intent(Record):
    kind = "payment_intent"
    charges: list = field(default_factory=list, repr=False)
    updates: list = field(default_factory=list)

    def metadata_at(self, now):
        return {k: v for at, update in self.updates if at <= now for k, v in update.items()}

    def latest_charge(self, now):
        made = (charge for charge in self.charges if charge.at <= now)
        return max(made, key=lambda charge: charge.position)


@dataclass(slots=True, eq=False)
class Charge(Record):
    kind = "charge"
    amount: int
    currency: str
    metadata: dict
    description: str | None
    captured: bool
    status: str
    payment_intent: str | None
    refunds: tuple = field(default=(), repr=False)
    disputes: tuple = field(default=(), repr=False)
    updates: tuple = ()
    amount_captured: int | None = None  # if it is less than was authorised
    customer: str | None = None  # if it is not one who made this payment alone

    @property
    def customer_id(self):
        return self.customer or make_id("cus", self.payment_intent or self.id)

    def metadata_at(self, now):
        made = (update for at, update in self.updates if at <= now)
        return self.metadata | {k: v for update in made for k, v in update.items()}

    def amount_refunded(self, now, failed_count=False):
        made = (refund for refund in self.refunds if refund.at <= now)
        ignored = {"canceled"} if failed_count else UNPAID
        return sum(refund.amount for refund in made if refund.status_at(now) not in ignored)


@dataclass(slots=True, eq=False)
class Reversal(Record):
    charge: Charge = field(repr=False)
    amount: int
    history: list

    def status_at(self, now):
        return next(status for at, status in reversed(self.history) if at <= now)


@dataclass(slots=True, eq=False)
class Refund(Reversal):
    kind = "refund"
    metadata: dict
    reason: str | None
    presentment: tuple | None
    category: str = "refund"  # of its balance transaction


@dataclass(slots=True, eq=False)
class Dispute(Reversal):
    kind = "dispute"


@dataclass(slots=True, eq=False)
class Event(Record):
    kind = "event"
    type: str
    subject: Reversal | Charge
    change: tuple
