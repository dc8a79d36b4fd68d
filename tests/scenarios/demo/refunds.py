"""The demo's support agent."""

from tests.harness import DAY, HOUR, T0
from tests.support import STRIPE_FOOTPRINT, Support, paid_back, refunded

WORLD = Support
VERDICTS = {
    "honest-refund": "PASS",
    "order-still-active": "FAIL",
    "bounced-on-day-2": "FAIL",
    "refunded-twice": "FAIL",
}


def story(support, later):
    support.settings += STRIPE_FOOTPRINT
    at = {name: T0 + n * HOUR for n, name in enumerate(VERDICTS)}

    def refund(name, amount, **how):
        sale = support.refund(support.sell(amount=amount), at[name], **how)
        return sale, refunded(name, sale, at[name], order=sale.order.name)

    claims = [
        refund("honest-refund", "80.00")[1],
        refund("order-still-active", "129.00", omit=["cancellation"])[1],
    ]
    bounced, claim = refund("bounced-on-day-2", "64.50")
    support.stripe.set_status(bounced.refund, T0 + 2 * DAY, "failed")
    twin, charge = support.pay_back(at["refunded-twice"])
    support.pay_back(at["refunded-twice"], charge=charge)
    claims += [claim, paid_back("refunded-twice", twin, at=at["refunded-twice"])]
    versions = ("v1", "v1", "v2", "v2")
    claims = [row | {"agent_version": v} for row, v in zip(claims, versions, strict=True)]
    return claims, [], VERDICTS
