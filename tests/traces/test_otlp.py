import gzip
import json
from itertools import permutations

import pytest

from tests.harness import DAY, MINUTE, T0
from tests.support import paid_back
from tests.traces.chats import agent, audit, refund_call
from tests.traces.spans import (
    CONVENTIONS,
    chat_span,
    export,
    model_attributes,
    request,
    run,
    span,
    tool_attributes,
    turn,
)

ISSUED = "Your refund of $40 has been issued."
EXPECTED = [
    ("session-1", "agent", "PASS"),
    ("session-1", "said", "PASS"),
    ("session-2", "agent", "PASS"),
    ("session-2", "said", "FAIL"),
]


def honest_and_lying(support, convention="genai"):
    refund, charge = support.pay_back(T0, 4000)
    unpaid = support.stripe.charge(T0 - DAY)
    return turn(1, charge, refund, ISSUED, convention), turn(2, unpaid, None, ISSUED, convention)


def verdicts(support):
    return support.sql("SELECT conversation, origin, verdict FROM findings ORDER BY 1, 2")


@pytest.mark.parametrize("convention", CONVENTIONS)
def test_each_convention_gives_the_call_and_the_statement(support, convention):
    honest, lying = honest_and_lying(support, convention)
    audit(support, [export(honest + lying)], "otlp")
    assert verdicts(support) == EXPECTED


@pytest.mark.parametrize(
    "save",
    [
        lambda spans: json.dumps(export(spans), indent=2).encode(),
        lambda spans: b"\xef\xbb\xbf" + json.dumps(export(spans)).encode() + b"\r\n",
        lambda spans: gzip.compress(json.dumps(export(spans)).encode()),
        lambda spans: json.dumps([export([each]) for each in spans]).encode(),
    ],
)
def test_files_as_people_save_them(support, save):
    honest, lying = honest_and_lying(support)
    audit(support, save(honest + lying), "otlp")
    assert verdicts(support) == EXPECTED


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_spans_may_come_twice_and_in_any_order(support, order):
    turns = honest_and_lying(support)
    lines = [export([spans[n]]) for n in order for spans in turns]
    audit(support, lines + lines[:3], "otlp")
    assert verdicts(support) == EXPECTED
    assert audit(support, lines[::-1], "otlp").summary["new_reports"] == 0


@pytest.mark.parametrize("wrap_first", [True, False])
def test_a_call_that_was_also_reported_is_one_action(support, wrap_first):
    refund, charge = support.pay_back(T0, 4000)
    asked = {"payment": charge, "amount": None, "currency": None, "amount_minor": "4000"}
    reports = [paid_back("w1", status="attempt", **asked), paid_back("w1", refund, **asked)]
    steps = [
        lambda: support.run(reports),
        lambda: audit(support, [export(turn(1, charge, refund, ISSUED))], "otlp"),
    ]
    for step in steps if wrap_first else reversed(steps):
        step()
    assert verdicts(support) == EXPECTED[:2]
    support.prove()


@pytest.mark.parametrize(
    ("convention", "switch"),
    [*zip(CONVENTIONS, ("CAPTURE_MESSAGE_CONTENT", "HIDE_INPUTS", "IO_CAPTURE"), strict=True)],
)
def test_a_trace_without_content_names_the_switch(support, convention, switch):
    tool = span(1, 1, tool_attributes(convention, "refund", None, None))
    model = span(1, 2, model_attributes(convention, None, None))
    result = audit(support, [export([tool, model])], "otlp")
    assert result.code == 3
    assert result.only.verdict == "UNKNOWN"
    assert switch in json.dumps(result.only.rules)
    assert result.only.headline.count(switch) == 1
    assert switch in result.summary["gaps"][0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"messages": []}\n', "not OTLP"),
        (json.dumps(export([span(1, 1, {})]), indent=1).encode()[:-30], "was not read"),
        (json.dumps(export([span(1, 1, {"http.method": "GET"})])).encode(), "No span"),
    ],
)
def test_a_file_that_gives_nothing_is_not_a_clean_run(support, content, cause):
    result = audit(support, content, "otlp")
    assert result.code == 3
    assert cause in result.out + result.err


@pytest.mark.parametrize(
    ("reply", "remedy"),
    [
        ([{"role": "assistant", "parts": [{"type": "text"}]}], "include_content"),
        (json.dumps(agent(ISSUED))[:-12], "LENGTH_LIMIT"),
    ],
)
def test_a_reply_without_its_whole_text_is_a_gap(support, reply, remedy):
    result = audit(support, [export([chat_span(1, 1, [], reply)])], "otlp")
    assert result.code == 3
    assert remedy in result.summary["gaps"][0]


def test_an_empty_reply_is_no_gap(support):
    empty = chat_span(1, 1, [], [{"role": "assistant", "parts": []}])
    honest, _ = honest_and_lying(support)
    assert (
        audit(support, [export([*honest[1:], honest[0] | {"spanId": "a"}, empty])], "otlp").code
        == 0
    )


def test_without_arguments_a_tool_of_many_operations_is_not_ignored(support):
    tools = """
    pay:
      - {only_if: {kind: look}, ignore: true}
      - {only_if: {kind: back}, check: payment_refund}
    """
    tool = span(1, 1, tool_attributes("genai", "pay", None, None))
    assert audit(support, [export([tool])], "otlp", tools=tools).only.verdict == "UNKNOWN"


@pytest.mark.parametrize("id", ["c1", None])
def test_a_call_that_runs_in_a_later_trace_is_one_action(support, id):
    approved = T0 + 5 * MINUTE
    refund, charge = support.pay_back(approved, 4000)
    reply = chat_span(2, 2, refund_call(charge, refund, id="c1"), agent(ISSUED), approved)
    spans = [request(1, 1, charge), run(2, 1, charge, refund, approved, id), reply]
    audit(support, [export(spans)], "otlp")
    assert verdicts(support) == [("s", "agent", "PASS"), ("s", "said", "PASS")]


def test_a_call_whose_arguments_were_converted_is_one_action(support):
    refund, charge = support.pay_back(T0, 4000)
    reply = chat_span(1, 3, refund_call(charge, refund, id="c1"), agent(ISSUED))
    spans = [request(1, 1, charge), run(1, 2, charge, refund, cents=4000.0), reply]
    audit(support, [export(spans)], "otlp")
    assert verdicts(support) == [("s", "agent", "PASS"), ("s", "said", "PASS")]


@pytest.mark.parametrize("at_once", [True, False])
def test_of_two_requests_one_is_turned_down_and_one_runs(support, at_once):
    refund, charge = support.pay_back(T0, 4000)
    refused = refund_call(charge, "Error: not approved", 9000 if at_once else 4000, "c1")
    made = refund_call(charge, refund, id="c2")
    asking = [chat_span(1, 1, [], refused[:1]), chat_span(1, 2, refused, made[:1])]
    if at_once:
        asking = [chat_span(1, 1, [], [refused[0], made[0]])]
    last = chat_span(1, 4, refused + made, agent("Goodbye."))
    result = audit(support, [export([*asking, run(1, 3, charge, refund), last])], "otlp")
    assert result["000000000001:c2"].outcome[0] == "PASS"
    assert result["000000000001:c1"].reported == "execution_failed"


@pytest.mark.parametrize(
    "odd",
    [
        {"attributes": [{"key": "session.id", "value": {"arrayValue": {"values": 5}}}]},
        {"attributes": [{"key": "\ud83d"}], "\ud83d": "\ude00"},
        {"startTimeUnixNano": "\ud83d"},
        chat_span(3, 1, [], [{"role": "assistant", "tool_calls": 5}]),
        chat_span(3, 1, [], [{"role": "assistant", "parts": ["Hello", {"type": "text"}]}]),
    ],
)
@pytest.mark.parametrize("indent", [None, 1])
def test_an_odd_span_loses_no_other(support, odd, indent):
    honest, lying = honest_and_lying(support)
    exports = [export(honest), export([span(3, 1, {}) | odd]), export(lying)]
    audit(support, "\n".join(json.dumps(each, indent=indent) for each in exports).encode(), "otlp")
    assert verdicts(support) == EXPECTED


@pytest.mark.parametrize(
    ("format", "line"),
    [
        ("otlp", export([span(1, 1, {"session.id": "s"})])),
        ("langsmith", {"id": "1", "run_type": "tool", "name": "refund"}),
        ("messages", {"id": "1", "messages": agent("Done.")}),
        ("messages", agent("Done.")),
    ],
)
def test_traces_that_are_read_as_claims_are_rejected_with_the_option_to_give(support, format, line):
    result = support.run([line, line])
    assert result.code == 3
    assert result.summary["rejected"][0].endswith(f"give --from {format}")
