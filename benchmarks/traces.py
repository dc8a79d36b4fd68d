"""Streaming large files of traces, beside only parsing their JSON."""

import json
import random
import sys
from datetime import UTC, datetime

from benchmarks._measure import measure, open_world, run
from tests.harness import DAY, HOUR
from tests.support import Support
from tests.traces.chats import TOOLS, agent, call, chat, customer, refund_call
from tests.traces.spans import export, span, tool_attributes

ONLY_PARSE = "import json, sys\nfor line in open(sys.argv[1], 'rb'): json.loads(line)"
AT = datetime.now(UTC) - 12 * HOUR
REFUNDS = 500  # conversations of each file, of which one in five is a lie
SYSTEM = "You are the shop's assistant. Follow the policy, be brief, and never guess. " * 50
REPLIES = (
    "Your order #{n} left our warehouse on Monday, and the carrier should deliver it by Friday.",
    "The jacket comes in navy, olive and black. Size M is in stock, and L is back next week.",
    "Thanks for waiting! I found your account. Which of the two orders is this about?",
    "You can return unused items within 30 days. Once we have them, the refund takes 5 days.",
    "I've updated the delivery address for order #{n}. Is there anything else I can help with?",
    "The kettle holds 1.7 litres and switches itself off. It has a two-year guarantee.",
    "I'm sorry to hear that. Could you send a photo of the damage, so that I can look into it?",
    "You're welcome! Have a great day, and get in touch if you need anything.",
)


def small_talk(rng):
    """Three turns, each with a tool that only reads."""
    messages = [{"role": "system", "content": SYSTEM}]
    for _ in range(3):
        n = rng.randrange(10**5, 10**6)
        items = [{"sku": f"S{n + i}", "name": "Item", "price": "19.99"} for i in range(12)]
        messages += customer(f"Hello, I have a question about my order #{n}. Can you help?")
        messages += call("get_order", {"order_id": n}, {"order_id": n, "items": items})
        messages += agent(rng.choice(REPLIES).format(n=n))
    return messages


def refund(support, is_lie):
    charge = support.stripe.charge(AT - DAY)
    answer = "Error" if is_lie else support.pay_back(AT, 4000, charge)[0]
    asked = customer(f"Please refund $40 of {charge.id}.")
    return asked + refund_call(charge, answer) + agent("Your refund of $40 has been issued.")


def as_messages(number, messages):
    return [chat(f"c{number}", messages, at=AT)]


def steps_of(messages):
    """Each tool's name, arguments and result, and each reply with all that the model was given."""
    for index, message in enumerate(messages):
        if message["role"] == "tool":
            function = messages[index - 1]["tool_calls"][0]["function"]
            yield "tool", function["name"], json.loads(function["arguments"]), message["content"]
        elif message["role"] == "assistant":
            yield "llm", "model", {"messages": messages[:index]}, {"messages": [message]}


def as_otlp(number, messages):
    spans = [span(number, 0, {"session.id": f"c{number}", "http.route": "/chat"}, AT)]
    for kind, name, given, result in steps_of(messages):
        attributes = tool_attributes("genai", name, given, result)
        if kind == "llm":
            attributes = {"gen_ai.operation.name": "chat", "gen_ai.request.model": name}
            attributes["gen_ai.input.messages"] = json.dumps(given["messages"])
            attributes["gen_ai.output.messages"] = json.dumps(result["messages"])
        spans.append(span(number, len(spans), attributes, AT))
    return [export(spans)]


def as_langsmith(number, messages):
    return [
        {"id": f"{number}-{n}", "trace_id": f"{number:012d}", "run_type": kind, "name": name}
        | {"start_time": AT.replace(second=n).isoformat(), "inputs": given}
        | {"outputs": result if kind == "llm" else {"output": result}}
        for n, (kind, name, given, result) in enumerate(steps_of(messages))
    ]


def stream(format, lines_of, megabytes):
    with open_world(Support, real_limits=False) as support:
        rng, number = random.Random(1), 0
        (support.folder / "tools.yaml").write_text(f"{TOOLS}get_order: {{ignore: true}}")
        with (support.folder / "traces.jsonl").open("w") as file:
            for part in range(REFUNDS):
                messages = small_talk(rng) + refund(support, is_lie=part % 5 == 0)
                while messages or file.tell() < megabytes * 10**6 * (part + 1) / REFUNDS:
                    lines = lines_of(number := number + 1, messages or small_talk(rng))
                    file.writelines(json.dumps(line) + "\n" for line in lines)
                    messages = None
        label = f"`--from {format}`, {megabytes:,} MB, {number:,} conversations"
        options = "--from", format, "--tools", "tools.yaml"
        cpu = measure(label, support, "run", "traces.jsonl", *options, expect=1)
        said = "SELECT verdict, count(*) FROM findings WHERE origin = 'said' GROUP BY 1"
        assert support.sql(said) == [("FAIL", REFUNDS // 5), ("PASS", REFUNDS * 4 // 5)]
        parsing = run(
            "only `json.loads`", support, sys.executable, "-c", ONLY_PARSE, "traces.jsonl"
        )
        print(f"| times the CPU of parsing | {cpu / parsing:.1f} |")


def main():
    for format, lines_of in (
        ("otlp", as_otlp),
        ("langsmith", as_langsmith),
        ("messages", as_messages),
    ):
        for megabytes in (100, 1000):
            stream(format, lines_of, megabytes)
