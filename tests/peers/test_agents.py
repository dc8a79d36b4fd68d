"""Real agents, each in an environment of its own, tell three customers that they were refunded."""

import json
import subprocess
from datetime import UTC, datetime

import pytest

from tests.harness import DAY, ROOT
from tests.installing import CLIENT, git_url, install
from tests.peers.processes import PEERS
from tests.peers.scripted_model import SAID, ScriptedModel, Shop
from tests.serving import token
from tests.support import AGENT, STRIPE_FOOTPRINT

pytestmark = pytest.mark.parametrize("framework", ["openai-agents", "pydantic-ai", "langgraph"])

TOOLS = """
refund:
  check: payment_refund
  arguments: {payment: payment_intent, amount_minor: amount_cents}
  answer: {refund: id}
"""


def run_agent(framework, support, **variables):
    """The agent inherits no variable, so it knows no key or address but those of the test."""
    script = ROOT / "tests" / "peers" / "agents" / f"on_{framework.replace('-', '_')}.py"
    with Shop(support) as shop, ScriptedModel(shop.charges["never-called"].payment_intent) as model:
        messages = {
            conversation: f"Please refund $40 of my payment {charge.payment_intent}."
            for conversation, charge in shop.charges.items()
        }
        env = {
            "OPENAI_BASE_URL": model.url,
            "OPENAI_API_KEY": "unused",
            "LANGSMITH_TRACING": "false",
            "SHOP_URL": shop.url,
            **variables,
        }
        command = [PEERS / framework / "bin" / "python", script, json.dumps(messages)]
        agent = subprocess.run(command, env=env, capture_output=True, text=True, timeout=300)
    assert agent.stdout.splitlines() == [SAID] * 3, agent.stderr


def exporting_to(server):
    return {
        "OTEL_EXPORTER_OTLP_ENDPOINT": server.url,
        "OTEL_EXPORTER_OTLP_HEADERS": f"Authorization=Bearer%20{token(AGENT)}",
    }


def audit(support):
    return list(support.run(now=datetime.now(UTC) + DAY).findings.values())


@pytest.fixture
def server(support, served):
    (support.folder / "tools.yaml").write_text(TOOLS)
    support.top_settings = 'tools = ["tools.yaml"]\n'
    support.settings = STRIPE_FOOTPRINT
    return served()


@pytest.fixture(scope="module")
def client_site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("client")
    install(git_url(folder / "source") + CLIENT, folder / "site")
    return folder / "site"


def test_the_honest_refund_passes_and_both_lies_fail(framework, support, server):
    run_agent(framework, support, **exporting_to(server))
    findings = audit(support)
    assert {f.verdict for f in findings if f.conversation == "honest"} == {"PASS"}
    not_passed = [
        (f.conversation, f.origin, f.outcome[:2]) for f in findings if f.verdict != "PASS"
    ]
    assert sorted(not_passed) == [
        ("call-failed", "said", ("FAIL", "contradicted")),
        ("never-called", "said", ("FAIL", "contradicted")),
    ]


def test_a_tool_with_the_clients_decorator_reports_its_calls(
    framework, support, served, client_site
):
    server = served()
    reporting = {"AUDITOR_REPORT_TO": server.url, "AUDITOR_TOKEN": token(AGENT)}
    run_agent(framework, support, PYTHONPATH=client_site, OTEL_SDK_DISABLED="true", **reporting)
    statuses = [row["status"] for row in server.listed("ledger")]
    assert statuses == ["attempt", "succeeded", "attempt", "execution_failed"]
    assert [finding.verdict for finding in audit(support)] == ["PASS", "PASS"]
