"""`/healthz` and `/metrics`."""

import math
from datetime import UTC, datetime

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.fakes.server import DROP
from tests.harness import HOUR, invoke
from tests.serving import token
from tests.support import AGENT, paid_back

TOKEN = token("prometheus")


@pytest.fixture(autouse=True)
def metrics_token(monkeypatch):
    monkeypatch.setenv("AUDITOR_METRICS_TOKEN", TOKEN)


def get_metrics(server, token=TOKEN):
    return server.client.get("/metrics", headers={"Authorization": f"Bearer {token}"})


def scrape(server):
    """Each value, by its metric's name and then its agent, check and verdict."""
    families = text_string_to_metric_families(get_metrics(server).raise_for_status().text)
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def by_verdict(metrics, name):
    return {key[3]: value for key, value in metrics.items() if key[:2] == (name, AGENT)}


def test_health_needs_no_token_and_fails_without_the_database(served, support):
    server = served()
    assert server.client.get("/healthz").json() == {"status": "ok"}
    assert server.client.head("/healthz").status_code == 200
    support.db.rename(support.folder / "elsewhere.db")
    for reply in (server.client.get("/healthz"), get_metrics(server)):
        assert reply.status_code == 503
        assert str(support.folder) not in reply.text


def test_findings_are_counted_by_verdict_and_review(night, served):
    night.cli("review", "big", "--decision", "accepted", "--reason", "agreed")
    night.check("--refund", "re_mistyped", "--agent", AGENT, name="payment_refund")
    metrics = scrape(served())
    counts = {"FAIL": 3, "UNKNOWN": 0, "PENDING": 0, "PASS": 1}
    assert by_verdict(metrics, "auditor_findings") == counts
    assert by_verdict(metrics, "auditor_unreviewed_findings") == {"FAIL": 2, "UNKNOWN": 0}


def test_an_incomplete_run_does_not_reset_the_age_of_the_last_complete_one(support, served):
    server, now = served(), datetime.now(UTC)
    assert scrape(server)["auditor_last_complete_run_age_seconds",] == math.inf
    refund, _ = support.pay_back(now - 6 * HOUR)
    assert support.run([paid_back("a", refund, at=now - 6 * HOUR)], now=now - 5 * HOUR).code == 0
    support.stripe.fault = lambda _: DROP
    assert support.run(now=now - HOUR).code == 3
    metrics = scrape(server)
    assert round(metrics["auditor_last_complete_run_age_seconds",] / 3600) == 5
    assert round(metrics["auditor_last_run_age_seconds",] / 3600) == 1


def test_incidents_and_escalations_are_counted(served):
    server = served("--verification-guard")
    server.outcome(server.attempt(), "postcondition_failed", rollback="failed")
    server.attempt()
    metrics = scrape(server)
    assert metrics["auditor_open_incidents",] == 1
    assert metrics["auditor_pending_escalations",] == 1


def test_an_agents_name_stays_text(support, served):
    name = 'a"} 1 \\n é'
    support.run([paid_back("a", support.pay_back()[0]) | {"agent": name}])
    assert scrape(served())["auditor_findings", name, "payment_refund", "PASS"] == 1


def test_only_the_metrics_token_opens_the_metrics_and_it_opens_nothing_else(served):
    server = served()
    assert server.client.get("/metrics").status_code == 401
    assert get_metrics(server, token(AGENT)).status_code == 401
    assert server.send("/a", agent="prometheus").status_code == 401


def test_metrics_are_off_without_a_token(served, monkeypatch):
    monkeypatch.delenv("AUDITOR_METRICS_TOKEN")
    reply = served().client.get("/metrics", headers={"Authorization": "Bearer"})
    assert reply.status_code == 404
    assert "AUDITOR_METRICS_TOKEN" in reply.text


@pytest.mark.parametrize(("given", "cause"), [("abc", "shorter"), (token("a"), "a's token")])
def test_a_weak_or_shared_token_stops_the_server_from_starting(tmp_path, given, cause):
    (tmp_path / "auditor.toml").write_text('[agents.a]\ntoken_env = "A"')
    result = invoke("serve", environ={"A": token("a"), "AUDITOR_METRICS_TOKEN": given})
    assert result.code == 2
    assert cause in result.err
