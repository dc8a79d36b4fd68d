"""Claim files as people save them."""

import gzip
import json
from datetime import datetime

import pytest
from openpyxl import Workbook

from tests.harness import T0, invoke
from tests.world import CHECK, FOOTPRINT, claim

HEADER = "action_id,check,agent,at,product,side,quote_size"
ROW = f"t,{CHECK},trader,2026-12-01T10:00:00Z,BTC-USD,BUY,12.5"
CLEAN = claim("t", quote_size="12.5")
REPORT = {
    "action_id": "t",
    "agent": "trader",
    "at": "2026-12-01T10:00:00Z",
    "check": CHECK,
    "status": "succeeded",
    "params": {"product": "BTC-USD", "side": "BUY", "quote_size": "12.5"},
}


def ingest(world, name, content, *args):
    file = world.folder / name
    if content is not None:
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
    result = world.cli("run", name, "--format", "json", *args)
    return result, [json.loads(row) for (row,) in world.sql("SELECT report FROM full_ledger")]


def nested(levels):
    return json.loads("[" * levels + "]" * levels)


def line(**changes):
    return json.dumps({k: v for k, v in (CLEAN | changes).items() if v is not None}) + "\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", line()),
        ("a.jsonl", "\ufeff\r\n" + line().replace("\n", "\r\n\r\n")),
        ("a.jsonl", line(quote_size=12.50, status=" Succeeded ", side="buy", order="")),
        ("a.jsonl", line(at=1796119200)),
        ("a.jsonl", line(at=1796119200000)),
        ("a.jsonl", line(at="2026-12-01 11:00:00+01:00")),
        ("a.jsonl", line(quote_size=None, quoteSize="12.5", model="m", trace={"a": 1})),
        ("a.json", json.dumps([CLEAN], indent=2)),
        ("a.json", json.dumps(CLEAN, indent=2)),
        ("a.log", line()),
        ("a.jsonl", line(at="1 Dec 2026 10:00 UTC", cost=0.5, trace={"a": [1.5]})),
        ("a.jsonl", line(trace=nested(63))),
        ("a.jsonl.gz", gzip.compress(line().encode())),
        ("a.CSV.GZ", gzip.compress(f"{HEADER}\n".encode()) + gzip.compress(ROW.encode())),
        ("a.1", gzip.compress(line().encode())),
        ("a.csv", f"[Export]\r{HEADER}\r{ROW}"),
        ("a.csv", f"{HEADER}\n{ROW}"),
        ("a.csv", f"\ufeffTrades, December\r\n\r\n{HEADER},,\r\n,,,\r\n{ROW},,\r\n"),
        ("a.csv", f"{HEADER.upper().replace('_', ' ')}\n{ROW}\n".replace(",", ", ")),
        ("a.csv", f"{HEADER}\n{ROW}\n".replace(",", ";").replace(".", ",")),
        ("a.tsv", f"{HEADER}\n{ROW}\n".replace(",", "\t")),
    ],
)
def test_every_form_gives_the_same_report(world, name, content):
    result, reports = ingest(world, name, content)
    assert result.summary["rejected"] == []
    assert reports == [REPORT]


def test_a_spreadsheet_with_its_own_numbers_and_times(world):
    book = Workbook()
    cells = ROW.split(",")
    cells[3], cells[6] = datetime.fromisoformat("2026-12-01T11:00"), 0.1 * 125
    for row in (["Trades"], [], HEADER.split(","), cells):
        book.active.append(row)
    book.save("a.xlsx")
    assert "a.xlsx:4: at: " in ingest(world, "a.xlsx", None)[0].err
    assert ingest(world, "a.xlsx", None, "--timezone", "Europe/Paris")[1] == [REPORT]


@pytest.mark.parametrize("column", ["order", "status", "base_size"])
def test_an_error_cell_is_not_an_empty_one(world, column):
    book = Workbook()
    for row in (f"{HEADER},{column}", f"{ROW},#N/A"):
        book.active.append(row.split(","))
    book.save("a.xlsx")
    result, reports = ingest(world, "a.xlsx", None)
    assert reports == []
    assert f"a.xlsx:2: {column}: '#N/A' is a spreadsheet's error" in result.err


def test_an_amount_keeps_every_digit(world):
    content = line(quote_size="N").replace('"N"', "0.12345678901234567890123")
    assert (
        ingest(world, "a.jsonl", content)[1][0]["params"]["quote_size"]
        == "0.12345678901234567890123"
    )


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ('{"check": ', "not valid JSON"),
        ("[1]", "not a JSON object"),
        ('{"a":' * 100_000, "nested too deeply"),
        (line().replace("{", '{"side": "SELL", '), "'side' is given twice"),
        (line(check="coinbase_trade"), f"the nearest is '{CHECK}'"),
        (line(check=None), "it has no check"),
        (line(agent=None), "it has no agent"),
        (line(agent=["a"]), "agent must be one line"),
        (line(order="a\0b"), "order must be one line"),
        (line(detail="\ud800"), "not UTF-8"),
        (line(at="2026-12-01T10:00:00"), "pass --timezone"),
        (line(at="2026-12-01"), "no time of day"),
        (line(at="yesterday"), "is not a time"),
        (line(at="03/04/2026 10:00Z"), "or pass --date-order with dmy or mdy"),
        (line(detail="x" * 3_000_000), "the limit of 1,000,000 characters"),
        (line(trace=nested(64)), "the limit is 64 levels"),
        (line(action_id="1,23457E+12"), "a spreadsheet rounded"),
        (line(order="1.23457E+12"), "a spreadsheet rounded"),
        (line(at="2030-01-01T00:00:00Z"), "in the future"),
        (line(status="done"), "unknown status 'done'"),
        (line(status="attempt", action_id=None), "needs an action_id"),
        (line(action_id="unreported:coinbase:x"), "may not start with"),
        (line(quote_size="1,234"), "ambiguous; write 1234 or 1.234, or pass --decimal-mark"),
        (line(quote_size="-5"), "is not an amount"),
        (line(quote_size=float("nan")), "is not an amount"),
        (line(base_size="1"), "not both"),
        (line(side="long"), "'LONG' does not fit"),
        (line(product="BTCUSD"), "such as BTC-USD"),
        (line(quote_size=None, qoute_size="5"), "if it is the quote_size"),
        (line(quote_size=None, amount="5"), "if it is the quote_size"),
        (line(order_id="x"), "if it is the order"),
        (line(outcome="failed"), "if it is the status"),
        (line(params={"order": "x"}), "a claim is flat"),
    ],
    ids=lambda value: value[-30:].strip(),
)
def test_a_bad_row_is_reported_and_the_others_are_audited(world, bad, cause):
    world.buy(T0, quote_size="12.5")
    result, reports = ingest(world, "a.jsonl", "\n" + line() + bad.strip() + "\n" + line())
    assert result.code == 3
    assert result.only.verdict == "PASS"
    assert reports == [REPORT]
    [rejection] = result.summary["rejected"]
    assert rejection.startswith("a.jsonl:3: ")
    assert cause in rejection
    assert rejection in result.err


@pytest.mark.parametrize(
    ("name", "content", "kept", "cause"),
    [
        ("a.csv", f"{HEADER}\n{ROW}\n{ROW[:-9]}", 1, "a.csv:3: it has 5 cells"),
        ("a.csv", f"{HEADER}\n{ROW},50\n{ROW}", 1, "a.csv:2: it has 8 cells"),
        ("a.csv", f'{HEADER}\n{ROW}\n"{ROW}\n{ROW}', 1, "a.csv:3: not valid CSV"),
        ("a.csv", f"{HEADER}\n{ROW}\né{ROW}".encode("cp1252"), 1, "a.csv:3: it is not UTF-8"),
        ("a.csv", f"{HEADER}\n{ROW}".encode("utf-16"), 0, "save it as UTF-8"),
        ("a.csv", ROW, 0, "no header row"),
        ("a.json", f"[\n{line()},\n{{oops", 1, "a.json:4: not valid JSON"),
        ("a.json", f"[{line()}", 1, "cut short"),
        ("a.csv", f"{HEADER}\n{ROW}\n{',' * 1_000_001}\n{ROW}", 1, "a.csv:3: it is longer than"),
        ("a.json", json.dumps([{"a": "x" * 1_000_000}, CLEAN]), 1, "a.json:1: it is longer than"),
        ("a.xlsx", "not a workbook", 0, "not a readable spreadsheet"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_damaged_file_names_the_cause(world, name, content, kept, cause):
    result, reports = ingest(world, name, content)
    assert len(reports) == kept
    assert result.summary["complete"] is False
    assert cause in result.err


def test_a_time_in_a_clock_change_is_not_guessed(world):
    result, _ = ingest(world, "a.jsonl", line(at="2026-10-25T02:30"), "--timezone", "Europe/Paris")
    assert "falls in a clock change" in result.err


def test_other_fields_are_kept_and_named(world):
    result, _ = ingest(world, "a.jsonl", line(model="m"))
    assert "not compared with anything: model" in result.summary["notes"][0]
    assert world.sql("SELECT extra, place FROM ledger") == [('{"model":"m"}', "a.jsonl:1")]


def test_a_missing_file_is_bad_usage(tmp_path):
    assert invoke("run", "nope.jsonl").code == 2
    assert list(tmp_path.iterdir()) == []


def test_another_spelling_of_an_agent_cannot_escape_its_settings(world):
    world.settings = FOOTPRINT
    result, reports = ingest(world, "a.jsonl", line(agent="Trader."))
    assert reports == []
    assert "is spelt 'trader' in the settings" in result.err


@pytest.mark.parametrize("amount", ["1\u00a0250,75", "1.250,75", "1,250.75", "1250,75"])
def test_grouped_amounts(world, amount):
    assert (
        ingest(world, "a.jsonl", line(quote_size=amount))[1][0]["params"]["quote_size"] == "1250.75"
    )


@pytest.mark.parametrize("content", ["", HEADER])
def test_an_empty_file_is_mentioned(world, content):
    assert ingest(world, "a.csv", content)[0].summary["notes"] == ["a.csv holds no claims."]
