"""Cached refunds are read again only if Stripe's events show a change."""

import pytest

from tests.connectors.twins import Twins
from tests.fakes.server import Reply
from tests.harness import DAY, HOUR, NIGHT, PASS, T0
from tests.support import STRIPE_FOOTPRINT, paid_back, refunded

COUNT = 80
UNDONE = ("FAIL", "confirmed", "refund_stands")


@pytest.fixture(params=["refund", "payment"])
def cached(support, request):
    """Claims that name the refund, or only its payment."""
    support.made, claims = [], []
    for n in range(COUNT):
        at = T0 - n * 2 * HOUR
        support.made.append(made := support.pay_back(at))
        claims.append(
            paid_back(f"r{n}", *(made if request.param == "refund" else (None, made[1])), at)
        )
    assert set(support.run(claims).outcomes.values()) == {PASS}
    support.requests()
    return support


def paths(support):
    return [request.path for request in support.stripe.requests]


def failures(result):
    assert result.summary["complete"]
    return {name: found for name, found in result.outcomes.items() if found != PASS}


def test_quiet_nights_take_three_requests(cached):
    cached.run(now=NIGHT + 2 * DAY)  # The last of the periods for duplicates has ended.
    cached.requests()
    for night in (3, 4, 7):
        assert failures(cached.run(now=NIGHT + night * DAY)) == {}
        assert paths(cached)[2:] == ["/v1/events"]  # after the account and one refund
        cached.requests()
    cached.prove()


def test_each_kind_of_change_is_seen(cached):
    support, made = cached, cached.made
    support.run(now=NIGHT + DAY)
    support.stripe.set_status(made[3][0], NIGHT + DAY + HOUR, "failed")
    support.stripe.dispute(made[40][1], NIGHT + DAY + HOUR)
    assert failures(support.run(now=NIGHT + 2 * DAY)) == {"r3": UNDONE, "r40": UNDONE}
    assert failures(support.run(now=NIGHT + 3 * DAY)) == {"r3": UNDONE, "r40": UNDONE}
    support.prove()


def test_a_finding_becomes_final_only_after_a_direct_read(cached):
    support = cached
    support.stripe.set_status(support.made[-2][0], NIGHT + DAY, "failed")
    silent = Reply(200, {"object": "list", "data": [], "has_more": False})
    support.stripe.fault = lambda request: silent if request.path == "/v1/events" else None
    assert failures(support.run(now=NIGHT + 20 * DAY)) == {}
    assert failures(support.run(now=NIGHT + 24 * DAY)) == {f"r{COUNT - 2}": UNDONE}


@pytest.mark.parametrize("why", ["denied", "broken", "settings"])
def test_without_usable_events_everything_is_read(cached, why):
    support = cached
    support.stripe.set_status(support.made[3][0], NIGHT + HOUR, "failed")
    if why == "denied":
        support.stripe.permissions.remove("events")
    elif why == "broken":
        support.stripe.fault = lambda r: (
            Reply(200, {"object": "list"}) if "events" in r.path else None
        )
    else:
        support.settings = STRIPE_FOOTPRINT
    assert failures(support.run(now=NIGHT + DAY)) == {"r3": UNDONE}
    assert ("/v1/events" in paths(support)) == (why != "settings")


def test_a_night_that_failed_loses_no_event(cached):
    support = cached
    support.stripe.set_status(support.made[3][0], NIGHT + HOUR, "failed")
    support.stripe.fault = lambda _: Reply(500)
    assert support.run(now=NIGHT + DAY).summary["stale"] == COUNT
    support.stripe.fault = None
    assert failures(support.run(now=NIGHT + 2 * DAY)) == {"r3": UNDONE}


def test_another_accounts_empty_feed_revalidates_nothing(cached):
    cached.stripe.charge(T0, account=cached.stripe.other_account)
    cached.environ["STRIPE_API_KEY"] = cached.stripe.other_key
    assert cached.run(now=NIGHT + DAY).summary["stale"] == COUNT


def test_a_final_read_is_not_skipped_for_a_later_refund_of_the_same_payment(cached):
    support, (oldest, charge) = cached, cached.made[-1]
    support.stripe.failed_refunds_count = True  # so that the payment's total tells nothing
    support.pay_back(T0, 500, charge)
    support.run([paid_back("later", None, charge, T0, "5")], now=NIGHT + DAY)
    support.stripe.set_status(oldest, NIGHT + DAY + HOUR, "failed")
    silent = Reply(200, {"object": "list", "data": [], "has_more": False})
    support.stripe.fault = lambda request: silent if request.path == "/v1/events" else None
    assert failures(support.run(now=NIGHT + 22.8 * DAY)) == {f"r{COUNT - 1}": UNDONE}


def test_an_order_whose_only_charge_failed_is_read_for_a_retry(support):
    twins, sales = Twins(support), [support.refund(support.sell()) for _ in range(COUNT)]
    declined = support.stripe.charge(T0 - DAY, 8000, status="failed")
    sales.append(support.refund(support.sell(payment_id=declined.payment_intent), omit=["refund"]))
    claims = [refunded(f"r{n}", sale) for n, sale in enumerate(sales)]
    assert twins.night(0, claims)[f"r{COUNT}"][0] == "UNKNOWN"
    support.stripe.charge(NIGHT + HOUR, 8000, payment_intent=declined.payment_intent)
    assert twins.night(1)[f"r{COUNT}"][0] == "FAIL"
