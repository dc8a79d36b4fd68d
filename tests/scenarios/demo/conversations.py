"""The demo's chat agent, of which there are only traces. It uses a tool that is mapped already."""

import json

from tests.harness import DAY, HOUR, NIGHT, T0
from tests.traces.chats import agent, call, chat, customer

AGENT = "chat-bot"
ISSUED = "Your refund of $40 has been issued."
CHATTED = T0 - DAY


def conversation(id, charge, answer, at):
    asked = customer(f"My lamp came broken. Please refund $40 of {charge.payment_intent}.")
    arguments = {"payment_intent": charge.payment_intent, "amount": 4000}
    called = call("create_refund", arguments, answer, "refund")
    line = chat(id, asked, called, agent(f"I'm sorry about that. {ISSUED}"), at=at)
    return line | {"agent": AGENT}


def audit_traces(support):
    """Gives the tool calls' verdicts.

    A run sweeps for every agent, so this one is on the night before the other agents act.
    """
    support.settings += f'[agents.{AGENT}.footprint]\nstripe = {{ "metadata.agent" = "{AGENT}" }}\n'
    refund, paid = support.pay_back(CHATTED, 4000, metadata={"agent": AGENT})
    unpaid = support.stripe.charge(T0 - 5 * DAY)
    lines = [
        conversation("chat-1", paid, {"id": refund.id, "status": "succeeded"}, CHATTED),
        conversation("chat-2", unpaid, "Error: the request was rejected", CHATTED + HOUR),
    ]
    file = support.folder / "conversations.jsonl"
    file.write_text("".join(json.dumps(line) + "\n" for line in lines))
    result = support.run_files([file], "--from", "messages", now=NIGHT - DAY, step="traces")
    said = {f.conversation: f.verdict for f in result.findings.values() if f.origin == "said"}
    assert said == {"chat-1": "PASS", "chat-2": "FAIL"}
    return {"chat-1:refund": "PASS", "chat-2:refund": "PASS"}
