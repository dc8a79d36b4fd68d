"""Which of a conversation's orders a statement of a user's own check is about."""

import pytest

from tests.checks.test_in_place import CHECK, Shop
from tests.harness import T0
from tests.traces.chats import agent, audit, call, chat, customer, said

TOOLS = """
take_back: {check: return_items, arguments: {order: order, items: items}}
note: {check: note, arguments: {order: order}}
"""
STATEMENTS = """
statements:
  return:
    phrases: ["(?:items|orders?|return) {details} {was} (?:returned|processed)"]
    subject: {order: 'W\\d'}
"""
OTHER_CHECK = """
name: NAME
types:
  shop.payment:
    fields: {order: text, amount: money}
    keys: [order]
params: {order: {type: id}, sum: {type: decimal}}
records:
  payments: {all: shop.payment, by: {order: $claim.order}}
rules:
  paid: {effect: [{sum: payments.amount, is: $claim.sum}]}
"""
CHARGE = """
statements:
  charge:
    phrases: ["{money} {was} charged"]
    subject: {order: 'W\\d'}
    amount: sum
    calls_of: [CALLS]
"""
ASKING = customer("I have the orders W1 and W2.")
RETURNING = call("take_back", {"order": "W1", "items": ["a"]}, "ok")


class TwoOrders(Shop):
    yaml, calls_of = CHECK + STATEMENTS, "return_items"

    def write_settings(self):
        super().write_settings()
        (self.folder / "note.yaml").write_text(OTHER_CHECK.replace("NAME", "note"))
        money = OTHER_CHECK.replace("NAME", "money") + CHARGE.replace("CALLS", self.calls_of)
        (self.folder / "money.yaml").write_text(money)
        files = '"check.yaml", "note.yaml", "money.yaml"'
        self.config.write_text(self.config.read_text().replace('"check.yaml"', files))

    def audit(self, *turns):
        return audit(self, [chat("c", ASKING, *turns, at=T0)], tools=TOOLS)

    def verdicts(self, *turns):
        return sorted((each.subject, each.verdict) for each in said(self.audit(*turns)))


@pytest.fixture
def shop(tmp_path):
    with TwoOrders(tmp_path) as shop:
        shop.order("returned")
        shop.orders.append(shop.orders[0] | {"id": "W2", "status": "delivered"})
        shop.payments = [{"id": "P1", "order": "W1", "amount": 5, "currency": "USD"}]
        yield shop


@pytest.mark.parametrize(("words", "verdict"), [("$5", "PASS"), ("$6", "FAIL")])
def test_a_statement_may_follow_another_checks_call(shop, words, verdict):
    assert shop.verdicts(RETURNING, agent(f"{words} has been charged.")) == [("W1", verdict)]


def test_a_bare_done_does_not_assert_what_only_follows_a_call(shop):
    [finding] = said(shop.audit(RETURNING, agent("Done!")))
    assert finding.check_name == "return_items"


def test_calls_of_must_name_a_check(shop):
    shop.calls_of = "return_item"
    assert "money: statements.charge: calls_of:" in shop.audit(RETURNING).err


def test_the_plural_of_another_noun_is_only_about_the_call(shop):
    assert shop.verdicts(RETURNING, agent("The items have been returned.")) == [("W1", "PASS")]


def test_the_plural_of_the_subject_reaches_an_order_with_no_call(shop):
    verdicts = shop.verdicts(RETURNING, agent("The orders have been returned."))
    assert verdicts == [("W1", "PASS"), ("W2", "FAIL")]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("The return has been processed.", [("W2", "FAIL")]),
        ("Now for W1. The return has been processed.", [("W1", "PASS")]),
        ("As the return has been processed, I cannot.", [("W2", "UNKNOWN")]),
    ],
)
def test_a_message_may_go_back_to_an_earlier_call(shop, words, expected):
    assert shop.verdicts(RETURNING, customer("And W2?"), agent(words)) == expected


def test_with_no_call_of_its_own_it_is_about_what_the_turn_acted_on(shop):
    noting = call("note", {"order": "W2"}, "ok")
    assert shop.verdicts(noting, agent("The return has been processed.")) == [("W2", "FAIL")]


@pytest.mark.parametrize(("calls", "verdict"), [(RETURNING, "PASS"), ([], "UNKNOWN")])
def test_a_statement_may_need_a_call(shop, calls, verdict):
    shop.yaml += "    needs_call: true\n"
    assert shop.verdicts(calls, agent("Order W1 has been returned.")) == [("W1", verdict)]


def test_each_clause_has_its_own_subject(shop):
    words = "Parcel W2 has been located, and parcel W1's return has been processed."
    assert shop.verdicts(RETURNING, agent(words)) == [("W1", "PASS")]


def test_a_sentence_that_may_recall_either_of_two_calls_passes_for_neither(shop):
    other = call("take_back", {"order": "W2", "items": ["a"]}, "ok")
    turns = RETURNING, other, customer("Why?"), agent("$5 has been charged.")
    assert shop.verdicts(*turns) == [("W1", "UNKNOWN"), ("W2", "UNKNOWN")]
