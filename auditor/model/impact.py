"""What a FAIL means beyond its verdict: the money that it puts at risk, and what is related."""

from decimal import Decimal
from typing import Literal

from msgspec import Struct

Risk = Literal["overpaid", "owed", "over_limit"]
RISKS: tuple[Risk, ...] = ("overpaid", "owed", "over_limit")
UNKNOWN_CURRENCY = "unknown"  # of a sum such as "$40", where no call or record says which dollar


class Share(Struct, frozen=True, array_like=True, gc=False):
    """One finding's part of the money at risk.

    Findings that are about the same money, such as one duplicate refund, name the same `pool`.
    Together they count for no more than the largest `pool_size` that any of them gives.
    """

    risk: Risk | Literal["due"]  # `due` money was rightly paid, whatever another finding says
    amount: Decimal
    currency: str
    pool: str
    pool_size: Decimal


class Impact(Struct, frozen=True, gc=False):
    shares: tuple[Share, ...] = ()
    # What else is of its event: the rows of records, such as duplicates, and the ids of the
    # agent's actions, such as the call behind a statement.
    related: tuple[int | str, ...] = ()


class AtRisk(Struct):
    """Amounts as exact text, by currency. No cent is in more than one of the first three."""

    overpaid: dict[str, str] = {}
    owed: dict[str, str] = {}
    over_limit: dict[str, str] = {}
    total: dict[str, str] = {}
