"""A night on which nothing has changed, with a month of actions still watched."""

import random
from collections import Counter
from datetime import UTC, datetime

from benchmarks.measure import measure, stage, times
from tests.harness import DAY
from tests.shipping import GITHUB_FOOTPRINT, Shipping, deployed
from tests.support import STRIPE_FOOTPRINT, Support, cancelled, paid_back, refunded, solved
from tests.workplace import ScimWorkplace, Workplace, granted


def partial_refunds(s, month):
    s.settings = STRIPE_FOOTPRINT
    return [paid_back(f"p{n}", *s.pay_back(at), at) for n, at in enumerate(month)]


def refunds(s, month):
    s.settings = STRIPE_FOOTPRINT
    return [refunded(f"r{at}", s.refund(s.sell(at - 5 * DAY), at), at) for at in month]


def refunds_by_metadata(s, month):
    s.settings, claims = STRIPE_FOOTPRINT, []
    for at in month:
        sale = s.sell(at - 5 * DAY, payment_id=None)
        s.stripe.tag(sale.charge, at - 5 * DAY, {"order_id": sale.order.name})
        claims.append(refunded(f"r{at}", s.refund(sale, at), at))
    return claims


def shop_refunds(s, month):
    s.without("stripe")
    sales = {at: s.sell(at - 5 * DAY, gateway="shopify_payments", payment_id=None) for at in month}
    return [refunded(f"r{at}", s.refund(sale, at, ["refund"]), at) for at, sale in sales.items()]


def cancellations(s, month):
    claims = []
    for n, at in enumerate(month):
        sale = s.sell(at - DAY)
        s.shopify.cancel(sale.order, at)
        s.zendesk.reply(sale.ticket, at)
        claims.append(cancelled(f"c{n}", sale, at, ticket=sale.ticket))
    return claims


def tickets(s, month):
    claims = []
    for n, at in enumerate(month):
        ticket = s.zendesk.ticket(at - DAY, f"customer{n}@example.com")
        s.zendesk.solve(ticket, at)
        claims.append(solved(f"t{n}", ticket, at))
    return claims


def grants(w, month):
    w.watch_it_bot()
    for _ in month:
        w.colleague()
    return [granted(f"g{n}", w.give_access(at=at), at) for n, at in enumerate(month)]


def deploys(d, month):
    d.github.rate_limit, now = 10**9, datetime.now(UTC)
    d.allow(len(month))
    d.settings += GITHUB_FOOTPRINT
    change = {"raised": now - 34 * DAY, "start_date": now - 33 * DAY}
    fleet = [d.service(f"service-{n}", 'job = "deploy"', now, change) for n in range(10)]
    return [deployed(f"d{n}", fleet[n % 10].deploy(at)) for n, at in enumerate(month)]


def night(label, world, work, count, tonight=lambda w: None, days=29.9):
    """The actions were judged last night, and the oldest day of those watched turns final."""
    with stage(world, real_limits=False) as w:
        month = [at - DAY for at in times(random.Random(0), count, days)]
        w.run(work(w, month), now=datetime.now(UTC) - DAY)
        w.requests()
        asked = []
        for name, fake in w.fakes.items():
            fake.now, fake.fault = datetime.now(UTC) + DAY, lambda _, name=name: asked.append(name)
        tonight(w)
        measure(f"{label}: {count:,} over {days:.0f} days", w, "run")
        shares = ", ".join(f"{name} {number:,}" for name, number in Counter(asked).most_common())
        print(f"| of which {shares} | | | | |", flush=True)


def no_events(s):
    s.stripe.permissions.remove("events")


def no_export(s):
    s.zendesk.admin = False


def other_trade(s):
    for n, at in enumerate(times(random.Random(1), 1000, 0.9)):
        s.shopify.fulfil(s.shopify.order(at, email=f"buyer{n}@example.com"), at)


def main():
    night("`payment_refund`", Support, partial_refunds, 30_000)
    night("the same, without Stripe's events", Support, partial_refunds, 30_000, no_events)
    night("`refund_workflow`", Support, refunds, 3000)
    night("the same, joined by metadata", Support, refunds_by_metadata, 3000)
    night("the same, on Shopify Payments", Support, shop_refunds, 3000)
    night("`order_cancellation`", Support, cancellations, 3000)
    night("the same, with 1,000 other orders today", Support, cancellations, 3000, other_trade)
    night("`ticket_resolution`", Support, tickets, 3000)
    night("the same, without Zendesk's export", Support, tickets, 3000, no_export)
    night("`access_grant_workflow`", Workplace, grants, 1500)
    night("the same, with SCIM", ScimWorkplace, grants, 1500)
    night("`deploy_workflow`", Shipping, deploys, 280, days=13)  # Prometheus keeps 15
