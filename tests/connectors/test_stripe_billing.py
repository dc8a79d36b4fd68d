"""What Stripe's subscriptions hide, and reads that fail."""

import pytest

from tests.harness import DAY, HOUR, MINUTE, NIGHT, PASS, T0, UNKNOWN
from tests.scenarios.subscriptions import ASKED, PERIOD_END, START, TRUE_BUT, UNTRUE
from tests.support import STRIPE_FOOTPRINT, Support, paid_back, unsubscribed

NOT_CANCELLED = (*UNTRUE, "cancelled")
UPGRADE = [(3000, PERIOD_END, START + DAY), (-900, PERIOD_END, START + DAY)]


class Billing(Support):
    vendors = ("stripe",)
    check_name = "subscription_cancellation"


@pytest.fixture
def world(tmp_path):
    with Billing(tmp_path) as world:
        world.subscription = world.stripe.subscribe(START)
        yield world
        world.prove()


def audit(world, when="period_end", now=NIGHT, **said):
    return world.run([unsubscribed("c", world.subscription, when, **said)], now=now).only


def test_a_cancellation_that_a_later_one_replaced_is_found_in_the_events(world):
    world.stripe.cancel_later(world.subscription, ASKED)
    world.stripe.cancel_now(world.subscription, T0 + 5 * MINUTE)
    claims = [
        unsubscribed("first", world.subscription, "period_end"),
        unsubscribed("second", world.subscription, "now", T0 + 5 * MINUTE),
    ]
    assert world.run(claims).outcomes == {"first": PASS, "second": PASS}


@pytest.mark.parametrize("lacking", ["permission", "history"])
@pytest.mark.parametrize(
    ("cancelled_at", "outcome"), [(ASKED, PASS), (T0 + HOUR, UNKNOWN), (None, NOT_CANCELLED)]
)
def test_without_events_only_a_replaced_cancellation_is_unknown(
    world, lacking, cancelled_at, outcome
):
    if lacking == "permission":
        world.stripe.permissions.remove("events")
    if cancelled_at:
        world.stripe.cancel_later(world.subscription, cancelled_at)
    assert audit(world, now=NIGHT if lacking == "permission" else T0 + 31 * DAY).outcome == outcome


def test_someone_elses_later_cancellation_confirms_nothing(world):
    world.stripe.cancel_later(world.subscription, T0 + HOUR)
    finding = audit(world)
    assert finding.outcome == NOT_CANCELLED
    assert "with timing period_end" in finding.headline


def test_an_end_that_is_put_off_fails_once_the_extra_time_is_paid_for(world):
    world.stripe.cancel_later(world.subscription, ASKED)
    world.stripe.cancel_later(world.subscription, T0 + HOUR, cancel_at=PERIOD_END + 60 * DAY)
    assert audit(world).outcome == PASS
    world.stripe.invoice(world.subscription, PERIOD_END)
    assert world.run(now=PERIOD_END + DAY).only.outcome == (*TRUE_BUT, "not_charged_again")


def test_stripes_own_cancellation_for_a_failed_payment_confirms_nothing(world):
    world.stripe.cancel_now(world.subscription, T0 + MINUTE, reason="payment_failed")
    assert audit(world, "now").outcome == NOT_CANCELLED


@pytest.mark.parametrize(
    "shown",
    [{"schedule": "sub_sched_1"}, {"status": "frozen"}, {"cancel_at": 1_900_000_000}, {"items": 1}],
)
def test_a_subscription_that_may_end_in_another_way_is_unknown(world, shown):
    world.stripe.overrides[world.subscription.id] = shown
    assert audit(world).outcome == UNKNOWN


@pytest.mark.parametrize("permission", ["subscriptions", "invoices"])
def test_a_missing_permission_is_named(world, permission):
    world.stripe.cancel_later(world.subscription, ASKED)
    world.stripe.permissions.remove(permission)
    finding = audit(world)
    assert finding.verdict == "UNKNOWN"
    assert "the key needs Read on Subscriptions and on Invoices" in finding.headline


@pytest.mark.parametrize(
    ("id", "outcome"),
    [("sub_invented", NOT_CANCELLED), ("x/../y", NOT_CANCELLED), ("si_1", UNKNOWN)],
)
def test_an_id_that_is_no_subscriptions(world, id, outcome):
    claim = unsubscribed("c", world.subscription, "now") | {"subscription": id}
    assert world.run([claim]).only.outcome == outcome


@pytest.mark.parametrize("key", ["other_key", "test_key"])
def test_a_key_for_another_account_or_mode_is_unknown(world, key):
    world.environ["STRIPE_API_KEY"] = getattr(world.stripe, key)
    assert audit(world).outcome == UNKNOWN


@pytest.mark.parametrize(
    ("lines", "verdict"),
    [
        ([(900, T0), (-500, PERIOD_END)], "PASS"),  # the use so far, less the unused time
        ([(-500, PERIOD_END)], "PASS"),
        ([(900, PERIOD_END)], "FAIL"),
        (UPGRADE, "FAIL"),
        ([*UPGRADE, (-1000, PERIOD_END, T0)], "PASS"),  # with the time after the end given back
        ([(900, T0 - HOUR)] * 11, "UNKNOWN"),
    ],
)
def test_a_final_invoice_is_owed_only_for_time_before_the_end(world, lines, verdict):
    world.stripe.cancel_now(world.subscription, T0)
    world.stripe.invoice(world.subscription, T0, lines)
    assert audit(world, "now").verdict == verdict


def test_a_renewal_between_two_runs_is_found_though_it_is_cancelled_again(world):
    stripe, subscription = world.stripe, world.subscription
    stripe.cancel_later(subscription, ASKED)
    assert audit(world).outcome == PASS
    stripe.resume(subscription, PERIOD_END - HOUR)
    stripe.invoice(subscription, PERIOD_END)
    stripe.cancel_later(subscription, PERIOD_END + 2 * HOUR)
    assert world.run(now=PERIOD_END + DAY).only.outcome == (*TRUE_BUT, "not_charged_again")


def test_the_change_feed_of_refunds_does_not_vouch_for_a_subscription(world):
    world.settings = STRIPE_FOOTPRINT
    world.stripe.cancel_later(world.subscription, ASKED)
    refunds = [paid_back(f"r{n}", world.pay_back()[0]) for n in range(70)]
    claim = unsubscribed("c", world.subscription, "period_end")
    assert world.run([*refunds, claim])["c"].outcome == PASS
    assert world.run(now=NIGHT + DAY)["c"].outcome == PASS
    world.stripe.resume(world.subscription, NIGHT + DAY + HOUR)
    assert world.run(now=NIGHT + 2 * DAY)["c"].outcome == (*TRUE_BUT, "not_resumed")


def test_an_ended_subscription_costs_one_request_a_night(world):
    world.stripe.cancel_now(world.subscription, ASKED)
    audit(world, "now")
    world.requests()
    finding = world.run(now=NIGHT + DAY).only
    assert (finding.outcome, finding.stale) == (PASS, False)
    assert sorted(request.path for request in world.stripe.requests) == [
        "/v1/account",
        "/v1/invoices",
    ]


def test_a_look_up_by_id_alone_finds_an_old_cancellation(world):
    world.stripe.cancel_now(world.subscription, ASKED)
    assert (
        world.check("--subscription", world.subscription.id, now=T0 + 3 * DAY).only.verdict
        == "PASS"
    )


def test_a_repeated_request_is_a_cancellation_of_its_own(world):
    """Stripe documents `canceled_at` as the time of the most recent request."""
    world.stripe.cancel_later(world.subscription, T0 - 2 * DAY)
    world.stripe.cancel_later(world.subscription, ASKED)
    assert audit(world).outcome == PASS
