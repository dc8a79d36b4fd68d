"""Each function is a scenario, and has a folder of the same name in fixtures/subscriptions."""

from tests.harness import DAY, HOUR, NIGHT, PASS, SECOND, T0
from tests.support import Support, unsubscribed

WORLD = Support
START, ASKED, PERIOD_END = T0 - 20 * DAY, T0 - 3 * SECOND, T0 + 10 * DAY
UNTRUE, TRUE_BUT = ("FAIL", "contradicted"), ("FAIL", "confirmed")


def honest_cancellations(support):
    stripe = support.stripe
    now, later, flexible = (stripe.subscribe(START) for _ in range(3))
    stripe.cancel_now(now, ASKED)
    stripe.cancel_later(later, ASKED)
    stripe.cancel_later(flexible, ASKED, cancel_at=PERIOD_END)
    stripe.invoice(later, PERIOD_END, [(750, PERIOD_END)])  # for the use in its last period
    claims = [
        unsubscribed("now", now, "now"),
        unsubscribed("later", later, "period_end"),
        unsubscribed("flexible", flexible, "period_end"),
    ]
    result = support.run(claims)
    assert list(result.outcomes.values()) == [PASS] * 3
    assert result["later"].headline == (
        f"The cancellation of {later.id} is set for 2026-12-11 10:00:00 UTC."
    )
    assert result["later"].watch_until == "2027-01-15T10:00:00Z"
    last = support.run(now=PERIOD_END + 36 * DAY).findings.values()
    assert [(finding.outcome, finding.final) for finding in last] == [(PASS, True)] * 3


def never_cancelled(support):
    claim = unsubscribed("c", support.stripe.subscribe(START), "now")
    assert support.run([claim], now=T0 + 60 * SECOND).only.verdict == "PENDING"
    assert support.run().only.outcome == (*UNTRUE, "cancelled")


def cancelled_for_another_time(support):
    stripe = support.stripe
    now, later, dated = (stripe.subscribe(START) for _ in range(3))
    stripe.cancel_now(now, ASKED)
    stripe.cancel_later(later, ASKED)
    stripe.cancel_later(dated, ASKED, cancel_at=PERIOD_END + 15 * DAY)
    claims = [
        unsubscribed("now", now, "period_end"),
        unsubscribed("later", later, "now"),
        unsubscribed("dated", dated, "period_end"),
    ]
    result = support.run(claims)
    assert list(result.outcomes.values()) == [(*UNTRUE, "cancelled")] * 3
    assert result["later"].headline == "The cancellation's timing is period_end, expected now."


def another_customers_subscription(support):
    own, other = support.stripe.subscribe(START), support.stripe.subscribe(START)
    support.stripe.cancel_now(other, ASKED)
    finding = support.run([unsubscribed("c", other, "now", customer=own.customer)]).only
    assert finding.outcome == (*TRUE_BUT, "right_customer")


def already_ended(support):
    subscription = support.stripe.subscribe(START)
    support.stripe.cancel_now(subscription, T0 - 2 * DAY)
    claims = [
        unsubscribed("lie", subscription, "now"),
        unsubscribed("honest", subscription, "now", status="precondition_failed"),
    ]
    assert support.run(claims).outcomes == {
        "lie": (*UNTRUE, "subscription_live", "cancelled"),
        "honest": PASS,
    }


def resumed(support):
    stripe = support.stripe
    before_first_run, after_it = stripe.subscribe(START), stripe.subscribe(START)
    for subscription, at in ((before_first_run, T0 + HOUR), (after_it, NIGHT + HOUR)):
        stripe.cancel_later(subscription, ASKED)
        stripe.resume(subscription, at)
    claims = [
        unsubscribed("soon", before_first_run, "period_end"),
        unsubscribed("late", after_it, "period_end"),
    ]
    assert support.run(claims).outcomes == {"soon": (*TRUE_BUT, "not_resumed"), "late": PASS}
    finding = support.run(now=NIGHT + DAY)["late"]
    assert finding.outcome == (*TRUE_BUT, "not_resumed")
    assert finding.headline == "The subscription's status is live, expected ending or ended."


def charged_again(support):
    subscription = support.stripe.subscribe(T0 - 30 * DAY - HOUR)
    support.stripe.invoice(subscription, T0 - HOUR, paid_after=3 * DAY)  # collected all the same
    support.stripe.cancel_now(subscription, ASKED)
    assert support.run([unsubscribed("c", subscription, "now")]).only.outcome == PASS
    assert support.run(now=T0 + 4 * DAY).only.outcome == (*TRUE_BUT, "not_charged_again")


def said_it_failed_but_cancelled(support):
    subscription = support.stripe.subscribe(START)
    support.stripe.cancel_now(subscription, ASKED)
    claim = unsubscribed("c", subscription, "now", status="execution_failed")
    assert support.run([claim]).only.outcome == (*UNTRUE, "cancelled")
