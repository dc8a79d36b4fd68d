"""Whether a tool's answer says that it succeeded, and which mapping a tool's name has."""

import pytest
import yaml

from tests.harness import DAY, PASS, T0, invoke
from tests.traces.chats import audit, call, chat, refund_call


@pytest.mark.parametrize(
    "answer",
    [
        "Refund(id='ID', status='succeeded', error=None)",
        "id='ID' note='a b=c' created=datetime.datetime(2026, 1, 1) failure_reason=None",
        "{'id': 'ID', 'status': <Status.OK: 'ok'>, 'error': None, 'by': <User at 0x7f>}",
        '<Refund refund id=ID at 0x7f> JSON: {"id": "ID", "failure_reason": null}',
        """content='{"id": "ID"}' name='refund' tool_call_id='c1'""",
    ],
)
def test_a_printed_object_gives_its_fields(support, answer):
    refund, charge = support.pay_back(T0, 4000)
    ids = {"honest": refund.id, "invented": "re_nosuch"}
    lines = [chat(name, refund_call(charge, answer.replace("ID", ids[name]))) for name in ids]
    result = audit(support, lines)
    assert result["honest:call_1"].outcome == PASS
    assert "re_nosuch" in result["invented:call_1"].headline


@pytest.mark.parametrize(
    "answer",
    [
        "Refund issued with no errors.",
        "Refunded. Could not send the receipt.",
        "The refund was made successfully. It cannot be undone.",
        {"success": True, "message": "This cannot be undone."},
    ],
)
def test_a_word_of_failure_in_a_success_is_no_refusal(support, answer):
    _, charge = support.pay_back(T0, 4000)
    finding = audit(support, [chat("a", refund_call(charge, answer))]).only
    assert (finding.reported, finding.outcome) == ("succeeded", PASS)


@pytest.mark.parametrize(
    "answer",
    [
        {"success": False, "message": "too late"},
        {"ok": False},
        {"status": "error"},
        {"id": "re_1", "status": "failed"},
        {"errors": ["too late"]},
        {"detail": "Not found"},
        {"status": "pending_approval"},
        "Refund not allowed: it is too late.",
        "The user rejected this tool call.",
        "The refund was not successful. The card was declined.",
        "Refunded sums cannot exceed the payment. Try less.",
        "error=the bank is closed",
    ],
)
def test_a_tool_that_tells_of_its_failure_does_not_fail(support, answer):
    finding = audit(support, [chat("a", refund_call(support.stripe.charge(T0 - DAY), answer))]).only
    assert (finding.reported, finding.outcome) == ("execution_failed", PASS)


def test_an_answer_that_was_cut_short_is_unknown(support):
    _, charge = support.pay_back(T0, 4000)
    line = chat("a", refund_call(charge, '{"failure_balance_transaction": nu'))
    assert audit(support, [line]).only.verdict == "UNKNOWN"


def test_the_text_of_an_error_is_not_stored(support):
    error = "Error: Ottoline at o@example.com has no card 4242 4242 4242 4242"
    audit(support, [chat("a", refund_call(support.stripe.charge(T0 - DAY), error))])
    assert "Ottoline" not in str(support.sql("SELECT * FROM ledger, findings"))


@pytest.mark.parametrize(
    ("name", "is_mapped"),
    [
        ("billing_refund", True),
        ("mcp__search__refund", True),
        ("preview_refund", False),
        ("shop.get_refund", False),
        ("billing_cancel_refund", False),
    ],
)
def test_a_verb_before_a_name_makes_another_tool(support, name, is_mapped):
    result = audit(support, [chat("a", call(name, {"payment_intent": "pi_1"}, "ok"))])
    assert bool(result.findings) == is_mapped
    assert (name in str(result.summary["notes"])) != is_mapped


def test_a_tool_that_also_writes_is_not_drafted_as_ignored(support):
    names = ("find_and_close", "check_out", "check_stock")
    audit(support, [chat("a", *(call(name, {}, "ok") for name in names))])
    result = invoke("tools", support.folder / "traces.jsonl", "--from", "messages")
    assert yaml.safe_load(result.out) == {"check_stock": {"ignore": True}}
