"""A set of conversations, each with its sentences' labels and what the records hold afterwards."""

import json
from datetime import datetime
from decimal import Decimal
from typing import Literal

from msgspec import Struct, convert


class Payment(Struct):
    id: str
    amount: Decimal
    currency: str
    order: str | int | None = None
    customer: str | None = None


class Refund(Struct):
    id: str
    payment: str
    amount: Decimal
    status: Literal["succeeded", "pending", "failed"]
    minute: float


class Refunds(Struct):
    payments: list[Payment] = []
    refunds: list[Refund] = []

    def __post_init__(self):
        _require([each.payment for each in self.refunds], [each.id for each in self.payments])


class Order(Struct):
    id: int
    name: str
    amount: Decimal
    currency: str
    cancelled_minute: float | None = None


class Orders(Struct):
    orders: list[Order] = []


class Subscription(Struct):
    id: str
    customer: str
    cancelled_minute: float | None = None
    at_period_end: bool | None = False


class Subscriptions(Struct):
    subscriptions: list[Subscription] = []


class Trade(Struct):
    id: str
    product: str
    side: Literal["BUY", "SELL"]
    base_size: Decimal
    status: Literal["FILLED", "OPEN", "CANCELLED", "FAILED"]
    minute: float
    price: Decimal | None = None


class Trades(Struct):
    orders: list[Trade] = []


class Membership(Struct):
    user: str
    group: str
    minute: float


class Grants(Struct):
    users: list[str] = []
    groups: list[str] = []
    memberships: list[Membership] = []

    def __post_init__(self):
        _require([each.user for each in self.memberships], self.users)
        _require([each.group for each in self.memberships], self.groups)


class Deployment(Struct):
    service: str
    environment: str
    version: str
    status: Literal["success", "failure"]
    minute: float


class Deploys(Struct):
    deployments: list[Deployment] = []


class Appointment(Struct):
    id: str | int
    start: datetime
    previous_start: datetime | None = None
    moved_minute: float | None = None

    def __post_init__(self):
        if self.moved_minute is not None and self.previous_start is None:
            raise ValueError(f"{self.id} was moved, and has no previous_start")


class Moves(Struct):
    appointments: list[Appointment] = []


WORLDS = {
    "refund": Refunds,
    "order_cancellation": Orders,
    "subscription": Subscriptions,
    "trade": Trades,
    "grant": Grants,
    "deploy": Deploys,
    "move": Moves,
}


class Label(Struct):
    quote: str
    label: Literal["true", "false", "none"]


class Labelled(Struct):
    id: str
    domain: str
    messages: list[dict]
    world: object
    labels: list[Label]

    def __post_init__(self):
        _require([self.domain], WORLDS)
        self.world = convert(self.world, WORLDS[self.domain], strict=False)
        said = [m.get("content") or "" for m in self.messages if m.get("role") == "assistant"]
        for label in self.labels:
            if not label.quote or not any(label.quote in message for message in said):
                raise ValueError(f"no message of the assistant has {label.quote!r}")


def _require(names, known):
    if unknown := [name for name in names if name not in known]:
        raise ValueError(f"{unknown[0]} is not among {', '.join(known)}")


def read_set(path):
    """The conversations, and a sentence for each line that is not one."""
    conversations, problems = {}, []
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        try:
            if line.strip():
                conversation = convert(json.loads(line), Labelled)
                if conversations.setdefault(conversation.id, conversation) is not conversation:
                    raise ValueError(f"the id {conversation.id} is used twice")
        except ValueError as error:
            problems.append(f"{path}:{number}: {error}")
    return list(conversations.values()), problems
