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


def refunds(s, month, named=False):
    s.settings, claims = STRIPE_FOOTPRINT, []
    for n, at in enumerate(month):
        sale = s.refund(s.sell(at - 5 * DAY), at)
        ids = {"refund": sale.refund, "ticket": sale.ticket, "message": sale.message}
        claims.append(refunded(f"r{n}", sale, at, **ids if named else {}))
    return claims


def named_refunds(s, month):
    return refunds(s, month, named=True)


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


def night(label, world, work, count, before=lambda w: None):
    """The actions were judged last night, and the oldest day of those watched turns final."""
    with stage(world, real_limits=False) as w:
        month = [at - DAY for at in times(random.Random(0), count, 29.9)]
        w.run(work(w, month), now=datetime.now(UTC) - DAY)
        w.requests()
        asked = Counter()
        for name, fake in w.fakes.items():
            fake.now, fake.fault = datetime.now(UTC) + DAY, lambda _, n=name: asked.update([n])
        before(w)
        measure(f"{label}, {count:,} in a month", w, "run")
        print(f"|   of which {', '.join(f'{n} {c:,}' for n, c in asked.most_common())} | | | | |")


def no_events(s):
    s.stripe.permissions.remove("events")


def no_export(s):
    s.zendesk.admin = False


def main():
    night("`payment_refund`", Support, partial_refunds, 30_000)
    night("the same, without Stripe's events", Support, partial_refunds, 30_000, no_events)
    night("`refund_workflow`", Support, named_refunds, 3000)
    night("the same, with no ids", Support, refunds, 3000)
    night("`order_cancellation`", Support, cancellations, 3000)
    night("`ticket_resolution`", Support, tickets, 3000)
    night("`access_grant_workflow`", Workplace, grants, 1500)
    night("the same, with SCIM", ScimWorkplace, grants, 1500)
    night("`deploy_workflow`", Shipping, deploys, 600)
