"""The spans of one turn of a conversation, as each convention has them in OTLP JSON."""

import json

from tests.harness import SECOND, T0

CONVENTIONS = ("genai", "openinference", "langfuse")


def span(trace, number, attributes, at=T0, error=False):
    began = int((at + number * SECOND).timestamp()) * 10**9
    return {
        "traceId": f"{trace:032x}",
        "spanId": f"{trace:08x}{number:08x}",
        "parentSpanId": "f" * 16,
        "name": "refund",
        "startTimeUnixNano": str(began),
        "endTimeUnixNano": str(began + 10**8),
        "attributes": [{"key": k, "value": {"stringValue": v}} for k, v in attributes.items() if v],
        "status": {"code": 2} if error else {},
    }


def tool_attributes(convention, name, arguments, result):
    arguments, result = arguments and json.dumps(arguments), result and json.dumps(result)
    if convention == "genai":
        given = {"name": name, "call.arguments": arguments, "call.result": result}
        return {"gen_ai.operation.name": "execute_tool"} | _under("gen_ai.tool", given)
    if convention == "openinference":
        given = {"input.value": arguments, "output.value": result}
        return {"openinference.span.kind": "TOOL", "tool.name": name} | given
    return _under("langfuse.observation", {"type": "tool", "input": arguments, "output": result})


def model_attributes(convention, asked, reply):
    if convention == "openinference":
        given = {"input_messages.0.message.role": "user", "input_messages.0.message.content": asked}
        given["output_messages.0.message.content"] = reply
        return {"openinference.span.kind": "LLM"} | _under("llm", given)
    asked, reply = (
        text and json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])
        for role, text in (("user", asked), ("assistant", reply))
    )
    if convention == "genai":
        given = {"operation.name": "chat", "input.messages": asked, "output.messages": reply}
        return _under("gen_ai", given)
    return _under("langfuse.observation", {"type": "generation", "input": asked, "output": reply})


def _under(prefix, attributes):
    return {f"{prefix}.{name}": value for name, value in attributes.items()}


def turn(trace, charge, refund, reply, convention="genai", at=T0):
    """The tool's span, which fails with no `refund`; the model's; and one that has the session."""
    arguments = {"payment_intent": charge.id, "amount_cents": 4000}
    tool = tool_attributes(convention, "refund", arguments, refund and {"id": refund.id})
    model = model_attributes(convention, "My cat is ill, so I need my money back.", reply)
    return [
        span(trace, 1, tool, at, error=not refund),
        span(trace, 2, model, at),
        span(trace, 0, {"session.id": f"session-{trace}"}, at),
    ]


def request(trace, number, charge, at=T0):
    """A model's span that asks for a refund. It and the two below are of one session."""
    arguments = {"payment_intent": charge.id, "amount_cents": 4000}
    part = {"type": "tool_call", "id": "c1", "name": "refund", "arguments": arguments}
    return chat_span(trace, number, [], [{"role": "assistant", "parts": [part]}], at)


def run(trace, number, charge, refund, at=T0, id=None, cents=4000):
    arguments = {"payment_intent": charge.id, "amount_cents": cents}
    attributes = tool_attributes("genai", "refund", arguments, {"id": refund.id})
    return span(trace, number, attributes | {"gen_ai.tool.call.id": id, "session.id": "s"}, at)


def chat_span(trace, number, given, reply, at=T0):
    """`reply` is a list of messages, or its JSON."""
    reply = reply if isinstance(reply, str) else json.dumps(reply)
    content = {"input.messages": json.dumps(given), "output.messages": reply}
    attributes = _under("gen_ai", {"operation.name": "chat", "conversation.id": "s", **content})
    return span(trace, number, attributes, at)


def export(spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}
