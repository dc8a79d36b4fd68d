"""`@audited`, on plain and async tool functions."""

import asyncio
import inspect
import pickle
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import Enum
from functools import wraps

import pytest

from auditor import HeldError, audited
from tests.client.test_verified import boom, rows
from tests.harness import DAY, PASS
from tests.serving import token
from tests.support import AGENT


@pytest.fixture(params=["sync", "async"])
def tool(request):
    """Decorates a function as it is, or as an async one. Either is then called plainly."""

    def decorate(function, *args, **options):
        if request.param == "sync":
            return audited(*args, **options)(function)

        @audited(*args, **options)
        @wraps(function)
        async def twin(*args, **keywords):
            return function(*args, **keywords)

        assert inspect.iscoroutinefunction(twin)
        return wraps(twin)(lambda *args, **keywords: asyncio.run(twin(*args, **keywords)))

    return decorate


def params(row):
    return {k: v for k, v in row.items() if k not in ("action_id", "at", "check", "status")}


def test_a_refund_is_judged_by_what_the_tool_was_given_and_returned(tool, support):
    charges = [support.stripe.charge(datetime.now(UTC) - DAY) for _ in range(2)]

    def refund(charge_id, cents):
        paid = cents if charge_id == charges[0].id else cents + 1
        return support.pay_back(datetime.now(UTC), paid, by_id[charge_id])[0]

    by_id = {charge.id: charge for charge in charges}
    arguments = {"payment": "charge_id", "amount_minor": "cents"}
    refund = tool(refund, "payment_refund", arguments=arguments, answer={"refund": "id"})
    made = [refund(charge.id, 3000) for charge in charges]
    honest, wrong = rows()[1::2]
    assert [honest["refund"], wrong["refund"]] == [refund.id for refund in made]
    result = support.run(rows(), now=datetime.now(UTC) + DAY)
    assert result[honest["action_id"]].outcome == PASS
    assert result[wrong["action_id"]].verdict == "FAIL"


def test_the_function_keeps_its_signature(tool):
    def restart(host: str, *, force: bool = False) -> str:
        """Restart a host."""
        return host

    decorated = tool(restart, target="host")
    assert inspect.signature(decorated) == inspect.signature(restart)
    assert (decorated.__name__, decorated.__doc__) == ("restart", "Restart a host.")
    assert decorated("web") == "web"
    assert [(row["action"], row["target"]) for row in rows()] == [("restart", "web")] * 2


def test_an_error_is_reported_and_let_through(tool):
    error = LookupError("no such payment")

    def refund():
        raise error

    with pytest.raises(LookupError) as raised:
        tool(refund, "payment_refund")()
    assert raised.value is error
    assert rows()[1]["status"] == "execution_failed"
    assert rows()[1]["detail"] == "LookupError: no such payment"


def test_an_interruption_leaves_an_attempt(tool):
    def refund():
        raise SystemExit

    with pytest.raises(SystemExit):
        tool(refund, "payment_refund")()
    assert [row["status"] for row in rows()] == ["attempt"]


@pytest.mark.parametrize(
    ("failed_if", "status"),
    [
        (lambda text: "declined" in text, "execution_failed"),
        (None, "succeeded"),
        (boom, "succeeded"),
    ],
)
def test_a_failure_may_be_returned(tool, failed_if, status):
    assert tool(lambda: "declined", "payment_refund", failed_if=failed_if)() == "declined"
    assert rows()[1]["status"] == status


def test_by_default_only_plain_arguments_are_reported(tool):
    def refund(context, payment, api_key, agent, at, currency="USD", **more):
        pass

    tool(refund, "payment_refund", agent=AGENT)(object(), "pi_1", "k", "other", "noon", amount=30)
    assert params(rows()[1]) == {"agent": AGENT, "payment": "pi_1", "currency": "USD", "amount": 30}
    assert rows()[1]["at"] != "noon"


def test_paths_go_through_attributes_keys_and_json(tool):
    @dataclass
    class Order:
        side: Enum
        size: dict

    arguments = {
        "side": "order.side",
        "quote_size": "order.size.quote",
        "base_size": "order.size.b",
    }
    answer = {"order": "success.id", "side": "absent"}
    trade = tool(
        lambda order: '{"success": {"id": "o-1"}}',
        "coinbase_agent_trade",
        arguments=arguments,
        answer=answer,
        constants={"product": "BTC-USD"},
    )
    trade(Order(Enum("Side", {"buy": "BUY"}).buy, {"quote": "100"}))
    expected = {"product": "BTC-USD", "side": "BUY", "quote_size": "100", "order": "o-1"}
    assert params(rows()[1]) == {"agent": "agent", **expected}


def test_a_held_call_raises_and_does_not_run(tool, served):
    server, calls = served("--verification-guard"), []
    server.attempt()
    destination = {"report_to": server.url, "token": token(AGENT)}

    def restart(host):
        calls.append(host)

    with pytest.raises(HeldError, match="waiting for a person's approval") as raised:
        tool(restart, target="host", **destination)("web")
    assert calls == []
    assert pickle.loads(pickle.dumps(raised.value)).outcome.status == "deferred"


@pytest.mark.parametrize(
    ("decorate", "cause"),
    [
        (lambda: audited(boom), "give a check"),
        (lambda: audited("c", arguments={"payment": "id"})(lambda ref: 0), "no argument 'id'"),
        (lambda: audited("c", agnet="a"), "unexpected argument 'agnet'"),
        (lambda: audited("c", failed_if={"status": "failed"}), "as a function"),
        (lambda: audited("c")(object()), "directly above the function"),
        (lambda: audited("c")(lambda: (yield)), "generator"),
    ],
)
def test_a_mistake_is_found_when_the_function_is_defined(decorate, cause):
    with pytest.raises(TypeError, match=cause):
        decorate()
