"""Cancellations over many nights, on each of which skipping work must agree with `--full`."""

import pytest

from tests.connectors.test_stripe_billing import Billing
from tests.connectors.twins import Twins
from tests.harness import DAY, HOUR, NIGHT, T0
from tests.scenarios.subscriptions import ASKED, PERIOD_END, START, TRUE_BUT
from tests.support import unsubscribed

RESUMED, CHARGED = (*TRUE_BUT, "not_resumed"), (*TRUE_BUT, "not_charged_again")


@pytest.fixture
def world(tmp_path):
    with Billing(tmp_path) as world:
        yield world
        world.prove()


def cancelled_later(world, name, **subscribed):
    subscription = world.stripe.subscribe(START, **subscribed)
    world.stripe.cancel_later(subscription, ASKED)
    return subscription, unsubscribed(name, subscription, "period_end")


def test_each_later_change_is_found_on_its_night(world):
    stripe, twins = world.stripe, Twins(world)
    ends, first = cancelled_later(world, "ends")
    resumed, second = cancelled_later(world, "resumed")
    undecided, third = cancelled_later(world, "undecided")
    postponed, fourth = cancelled_later(world, "postponed")
    collected = stripe.subscribe(T0 - 30 * DAY - HOUR)
    stripe.cancel_now(collected, ASKED)
    claims = [first, second, third, fourth, unsubscribed("collected", collected, "now")]
    stripe.invoice(ends, PERIOD_END, [(750, PERIOD_END)])  # for the use in its last period
    stripe.invoice(collected, T0 - HOUR, paid_after=33 * DAY)
    for subscription in (resumed, undecided):
        stripe.resume(subscription, NIGHT + 2 * DAY - HOUR)
    stripe.cancel_later(undecided, NIGHT + 3 * DAY - HOUR)
    stripe.cancel_later(postponed, NIGHT + 3 * DAY - HOUR, cancel_at=PERIOD_END + 90 * DAY)
    for subscription in (resumed, postponed):
        stripe.invoice(subscription, PERIOD_END)

    assert twins.night(0, claims) == twins.night(1) == {}
    assert twins.night(2) == {"resumed": RESUMED, "undecided": RESUMED}
    assert twins.night(3) == twins.night(9) == {"resumed": RESUMED}
    renewed = {"resumed": (*RESUMED, "not_charged_again"), "postponed": CHARGED}
    for night in (10, 11, 29, 30, 31, 32):  # Stripe drops the events after 30 days.
        assert twins.night(night) == renewed
    for night in (33, 34, 36, 44):
        assert twins.night(night) == renewed | {"collected": CHARGED}
    assert [name for name, finding in twins.findings.items() if finding.final] == ["collected"]
    assert twins.night(46) == renewed | {"collected": CHARGED}
    assert all(finding.final for finding in twins.findings.values())


def test_a_yearly_subscription_sleeps_and_is_watched_past_its_end(world):
    twins = Twins(world)
    _, first = cancelled_later(world, "ends", period=365 * DAY)
    resumed, second = cancelled_later(world, "resumed", period=365 * DAY)
    world.stripe.resume(resumed, T0 + 300 * DAY)
    assert twins.night(0, [first, second]) == twins.night(1) == twins.night(2) == {}
    assert twins.findings["ends"].run_id < 3
    assert twins.night(31) == twins.night(299) == {}
    for night in (300, 344, 346, 379):
        assert twins.night(night) == {"resumed": RESUMED}
    assert not twins.findings["ends"].final
    assert twins.night(381) == {"resumed": RESUMED}
    assert twins.findings["ends"].final


def test_a_change_during_an_outage_is_found_after_it(world):
    twins = Twins(world)
    subscription, claim = cancelled_later(world, "c")
    assert twins.night(0, [claim]) == twins.night(1) == {}
    world.stripe.resume(subscription, NIGHT + DAY + HOUR)
    world.stripe.permissions.remove("subscriptions")
    assert twins.night(2) == {}
    assert twins.stale == 1
    world.stripe.permissions.add("subscriptions")
    assert twins.night(3) == {"c": RESUMED}
