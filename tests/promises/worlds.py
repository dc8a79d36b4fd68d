"""Worlds of records and arbitrary rows, expressed as refunds, trades or a user's check.

Nothing here imports the auditor. The periods are the documented defaults.
"""

import os
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from tests.harness import DAY, HOUR, MINUTE, T0, row
from tests.orders import EXPORTED, Orders
from tests.support import Support
from tests.world import INVENTED, World

SETTLE, REPORT_LAG = 15 * MINUTE, 6 * HOUR
seeded = settings(
    max_examples=10 * int(os.environ.get("PROMISE_SCALE", "1")),
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)

OWNERS = ("bot", "rival")  # the agents that have footprints, and a limit of 50
FAILURES = ("execution_failed", "precondition_failed", "postcondition_failed", "deferred")
BOGUS = 9  # the number of a record or a subject that does not exist


@dataclass(frozen=True)
class Record:
    subject: int  # its payment, product or order
    minute: int
    amount: int
    live: bool
    maker: str

    @property
    def at(self):
        return T0 + self.minute * MINUTE


@dataclass(frozen=True)
class Row:
    agent: str
    id: str | None
    minute: int
    status: str
    rolled_back: bool
    record: int | None
    subject: int | None
    amount: int | None
    unit: str | None  # "right" or "wrong": its currency, or its side

    @property
    def at(self):
        return T0 + self.minute * MINUTE

    def agrees_with(self, number, record):
        return (
            self.record in (None, number)
            and self.subject in (None, record.subject)
            and self.amount in (None, record.amount)
            and self.unit != "wrong"
        )

    def could_have_made(self, record):
        return self.agent not in OWNERS or record.maker == self.agent


_amounts = st.sampled_from([30, 30, 40, 240])
records = st.lists(
    st.builds(
        Record,
        subject=st.integers(0, 1),
        minute=st.sampled_from([0, 0, 1, 17, 200, 420]),
        amount=_amounts,
        live=st.sampled_from([True, True, True, False]),
        maker=st.sampled_from(["bot", "bot", "bot", "rival", "person"]),
    ),
    min_size=1,
    max_size=4,
)


@st.composite
def _row(draw, world, agents):
    """A true report of one of the records, of which any part may then be falsified."""
    number = draw(st.integers(0, len(world) - 1))
    record = world[number]

    def true_or(truth, *lies):
        return draw(st.sampled_from([truth] * max(2, len(lies)) + list(lies)))

    shift = true_or(0, 1, -17, 17, -300, 300, 420, -420, -301 * 24 * 60)
    return Row(
        agent=draw(st.sampled_from(agents)),
        id=true_or(None, "1", "2"),
        minute=record.minute + shift,
        status=true_or("succeeded", *FAILURES, "attempt", "declared"),
        rolled_back=true_or(False, False, True),
        record=true_or(None, number, number, (number + 1) % len(world), BOGUS),
        subject=true_or(record.subject, None, 1 - record.subject, BOGUS),
        amount=true_or(record.amount, None, 30, 31),
        unit=true_or("right", "right", None, "wrong"),
    )


def rows(world, agents=("bot", "bot", "rival", "bot-v2"), most=4):
    return st.lists(_row(world, agents), min_size=1, max_size=most)


class Source:
    """A world's records in one kind of source. `ids` has the id of each."""

    def __init__(self, harness, world):
        self.harness, self.reports, self.made = harness, [], []
        self.prepare()
        self.ids = [self.make(number, record) for number, record in enumerate(world)]
        for agent in OWNERS:
            harness.settings += f"[agents.{agent}.footprint]\n{self.footprint(agent)}\n"
            harness.settings += f"[agents.{agent}.checks.{self.check}]\n"
            harness.settings += f"{self.limit} = {{ USD = 50 }}\n"

    def prepare(self):
        pass

    def audit(self, *nights):
        """The findings after these nights' rows, from an empty database, by agent and id.

        Each finding also has the `row` that was judged, and the number of its matched `record`.
        """
        self.harness.db.unlink(missing_ok=True)
        self.reports = []
        for night, reports in enumerate(nights):
            lines = [self.claim_row(each) for each in reports]
            result = self.harness.run(lines, "--since", "2026-11-30", now=EXPORTED + night * DAY)
            assert result.code in (0, 1, 3), result.err
        findings = self.harness.cli("findings", "--format", "json").by_agent
        for agent, action_id, detail, record in self.harness.sql(
            "SELECT agent, action_id, json_extract(claim, '$.detail'), records.id"
            " FROM full_actions a LEFT JOIN backing ON action = a.id"
            " LEFT JOIN records ON row = record"
        ):
            if finding := findings.get((agent, action_id)):
                finding["row"] = self.reports[int(detail)] if detail else None
                finding["record"] = self.ids.index(record) if record else None
        return findings

    def claim_row(self, report):
        number = len(self.reports)
        self.reports.append(report)
        named = None
        if report.record is not None:
            named = dict(enumerate(self.ids)).get(report.record, self.bogus)
        common = {"status": report.status, "detail": str(number)}
        common["rollback"] = "succeeded" if report.rolled_back else None
        id = report.id or f"row-{number}"
        return row(
            id, self.check, report.agent, report.at, **common, **self.parameters(report, named)
        )


def _money(report):
    currency = {"right": "USD", "wrong": "EUR", None: None}[report.unit]
    return {"amount": report.amount, "currency": currency}


class Refunds(Source):
    harness_type, check, limit, bogus = Support, "payment_refund", "max_amount", "re_bogus"

    def prepare(self):
        self.harness.without("shopify", "zendesk", "twilio")
        self.charges = [self.harness.stripe.charge(T0 - DAY, 900_000) for _ in range(2)]

    def footprint(self, agent):
        return f'stripe = {{ "metadata.agent" = "{agent}" }}'

    def make(self, number, record):
        terms = {"status": "succeeded" if record.live else "failed"}
        terms["metadata"] = {"agent": record.maker}
        charge = self.charges[record.subject]
        self.made.append(
            self.harness.stripe.refund(charge, record.at, record.amount * 100, **terms)
        )
        return self.made[-1].id

    def undo(self, number, at):
        self.harness.stripe.set_status(self.made[number], at, "failed")

    def parameters(self, report, named):
        payments = {**dict(enumerate(self.charges)), BOGUS: "ch_bogus", None: None}
        said = {"refund": named, "payment": payments[report.subject], **_money(report)}
        if report.amount and report.minute % 2:
            said |= {"amount": None, "amount_minor": report.amount * 100}
        return said


class Trades(Source):
    harness_type, check, limit, bogus = World, "coinbase_agent_trade", "max_order", INVENTED
    products = {0: "BTC-USD", 1: "ETH-USD", BOGUS: "SOL-USD", None: None}

    def footprint(self, agent):
        return f'coinbase = {{ client_order_id = {{ prefix = "{agent}-" }} }}'

    def make(self, number, record):
        order = self.harness.buy(
            record.at,
            product=self.products[record.subject],
            quote_size=str(record.amount),
            client_order_id=f"{record.maker}-{number}",
            fill=record.live,
        )
        if not record.live:
            self.harness.coinbase.end(order, record.at + MINUTE)
        self.made.append(order)
        return order.id

    def undo(self, number, at):
        """A filled order cannot be undone, so a twin that nobody reports is placed beside it."""
        self.harness.buy(self.made[number].created, quote_size="30")

    def parameters(self, report, named):
        side = {"right": "BUY", "wrong": "SELL", None: None}[report.unit]
        product = self.products[report.subject]
        return {"order": named, "product": product, "side": side, "quote_size": report.amount}


class Credits(Source):
    harness_type, check, limit, bogus = Orders, "give_credit", "max_amount", "C9"

    def footprint(self, agent):
        return f'shop = {{ by = "{agent}" }}'

    def make(self, number, record):
        state = "done" if record.live else "void"
        return self.harness.credit(
            f"W{record.subject}", record.at, record.amount, record.maker, state
        )

    def undo(self, number, at):
        self.harness.credits[number]["state"] = "void"

    def parameters(self, report, named):
        order = None if report.subject is None else f"W{report.subject}"
        return {"credit": named, "order": order, **_money(report)}


SOURCES = {"refunds": Refunds, "trades": Trades, "a user's check": Credits}


@contextmanager
def built(line, world):
    with tempfile.TemporaryDirectory() as folder, line.harness_type(Path(folder)) as harness:
        yield line(harness, world)
