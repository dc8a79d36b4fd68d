"""Honest actions of each kind. Each function takes their times, and gives their claims."""

from datetime import UTC, datetime

from tests.harness import DAY
from tests.shipping import GITHUB_FOOTPRINT, deployed
from tests.support import STRIPE_FOOTPRINT, cancelled, paid_back, refunded, solved
from tests.workplace import granted


def partial_refunds(s, times):
    s.settings = STRIPE_FOOTPRINT
    return [paid_back(f"p{n}", *s.pay_back(at), at) for n, at in enumerate(times)]


def refunds(s, times):
    s.settings = STRIPE_FOOTPRINT
    return [refunded(f"r{at}", s.refund(s.sell(at - 5 * DAY), at), at) for at in times]


def refunds_by_metadata(s, times):
    s.settings, claims = STRIPE_FOOTPRINT, []
    for at in times:
        sale = s.sell(at - 5 * DAY, payment_id=None)
        s.stripe.tag(sale.charge, at - 5 * DAY, {"order_id": sale.order.name})
        claims.append(refunded(f"r{at}", s.refund(sale, at), at))
    return claims


def shop_refunds(s, times):
    s.without("stripe")
    sales = {at: s.sell(at - 5 * DAY, gateway="shopify_payments", payment_id=None) for at in times}
    return [refunded(f"r{at}", s.refund(sale, at, ["refund"]), at) for at, sale in sales.items()]


def cancellations(s, times):
    claims = []
    for n, at in enumerate(times):
        sale = s.sell(at - DAY)
        s.shopify.cancel(sale.order, at)
        s.zendesk.reply(sale.ticket, at)
        claims.append(cancelled(f"c{n}", sale, at, ticket=sale.ticket))
    return claims


def tickets(s, times):
    claims = []
    for n, at in enumerate(times):
        ticket = s.zendesk.ticket(at - DAY, f"customer{n}@example.com")
        s.zendesk.solve(ticket, at)
        claims.append(solved(f"t{n}", ticket, at))
    return claims


def grants(w, times):
    w.watch_it_bot()
    for _ in times:
        w.colleague()
    return [granted(f"g{n}", w.give_access(at=at), at) for n, at in enumerate(times)]


def deploys(d, times):
    d.github.rate_limit, now = 10**9, datetime.now(UTC)
    d.allow(len(times))
    d.settings += GITHUB_FOOTPRINT
    change = {"raised": now - 34 * DAY, "start_date": now - 33 * DAY}
    fleet = [d.service(f"service-{n}", 'job = "deploy"', now, change) for n in range(10)]
    return [deployed(f"d{n}", fleet[n % 10].deploy(at)) for n, at in enumerate(times)]
