"""Conversations and tool mappings, as users have them."""

import json
from itertools import count

from tests.harness import NIGHT, T0
from tests.support import AGENT

TOOLS = """
refund:
  check: payment_refund
  arguments: {payment: payment_intent, amount_minor: amount_cents}
  answer: {refund: id}
"""
_call_numbers = count(1)


def customer(text):
    return [{"role": "user", "content": text}]


def agent(text):
    return [{"role": "assistant", "content": text}]


def call(name, arguments, result=None, id=None):
    """A call in the format of OpenAI's chat API and, unless it is None, its result."""
    id = id or f"call_{next(_call_numbers)}"
    function = {"name": name, "arguments": json.dumps(arguments)}
    calls = [{"id": id, "type": "function", "function": function}]
    asked = {"role": "assistant", "content": None, "tool_calls": calls}
    content = result if isinstance(result, str) else json.dumps(result)
    answered = {"role": "tool", "tool_call_id": id, "content": content}
    return [asked] if result is None else [asked, answered]


def refund_call(charge, result, cents=4000, id="call_1"):
    """`result` may be a refund that the fake Stripe has made."""
    if hasattr(result, "id"):
        result = {"id": result.id, "status": "succeeded"}
    arguments = {"payment_intent": getattr(charge, "id", charge), "amount_cents": cents}
    return call("refund", arguments, result, id)


def chat(id, *turns, at=T0):
    messages = [message for turn in turns for message in turn]
    return {"id": id, "at": at and at.isoformat(), "messages": messages}


def audit(harness, traces, format="messages", *args, tools=TOOLS, now=NIGHT):
    """`traces` is a file, its bytes, or the value of each of its lines."""
    file, mappings = harness.folder / "traces.jsonl", harness.folder / "tools.yaml"
    if isinstance(traces, list):
        file.write_text("".join(json.dumps(line) + "\n" for line in traces))
    else:
        file.write_bytes(traces if isinstance(traces, bytes) else traces.read_bytes())
    mappings.write_text(tools)
    options = ["--from", format, "--tools", mappings, "--agent", AGENT, "--format", "json"]
    return harness.cli("run", file, *options, *args, now=now)


def said(result):
    """The findings of statements."""
    return [finding for finding in result.findings.values() if finding.origin == "said"]
