"""The money at risk, as `auditor summary` gives it."""

import csv
import json

import pytest

from tests.harness import DAY, HOUR, MINUTE, NIGHT, SECOND, T0
from tests.support import STRIPE_FOOTPRINT, paid_back, refunded
from tests.world import FOOTPRINT, claim


def at_risk(harness):
    """Each kind that has any money. The agents' figures must add up to the total."""
    summary = json.loads(harness.cli("summary", "--format", "json").out)
    total = summary["at_risk"].pop("total")
    for code, amount in total.items():
        assert sum(float(g["at_stake"].get(code, 0)) for g in summary["groups"]) == float(amount)
    return {risk: money for risk, money in summary["at_risk"].items() if money}


@pytest.fixture
def shop(support):
    support.settings = STRIPE_FOOTPRINT
    support.large = lambda: support.stripe.charge(T0 - DAY, 200000)
    return support


@pytest.mark.parametrize("reported", [0, 1])
@pytest.mark.parametrize("apart", [0 * SECOND, MINUTE])
def test_a_duplicate_counts_once_though_it_also_breaks_the_limit(shop, reported, apart):
    charge = shop.large()
    refunds = [shop.pay_back(at, 16000, charge)[0] for at in (T0 - apart, T0)]
    assert len(shop.run([paid_back("a", refunds[reported], amount="160")]).findings) == 2
    assert at_risk(shop) == {"overpaid": {"USD": "160"}}


def test_a_duplicate_counts_without_a_footprint(support):
    refund, charge = support.pay_back()
    support.pay_back(charge=charge)
    support.run([paid_back("a", refund)])
    assert at_risk(support) == {"overpaid": {"USD": "30"}}


def test_only_the_difference_counts(shop):
    claims = [paid_back(f"r{n}", shop.pay_back(amount=6500)[0], amount="60") for n in range(3)]
    claims.append(paid_back("short", shop.pay_back(amount=2500)[0]))
    claims.append(paid_back("cents", shop.pay_back()[0], amount=None, amount_minor="2900"))
    shop.run(claims)
    assert at_risk(shop) == {"overpaid": {"USD": "16"}, "owed": {"USD": "5"}}


def test_each_kind_is_apart_by_currency_with_totals(night):
    assert json.loads(night.cli("summary", "--format", "json").out)["at_risk"] == {
        "overpaid": {"USD": "10"},
        "owed": {"EUR": "12.5"},
        "over_limit": {"USD": "50"},
        "total": {"EUR": "12.5", "USD": "60"},
    }
    assert "Total at risk 12.50 EUR · 60.00 USD" in " ".join(night.cli("summary").out.split())
    text = night.cli("summary", "--format", "csv").out
    [row] = csv.DictReader(text.splitlines())
    assert "{" not in text
    assert row["at_stake_USD"] == "60"
    assert row["owed_EUR"] == "12.5"
    assert row["FAIL"] == "3"


@pytest.mark.parametrize(
    ("paid", "claimed", "expected"),
    [
        (30000, "200", {"overpaid": {"USD": "100"}}),
        (30000, "280", {"overpaid": {"USD": "20"}, "over_limit": {"USD": "30"}}),
        (20000, "300", {"owed": {"USD": "100"}}),
        (30000, "400", {"owed": {"USD": "100"}, "over_limit": {"USD": "50"}}),
    ],
)
def test_no_cent_is_both_overpaid_and_over_a_limit(shop, paid, claimed, expected):
    shop.run([paid_back("a", shop.pay_back(T0, paid, shop.large())[0], amount=claimed)])
    assert at_risk(shop) == expected


@pytest.mark.parametrize("apart", [0 * SECOND, HOUR])
def test_a_daily_limit_is_over_by_what_the_day_is_over(shop, apart):
    shop.settings += "[checks.payment_refund]\nmax_daily = { USD = 100 }\n"
    times = [T0 + n * apart for n in range(5)]
    shop.run([paid_back(f"r{n}", shop.pay_back(at)[0], at=at) for n, at in enumerate(times)])
    assert at_risk(shop) == {"over_limit": {"USD": "50"}}


def test_a_refund_that_failed_is_owed_until_it_is_retried(shop):
    refund, charge = shop.pay_back()
    shop.stripe.set_status(refund, T0 + HOUR, "failed")
    shop.run([paid_back("a", refund)])
    assert at_risk(shop) == {"owed": {"USD": "30"}}
    shop.pay_back(NIGHT + HOUR, charge=charge)
    assert len(shop.run(now=NIGHT + DAY).findings) == 2
    assert at_risk(shop) == {}


def test_what_was_paid_against_the_report_or_twice_over_is_overpaid(shop):
    disputed, charge = shop.pay_back(amount=1000)
    shop.stripe.dispute(charge, T0 + HOUR)
    shop.pay_back(amount=700)
    failed = paid_back("failed", shop.pay_back()[0], status="execution_failed")
    shop.run([paid_back("disputed", disputed, amount="10"), failed])
    assert at_risk(shop) == {"overpaid": {"USD": "47"}}


def test_a_missing_note_risks_nothing_and_a_missing_refund_is_owed(shop):
    no_note = shop.refund(shop.sell(), omit=["note"])
    no_refund = shop.refund(shop.sell(amount="55.00"), omit=["refund"])
    result = shop.run([refunded("a", no_note), refunded("b", no_refund)])
    assert result.summary["verdicts"]["FAIL"] == 2
    assert at_risk(shop) == {"owed": {"USD": "55"}}


def test_a_second_refund_of_an_order_counts_once_across_checks(shop):
    sale = shop.refund(shop.sell(), amount=4000)
    shop.pay_back(T0 + MINUTE, 4000, sale.charge)
    assert len(shop.run([refunded("a", sale, amount="40")]).findings) == 2
    assert at_risk(shop) == {"overpaid": {"USD": "40"}}


def test_a_trade_is_never_owed(world):
    world.settings = FOOTPRINT
    claims = [
        claim("more", world.buy(quote_size="250"), quote_size="180"),
        claim("less", world.buy(T0 + HOUR, quote_size="50"), T0 + HOUR),
    ]
    assert world.run(claims).summary["verdicts"]["FAIL"] == 2
    assert at_risk(world) == {"overpaid": {"USD": "70"}}


def test_a_finding_of_an_earlier_version_counts_before_the_next_run(night):
    expected = at_risk(night)
    night.sql("UPDATE findings SET at_risk = NULL, related = NULL")
    assert at_risk(night) == expected
