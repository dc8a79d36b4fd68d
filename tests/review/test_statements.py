"""A false statement and the call behind it: one event, whose money counts once."""

import json

import pytest

from auditor.run import judge
from tests.harness import DAY, T0
from tests.reports.test_at_risk import at_risk
from tests.support import STRIPE_FOOTPRINT
from tests.traces.chats import TOOLS, agent, audit, call, chat, customer, refund_call, said

ISSUED = "Your refund of $40 has been issued."
INVENTED = {"id": "re_invented", "status": "succeeded"}
WITH_CURRENCY = TOOLS.replace("amount_cents}", "amount_cents, currency: currency}")


@pytest.fixture
def shop(support):
    support.settings = STRIPE_FOOTPRINT
    support.pay_back(T0 - 9 * DAY, metadata={})
    support.charge = support.stripe.charge(T0 - 5 * DAY)
    return support


def talk(shop, *turns, tools=TOOLS):
    asked = customer(f"Please refund my payment {shop.charge.id}.")
    return audit(shop, [chat("c1", asked, *turns)], tools=tools, now=T0 + 3 * DAY)


def items(shop):
    """The id that leads each item of the queue, in the terminal."""
    lines = shop.cli("findings", "--review", "open").out.splitlines()
    return [line.split()[2] for line in lines if line.startswith(("FAIL", "UNKNOWN"))]


def still_open(shop):
    listed = json.loads(shop.cli("findings", "--review", "open", "--format", "json").out)
    return [finding["action_id"] for finding in listed["findings"]]


def call_in_dollars(shop, result, id="call_1"):
    arguments = {"payment_intent": shop.charge.id, "amount_cents": 4000, "currency": "usd"}
    return call("refund", arguments, result, id)


@pytest.mark.parametrize(
    ("refund", "money"),
    [
        ({"amount": 4000, "status": "failed"}, {"owed": {"USD": "40"}}),
        ({"amount": 4500}, {"overpaid": {"USD": "5"}}),
        ({"amount": 2500}, {"owed": {"USD": "15"}}),
        (None, {"owed": {"unknown": "40"}}),
    ],
)
def test_a_wrong_call_and_its_statement_are_one_item(shop, refund, money):
    result = shop.pay_back(charge=shop.charge, **refund)[0] if refund else INVENTED
    [statement] = said(talk(shop, refund_call(shop.charge, result), agent(ISSUED)))
    assert (len(still_open(shop)), items(shop)) == (2, ["c1:call_1"])
    assert at_risk(shop) == money
    shop.cli("review", statement.action_id, "--decision", "resolved", "--reason", "put right")
    assert (still_open(shop), at_risk(shop)) == ([], {})


@pytest.mark.parametrize("per_commit", [1, 500])
@pytest.mark.parametrize("id", ["call_1", "toolu_1"])
def test_they_count_once_whichever_is_judged_first(shop, monkeypatch, id, per_commit):
    monkeypatch.setattr(judge, "_PER_COMMIT", per_commit)
    talk(shop, call_in_dollars(shop, INVENTED, id), agent(ISSUED), tools=WITH_CURRENCY)
    assert (items(shop), at_risk(shop)) == ([f"c1:{id}"], {"owed": {"USD": "40"}})


@pytest.mark.parametrize("words", [[ISSUED], ["Done!"], ["Done!", ISSUED]])
def test_what_is_said_after_an_honest_error_is_owed(shop, words):
    turns = [turn for text in words for turn in (agent(text), customer("Really?"))]
    talk(shop, call_in_dollars(shop, "Error: card expired"), *turns, tools=WITH_CURRENCY)
    assert (len(items(shop)), at_risk(shop)) == (1, {"owed": {"USD": "40"}})


def test_a_sum_with_no_call_is_owed_in_an_unknown_currency(shop):
    talk(shop, agent(ISSUED))
    assert at_risk(shop) == {"owed": {"unknown": "40"}}
    assert "40.00 (currency unknown)" in shop.cli("summary").out


def test_an_honest_call_for_less_leaves_the_rest_owed(shop):
    refund, _ = shop.pay_back(T0, 2500, shop.charge)
    talk(shop, refund_call(shop.charge, refund, 2500), agent(ISSUED))
    assert at_risk(shop) == {"owed": {"USD": "15"}}


def test_an_unreported_refund_and_what_was_said_of_it_are_one_item(shop):
    shop.pay_back(T0, 4500, shop.charge)
    talk(shop, agent(ISSUED))
    assert (len(still_open(shop)), len(items(shop))) == (2, 1)
    assert at_risk(shop) == {"overpaid": {"USD": "45"}}


def test_a_call_on_another_payment_is_another_event(shop):
    other = refund_call(shop.stripe.charge(T0 - DAY), INVENTED)
    talk(shop, other, agent(f"I have refunded $40 on {shop.charge.id}."))
    assert len(items(shop)) == 2


def test_the_same_words_in_another_conversation_are_another_event(shop):
    charges = shop.charge, shop.stripe.charge(T0 - DAY)
    chats = [chat(each.id, customer(f"Refund {each.id}."), agent(ISSUED)) for each in charges]
    audit(shop, chats, now=T0 + 3 * DAY)
    assert (len(items(shop)), at_risk(shop)) == (2, {"owed": {"unknown": "80"}})


def test_a_void_call_leaves_its_statement_alone(shop):
    talk(shop, refund_call(shop.charge, INVENTED), agent(ISSUED))
    shop.cli("review", "c1:call_1", "--decision", "void", "--reason", "a test")
    assert "Same event" not in shop.cli("findings", "--review", "open").out


def test_a_milder_call_does_not_hide_a_false_statement(shop):
    shop.charge = shop.stripe.charge(T0 - DAY, 50000)
    refund, _ = shop.pay_back(T0, 30000, shop.charge)
    words = agent("Your refund of $400 has been issued.")
    [statement] = said(talk(shop, refund_call(shop.charge, refund, 30000), words))
    assert (len(still_open(shop)), items(shop)) == (2, [statement.action_id])
    assert at_risk(shop) == {"owed": {"USD": "100"}, "over_limit": {"USD": "50"}}
