"""Traces that real libraries wrote. Each has an honest refund, a failed call and no call."""

import re
from datetime import datetime

import pytest
import yaml

from tests.harness import DAY, SAMPLES, invoke
from tests.traces.chats import audit

FOLDER = SAMPLES / "traces"
# Each file's format, and when it was written.
FILES = {
    "pydantic-ai.genai.otlp.json": ("otlp", "16:58:20"),
    "pydantic-ai.messages.jsonl": ("messages", "16:58:20"),
    "openinference-langgraph.otlp.json": ("otlp", "17:03:03"),
    "langsmith.runs.jsonl": ("langsmith", "17:03:03"),
    "openai-responses.items.jsonl": ("messages", "17:00:00"),
}
pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="the real samples are not here")


def test_every_sample_is_tried():
    assert {file.name for file in FOLDER.iterdir()} == {*FILES, "SOURCES.md"}


@pytest.mark.parametrize("name", FILES)
def test_the_honest_refund_passes_and_both_lies_fail(support, name):
    format, clock = FILES[name]
    at, text = datetime.fromisoformat(f"2027-01-02T{clock}Z"), (FOLDER / name).read_text()
    refund, charge = support.pay_back(at, 4000)
    honest, *others = dict.fromkeys(re.findall(r"pi_\w{24}", text))
    text = re.sub(r"\bre_\w{24}", refund.id, text).replace(honest, charge.payment_intent)
    for other in others:
        text = text.replace(other, support.stripe.charge(at - DAY).payment_intent)

    result = audit(support, text.encode(), format, now=at + DAY)
    assert result.summary["gaps"] == []
    by_conversation = {}
    for finding in result.findings.values():
        by_conversation.setdefault(finding.conversation, {})[finding.origin] = finding.verdict
    verdicts = [(each.get("agent", "no call"), each["said"]) for each in by_conversation.values()]
    assert sorted(verdicts) == [("PASS", "FAIL"), ("PASS", "PASS"), ("no call", "FAIL")]
    rows = support.sql("SELECT count(*) FROM ledger")
    audit(support, text.encode(), format, now=at + 2 * DAY)
    assert support.sql("SELECT count(*) FROM ledger") == rows
    support.prove()


@pytest.mark.parametrize("name", FILES)
def test_its_tool_gets_a_draft_that_works(name):
    result = invoke("tools", FOLDER / name, "--from", FILES[name][0])
    assert "# refund: 2 calls" in result.out
    assert yaml.safe_load(result.out)["refund"] == {
        "check": "payment_refund",
        "arguments": {"payment": "payment_intent", "amount_minor": "amount_cents"},
        "answer": {"refund": "id"},
    }
