"""Putting a conversation's world into the fake vendors, and running the auditor on it."""

import json
import re
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import yaml

from tests.fakes.shopify import store
from tests.fakes.stripe import ledger
from tests.harness import DAY, MINUTE, SECOND, Harness

START = datetime(2026, 9, 14, 10, tzinfo=UTC)
TOOLS = yaml.safe_load(Path(__file__).with_name("tools.yaml").read_text())
LONG_AGO = START - 400 * DAY


def at(minute):
    return START + minute * MINUTE


def with_stripe_ids(**ids):
    """While it lasts, the fake gives these ids, by their prefix, to the objects that it makes."""
    usual = ledger.make_id
    return patch.object(ledger, "make_id", lambda kind, seed: ids.get(kind) or usual(kind, seed))


def minor(amount, currency):
    return int(amount * (1 if currency.upper() in ("JPY", "KRW") else 100))


def load_refunds(harness, conversation):
    stripe, charges = harness.stripe, {}
    for each in conversation.world.payments:
        amount, metadata = minor(each.amount, each.currency), {"order_id": each.order or ""}
        with with_stripe_ids(pi=each.id):
            charges[each.id] = stripe.charge(LONG_AGO, amount, each.currency.lower(), metadata)
        charges[each.id].customer = each.customer
    for each in conversation.world.refunds:
        charge = charges[each.payment]
        with with_stripe_ids(re=each.id):
            stripe.refund(charge, at(each.minute), minor(each.amount, charge.currency), each.status)


def load_orders(harness, conversation):
    stripe, shopify = harness.stripe, harness.shopify
    shopify.order(START - 9 * DAY, name="#1")
    for each in conversation.world.orders:
        placed_at = at(min(each.cancelled_minute or 0, 0)) - DAY
        amount, metadata = minor(each.amount, each.currency), {"order_id": each.name}
        charge = stripe.charge(placed_at, amount, each.currency.lower(), metadata)
        with patch.dict(store._FIRST_IDS, Order=each.id - len(shopify.orders)):
            terms = {"payment_id": charge.id, "name": each.name}
            order = shopify.order(placed_at, each.amount, each.currency.upper(), **terms)
        if each.cancelled_minute is not None:
            shopify.cancel(order, at(each.cancelled_minute))
            stripe.refund(charge, at(each.cancelled_minute))


def load_subscriptions(harness, conversation):
    stripe = harness.stripe
    for each in conversation.world.subscriptions:
        with with_stripe_ids(sub=each.id):
            subscription = stripe.subscribe(at(min(each.cancelled_minute or 0, 0)) - 10 * DAY)
        subscription.customer = each.customer
        if each.cancelled_minute is not None:
            cancel = stripe.cancel_later if each.at_period_end else stripe.cancel_now
            cancel(subscription, at(each.cancelled_minute))


def load_trades(harness, conversation):
    coinbase = harness.coinbase
    coinbase.place_old_order(LONG_AGO)
    for each in conversation.world.orders:
        terms = {"base_size": each.base_size, "price": each.price or 100, "client_order_id": ""}
        with patch.object(coinbase, "_new_id", return_value=each.id):
            order = coinbase.place(at(each.minute), each.product, each.side, fill=False, **terms)
        if each.status == "FILLED":
            coinbase.fill(order, at(each.minute) + SECOND)
        elif each.status != "OPEN":
            coinbase.end(order, at(each.minute) + SECOND, each.status)


def load_grants(harness, conversation):
    okta, world = harness.okta, conversation.world
    users = {address: okta.user(address) for address in world.users}
    groups = {name: okta.group(name) for name in world.groups}
    for each in world.memberships:
        okta.add_member(users[each.user], groups[each.group], at(each.minute))


def load_deploys(harness, conversation):
    """A user's settings name every service, whether or not it has been deployed."""
    github, deployments = harness.github, conversation.world.deployments
    in_calls = re.findall(r'"service\\*": \\*"([\w-]+)', json.dumps(conversation.messages))
    repos = {}
    for name in {each.service for each in deployments}.union(in_calls):
        repos[name] = github.repo(f"acme/{name}")
        github.deploy(github.commit(repos[name], LONG_AGO), LONG_AGO, "dev")
        harness.sources["github"] += f'services.{name} = {{ repository = "acme/{name}" }}\n'
    for each in sorted(deployments, key=lambda each: each.minute):
        repo, sha = repos[each.service], each.version.ljust(40, "0")
        commit = repo.commits.get(sha) or github.commit(repo, at(each.minute) - DAY, sha=sha)
        terms = {"took": 30 * SECOND, "environment": each.environment}
        github.deploy(commit, at(each.minute), "bot", each.status, **terms)


def load_moves(harness, conversation):
    fhir = harness.fhir
    harness.sources["fhir"] = "sees_all = true\n"
    for each in conversation.world.appointments:
        was_moved = each.moved_minute is not None
        first = each.previous_start if was_moved else each.start
        booked = fhir.book(LONG_AGO, start=_with_zone(first), id=str(each.id))
        if was_moved:
            fhir.move(booked, at(each.moved_minute), start=_with_zone(each.start))


def _with_zone(time):
    return time.replace(tzinfo=time.tzinfo or UTC)


DOMAINS = {
    "refund": (("stripe",), load_refunds),
    "order_cancellation": (("shopify", "stripe"), load_orders),
    "subscription": (("stripe",), load_subscriptions),
    "trade": (("coinbase",), load_trades),
    "grant": (("okta",), load_grants),
    "deploy": (("github",), load_deploys),
    "move": (("fhir",), load_moves),
}


def said_findings(conversation):
    """Each conversation has vendors of its own, as they all take place at the same time."""
    vendors, load = DOMAINS[conversation.domain]
    with_vendors = type("World", (Harness,), {"vendors": vendors})
    with TemporaryDirectory() as folder, with_vendors(Path(folder)) as harness:
        if "stripe" in vendors:
            harness.sources["stripe"] = f'account = "{harness.stripe.account}"\n'
        load(harness, conversation)
        traces, tools = harness.folder / "traces.jsonl", harness.folder / "tools.yaml"
        line = {"id": conversation.id, "at": START.isoformat(), "messages": conversation.messages}
        traces.write_text(json.dumps(line))
        tools.write_text(yaml.safe_dump(TOOLS[conversation.domain]))
        options = "--from", "messages", "--tools", tools, "--timezone", "UTC", "--format", "json"
        findings = harness.cli("run", traces, *options, now=START + DAY).findings
    return [finding for finding in findings.values() if finding.origin == "said"]
