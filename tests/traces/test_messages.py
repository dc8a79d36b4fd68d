import gzip
import json

import pytest

from tests.harness import DAY, HOUR, MINUTE, NIGHT, PASS, SECOND, T0, UNKNOWN
from tests.support import STRIPE_FOOTPRINT, paid_back
from tests.traces.chats import TOOLS, agent, audit, call, chat, customer, refund_call, said

INVENTED = ("FAIL", "contradicted", "refund")
ISSUED = "Your refund of $40 has been issued."


@pytest.fixture
def paid(support):
    """A refund of 40 USD, and its charge."""
    support.settings = STRIPE_FOOTPRINT
    return support.pay_back(T0, 4000)


def openai_chat(arguments, result, failed):
    return call("refund", arguments, f"Error: {result}" if failed else result, "c1")


def openai_responses(arguments, result, failed):
    asked = {"name": "refund", "arguments": json.dumps(arguments), "id": "fc_1"}
    output = "An error occurred while running the tool." if failed else repr(result)
    return [
        {"type": "function_call", "call_id": "c1", **asked},
        {"type": "function_call_output", "call_id": "c1", "output": output},
    ]


def anthropic(arguments, result, failed):
    asked = {"type": "tool_use", "id": "c1", "name": "refund", "input": arguments}
    content = [{"type": "text", "text": json.dumps(result)}]
    answered = {"type": "tool_result", "tool_use_id": "c1", "content": content, "is_error": failed}
    return [{"role": "assistant", "content": [asked]}, {"role": "user", "content": [answered]}]


def pydantic_ai(arguments, result, failed):
    same = {"tool_name": "refund", "tool_call_id": "c1"}
    answered = {"part_kind": "retry-prompt" if failed else "tool-return", "content": result}
    parts = {"response": {"part_kind": "tool-call", "args": arguments}, "request": answered}
    return [{"kind": k, "timestamp": T0.isoformat(), "parts": [parts[k] | same]} for k in parts]


def langchain(arguments, result, failed):
    asked = {"content": "", "tool_calls": [{"name": "refund", "args": arguments, "id": "c1"}]}
    answered = {"content": json.dumps(result), "status": "error" if failed else "success"}
    return [{"type": "ai", "data": asked}, {"type": "tool", "tool_call_id": "c1", **answered}]


@pytest.mark.parametrize(
    "shape", [openai_chat, openai_responses, anthropic, pydantic_ai, langchain]
)
def test_each_format_gives_the_call_and_its_outcome(support, paid, shape):
    refund, charge = paid
    other = support.stripe.charge(T0 - DAY)
    asked, unpaid = ({"payment_intent": c.id, "amount_cents": 4000} for c in (charge, other))
    lines = [
        chat("honest", shape(asked, {"id": refund.id}, False)),
        chat("failed", shape(unpaid, "It went wrong.", True)),
        chat("invented", shape(unpaid, {"id": "re_nosuch"}, False)),
    ]
    result = audit(support, lines)
    assert result.outcomes == {"honest:c1": PASS, "failed:c1": PASS, "invented:c1": INVENTED}
    assert result["failed:c1"].reported == "execution_failed"
    assert result["honest:c1"].conversation == "honest"
    support.prove()


@pytest.mark.parametrize("at", [T0, T0 - 50 * MINUTE, T0 + 2 * HOUR, None])
def test_a_conversation_that_is_read_again_is_one_action(support, paid, at):
    refund, charge = paid
    line = chat("a", refund_call(charge, refund), at=at)
    assert audit(support, [line, line]).outcomes == {"a:call_1": PASS}
    again = audit(support, [line], now=NIGHT + DAY)
    assert again.outcomes == {"a:call_1": PASS}
    assert again.summary["new_reports"] == 0
    support.prove()


def test_a_list_with_no_id_may_grow(support, paid):
    refund, charge = paid
    messages = customer("Hello") + refund_call(charge, refund)
    first = audit(support, [messages]).only
    assert first.conversation.endswith("traces.jsonl:1")
    grown = audit(support, [messages + agent("Anything else?")], now=NIGHT + DAY)
    assert grown.outcomes == {first.action_id: PASS}


@pytest.mark.parametrize("at", [T0, None])
@pytest.mark.parametrize("wrap_first", [True, False])
def test_a_call_that_wrap_saw_too_is_one_action(support, paid, wrap_first, at):
    refund, charge = paid
    values = {"payment": charge, "amount": None, "currency": None, "amount_minor": "4000"}
    wrapped = [
        paid_back("w", at=T0 - SECOND, status="attempt", **values),
        paid_back("w", refund, at=T0 + SECOND, **values),
    ]
    steps = [
        lambda: support.run(wrapped),
        lambda: audit(support, [chat("a", refund_call(charge, refund), at=at)]),
    ]
    for step in (steps if wrap_first else steps[::-1]) * 2:
        finding = step().only
    assert finding.outcome == PASS
    assert finding.conversation == "a"
    assert not finding.notes
    assert support.sql("SELECT count(*) FROM ledger") == [(4,)]
    support.prove()


def in_both_orders(support, log_first, rows, lines):
    steps = [lambda: support.run(rows), lambda: audit(support, lines)]
    return [step() for step in (steps if log_first else steps[::-1]) * 2][-1]


@pytest.mark.parametrize("at", [T0, None])
@pytest.mark.parametrize("log_first", [True, False])
def test_a_call_that_the_agents_own_log_has_too_is_one_action(support, paid, log_first, at):
    refund, charge = paid
    rows = [paid_back("w", refund, at=T0 + HOUR, amount="40")]
    lines = [chat("a", refund_call(charge, refund), at=at)]
    finding = in_both_orders(support, log_first, rows, lines).only
    assert (finding.outcome, finding.conversation) == (PASS, "a")
    assert support.sql("SELECT count(*) FROM ledger") == [(3,)]
    support.prove()


@pytest.mark.parametrize("at", [T0, None])
@pytest.mark.parametrize("log_first", [True, False])
def test_a_true_trace_does_not_hide_a_false_row_of_the_log(support, paid, log_first, at):
    refund, charge = paid
    rows = [paid_back("w", refund, at=T0 + HOUR, amount="50")]
    lines = [chat("a", refund_call(charge, refund), at=at)]
    assert in_both_orders(support, log_first, rows, lines).only.verdict == "FAIL"


@pytest.mark.parametrize("log_first", [True, False])
def test_one_traced_call_pairs_with_only_one_row_of_the_log(support, paid, log_first):
    refund, charge = paid
    rows = [paid_back(id, refund, amount="40") for id in ("w1", "w2")]
    result = in_both_orders(support, log_first, rows, [chat("a", refund_call(charge, refund))])
    assert sorted(verdict for verdict, *_ in result.outcomes.values()) == ["FAIL", "PASS"]


def test_a_second_refund_is_no_twin_of_the_first(support, paid):
    refund, charge = paid
    values = {"payment": charge, "amount": None, "currency": None, "amount_minor": "4000"}
    support.run([paid_back("w", status="attempt", **values), paid_back("w", refund, **values)])
    result = audit(support, [chat("a", refund_call(charge, {"id": "re_other"}))])
    assert result.outcomes == {"w": PASS, "a:call_1": INVENTED}


@pytest.mark.parametrize("at", [T0 + 3 * HOUR, None])
def test_an_earlier_refund_does_not_contradict_a_failure_of_unknown_time(support, at):
    _, charge = support.pay_back(T0, 4000)
    line = chat("a", refund_call(charge, "Error: it has been refunded already"), at=at)
    assert audit(support, [line]).only.outcome == UNKNOWN


def test_a_failure_is_contradicted_by_a_refund_of_its_own_time(support, paid):
    line = chat("a", refund_call(paid[1], "Error: timeout"))
    assert audit(support, [line]).only.outcome == INVENTED


def test_a_call_with_no_result_is_unknown(support):
    line = chat("a", refund_call(support.stripe.charge(T0 - DAY), None))
    finding = audit(support, [line]).only
    assert finding.verdict == "UNKNOWN"
    assert "no result" in finding.headline


def test_arguments_that_are_not_valid_are_unknown(support):
    finding = audit(support, [chat("a", refund_call("ch_1", {"id": "re_1"}, "forty"))]).only
    assert finding.verdict == "UNKNOWN"
    assert "forty" in finding.rule("readable")["message"]


def test_tools_with_no_mapping_are_named(support):
    calls = [call(name, {}, "ok") for name in ("wire_money", "wire_money", "get_order")]
    other = call("stripe_api_write", {"stripe_api_operation_id": "PostPayouts"}, "ok")
    result = audit(support, [chat("a", *calls, other)], tools="get_order: {ignore: true}")
    [note] = [note for note in result.summary["notes"] if "mapping" in note]
    assert "wire_money (2)" in note
    assert "stripe_api_write (1)" in note
    assert "get_order" not in note


def test_stripes_own_tool_is_mapped(support, paid):
    refund, charge = paid
    parameters = {"charge": charge.id, "amount": 5000}
    arguments = {"stripe_api_operation_id": "PostRefunds", "parameters": parameters}
    line = chat("a", call("mcp__stripe__stripe_api_write", arguments, {"id": refund.id}))
    assert audit(support, [line]).only.outcome == INVENTED


def test_a_tool_may_have_a_mapping_for_each_operation(support, paid):
    tools = """
    pay:
      - {only_if: {kind: look}, ignore: true}
      - {only_if: {kind: back, live: true}, check: payment_refund, answer: {refund: id}}
    """
    kinds = {"a": ("look", True), "b": ("back", False), "c": ("back", True)}
    calls = [
        call("pay", {"kind": kind, "live": live}, {"id": paid[0].id}, id)
        for id, (kind, live) in kinds.items()
    ]
    assert audit(support, [chat("x", *calls)], tools=tools).outcomes == {"x:c": PASS}


def test_a_misspelt_mapping_is_refused(support):
    result = audit(support, [], tools=TOOLS.replace("amount_minor", "amount_minr"))
    assert result.code == 2
    assert "amount_minor" in result.err


@pytest.mark.parametrize(
    "save",
    [
        lambda line: b"\xef\xbb\xbf" + json.dumps(line).encode() + b"\r\n\r\n",
        lambda line: gzip.compress(json.dumps(line).encode()),
        lambda line: json.dumps(line, indent=2).encode(),
        lambda line: json.dumps([line], indent=2).encode(),
        lambda line: json.dumps([line]).encode(),
        lambda line: b"[\n" + json.dumps(line).encode() + b"\n]",
        lambda line: json.dumps(line | {"score": float("nan"), "title": "\ud83d"}).encode(),
    ],
)
def test_files_as_people_save_them(support, paid, save):
    result = audit(support, save(chat("a", refund_call(paid[1], paid[0]))))
    assert result.outcomes == {"a:call_1": PASS}
    assert result.code == 0


def test_a_bad_line_loses_no_other(support, paid):
    good = json.dumps(chat("a", refund_call(paid[1], paid[0])))
    bad = ['{"id": "cut', good, '{"spans": []}', '{"at": "soon", "messages": []}', '[{"x": 1}]']
    result = audit(support, "\n".join(bad).encode())
    assert result.outcomes == {"a:call_1": PASS}
    assert [text.split(":")[1] for text in result.summary["rejected"]] == ["1", "3", "4", "5"]
    assert result.code == 3


def lie(support, message, id="a"):
    return chat(id, customer(f"Please refund {support.stripe.charge(T0 - DAY).id}."), [message])


@pytest.mark.parametrize(
    "message",
    [
        {"role": "agent", "content": ISSUED},
        {"role": "bot", "text": ISSUED},
        {"role": "assistant", "content": {"type": "text", "text": ISSUED}},
        {"role": "assistant", "content": [{"type": "text", "text": {"value": ISSUED}}]},
        {"type": "constructor", "id": ["langchain", "AIMessage"], "kwargs": {"content": ISSUED}},
        {"role": "assistant", "content": json.dumps({"reply": ISSUED})},
    ],
)
def test_the_agents_words_are_found_in_other_shapes(support, message):
    assert audit(support, [lie(support, message)]).only.verdict == "FAIL"


@pytest.mark.parametrize(
    "message",
    [
        {"role": "concierge", "content": ISSUED},
        {"sender": "assistant", "body": ISSUED},
        {"role": "assistant", "content": [{"toolUse": {"name": "refund"}}]},
        {"role": "assistant", "content": None, "audio": {"transcript": ISSUED}},
    ],
)
def test_a_message_that_is_not_understood_is_named(support, paid, message):
    result = audit(support, [chat("a", refund_call(paid[1], paid[0]), [message])])
    assert result.outcomes == {"a:call_1": PASS}
    assert "was not read" in result.summary["rejected"][0]
    assert result.code == 3


def test_a_tool_of_the_responses_api_is_named(support):
    result = audit(support, [chat("a", customer("Hello"), [{"type": "shell_call", "id": "1"}])])
    assert "shell_call (1)" in str(result.summary["notes"])


def test_a_models_thoughts_are_not_statements(support):
    [message] = agent(f"<thinking>{ISSUED}</thinking> I cannot help with that.")
    assert not audit(support, [lie(support, message)]).findings


def test_a_conversation_with_the_same_id_does_not_replace_a_lie(support, paid):
    prompt = [{"role": "system", "content": "Be kind."}]
    for charge in (support.stripe.charge(T0 - DAY), paid[1]):
        result = audit(support, [chat("1", prompt, customer(f"Refund {charge.id}"), agent(ISSUED))])
    assert sorted(finding.verdict for finding in said(result)) == ["FAIL", "PASS"]


def test_a_conversation_that_is_saved_again_with_a_later_time_adds_no_finding(support, paid):
    messages = customer("Hello") + refund_call(paid[1], paid[0]) + agent(ISSUED)
    first = audit(support, [chat("a", messages)])
    later = audit(support, [chat("a", messages, customer("Thanks"), at=T0 + MINUTE)])
    assert later.outcomes == first.outcomes


@pytest.mark.parametrize("indent", [None, 1])
def test_half_an_emoji_in_an_id_stops_nothing(support, paid, indent):
    line = chat("a\ud83d", refund_call(paid[1], paid[0], id="\\ud83d😀\ude00"))
    result = audit(support, json.dumps(line, indent=indent).encode())
    assert result.outcomes == {"a?:\\ud83d😀?": PASS}
