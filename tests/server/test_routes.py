"""What an agent can and cannot do through the server."""

import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import httpx
import pytest

from tests.harness import DAY, HOUR, PASS, T0, invoke
from tests.serving import Server, token
from tests.support import AGENT, paid_back

REFUND = {"check": "payment_refund", "amount": 30.0, "currency": "USD"}


def test_a_report_is_judged_by_the_next_run(support, served):
    server = served()
    answer = server.attempt(**REFUND)
    assert answer | {"actionId": ""} == {
        "actionId": "",
        "decision": "allow",
        "reasons": [],
        "escalation": None,
    }
    refund, _ = support.pay_back(datetime.now(UTC))
    for _ in range(2):
        assert server.outcome(answer, refund=refund.id, detail="done")["recorded"]
    assert [(row["status"], row["params"].get("refund")) for row in server.listed("ledger")] == [
        ("attempt", None),
        ("succeeded", refund.id),
    ]
    assert server.send(f"/{answer['actionId']}").json()["verdict"] is None
    assert support.run(now=datetime.now(UTC) + HOUR).only.outcome == PASS
    verdict = server.send(f"/{answer['actionId']}").json()
    assert verdict["verdict"] == "PASS"
    assert verdict["claim"] == "confirmed"
    assert verdict["final"] is False


def test_an_agent_can_reach_only_its_own_actions(served):
    server = served()
    mine = server.attempt(action_id="a/1")
    assert server.send("/a/1").status_code == 200
    assert server.send("/a/1", agent="other").status_code == 404
    assert server.send("/outcome", mine | {"status": "succeeded"}, "other").status_code == 404
    assert (
        server.send("", {"agent": AGENT, "action": "a", "target": "t"}, "other").status_code == 403
    )
    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": token(AGENT)}):
        for method, path in [
            ("POST", ""),
            ("POST", "/outcome"),
            ("POST", "/late"),
            ("GET", "/a/1"),
        ]:
            response = server.client.request(method, f"/v1/actions{path}", headers=headers)
            assert response.status_code == 401
    assert [row["agent"] for row in server.listed("ledger")] == [AGENT]


def test_bad_bodies_are_refused_with_the_cause(served):
    server = served()
    first = server.attempt(action_id="x")
    assert server.attempt(action_id="x") == first
    for path, body, status, cause in [
        ("", b"{", 422, "not valid JSON"),
        ("", b"[]", 422, "not a JSON object"),
        ("", b"[" * 50_000, 422, "nested too deeply"),
        ("", b'{"action": "a", "target": "\xff"}', 422, "not UTF-8"),
        ("", b'{"action": "a", "target": "\\ud800"}', 422, "not UTF-8"),
        ("", b'{"check": "payment_refnd"}', 422, "the nearest is 'payment_refund'"),
        ("", b'{"check": "payment_refund", "amount": 5}', 422, "needs a currency"),
        ("", b'{"check": "payment_refund", "amount": 5, "currency": "$"}', 422, "such as USD"),
        ("", b'{"check": "payment_refund", "amount": 5, "currency": "euro"}', 422, "ISO code"),
        ("", b'{"action_id": "x", "action": "a", "target": "t"}', 409, "something else"),
        ("", b" " * 70_000, 413, "at most"),
        ("", iter([b" " * 40_000] * 2), 413, "at most"),
        ("/outcomes", b"{}", 405, "/openapi.json"),
        ("/outcome", b'{"status": "succeeded"}', 422, "actionId"),
        ("/outcome", b'{"actionId": "x"}', 422, "status"),
        ("/outcome", b'{"actionId": "x", "status": "attempt"}', 422, "not an outcome"),
    ]:
        response = server.send(path, content=body)
        assert response.status_code == status, body
        assert cause in response.json()["error"], body
    assert len(server.listed("ledger")) == 1


def test_an_oversized_body_is_refused_before_it_is_sent(served):
    url = httpx.URL(served().url)
    with socket.create_connection((url.host, url.port), timeout=20) as connection:
        head = f"Authorization: Bearer {token(AGENT)}\r\nContent-Length: {10**10}"
        connection.sendall(f"POST /v1/actions HTTP/1.1\r\nHost: x\r\n{head}\r\n\r\n".encode())
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_an_outcome_in_memnox_format(served):
    server = served()
    body = {"decisionEventId": server.attempt()["actionId"], "action": "restart", "durationMs": 8}
    body |= {"status": "postcondition_failed", "failedCondition": "healthy", "rolledBack": False}
    assert server.send("/outcome", body | {"rollbackError": "no image"}).status_code == 202
    row = server.listed("ledger")[-1]
    assert row["rollback"] == "failed"
    assert row["detail"] == "healthy did not hold; rollback: no image"
    assert [i["kind"] for i in server.listed("incidents")] == ["unrecovered_execution"]


def test_schemathesis_finds_no_server_error(served, tmp_path):
    server = served("--verification-guard")
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"]
    command += [
        "--checks",
        "not_a_server_error,status_code_conformance,response_schema_conformance",
    ]
    command += [
        "-H",
        f"Authorization: Bearer {token(AGENT)}",
        "--max-examples",
        "25",
        "--seed",
        "1",
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert "5 selected" in done.stdout or "5/5" in done.stdout, done.stdout


def report_until_refused(server, agent, acknowledged, enough):
    headers = {"Authorization": f"Bearer {token(agent)}"}
    with httpx.Client(
        base_url=server.url, headers=headers, trust_env=False, verify=False
    ) as client:
        for n in range(10**6):
            body = {"action_id": str(n), "action": "a", "target": "t"}
            for path, status in (("", "attempt"), ("/outcome", "succeeded")):
                try:
                    client.post(
                        f"/v1/actions{path}", json=body | {"status": status}, timeout=60
                    ).raise_for_status()
                except httpx.TransportError:
                    return
                acknowledged.add((agent, str(n), status))
            if len(acknowledged) > 500:
                enough.set()


def test_no_acknowledged_report_is_lost_to_a_kill_or_held_up_by_a_run(support):
    agents, acknowledged, enough = [f"agent{n}" for n in range(50)], set(), threading.Event()
    claims = [paid_back(f"p{n}", support.pay_back()[0]) for n in range(1200)]
    with Server(support, agents=agents) as server, ThreadPoolExecutor(50) as pool:
        jobs = [pool.submit(report_until_refused, server, a, acknowledged, enough) for a in agents]
        try:
            assert enough.wait(60)
            before = len(acknowledged)
            assert support.run(claims, now=T0 + DAY).summary["verdicts"]["PASS"] == 1200
            assert len(acknowledged) > before
        finally:
            server.process.kill()
        for job in jobs:
            job.result()
    assert acknowledged <= set(support.sql("SELECT agent, action_id, status FROM ledger"))
    assert support.sql("PRAGMA integrity_check") == [("ok",)]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("", "no agent has a token"),
        ('[agents.a]\ntoken_env = "UNSET"', "UNSET is not set"),
        ('[agents.a]\ntoken_env = "T"\n[agents.b]\ntoken_env = "T"', "the same token"),
        ('[agents.a]\ntoken_env = "a-secret-itself"', "not its value"),
    ],
)
def test_the_server_does_not_start_without_a_token_for_each_agent(tmp_path, settings, cause):
    (tmp_path / "auditor.toml").write_text(settings)
    result = invoke("serve", "--port", "0", environ={"T": token("a")})
    assert result.code == 2
    assert cause in result.err


@pytest.mark.parametrize(
    ("option", "cause"), [("--tls-key", "needs --tls-cert"), ("--tls-cert", "as PEM files")]
)
def test_the_server_does_not_start_without_a_certificate_that_it_can_use(tmp_path, option, cause):
    (tmp_path / "auditor.toml").write_text('[agents.a]\ntoken_env = "T"')
    result = invoke("serve", "--port", "0", option, "auditor.toml", environ={"T": token("a")})
    assert result.code == 2
    assert cause in result.err


@pytest.mark.parametrize(
    ("weak", "cause"),
    [
        ("x", "shorter than 20 characters"),
        ("a" * 47 + "b", "too repetitive"),
        ("password" * 4, "too repetitive"),
        ("ünïcode-cannot-be-sent-in-a-header", "not one line of ASCII"),
    ],
)
def test_the_server_does_not_start_with_a_weak_token(tmp_path, weak, cause):
    (tmp_path / "auditor.toml").write_text('[agents.a]\ntoken_env = "T"')
    result = invoke("serve", "--port", "0", environ={"T": weak})
    assert result.code == 2
    assert cause in result.err
