"""A user's records that change in place, with lists and sums of their own."""

import json
import os

import pytest

from tests.harness import DAY, HOUR, MINUTE, NIGHT, PASS, T0, UNKNOWN, Harness, row

CHECK = """
name: return_items
types:
  shop.order:
    fields: {status: text, returned: list}
  shop.payment:
    fields: {order: text, amount: money}
    keys: [order]
params:
  order: {type: id}
  items: {type: list}
  total: {type: money}
records:
  order: {one: shop.order, by: {id: $claim.order}}
  payments: {all: shop.payment, by: {order: $claim.order}}
rules:
  returned:
    effect:
      - order.status: returned
      - order.returned: {same_as: $claim.items}
"""
DELIVERED = "  delivered:\n    precondition:\n      - order.status: delivered\n"
SOURCE = """
check_files = ["check.yaml"]
[sources.shop]
type = "file"
covers = { from = "beginning", to = "modified" }
[sources.shop.records."shop.payment"]
path = "payments.json"
fields = { id = "id", order = "order", amount = { from = "amount", currency_from = "currency" } }
[sources.shop.records."shop.order"]
path = "orders.json"
[sources.shop.records."shop.order".fields]
id = "id"
status = "status"
returned = { from = "returned", optional = true }
"""
UPDATED_AT = 'updated_at = "updated"\n'
FAILED = {"status": "execution_failed"}
BROKEN = ("FAIL", "contradicted", "returned")
LAST_NIGHT = NIGHT - DAY


class Shop(Harness):
    check_name, yaml, toml, payments = "return_items", CHECK, SOURCE, ()

    def order(self, status, returned=("a",), updated=T0):
        times = {"created": (T0 - 9 * DAY).isoformat(), "updated": updated.isoformat()}
        self.orders = [{"id": "W1", "status": status, "returned": returned, **times}]

    def cli(self, *args, now=NIGHT, env=None):
        for name, rows in (("orders.json", self.orders), ("payments.json", self.payments)):
            (self.folder / name).write_text(json.dumps(rows))
            os.utime(self.folder / name, (now.timestamp(), now.timestamp()))
        return super().cli(*args, now=now, env=env)

    def write_settings(self):
        (self.folder / "check.yaml").write_text(self.yaml)
        self.config.write_text(self.toml + self.settings)

    def seen_last_night(self, status):
        """A run for another order reads the whole export."""
        self.order(status, [], T0 - 2 * DAY)
        self.run([claim("other", T0 - DAY, order="W9", **FAILED)], now=LAST_NIGHT)


def claim(action_id="a", at=T0, **fields):
    return row(action_id, "return_items", "bot", at, **{"order": "W1", "items": ["a"]} | fields)


@pytest.fixture
def shop(tmp_path):
    with Shop(tmp_path) as shop:
        yield shop


@pytest.mark.parametrize(
    ("items", "outcome"),
    [
        (["b", "a", "a"], PASS),
        ("a, b; a", PASS),
        ('["a", "b", "a"]', PASS),
        (["a"], BROKEN),
        (["a", "b"], BROKEN),
        (["a", "a", "b", "c"], BROKEN),
        ([], BROKEN),
    ],
)
def test_same_as_needs_the_same_members_in_any_order(shop, items, outcome):
    shop.order("returned", ["a", "a", "b"])
    assert shop.run([claim(items=items)]).only.outcome == outcome


@pytest.mark.parametrize(("items", "outcome"), [("b, a", PASS), ("a, c", BROKEN), ("b, b", BROKEN)])
def test_includes_needs_each_of_the_claims_members(shop, items, outcome):
    shop.yaml = CHECK.replace("same_as", "includes")
    shop.order("returned", ["a", "a", "b"])
    assert shop.run([claim(items=items)]).only.outcome == outcome


def test_lists_are_worded_whole_and_may_be_empty_or_numbers(shop):
    shop.order("returned", [12, 7])
    finding = shop.check("--order", "W1", "--items", "7").only
    assert finding.headline == "The order's returned is 12 and 7, expected exactly 7."
    assert shop.run([claim(items=[7, 12])])["a"].outcome == PASS
    shop.order("returned", [])
    assert shop.run([claim("empty", items=[])], now=NIGHT + HOUR)["empty"].outcome == PASS


@pytest.mark.parametrize(
    ("cell", "separator", "items", "outcome"),
    [
        ('["b", "a"]', None, ["a", "b"], PASS),
        ('["b", "a"]', None, ["a"], BROKEN),
        ("[Sale] hat", None, ["[Sale] hat"], PASS),
        ("b, a", None, ["a", "b"], UNKNOWN),
        ("['a']", None, ["a"], UNKNOWN),
        ("b, a", ",", ["a", "b"], PASS),
        ("b|a", "|", ["a"], BROKEN),
        ("Hat, blue", "", ["Hat, blue"], PASS),
    ],
)
def test_a_cell_of_text_may_hold_a_whole_list(shop, cell, separator, items, outcome):
    if separator is not None:
        shop.toml = SOURCE.replace("optional = true", f'separator = "{separator}"')
    shop.order("returned", cell)
    assert shop.run([claim(items=items)]).only.outcome == outcome


@pytest.mark.parametrize(
    ("cells", "outcome"),
    [(["a", "b"], PASS), (["a", "b", "b"], UNKNOWN), ([["a", "b"], ["a", "b"]], PASS)],
)
def test_a_repeated_line_may_be_a_second_item(shop, cells, outcome):
    shop.orders = [{"id": "W1", "status": "returned", "returned": cell} for cell in cells]
    assert shop.run([claim(items=["a", "b"])]).only.outcome == outcome


def test_a_list_of_objects_is_refused(shop):
    shop.order("returned")
    result = shop.run([claim(items=[{"id": "a"}])])
    assert "items: give a list of plain values" in result.out + result.err


def test_two_lists_cannot_be_compared_without_saying_how(shop):
    shop.order("returned")
    shop.yaml = CHECK.replace("{same_as: $claim.items}", "$claim.items")
    assert "write same_as for the same members" in shop.run([claim()]).err


@pytest.mark.parametrize("fields", ["", UPDATED_AT, 'at = "created"\n'])
def test_with_no_earlier_version_a_precondition_is_unknown(shop, fields):
    shop.yaml, shop.settings = CHECK + DELIVERED, fields
    shop.order("returned")
    finding = shop.run([claim()]).only
    assert finding.outcome == ("UNKNOWN", "confirmed")
    assert "nothing shows how it was before the action" in finding.headline


@pytest.mark.parametrize("fields", ["", UPDATED_AT, 'at = "created"\n'])
@pytest.mark.parametrize(("before", "result"), [("delivered", "held"), ("pending", "broken")])
def test_a_stored_version_decides_a_precondition(shop, fields, before, result):
    shop.yaml, shop.settings = CHECK + DELIVERED, fields
    shop.seen_last_night(before)
    shop.order("returned")
    rule = shop.run([claim()])["a"].rule("delivered")
    assert rule["result"] == result
    assert rule["message"].startswith("As last read before the action: the order's status is")
    shop.order("closed", updated=NIGHT + HOUR)
    shop.run([claim("b", NIGHT + HOUR)], now=NIGHT + DAY)
    shop.prove_each()


def test_a_stored_version_says_nothing_after_another_action(shop):
    shop.yaml = CHECK + DELIVERED
    shop.seen_last_night("delivered")
    shop.order("returned")
    result = shop.run([claim("first", T0 - HOUR), claim("second")])
    assert result["first"].outcome == PASS
    assert result["second"].having("unknown") == ["delivered"]


def test_an_earlier_updated_at_decides_a_precondition(shop):
    shop.yaml, shop.settings = CHECK + DELIVERED, UPDATED_AT
    shop.order("pending", updated=T0 - DAY)
    assert shop.run([claim()]).only.having("broken") == ["returned", "delivered"]


def test_a_write_that_leaves_updated_at_alone_is_not_taken_for_the_earlier_state(shop):
    shop.yaml, shop.settings = CHECK + DELIVERED, UPDATED_AT
    shop.seen_last_night("delivered")
    shop.order("returned", updated=T0 - 2 * DAY)
    assert shop.run([claim()])["a"].outcome == PASS
    shop.prove_each()


def test_an_unreadable_updated_at_may_hide_a_later_change(shop):
    shop.settings = UPDATED_AT
    shop.order("returned", updated=(T0 + 3 * HOUR).replace(tzinfo=None))
    finding = shop.run([claim()]).only
    assert finding.outcome == UNKNOWN
    assert "set the source's timezone" in finding.headline


@pytest.mark.parametrize(("seen", "result"), [(None, "unknown"), ("delivered", "held")])
def test_a_precondition_selects_among_the_earlier_versions(shop, seen, result):
    selection = "  ready: {all: shop.order, by: {id: $claim.order}, where: {status: delivered}}\n"
    rule = "  delivered:\n    precondition:\n      - some: ready\n"
    shop.yaml = CHECK.replace("rules:\n", f"{selection}rules:\n") + rule
    if seen:
        shop.seen_last_night(seen)
    shop.order("returned")
    assert shop.run([claim()])["a"].rule("delivered")["result"] == result


@pytest.mark.parametrize("status", ["returned", "closed"])
def test_a_change_after_the_claim_hides_its_effect(shop, status):
    shop.settings = UPDATED_AT
    shop.order(status, updated=T0 + 3 * HOUR)
    assert shop.run([claim()]).only.outcome == UNKNOWN


@pytest.mark.parametrize("fields", ["", UPDATED_AT])
def test_an_effect_that_was_seen_stays_confirmed_when_it_is_undone(shop, fields):
    shop.yaml = CHECK + "  stays:\n    watch: 7d\n    reversal:\n      - order.status: returned\n"
    shop.settings = fields
    shop.order("returned")
    assert shop.run([claim()]).only.outcome == PASS
    shop.order("delivered", updated=NIGHT + HOUR)
    assert shop.run(now=NIGHT + DAY).only.outcome == ("FAIL", "confirmed", "stays")
    shop.prove()


@pytest.mark.parametrize(("status", "outcome"), [("returned", UNKNOWN), ("delivered", BROKEN)])
def test_a_later_success_excuses_only_the_values_that_it_replaced(shop, status, outcome):
    shop.order(status, ["b"])
    result = shop.run([claim(), claim("later", T0 + MINUTE, items=["b"])])
    assert result["a"].outcome == outcome
    shop.prove_each()


@pytest.mark.parametrize(
    ("fields", "updated", "outcome"),
    [("", T0, UNKNOWN), (UPDATED_AT, T0, BROKEN), (UPDATED_AT, T0 - DAY, PASS)],
)
def test_updated_at_tells_whether_a_failure_took_effect(shop, fields, updated, outcome):
    shop.settings = fields
    shop.order("returned", updated=updated)
    assert shop.run([claim(**FAILED)]).only.outcome == outcome


@pytest.mark.parametrize(("updated", "outcome"), [(T0, UNKNOWN), (T0 + HOUR, PASS)])
def test_an_unexplained_change_of_its_time_leaves_a_failure_unknown(shop, updated, outcome):
    shop.settings = UPDATED_AT
    shop.order("closed", ["b"], updated)
    assert shop.run([claim(**FAILED)]).only.outcome == outcome


def test_an_undated_record_may_be_a_reversal(shop):
    shop.yaml = CHECK + "  kept:\n    reversal:\n      - none: payments\n"
    shop.order("returned")
    shop.payments = [{"id": "P1", "order": "W1", "amount": 5, "currency": "USD"}]
    assert shop.run([claim()]).only.having("unknown") == ["kept"]


@pytest.mark.parametrize(
    "selection", ["own: shop.payment", "during: {from: $claim.at}, all: shop.payment"]
)
def test_a_selection_by_time_needs_at(shop, selection):
    shop.yaml = CHECK.replace("all: shop.payment", selection)
    shop.order("returned")
    assert "it also needs at, as return_items finds its payments by time" in shop.run([claim()]).err


@pytest.mark.parametrize(
    ("currencies", "result", "message"),
    [
        (["USD", "USD"], "held", "The payments total 10.00 USD."),
        (["EUR", "EUR"], "broken", "The payments total 10.00 EUR, expected 10.00 USD."),
        (["USD", "EUR"], "unknown", "The payments cannot be added up, being in EUR and USD."),
        ([], "broken", "The payments total 0.00 USD, expected 10.00 USD."),
    ],
)
def test_money_is_summed_in_its_own_currency(shop, currencies, result, message):
    shop.yaml = CHECK + "  paid:\n    effect:\n      - {sum: payments.amount, is: $claim.total}\n"
    shop.order("returned")
    shop.payments = [
        {"id": n, "order": "W1", "amount": 5, "currency": code} for n, code in enumerate(currencies)
    ]
    rule = shop.run([claim(total="10", currency="USD")]).only.rule("paid")
    assert (rule["result"], rule["message"]) == (result, message)


def test_a_type_with_money_can_be_filtered_by_currency(shop):
    in_euros = CHECK.replace(
        "{order: $claim.order}}", "{order: $claim.order}, where: {currency: EUR}}"
    )
    shop.yaml = in_euros + "  paid:\n    effect:\n      - some: payments\n"
    shop.order("returned")
    shop.payments = [{"id": "P1", "order": "W1", "amount": 5, "currency": "USD"}]
    assert shop.run([claim()]).only.rule("paid")["message"] == "No payments were found."
