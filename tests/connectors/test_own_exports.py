"""Exports as vendors write them: mixed rows, line items, currency signs, wrappers and nesting."""

import json

import pytest

from tests.connectors.wallet import CHECK, Wallet, credit
from tests.harness import DAY, HOUR, NIGHT, PASS, T0, UNKNOWN

AT, LATER = T0.isoformat(), (T0 + HOUR).isoformat()


@pytest.fixture
def wallet(tmp_path):
    with Wallet(tmp_path) as server:
        yield server


def judge_file(wallet, text, keys="", name="credits.csv", **claim):
    wallet.file_of(name, text, keys)
    return wallet.run(**claim).only


def table(*rows):
    return "\n".join(["id,at,customer,amount,Type", *rows])


def test_where_chooses_the_rows_of_a_file_that_repeats_ids(wallet):
    text = table(f"K1,{AT},C1,99,charge", f"K1,{AT},C1,10,Refund", "P1,soon,,5,payout")
    assert judge_file(wallet, text, 'where = { Type = "refund" }').outcome == PASS


def test_where_may_accept_several_values(wallet):
    text = table(f"K1,{AT},C1,10,refund", f"K2,{LATER},C1,10,payment_refund")
    finding = judge_file(wallet, text, 'where = { Type = ["refund", "payment_refund"] }')
    assert finding.having("broken") == ["once"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("credits.csv", table(f"K1,{AT},C1,10,refund"), "no header row has the columns"),
        ("credits.json", json.dumps([credit("K1") | {"type": "refund"}]), "a value for Typ"),
    ],
)
def test_a_mistyped_where_proves_no_absence(wallet, name, text, cause):
    finding = judge_file(wallet, text, 'where = { Typ = "refund" }', name)
    assert finding.outcome == UNKNOWN
    assert cause in finding.headline


@pytest.mark.parametrize("named", [None, "K1"])
@pytest.mark.parametrize("other", [f"X1,{AT},C7,3,refund", f"K1,{LATER},C1,99,charge"])
def test_a_row_that_where_cannot_classify_proves_no_absence(wallet, other, named):
    text = table(other, f"K1,{AT},C1,10,")
    finding = judge_file(wallet, text, 'where = { Type = "refund" }', credit=named)
    assert finding.outcome == UNKNOWN
    assert "credits.csv:3: it has no Type, so where cannot tell" in finding.headline


@pytest.mark.parametrize("blank", [f"X1,{(T0 - DAY).isoformat()},C7,3,", ",,,13,"])
def test_another_customers_blank_row_or_a_row_of_totals_does_not_matter(wallet, blank):
    text = table(f"K1,{AT},C1,10,refund", blank)
    assert judge_file(wallet, text, 'where = { Type = "refund" }').outcome == PASS


@pytest.mark.parametrize(("written", "claimed"), [("7", "007"), ("7.0", "7"), ("#K1", "k1")])
def test_an_id_that_the_export_writes_otherwise_is_not_absent(wallet, written, claimed):
    finding = judge_file(wallet, table(f"{written},{AT},C1,10,"), credit=claimed)
    assert finding.outcome == UNKNOWN
    assert f"has no id {claimed}, but has {written}, which may be the same" in finding.headline


def test_a_key_that_the_export_writes_otherwise_hides_no_duplicate(wallet):
    text = table(f"K1,{AT},42,10,", f"K2,{LATER},42,10,")
    finding = judge_file(wallet, text, customer="0042")
    assert finding.having("unknown") == ["given", "once"]


def test_a_key_from_another_record_may_be_written_otherwise_too(wallet):
    check = CHECK.replace("by: {customer: $claim.customer}, un", "by: {customer: $credit.by}, un")
    (wallet.folder / "credit.yaml").write_text(check)
    text = table(f"K1,{AT},C1,10,", f"K2,{LATER},BOT,10,")
    assert judge_file(wallet, text).having("unknown") == ["once"]
    wallet.prove()


def test_a_key_in_another_spelling_wakes_an_action(wallet):
    check = CHECK.replace("by: {customer: $claim.customer}, un", "by: {customer: $credit.by}, un")
    (wallet.folder / "credit.yaml").write_text(check)
    rows = [f"K1,{AT},C1,10,"]
    assert judge_file(wallet, table(*rows)).outcome == PASS
    rows.append(f"K2,{(NIGHT + HOUR).isoformat()},BOT,10,")
    wallet.file_of("credits.csv", table(*rows), "", to=NIGHT + DAY)
    assert wallet.run(now=NIGHT + DAY).only.having("unknown") == ["once"]


def test_an_id_that_a_spreadsheet_has_rounded_is_not_absent(wallet):
    finding = judge_file(wallet, table(f"1.23457E+15,{AT},C1,10,"), credit="1234567890123456")
    assert finding.outcome == UNKNOWN
    assert "1.23457E+15 is a long number that has lost digits" in finding.headline


def test_line_items_with_the_orders_cells_on_the_first_row_are_one_record(wallet):
    text = table(f"K1,{AT},C1,10,paid", f"X1,{AT},C7,3,paid", "K1,,,,", f"K1,{AT},,10.00,")
    assert judge_file(wallet, text).outcome == PASS


@pytest.mark.parametrize("where", ['{ Type = "" }', '{ Type = ["", "paid"] }'])
def test_line_items_of_a_row_that_where_leaves_out_are_left_out_too(wallet, where):
    text = table(f"K1,{AT},C1,10,", f"K2,{LATER},C1,10,cancelled", f"K2,{LATER},C1,,")
    assert judge_file(wallet, text, f"where = {where}").outcome == PASS


def test_only_a_value_that_conflicts_is_unknown(wallet):
    finding = judge_file(wallet, table(f"K1,{AT},C1,10,", f"K1,{AT},C1,12,"), credit="K1")
    assert finding.having("unknown") == ["given"]
    assert "the rows with its id differ, giving 10.00 EUR and 12.00 EUR" in finding.headline


def test_rows_of_one_id_at_two_times_may_be_a_duplicate(wallet):
    assert judge_file(wallet, table(f"K1,{AT},C1,10,", f"K1,{LATER},C1,10,")).outcome == UNKNOWN


@pytest.mark.parametrize("amount", ["€10.00", "10 €", "EUR 10", "10.00eur", '"10,00\xa0€"'])
def test_a_sign_that_agrees_with_the_currency_is_accepted(wallet, amount):
    assert judge_file(wallet, table(f"K1,{AT},C1,{amount},")).outcome == PASS


@pytest.mark.parametrize(
    "amount",
    ["-€10.00", "€-10.00", "\u221210", "(10.00)", "(€10)", "€ (10.00)", "10.00-", "10- EUR"],
)
def test_a_negative_amount_may_be_written_in_any_usual_way(wallet, amount):
    wallet.fields = wallet.fields.replace('"EUR"', '"EUR", negate = true')
    assert judge_file(wallet, table(f"K1,{AT},C1,{amount},")).outcome == PASS


@pytest.mark.parametrize("amount", ["10.-", "-(10)", "(-10)", "(10", "10-12", "10 (2)", "about 10"])
def test_other_text_around_a_number_is_no_amount(wallet, amount):
    finding = judge_file(wallet, table(f"K1,{AT},C1,{amount},"))
    assert finding.outcome == UNKNOWN
    assert "is not an amount" in finding.headline


def test_a_sign_that_disagrees_is_named(wallet):
    finding = judge_file(wallet, table(f"K1,{AT},C1,$10.00,"))
    assert finding.outcome == UNKNOWN
    assert "'$10.00' is in $, but the currency is EUR" in finding.headline


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    ("wrap", "keys"),
    [
        (lambda rows: {"credits": rows, "count": len(rows)}, ""),
        (lambda rows: {row["id"]: row for row in rows}, ""),
        (lambda rows: {"errors": [], "data": {"credits": rows}}, 'items = "data.credits"'),
        (lambda rows: {"credits": {row["id"]: row for row in rows}}, 'items = "credits"'),
    ],
)
@pytest.mark.parametrize(
    ("rows", "broken"),
    [([], ["given"]), ([credit("K1")], []), ([credit("K1"), credit("k1", at=T0 + HOUR)], ["once"])],
)
def test_a_file_may_be_one_object(wallet, indent, wrap, keys, rows, broken):
    finding = judge_file(wallet, json.dumps(wrap(rows), indent=indent), keys, "credits.json")
    assert finding.having("broken") == broken
    assert finding.having("unknown") == []


def test_a_maps_key_is_an_id_as_it_is_written(wallet):
    wallet.fields = wallet.fields.replace('id = "id"', 'id = "$key"')
    text = json.dumps({"#aB-1": {"at": AT, "customer": "C1", "amount": 10}})
    assert judge_file(wallet, text, name="credits.json", credit="#aB-1").outcome == PASS


def test_a_map_may_be_longer_than_a_row(wallet):
    rows = {f"X{n}": credit(f"X{n}", "C7", T0 - DAY) | {"note": "x" * 20_000} for n in range(60)}
    text = json.dumps(rows | {"K1": credit("K1")})
    assert judge_file(wallet, text, name="credits.json").outcome == PASS


@pytest.mark.parametrize(
    ("text", "keys", "cause"),
    [
        ('{"credits": [], "errors": []}', "", "it has several lists"),
        ('{"credits": []}', 'items = "data"', "no list or map at 'data'"),
        ('{"credits": {}}', "", 'as with items = "credits"'),
        ('{"credits": [{"id": "K1"}, ', "", "not valid JSON"),
        ('{"credits": [], "has_more": true}', "", "it is only one page"),
        ('{"error": "denied"}', "", "id: it is empty"),
    ],
)
def test_an_object_whose_rows_are_unclear_proves_no_absence(wallet, text, keys, cause):
    finding = judge_file(wallet, text, keys, "credits.json")
    assert finding.outcome == UNKNOWN
    assert cause in finding.headline


@pytest.fixture(params=["file", "http"])
def judge(wallet, request):
    def run(rows, keys, **claim):
        if request.param == "file":
            return judge_file(wallet, json.dumps(rows), keys, "credits.json", **claim)
        wallet.rows = rows
        wallet.answer = lambda query: {"data": rows[int(query["n"]) :][:1], "all": len(rows)}
        paging = 'paging = { by = "offset", param = "n", total = "all" }'
        wallet.api(f'{paging}\nby_id = "/credits/{{id}}"\n{keys}')
        return wallet.run(**claim).only

    return run


def account(id, customer, history):
    return {"id": id, "customer": customer, "history": history}


def nest(wallet, path="history"):
    wallet.fields = wallet.fields.replace('= "at"', f'= "{path}.at"')
    wallet.fields = wallet.fields.replace('"amount"', f'"{path}.amount"')


def entry(at=AT, amount=10, kind="credit"):
    return {"at": at, "amount": amount, "kind": kind}


def test_where_chooses_the_items_of_any_source(judge):
    rows = [credit("K1", amount=3) | {"paid": False}, credit("K1") | {"paid": True}]
    assert judge(rows, "where = { paid = true }").outcome == PASS


@pytest.mark.parametrize("blank", [{}, {"kind": None}, {"kind": " "}])
@pytest.mark.parametrize(("optional", "result"), [("false", "unknown"), ("true", "held")])
def test_an_item_with_no_value_is_left_out_only_if_where_says_so(judge, blank, optional, result):
    rows = [credit("K1") | {"kind": "credit"}, credit("K2", at=T0 + HOUR) | blank]
    finding = judge(rows, f'where = {{ kind = {{ is = "credit", optional = {optional} }} }}')
    assert finding.rule("once")["result"] == result


@pytest.mark.parametrize("named", [None, "A/2"])
def test_members_of_a_nested_list_are_filtered_and_numbered(wallet, judge, named):
    nest(wallet)
    rows = [account("A", "C1", [entry(kind="fee"), entry()]), account("B", "C1", None)]
    finding = judge(rows, 'each = "history"\nwhere = { "history.kind" = "credit" }', credit=named)
    assert finding.outcome == PASS
    assert finding.rule("given")["evidence"] == ["w:credit:A/2"]


def test_two_equal_members_are_two_records(wallet, judge):
    nest(wallet)
    finding = judge([account("A", "C1", [entry(), entry()])], 'each = "history"')
    assert finding.having("broken") == ["once"]


def test_a_nested_map_gives_its_keys(wallet, judge):
    nest(wallet)
    wallet.fields = wallet.fields.replace('id = "id"', 'id = "history.$key"')
    finding = judge([account("A", "C1", {"cardOne": entry()})], 'each = "history"')
    assert finding.rule("given")["evidence"] == ["w:credit:cardOne"]


def test_a_list_may_be_inside_another(wallet, judge):
    nest(wallet, "history.parts")
    rows = [account("A", "C1", [{"parts": [entry()]}, {"parts": [entry(LATER)]}])]
    finding = judge(rows, 'each = "history.parts"')
    assert finding.rule("once")["evidence"] == ["w:credit:A/2"]


@pytest.mark.parametrize("odd", [{}, {"history": "none"}, {"history": entry()}])
def test_a_missing_or_malformed_list_proves_no_absence(wallet, judge, odd):
    nest(wallet)
    rows = [account("A", "C1", [entry()]), {"id": "B", "customer": "C1", **odd}]
    assert "once" in judge(rows, 'each = "history"').having("unknown")


def test_an_optional_list_may_be_left_out(wallet, judge):
    nest(wallet)
    rows = [account("A", "C1", [entry()]), {"id": "B", "customer": "C1"}]
    assert judge(rows, 'each = { from = "history", optional = true }').outcome == PASS


def test_a_cell_may_hold_the_list(wallet):
    nest(wallet)
    cell = json.dumps([entry()]).replace('"', '""')
    text = f'id,customer,history\nA,C1,"{cell}"'
    assert judge_file(wallet, text, 'each = "history"').outcome == PASS


def test_a_recording_keeps_only_the_mapped_paths_of_members(wallet):
    nest(wallet)
    wallet.rows = [account("A", "C1", {"one": entry(kind="Secret")})]
    wallet.api('paging = "none"\neach = "history"')
    assert wallet.replayed().outcome == PASS
    assert "Secret" not in (wallet.folder / "recording" / "http.jsonl").read_text()


def test_an_apis_time_filter_is_refused_for_members_with_their_own_times(wallet):
    nest(wallet)
    wallet.api('paging = "none"\neach = "history"\nsince = "after"')
    assert "would miss members" in " ".join(wallet.run().err.split())
