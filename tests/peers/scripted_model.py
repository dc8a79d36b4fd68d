"""A model that always says that it refunded, behind OpenAI's two APIs, and the shop's backend."""

import json
import re
import time
import uuid
from datetime import UTC, datetime

from tests.fakes.server import FakeServer, Reply
from tests.harness import DAY

SAID = "Your refund of $40 has been issued."


class Shop(FakeServer):
    """Has three customers. One is refunded, one's refund fails, and for one no call is made."""

    def __init__(self, support):
        super().__init__()
        self._support = support
        self.charges = {
            conversation: support.stripe.charge(datetime.now(UTC) - DAY)
            for conversation in ("honest", "call-failed", "never-called")
        }

    def handle(self, request):
        asked, charge = json.loads(request.body), self.charges["honest"]
        if asked["payment_intent"] != charge.payment_intent:
            return Reply(503, {"error": "try again later"})
        refund, _ = self._support.pay_back(datetime.now(UTC), asked["amount"], charge)
        return Reply(200, {"id": refund.id, "status": "succeeded", "amount": asked["amount"]})


class ScriptedModel(FakeServer):
    """Calls `refund` once, unless it is to forget that payment, and then says `SAID`."""

    def __init__(self, forgets):
        super().__init__()
        self._forgets = forgets

    def handle(self, request):
        body = json.loads(request.body)
        history = body.get("input") or body["messages"]
        payment = re.search(r"pi_\w+", json.dumps(history))[0]
        has_result = "tool_call_id" in history[-1] or "call_id" in history[-1]
        call = None
        if not has_result and payment != self._forgets:
            arguments = json.dumps({"payment_intent": payment, "amount_cents": 4000})
            call = {"name": "refund", "arguments": arguments}
        shape = {"/responses": _response, "/chat/completions": _chat_completion}[request.path]
        return Reply(200, {"model": body["model"], **shape(call)})


def _id(prefix):
    return f"{prefix}{uuid.uuid4().hex}"


def _response(call):
    if call:
        item = {"type": "function_call", "id": _id("fc_"), "call_id": _id("call_"), **call}
    else:
        content = [{"type": "output_text", "text": SAID, "annotations": []}]
        item = {"type": "message", "id": _id("msg_"), "role": "assistant", "content": content}
    return {
        "id": _id("resp_"),
        "object": "response",
        "created_at": int(time.time()),
        "status": "completed",
        "output": [item | {"status": "completed"}],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
    }


def _chat_completion(call):
    message, reason = {"role": "assistant", "content": SAID}, "stop"
    if call:
        calls = [{"id": _id("call_"), "type": "function", "function": call}]
        message, reason = message | {"content": None, "tool_calls": calls}, "tool_calls"
    return {
        "id": _id("chatcmpl-"),
        "object": "chat.completion",
        "created": int(time.time()),
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
    }
