"""Nights on which little has changed, beside the first run over the same actions."""

import random
from collections import Counter
from datetime import UTC, datetime

from benchmarks import _actions as actions
from benchmarks._measure import measure, open_world, times
from benchmarks.coinbase import trade
from tests.harness import DAY, HOUR
from tests.shipping import Shipping
from tests.support import Support, paid_back
from tests.workplace import ScimWorkplace, Workplace
from tests.world import FOOTPRINT, World, limits

TONIGHT = datetime.now(UTC)
JUDGED = "SELECT count(*) FROM findings WHERE run_id = (SELECT max(id) FROM runs)"


def night(label, world, days_ago, claims=(), expect=0):
    """Gives its CPU seconds."""
    now, size = TONIGHT - days_ago * DAY, world.db.stat().st_size if world.db.exists() else 0
    asked = []
    for name, fake in world.fakes.items():
        fake.now, fake.fault = now, lambda _, name=name: asked.append(name)
    cpu = measure(label, world, "run", claims=claims, expect=expect, now=now)
    if size:
        shares = ", ".join(f"{name} {number:,}" for name, number in Counter(asked).most_common())
        grown = (world.db.stat().st_size - size) // 1000
        print(f"| judged {world.sql(JUDGED)[0][0]:,}; grew {grown:,} KB; {shares} | | | | |")
    return cpu


def watched(count, days=24, age=5):
    """Times of actions whose short deadlines have passed, and whose watches go on."""
    return [at - age * DAY for at in times(random.Random(0), count, days)]


def changed_refunds(count):
    """Gives the CPU seconds of the first run, and of a night on which one in 1,000 has failed."""
    with open_world(Support, real_limits=False) as support:
        support.settings, made = actions.STRIPE_FOOTPRINT, []
        for at in watched(count):
            made.append((*support.pay_back(at), at))
        claims = [paid_back(f"p{n}", *each) for n, each in enumerate(made)]
        first = night(f"{count:,} refunds: the first run", support, 2, claims)
        night("a night with no change", support, 1)
        for refund, _, _ in random.Random(1).sample(made, -(-count // 1000)):
            support.stripe.set_status(refund, TONIGHT - 5 * HOUR, "failed")
        later = night("a night on which 0.1% have failed", support, 0.1, expect=1)
        today = actions.partial_refunds(support, times(random.Random(2), count // 24, 1))
        today = [claim | {"action_id": f"new-{claim['action_id']}"} for claim in today]
        night(f"a night with a day's {len(today):,} new claims", support, 0, today, expect=1)
        return first, later


def share_of_first_run(*counts):
    """Start-up is what the same night takes with 100 refunds watched."""
    _, start_up = changed_refunds(100)
    for count in counts:
        first, later = changed_refunds(count)
        share = (later - start_up) / (first - start_up)
        print(f"| which is {share:.1%} of the first run, start-up aside | | | | |", flush=True)


def steady_state(a_day):
    """A day's claims arrive, an earlier day's duplicates are ruled out, and a day's turn final."""
    with open_world(Support, real_limits=False) as support:
        month = list(times(random.Random(0), 31 * a_day, 31))
        claims = actions.partial_refunds(support, month)
        earlier = sum(at < TONIGHT - DAY for at in month)
        night(f"{a_day:,} refunds a day for 30 days", support, 1, claims[:earlier])
        night("the next night, with that day's claims", support, 0, claims[earlier:])


def quiet_night(label, harness, make_claims, count, tonight=lambda world: None, days=24, age=5):
    with open_world(harness, real_limits=False) as world:
        claims = make_claims(world, watched(count, days, age))
        night(f"{label}: {count:,}, first run", world, 0.25, claims)
        tonight(world)
        night("a night with no change", world, 0)


def no_events(support):
    support.stripe.permissions.remove("events")


def no_export(support):
    support.zendesk.admin = False


def other_trade(support):
    for n, at in enumerate(times(random.Random(1), 1000, 0.15)):
        support.shopify.fulfil(support.shopify.order(at, email=f"buyer{n}@example.com"), at)


def trades(world, times):
    world.settings = limits("max_daily = { USD = 1e9 }") + FOOTPRINT
    return [claim for _, claim in trade(world.coinbase, times, named=True)]


def other_checks():
    quiet_night("`payment_refund`, no events", Support, actions.partial_refunds, 10_000, no_events)
    quiet_night("`refund_workflow`", Support, actions.refunds, 3000)
    quiet_night("the same, joined by metadata", Support, actions.refunds_by_metadata, 3000)
    quiet_night("the same, on Shopify Payments", Support, actions.shop_refunds, 3000)
    quiet_night("`order_cancellation`", Support, actions.cancellations, 3000, other_trade)
    quiet_night("`ticket_resolution`", Support, actions.tickets, 3000, days=1, age=1)
    quiet_night("the same, no export", Support, actions.tickets, 3000, no_export, days=1, age=1)
    quiet_night("`access_grant_workflow`", Workplace, actions.grants, 1500)
    quiet_night("the same, with SCIM", ScimWorkplace, actions.grants, 1500)
    quiet_night("`deploy_workflow`", Shipping, actions.deploys, 280, days=0.3, age=0.3)
    quiet_night("`coinbase_agent_trade`", World, trades, 10_000, days=4, age=2)


def main():
    share_of_first_run(10_000, 100_000)
    steady_state(1000)
    other_checks()
