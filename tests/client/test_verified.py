"""`guard_verified`, and its async twin."""

import asyncio
import json
import subprocess
import sys
from concurrent.futures import Future
from datetime import UTC, datetime
from pathlib import Path

import pytest

from auditor import check_holds, guard_verified, guard_verified_async
from auditor.model.redaction import without_secrets
from tests.fakes.server import Reply
from tests.harness import DAY, HOUR, PASS
from tests.serving import token
from tests.support import AGENT, STRIPE_FOOTPRINT

ABOUT = {"action": "restart", "target": "web", "agent": AGENT}


def rows():
    return [json.loads(line) for line in Path("claims.jsonl").read_text().splitlines()]


def boom(*_):
    raise RuntimeError("boom")


def in_a_loop(**plan):
    async def work():
        return sync()

    sync = plan["work"]
    return asyncio.run(guard_verified_async(**plan | {"work": work}))


@pytest.mark.parametrize("guard", [guard_verified, in_a_loop])
@pytest.mark.parametrize(
    ("plan", "status", "steps", "rollback", "detail"),
    [
        ({}, "succeeded", ["work"], None, None),
        (
            {"preconditions": {"up": lambda: False}},
            "precondition_failed",
            [],
            None,
            "up did not hold",
        ),
        ({"preconditions": {"up": boom}}, "precondition_failed", [], None, "could not be checked"),
        ({"work": boom}, "execution_failed", [], None, "RuntimeError: boom"),
        (
            {"postconditions": {"raises": boom, "big": lambda result: result > 7}},
            "postcondition_failed",
            ["work", "undo 7"],
            "succeeded",
            "big did not hold",
        ),
        (
            {"postconditions": {"big": lambda: False}, "rollback": boom},
            "postcondition_failed",
            ["work"],
            "failed",
            "rollback: RuntimeError: boom",
        ),
        ({"postconditions": {"up": boom}}, "succeeded", ["work"], None, "up could not be checked"),
    ],
)
def test_the_four_outcomes(guard, plan, status, steps, rollback, detail):
    done = []

    def work():
        assert [row["status"] for row in rows()] == ["attempt"]
        done.append("work")
        return 7

    usual = {"work": work, "rollback": lambda result: done.append(f"undo {result}")}
    outcome = guard(**ABOUT, **usual | plan)
    assert outcome.status == status
    assert outcome.rollback == rollback
    assert done == steps
    assert outcome.ok == (not plan)
    attempt, last = rows()
    assert last["action_id"] == attempt["action_id"]
    assert last["status"] == status
    assert last.get("rollback") == rollback
    assert (detail or "") in last.get("detail", "")


def test_an_error_in_writing_to_a_file_is_logged_and_changes_nothing(tmp_path, caplog):
    outcome = guard_verified(**ABOUT, work=lambda: 7, report_to=tmp_path / "no" / "folder")
    assert outcome.result == 7
    assert len(caplog.records) == 2


@pytest.mark.parametrize("address", ["127.0.0.1:1", "localhost:1/", "[::1]:1", "htp://127.0.0.1:1"])
def test_a_mistyped_address_is_not_taken_for_a_file(tmp_path, caplog, address):
    assert guard_verified(**ABOUT, work=int, report_to=address, token="t").unreachable
    assert [path.name for path in tmp_path.iterdir()] == ["spool"]
    assert "the server's address" in caplog.text


def test_a_future_does_not_count_as_true():
    assert guard_verified(**ABOUT, work=Future)
    assert guard_verified(**ABOUT, work=int, postconditions={"up": Future}).unverified
    assert guard_verified(**ABOUT, work=int, preconditions={"up": Future}).failed_condition == "up"
    undone = guard_verified(**ABOUT, work=int, postconditions={"up": bool}, rollback=Future)
    assert undone.rollback == "failed"


def test_the_works_own_error_is_kept_whatever_it_is():
    plan = {**ABOUT, "work": iter(()).__next__}
    for outcome in (guard_verified(**plan), asyncio.run(guard_verified_async(**plan))):
        assert outcome.status == "execution_failed"
        assert type(outcome.error) is StopIteration


def test_an_interrupted_action_is_left_with_no_outcome():
    def interrupted():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        guard_verified(**ABOUT, work=interrupted)
    assert [row["status"] for row in rows()] == ["attempt"]


def test_mistakes_in_the_call_are_raised_before_anything_runs():
    async def later():
        return True

    for plan in (
        {"work": print},
        {**ABOUT, "work": print, "postcondition": {}},
        {**ABOUT, "work": print, "preconditions": {"up": True}},
        {**ABOUT, "work": print, "postconditions": {"up": later}},
    ):
        with pytest.raises(TypeError):
            guard_verified(**plan)
    assert not Path("claims.jsonl").exists()


def test_credentials_in_an_error_are_not_recorded(monkeypatch):
    def leaky():
        raise OSError(
            "hunter2-hunter2 at https://u:pa55w0rd@h/?api_key=abc123 with sk_live_Zz9 failed"
        )

    monkeypatch.setenv("DB_PASSWORD", "hunter2-hunter2")
    guard_verified(**ABOUT, work=leaky)
    assert rows()[1]["detail"] == (
        "OSError: [secret] at https://u:[secret]@h/?api_key=[secret] with sk_live_[secret] failed"
    )


def test_variables_and_fields_are_recognised_as_secret_by_the_same_names():
    secret = ["STRIPE_KEY", "KEY", "stripe_key", "github_token", "token", "Authorization", "cookie"]
    harmless = ["key", "issue_key", "idempotency_key", "input_tokens", "page_token", "note"]
    cleaned = without_secrets(dict.fromkeys(secret + harmless, "value"))
    assert [name for name, value in cleaned.items() if value == "value"] == harmless


def test_a_partly_written_line_does_not_corrupt_the_next():
    Path("claims.jsonl").write_text('{"cut')
    guard_verified(**ABOUT, work=int)
    assert json.loads(Path("claims.jsonl").read_text().splitlines()[1])["status"] == "attempt"


def refund(support, amount, claimed=None, **plan):
    charge = support.stripe.charge(datetime.now(UTC) - DAY)
    return guard_verified(
        check="payment_refund",
        params={"payment": charge.id, **(claimed or {"amount": "30"}), "currency": "USD"},
        work=lambda: support.pay_back(datetime.now(UTC), amount, charge)[0],
        late_params=lambda made: {"refund": made.id},
        **{"agent": AGENT} | plan,
    )


def test_from_a_local_file_to_a_verdict(support):
    outcome = refund(support, 3000)
    finding = support.run([], "claims.jsonl", now=datetime.now(UTC) + HOUR).only
    assert finding.outcome == PASS
    assert finding.subject == outcome.result.id


@pytest.mark.parametrize(
    ("amount", "down", "status", "ok"),
    [
        (3000, False, "succeeded", True),
        (4000, False, "postcondition_failed", False),
        (3000, True, "succeeded", False),
    ],
)
def test_a_check_as_a_postcondition(support, monkeypatch, amount, down, status, ok):
    support.write_settings()
    monkeypatch.setenv("STRIPE_API_KEY", support.stripe.key)
    support.stripe.fault = lambda _: Reply(500) if down else None
    outcome = refund(
        support, amount, postconditions={"on record": check_holds()}, rollback=lambda: None
    )
    assert outcome.status == status
    assert outcome.ok == ok
    assert bool(outcome.rollback) == (amount != 3000)
    assert ("40.00 USD, expected 30.00 USD" in (outcome.detail or "")) == (amount != 3000)
    assert not support.db.exists()


def test_a_pending_check_rolls_nothing_back(support, monkeypatch):
    support.write_settings()
    monkeypatch.setenv("STRIPE_API_KEY", support.stripe.key)
    charge = support.stripe.charge(datetime.now(UTC) - DAY)
    outcome = guard_verified(
        check="payment_refund",
        params={"payment": charge.id, "amount": "30", "currency": "USD"},
        work=int,  # The refund has not reached Stripe's list yet.
        postconditions={"on record": check_holds()},
        rollback=boom,
    )
    assert outcome.status == "succeeded"
    assert outcome.rollback is None
    assert list(outcome.unverified) == ["on record"]


@pytest.mark.parametrize("condition", [check_holds, lambda: check_holds()])
def test_a_check_that_is_never_run_does_not_count_as_true(condition):
    outcome = guard_verified(**ABOUT, work=int, postconditions={"on record": condition})
    assert "give check_holds() itself" in str(outcome.unverified["on record"])


@pytest.mark.parametrize(
    ("name", "status"), [("amout", "succeeded"), ("Amount", "postcondition_failed")]
)
def test_a_misspelt_parameter_does_not_weaken_a_check(support, monkeypatch, name, status):
    support.write_settings()
    monkeypatch.setenv("STRIPE_API_KEY", support.stripe.key)
    outcome = refund(support, 4000, {name: "30"}, postconditions={"on record": check_holds()})
    assert outcome.status == status
    assert outcome.ok is False
    assert "amount" in outcome.detail


def test_an_escalated_action_does_not_run_until_it_is_approved(support, served):
    server = served("--verification-guard")
    where = {"report_to": server.url, "token": token(AGENT)}
    guard_verified(**ABOUT, **where, work=int, postconditions={"up": lambda: False}, rollback=boom)
    done = []
    held = guard_verified(**ABOUT, **where, work=lambda: done.append(1))
    assert held.status == "deferred"
    assert done == []
    assert "unrecovered_execution" in held.escalated[0]
    server.cli("escalations", "approve", held.action_id)
    assert guard_verified(**ABOUT, **where, work=lambda: done.append(1))
    assert done == [1]


def test_the_server_identifies_the_agent_by_its_token(served):
    server = served("--verification-guard")
    server.attempt()
    plan = {**ABOUT, "agent": "another-name", "report_to": server.url, "token": token(AGENT)}
    assert guard_verified(**plan, work=boom).status == "deferred"
    assert [row["agent"] for row in server.listed("ledger")] == [AGENT] * 3


def test_an_outcome_is_kept_though_its_attempt_never_arrived(served):
    server = served()

    def rows_lost():
        server.harness.sql("DELETE FROM ledger")

    guard_verified(**ABOUT, work=rows_lost, report_to=server.url, token=token(AGENT))
    assert [row["status"] for row in server.listed("ledger")] == ["succeeded"]


def test_the_client_loads_only_the_standard_library():
    code = "import sys; old = {*sys.modules}; from auditor import guard_verified; "
    code += "print(*sys.modules.keys() - old)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "auditor.client.verified" in loaded
    assert {name.split(".")[0] for name in loaded} - sys.stdlib_module_names == {"auditor"}
    assert {name.split(".")[1] for name in loaded if "auditor." in name} == {"client"}


def test_a_check_as_a_postcondition_uses_the_agent_in_the_environment(support, monkeypatch):
    support.settings = f"[agents.{AGENT}.checks.payment_refund]\nmax_amount = {{ USD = 10 }}\n"
    support.write_settings()
    monkeypatch.setenv("STRIPE_API_KEY", support.stripe.key)
    monkeypatch.setenv("AUDITOR_AGENT", AGENT)
    outcome = refund(support, 3000, agent=None, postconditions={"on record": check_holds()})
    assert outcome.status == "postcondition_failed"


@pytest.mark.parametrize("names_refund", [True, False])
def test_a_footprint_that_has_never_matched_rolls_nothing_back(support, monkeypatch, names_refund):
    support.settings = STRIPE_FOOTPRINT
    support.write_settings()
    monkeypatch.setenv("STRIPE_API_KEY", support.stripe.key)
    charge = support.stripe.charge(datetime.now(UTC) - DAY)
    outcome = guard_verified(
        agent=AGENT,
        check="payment_refund",
        params={"payment": charge.id, "amount": "30", "currency": "USD"},
        work=lambda: support.pay_back(datetime.now(UTC), charge=charge, metadata={})[0],
        late_params=lambda made: {"refund": made.id} if names_refund else {},
        postconditions={"on record": check_holds()},
        rollback=boom,
    )
    assert outcome.status == "succeeded"
    assert outcome.rollback is None
    remedy = f"mark its records, or correct [agents.{AGENT}.footprint]"
    assert remedy in str(outcome.unverified["on record"])
    finding = support.run([], "claims.jsonl", now=datetime.now(UTC) + DAY).only
    assert finding.verdict == "UNKNOWN"
    assert remedy in finding.headline


def test_a_footprint_that_has_never_matched_does_not_roll_back_a_refund_workflow(
    support, monkeypatch
):
    support.settings = STRIPE_FOOTPRINT
    support.write_settings()
    for name, value in support.environ.items():
        monkeypatch.setenv(name, value)
    sale = support.sell(datetime.now(UTC) - DAY)
    outcome = guard_verified(
        agent=AGENT,
        check="refund_workflow",
        params={"order": sale.order.id, "amount": sale.amount, "currency": "USD"},
        work=lambda: support.refund(sale, datetime.now(UTC), metadata={}),
        postconditions={"on record": check_holds()},
        rollback=boom,
    )
    assert outcome.rollback is None
    assert "has never matched a record" in str(outcome.unverified["on record"])
