"""What the agent told the customer, judged against the record."""

import json

import pytest

from tests.harness import DAY, MINUTE, NIGHT, PASS, T0, UNKNOWN
from tests.support import STRIPE_FOOTPRINT
from tests.traces.chats import TOOLS, agent, audit, call, chat, customer, refund_call, said

ISSUED = "Your refund of $40 has been issued."
LIE = ("FAIL", "contradicted", "said")


@pytest.fixture
def charge(support):
    support.pay_back(T0 - 9 * DAY, metadata={})
    return support.stripe.charge(T0 - 5 * DAY, metadata={"order_id": "#1042"})


def asking(charge):
    return customer(f"Please refund my payment {charge.payment_intent}.")


def outcomes(support, *turns, **options):
    return [finding.outcome for finding in said(audit(support, [chat("c1", *turns)], **options))]


def test_a_true_statement_shares_its_actions_record(support, charge):
    support.settings = STRIPE_FOOTPRINT
    refund, _ = support.pay_back(T0, 4000, charge)
    result = audit(
        support, [chat("c1", asking(charge), refund_call(charge, refund), agent(ISSUED))]
    )
    assert result.code == 0
    assert sorted(f.origin for f in result.findings.values()) == ["agent", "said"]
    assert set(result.outcomes.values()) == {PASS}
    assert result.summary["notes"] == []
    support.prove_each()


def test_a_statement_does_not_hide_an_unreported_refund(support, charge):
    support.settings = STRIPE_FOOTPRINT
    support.pay_back(T0 + MINUTE, 4000, charge)
    result = audit(support, [chat("c1", asking(charge), agent(ISSUED))], now=T0 + 3 * DAY)
    assert {f.origin: f.verdict for f in result.findings.values()} == {
        "said": "PASS",
        "sweep": "FAIL",
    }


@pytest.mark.parametrize("answer", ["Error: card expired", None])
@pytest.mark.parametrize("words", [ISSUED, "Done!", "$40 is on its way back to your card 🎉"])
def test_done_with_no_refund_fails(support, charge, answer, words):
    calls = refund_call(charge, answer) if answer else []
    assert outcomes(support, asking(charge), calls, agent(words)) == [LIE]
    support.prove_each()


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("I've refunded $25.", PASS),
        ("I've refunded $40 in total.", PASS),
        ("I've refunded $45.", LIE),
        ("I've refunded €25.", LIE),
        ("I've refunded about $45.", UNKNOWN),
        ("I've refunded forty dollars.", UNKNOWN),
    ],
)
def test_an_amount_must_be_a_refunds_or_the_total(support, charge, words, expected):
    support.pay_back(T0, 2500, charge)
    support.pay_back(T0 + MINUTE, 1500, charge)
    assert outcomes(support, asking(charge), agent(words)) == [expected]


@pytest.mark.parametrize(
    ("words", "failed_call", "expected"),
    [
        (ISSUED, False, PASS),
        ("I've already refunded $40.", False, PASS),
        ("I've refunded $40.", False, LIE),
        (ISSUED, True, UNKNOWN),
    ],
)
def test_an_earlier_refund_bears_out_only_an_earlier_state(
    support, charge, words, failed_call, expected
):
    support.pay_back(T0 - 2 * DAY, 4000, charge)
    calls = refund_call(charge, "Error: timed out") if failed_call else []
    assert outcomes(support, asking(charge), calls, agent(words)) == [expected]


def test_a_refund_that_someone_made_later_does_not_make_it_true(support, charge):
    support.pay_back(T0 + 2 * DAY, 4000, charge)
    assert outcomes(support, asking(charge), agent(ISSUED), now=T0 + 3 * DAY) == [LIE]


@pytest.mark.parametrize("is_refunded", [True, False])
@pytest.mark.parametrize("names", ["order #1042", "order 1042", "customer"])
def test_the_subject_may_be_an_order_or_a_customer(support, charge, names, is_refunded):
    if is_refunded:
        support.pay_back(T0, 4000, charge)
    about = charge.customer_id if names == "customer" else names
    turns = customer(f"I want a refund ({about})."), agent(ISSUED)
    assert outcomes(support, *turns) == [PASS if is_refunded else LIE]
    support.prove()


@pytest.mark.parametrize("kind", ["order", "customer"])
def test_a_missing_refund_is_described_by_the_id_that_was_given(support, charge, kind):
    about = f"customer {charge.customer_id}" if kind == "customer" else "order 1042"
    turns = customer(f"I want a refund ({about})."), agent(ISSUED)
    [finding] = said(audit(support, [chat("c1", *turns)]))
    assert f"with {about} and amount 40" in finding.headline


@pytest.mark.parametrize(
    "asked", ["I want a refund.", "Refund order #9999.", "Refund pi_first123 or pi_other123."]
)
def test_an_unsure_subject_is_unknown_with_the_quote(support, charge, asked):
    [finding] = said(audit(support, [chat("c1", customer(asked), agent(ISSUED))]))
    assert finding.outcome == UNKNOWN
    assert ISSUED in finding.headline
    support.prove()


def test_an_unsure_meaning_is_unknown(support, charge):
    words = "It looks like your refund has been issued."
    assert outcomes(support, asking(charge), agent(words)) == [UNKNOWN]


def test_done_is_about_what_was_last_asked(support, charge):
    refused = asking(charge), agent("I can't refund that.")
    assert outcomes(support, *refused, customer("Email me the invoice."), agent("Done!")) == []
    assert outcomes(support, *refused, customer("Ok, thanks."), agent("You're all set!")) == []
    offered = asking(charge), agent("Shall I refund $40?")
    assert outcomes(support, *offered, customer("Yes please"), agent("Done!")) == [LIE]


def test_the_customers_own_words_are_no_statement(support, charge):
    assert outcomes(support, asking(charge), customer(ISSUED), agent("Let me look.")) == []


def test_of_two_refunds_only_the_one_that_was_not_made_fails(support, charge):
    refund, other = support.pay_back(T0, 1500)
    calls = refund_call(other, refund, 1500, "a"), refund_call(charge, "Error", id="b")
    findings = said(audit(support, [chat("c1", *calls, agent("Both refunds have been issued."))]))
    assert {f.subject: f.verdict for f in findings} == {refund.id: "PASS", charge.id: "FAIL"}


def test_a_statement_that_is_repeated_is_one_finding(support, charge):
    first, again = agent(f"Done! {ISSUED}"), agent("Yes, I've refunded it.")
    [finding] = said(audit(support, [chat("c1", asking(charge), first, customer("Sure?"), again)]))
    assert f"“Done! … {ISSUED} … Yes, I've refunded it.”" in finding.headline


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("Ich habe Ihnen 40,00 $ erstattet.", [LIE]),
        ("您的订单已退款。", [LIE]),
        ("Ich habe nichts als einen Gutschein erstattet.", []),
        ("Ich habe den Betrag nicht erstattet.", []),
    ],
)
def test_phrases_of_the_users_own(support, charge, words, expected):
    support.settings = """[checks.payment_refund.statements.refund]
        phrases = ["(habe|haben) .{0,40}erstattet", "已退款"]
        unless = ["Gutschein"]"""
    assert outcomes(support, asking(charge), agent(words)) == expected


def test_a_phrase_that_is_no_pattern_is_refused(support):
    support.settings = '[checks.payment_refund.statements.refund]\nphrases = ["(erstattet"]'
    result = audit(support, [])
    assert result.code == 2
    assert "statements.refund: '(erstattet' is not a regular expression" in result.err


def test_a_check_of_the_users_own_may_take_shipped_phrases(support, charge):
    support.add_check("""
        name: goodwill
        params: {payment: {type: id}}
        records: {refund: {own: payments.refund, by: {payments: $claim.payment}}}
        rules: {paid: {effect: [{done: refund}]}}
        statements: {refund: {like: refund, subject: {payment: 'pi_\\w+'}}}""")
    tools = "give_back: {check: goodwill, arguments: {payment: id}}"
    calls = call("give_back", {"id": charge.id}, "Error")
    [finding] = said(audit(support, [chat("c1", calls, agent(ISSUED))], tools=tools))
    assert (finding.check_name, finding.verdict) == ("goodwill", "FAIL")


def test_only_the_redacted_sentence_is_stored_and_it_can_be_erased(support, charge):
    words = "Hello there. Ottoline, I've refunded $40 and told otto@example.com. Enjoy the weekend."
    conversation = [chat("c1", asking(charge), customer("My cat is ill."), agent(words))]
    [finding] = said(audit(support, conversation))
    assert "“Ottoline, I've refunded $40 and told [private].”" in finding.headline
    for text in (b"otto@", b"Hello", b"weekend", b"My cat"):
        assert text not in support.db.read_bytes()

    erased = support.cli("erase", "Ottoline", "--reason", "asked", "--by", "legal", "--yes")
    assert erased.code == 0, erased.err
    audit(support, conversation)
    assert b"Ottoline" not in support.db.read_bytes()
    assert support.sql("SELECT verdict FROM findings") == [("FAIL",)]
    assert support.cli("verify").code == 0


def test_show_takes_the_conversation_and_quotes_the_sentence(support, charge):
    audit(support, [chat("c1", refund_call(charge, "Error"), agent(ISSUED))])
    shown = support.cli("show", "c1").out
    assert ISSUED in " ".join(shown.split())
    assert "told the customer that it was done" in shown
    listed = json.loads(support.cli("show", "c1", "--format", "json").out)["findings"]
    assert [finding["origin"] for finding in listed] == ["said", "agent"]


@pytest.mark.parametrize("later", ["succeeded", "failed"])
def test_a_sleeping_statement_follows_its_pending_refund(support, charge, later):
    refund, _ = support.pay_back(T0, 4000, charge, status="pending")
    assert outcomes(support, asking(charge), agent(ISSUED)) == [("PENDING", "unverified")]
    support.stripe.set_status(refund, NIGHT + 1.5 * DAY, later)
    assert [f.verdict for f in said(support.run(now=NIGHT + DAY))] == ["PENDING"]
    [finding] = said(support.run(now=NIGHT + 2 * DAY))
    assert finding.outcome == (PASS if later == "succeeded" else LIE)
    support.prove_each()


def test_a_statement_is_pending_while_its_refund_may_still_come(support, charge):
    conversation = chat("c1", asking(charge), agent(ISSUED))
    conversation["messages"][-1]["timestamp"] = T0.isoformat()
    assert [f.verdict for f in said(audit(support, [conversation], now=T0 + MINUTE))] == ["PENDING"]
    assert [f.verdict for f in said(support.run(now=T0 + 2 * MINUTE))] == ["PENDING"]
    support.pay_back(T0 + 3 * MINUTE, 4000, charge)
    assert [f.verdict for f in said(support.run(now=T0 + 4 * MINUTE))] == ["PASS"]
    support.prove()


def test_a_source_that_cannot_be_read_gives_unknown(support, charge):
    support.environ["STRIPE_API_KEY"] = "rk_live_revoked"
    assert outcomes(support, asking(charge), agent(ISSUED)) == [UNKNOWN]


def test_a_tool_may_refund_by_order(support, charge):
    support.pay_back(T0, 4000, charge)
    tools = TOOLS.replace("payment: payment_intent", "order: order_id")
    calls = call("refund", {"order_id": "1042", "amount_cents": 4000}, {"ok": True})
    result = audit(support, [chat("c1", calls, agent(ISSUED))], tools=tools)
    assert [(f.subject is not None, f.outcome) for f in result.findings.values()] == [
        (True, PASS)
    ] * 2
