import gzip
import json
from itertools import permutations

import pytest

from tests.harness import DAY, T0
from tests.support import paid_back
from tests.traces.chats import audit
from tests.traces.spans import CONVENTIONS, export, model_attributes, span, tool_attributes, turn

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
    zip(CONVENTIONS, ("CAPTURE_MESSAGE_CONTENT", "HIDE_INPUTS", "IO_CAPTURE"), strict=True),
)
def test_a_trace_without_content_names_the_switch(support, convention, switch):
    tool = span(1, 1, tool_attributes(convention, "refund", None, None))
    model = span(1, 2, model_attributes(convention, None, None))
    result = audit(support, [export([tool, model])], "otlp")
    assert result.code == 3
    assert result.only.verdict == "UNKNOWN"
    assert switch in json.dumps(result.only.rules)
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
