"""What `auditor show` tells of one action."""

import json

import pytest

from tests.harness import DAY, NIGHT
from tests.support import STRIPE_FOOTPRINT, paid_back


def refunds_in_timeline(demo, action_id):
    timeline = json.loads(demo.cli("show", action_id, "--format", "json").out)["timeline"]
    return [event for event in timeline if event["what"].startswith("refund of")]


def test_two_records_with_the_same_words_and_second_are_two_lines(demo):
    first, second = refunds_in_timeline(demo, "refunded-twice")
    assert first["what"] == second["what"] == "refund of 30.00 USD: paid out"
    assert first["record"] != second["record"]
    text = demo.cli("show", "refunded-twice").out.partition("Timeline")[2]
    assert first["record"] in text
    assert second["record"] in text


def test_within_one_second_a_record_comes_before_the_report_of_it(demo):
    timeline = json.loads(demo.cli("show", "refunded-twice", "--format", "json").out)["timeline"]
    assert timeline[-1]["what"] == "reported succeeded"
    assert timeline[-1]["at"] == timeline[-2]["at"]


def test_a_record_that_a_source_gives_in_two_roles_is_one_line(demo):
    sources = [event["source"] for event in refunds_in_timeline(demo, "order-still-active")]
    assert sources == ["shopify", "stripe"]


def test_advice_and_broken_rules_come_first_with_a_line_for_each_condition(demo):
    text = demo.cli("show", "order-still-active").out
    assert text.index("To do") < text.index("broken") < text.index("held")
    assert "refunds in the shop at most 1 1" in (
        " ".join(line.split()) for line in text.split("\n")
    )


def test_a_closed_finding_says_so_and_its_reason_keeps_its_lines(demo):
    lines = demo.cli("show", "wrong-amount").out.splitlines()
    assert lines[0].endswith("closed: accepted")
    assert lines[-1].strip() == "See why."


@pytest.mark.parametrize("limit", [25, 42, 250])
def test_a_limit_shows_what_was_refunded_and_not_what_was_claimed(support, limit):
    support.settings = f"[checks.payment_refund]\nmax_amount = {{ USD = {limit} }}\n"
    result = support.run([paid_back("more", support.pay_back(amount=4500)[0], amount="40")])
    assert result.only.rule("amount_limit")["observed"] == "45.00 USD; 45.00 USD"


def test_there_is_no_duplicate_so_far_while_one_could_still_be_made(support):
    support.settings = STRIPE_FOOTPRINT
    rule = support.run([paid_back("once", *support.pay_back())]).only.rule("no_duplicate")
    assert rule["observed"] == "none so far"
    assert rule["message"] == "No duplicate refund was found so far."
    support.run(now=NIGHT + 2 * DAY)
    assert support.cli("findings", "--format=json").only.rule("no_duplicate")["observed"] == "none"


def test_a_rule_that_allows_no_wait_names_no_period(demo):
    shown = " ".join(demo.cli("show", "refunded-twice").out.split())
    assert "payment_captured held completed captured" in shown
    assert "completed within 45 days" in shown
