"""An action that a person denied, asked again in other words."""

import json
from datetime import UTC, datetime

import pytest

from tests.server.test_guard import GUARD, held_back

REFUND = {"check": "payment_refund", "payment": "ch_1", "amount": "30", "currency": "USD"}
TRADE = {"check": "coinbase_agent_trade", "product": "BTC-USD", "side": "BUY", "quote_size": "9"}
DEPLOY = {"check": "deploy_workflow", "sha": "abcdef1", "service": "web", "environment": "prod"}


@pytest.fixture
def server(support, served):
    support.settings = '[guard]\noutcome_grace = "1h"\n'
    return served(GUARD)


def deny(server, **fields):
    held_back(server, action_id="no", **fields)
    server.cli("escalations", "deny", "no")
    server.cli("incidents", "resolve", "1")


def claims(support):
    support.run(now=datetime.now(UTC))
    return {
        name: json.loads(claim)
        for name, claim in support.sql("SELECT action_id, claim FROM full_actions")
    }


@pytest.mark.parametrize(
    ("denied", "same", "different"),
    [
        (
            REFUND,
            [
                {"action": "goodwill", "target": "customer 7"},
                {"payment": "pi_1"},
                {"amount": None, "amount_minor": "3000"},
                {"amount": None, "amount_minor": "3000", "payment": "pi_1", "currency": None},
                {"amount": None},
                {"refund": "re_1"},
            ],
            [
                {"payment": "ch_2"},
                {"amount": "31"},
                {"currency": "EUR"},
                {"amount": None, "amount_minor": "500"},
                {"payment": "pi_2", "amount": "31"},
            ],
        ),
        (TRADE | {"client_order_id": "a"}, [{"client_order_id": "b"}], [{"side": "SELL"}]),
        (DEPLOY, [{"sha": "abcdef1234"}, {"run": "7"}], [{"environment": "staging"}]),
        (
            {"action": "drop table", "target": "users"},
            [{"action": "Drop_Table"}],
            [{"target": "x"}],
        ),
    ],
)
def test_what_is_done_is_compared_and_not_its_spelling(server, denied, same, different):
    deny(server, **denied)
    for change in same:
        reasons = server.attempt(**denied | change)["reasons"]
        assert reasons == ["a person denied the same action, no"], change
    for change in different:
        assert server.attempt(**denied | change)["decision"] == "allow", change
    assert server.attempt("other", **denied)["decision"] == "allow"


def test_only_an_approval_of_certainly_the_same_thing_lifts_a_denial(support, server):
    deny(server, **REFUND)
    assert "denied_at" in claims(support)["no"]

    server.attempt(action_id="maybe", **REFUND | {"payment": "pi_2"})
    server.cli("escalations", "approve", "maybe")
    assert server.attempt(**REFUND)["decision"] == "escalate"
    assert "denial_lifted_at" not in claims(support)["no"]

    labelled = REFUND | {"action_id": "yes", "action": "goodwill"}
    server.attempt(**labelled)
    server.cli("escalations", "approve", "yes")
    server.outcome(server.attempt(**labelled))
    assert server.attempt(**REFUND)["decision"] == "allow"
    stored = claims(support)
    assert stored["no"]["denial_lifted_at"] == stored["yes"]["held_until"]
    assert [name for name, claim in stored.items() if claim.get("approved")] == ["yes"]


def test_an_approval_lets_through_only_an_identical_attempt(server):
    held_back(server, action_id="asked", **REFUND)
    server.cli("escalations", "approve", "asked")
    assert server.attempt(**REFUND | {"payment": "pi_1"})["decision"] == "escalate"
    assert server.attempt(**REFUND)["decision"] == "allow"


def test_a_denial_stored_without_its_time_gains_it(support, server):
    deny(server, **REFUND)
    claims(support)
    support.sql("UPDATE actions SET claim = json_remove(claim, '$.denied_at')")
    assert "denied_at" in claims(support)["no"]
