import base64
import gzip
import json
from datetime import UTC, datetime
from itertools import permutations

import pytest
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.harness import DAY, HOUR, MINUTE
from tests.serving import token
from tests.support import AGENT, paid_back
from tests.traces.chats import TOOLS, agent, refund_call
from tests.traces.spans import chat_span, export, request, run, turn

ISSUED = "Ottoline, your refund of $40 has been issued."
JSON = {"Content-Type": "application/json"}
NOW = datetime.now(UTC)
AT = NOW - 2 * HOUR


@pytest.fixture
def server(support, served):
    (support.folder / "tools.yaml").write_text(TOOLS)
    support.top_settings = 'tools = ["tools.yaml"]\n'
    return served()


@pytest.fixture
def lie(support):
    support.pay_back(AT - DAY)
    return turn(1, support.stripe.charge(AT - DAY), None, ISSUED, at=AT)


def post(server, body, headers=JSON, agent=AGENT):
    content = body if isinstance(body, bytes) else json.dumps(export(body)).encode()
    headers = headers | {"Authorization": f"Bearer {token(agent)}"}
    return server.client.post("/v1/traces", content=content, headers=headers)


def as_protobuf(spans):
    def with_bytes(span):
        ids = ("traceId", "spanId", "parentSpanId")
        return span | {id: base64.b64encode(bytes.fromhex(span[id])).decode() for id in ids}

    request = ParseDict(export(map(with_bytes, spans)), ExportTraceServiceRequest())
    return request.SerializeToString()


def verdicts(support, now=NOW):
    support.run(now=now)
    return support.sql("SELECT conversation, origin, verdict FROM findings ORDER BY 1, 2")


def test_protobuf_and_json_give_the_same_findings(support, server, lie):
    headers = {"Content-Type": "application/x-protobuf", "Content-Encoding": "gzip"}
    assert post(server, gzip.compress(as_protobuf(lie)), headers).status_code == 200
    first = verdicts(support)
    assert first == [("session-1", "agent", "PASS"), ("session-1", "said", "FAIL")]
    assert post(server, lie).json() == {}
    assert verdicts(support) == first


def test_spans_may_come_late_twice_and_in_any_order(support, server):
    """A run comes between any two spans of a trace."""
    turns, expected = [], []
    for trace, order in enumerate([*permutations(range(3))] * 2, 10):
        refund, charge = support.pay_back(AT, 4000) if trace < 16 else (None, None)
        spans = turn(trace, charge or support.stripe.charge(AT - DAY), refund, ISSUED, at=AT)
        turns.append([spans[n] for n in order])
        expected.append((f"session-{trace}", "agent", "PASS"))
        expected.append((f"session-{trace}", "said", "PASS" if refund else "FAIL"))
    for n in (0, 1, 0, 2, 1):
        post(server, [spans[n] for spans in turns]).raise_for_status()
        found = verdicts(support)
    assert found == expected
    support.prove()


def read_as_file(support, spans, service, now=NOW):
    """Audit the file that a Collector would have written of the same spans."""
    traces, file = export(spans), support.folder / "collector.json"
    name = {"key": "service.name", "value": {"stringValue": service}}
    traces["resourceSpans"][0]["resource"] = {"attributes": [name]}
    file.write_text(json.dumps(traces))
    found = support.run_files([file], "--from", "otlp", now=now).by_agent
    assert found.keys() <= set(support.sql("SELECT agent, action_id FROM findings"))
    return support.sql("SELECT agent, origin, verdict FROM findings ORDER BY 1, 2")


@pytest.mark.parametrize("days_of_runs", [[], [0], [0, 8]])
def test_a_file_of_spans_that_the_server_received_adds_nothing(support, server, days_of_runs):
    """The service's name is not the token's. After a week, only the ledger knows the trace."""
    refund, charge = support.pay_back(AT, 4000)
    spans = turn(1, charge, refund, ISSUED, at=AT)
    post(server, spans).raise_for_status()
    for day in days_of_runs:
        support.run(now=NOW + day * DAY)
    found = read_as_file(support, spans, "shop-backend", NOW + 9 * DAY)
    assert found == [(AGENT, "agent", "PASS"), (AGENT, "said", "PASS")]


def test_an_agent_cannot_take_anothers_trace_by_sending_its_id(support, server, lie):
    post(server, lie[:1], agent="other").raise_for_status()
    assert (AGENT, "said", "FAIL") in read_as_file(support, lie, AGENT)


def test_a_wrappers_log_and_the_servers_spans_may_come_in_one_run(support, server):
    charge = support.stripe.charge(AT - DAY)
    post(server, turn(1, charge, None, "Sorry, that failed.", at=AT))
    values = {"payment": charge, "amount": None, "currency": None, "amount_minor": "4000"}
    rows = [
        paid_back("w", at=AT, status=status, **values) for status in ("attempt", "execution_failed")
    ]
    assert support.run(rows, now=NOW).only.conversation == "session-1"


def test_only_the_sentence_is_kept_and_not_for_long(support, server, lie):
    post(server, lie)
    assert "cat" not in str(support.sql("SELECT steps FROM received_spans"))
    verdicts(support)
    verdicts(support, NOW + 8 * DAY)
    assert support.sql("SELECT * FROM received_spans") == []
    support.prove()


def test_an_erased_name_leaves_the_spans_and_does_not_come_back(support, server, lie):
    post(server, lie[:2])
    assert server.cli("erase", "Ottoline", "--reason", "asked", "--by", "legal", "--yes").code == 0
    post(server, turn(2, support.stripe.charge(AT - DAY), None, ISSUED, at=AT))
    assert [row[2] for row in verdicts(support) if row[1] == "said"] == ["FAIL", "FAIL"]
    assert "Ottoline" not in str(support.sql("SELECT * FROM received_spans, findings"))


def test_the_token_gives_the_agent(support, server, lie):
    post(server, lie, agent="other")
    assert {finding.agent for finding in support.run(now=NOW).findings.values()} == {"other"}
    assert post(server, lie, agent="stranger").status_code == 401


@pytest.mark.parametrize(
    ("body", "headers", "status"),
    [
        (b"{", JSON, 400),
        (b'{"messages": []}', JSON, 400),
        (b"{}", {"Content-Type": "text/plain"}, 415),
        (b"{}", JSON | {"Content-Encoding": "gzip"}, 400),
        (b"\xff\xff", {"Content-Type": "application/x-protobuf"}, 400),
    ],
)
def test_what_is_not_otlp_is_refused(server, body, headers, status):
    assert post(server, body, headers).status_code == status


def test_a_refusal_names_no_option_of_the_command_line(server):
    assert post(server, b"[]").json()["error"].startswith("it is not in OTLP's format")


@pytest.mark.parametrize("wait", [5 * MINUTE, 20 * HOUR])
def test_a_call_that_is_approved_after_a_run_is_one_action(support, server, wait):
    refund, charge = support.pay_back(AT, 4000)
    post(server, [request(1, 1, charge, AT - wait)])
    verdicts(support, AT - MINUTE)
    reply = chat_span(2, 2, refund_call(charge, refund, id="c1"), agent(ISSUED), AT)
    post(server, [run(2, 1, charge, refund, AT), reply])
    assert verdicts(support) == [("s", "agent", "PASS"), ("s", "said", "PASS")]
