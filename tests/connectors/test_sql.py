"""A `sql` source on SQLite. tests/peers has the same contract on PostgreSQL and MariaDB."""

import sys

import pytest

from tests.connectors.credit_database import CreditDatabase, credit
from tests.connectors.sql_contract import SqlContract
from tests.harness import HOUR, MINUTE, PASS, T0, UNKNOWN, invoke
from tests.tutorial import write_files


@pytest.fixture
def db(tmp_path):
    url = f"sqlite:///{tmp_path}/wallet.db"
    database = CreditDatabase(tmp_path, url, "sqlite:///wallet.db")
    database.execute("PRAGMA journal_mode = WAL")
    return database


class TestSqlite(SqlContract):
    caseless_text, exact_text, naive_time = "TEXT COLLATE NOCASE", "TEXT", "DATETIME"


def test_a_column_with_no_type_is_searched_for_numbers_and_for_text(db):
    db.create(credit("K1", 12), credit("K2", "12", T0 + HOUR), customer="")
    assert db.run(customer="12").only.having("broken") == ["once"]


@pytest.mark.parametrize("order", [1, -1])
def test_a_window_finds_times_of_mixed_forms(db, order):
    seconds = int(T0.timestamp())
    times = [seconds - 9, 1000 * (seconds - 9), "2026-12-01 09:30:00Z", "Dec 1 2026 09:30 UTC"]
    rows = [credit(f"X{n}", "C7", time) for n, time in enumerate(times)]
    db.create(*[*rows, credit("K1")][::order], created="")
    assert db.run().only.rule("rate")["observed"] == "5"


def test_a_large_window_is_read_in_parts(db, monkeypatch):
    monkeypatch.setattr("auditor.connectors.sql.reader.MAX_RECORDS", 4)
    db.create(credit("K1"), *(credit(f"X{n}", "C7", T0 - n // 6 * MINUTE) for n in range(40)))
    assert db.run("--record", "recording").only.rule("rate")["observed"] == "41"
    assert "split_at" in (db.folder / "recording" / "http.jsonl").read_text()


def test_a_run_does_not_hold_up_writers_outside_wal_mode(db, monkeypatch):
    db.execute("PRAGMA journal_mode = DELETE")
    db.create(credit("K1"))
    db.after_snapshot(monkeypatch, lambda: db.execute("UPDATE credits SET amount = 99"))
    assert db.run().only.outcome == PASS
    assert db.execute("SELECT amount FROM credits") == [(99,)]


def test_a_replay_under_another_mapping_is_unknown(db):
    db.create(credit("K1"))
    db.run("--record", "recording")
    db.fields["amount"] = '{ from = "amount", currency = "EUR", decimals = 2 }'
    assert db.run("--replay", "recording", "--db", "again.db").only.outcome == UNKNOWN


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("", "set WALLET_URL"),
        ("sqlite:///typo.db", "there is no database file at"),
        ("sqlite://wallet.db", "write it like sqlite:///FILE"),
        ("sqlite:///credit.yaml", "file is not a database"),
        ("host=127.0.0.1 password=Secret", "WALLET_URL is not a database's URL"),
        ("postgresql://reader:Secret", "WALLET_URL is not a database's URL"),
        ("oracle://reader:Secret@127.0.0.1/x", "WALLET_URL is not a database's URL"),
        ("mysql://reader:a@Secret@127.0.0.1/x", "as %40"),
    ],
)
def test_a_bad_url_is_explained_and_not_quoted(db, url, cause):
    db.url = url
    result = db.run()
    assert result.only.outcome == UNKNOWN
    assert cause in result.only.headline
    assert "Secret" not in result.out + result.err
    assert not (db.folder / "typo.db").exists()


@pytest.mark.parametrize(("extra", "driver"), [("postgresql", "psycopg"), ("mysql", "pymysql")])
def test_a_missing_driver_is_named_by_its_extra(db, monkeypatch, extra, driver):
    monkeypatch.setitem(sys.modules, driver, None)
    db.url = f"{extra}://reader@127.0.0.1:1/wallet"
    assert f"with the extra {extra}" in db.run().only.headline


def test_doctor_tries_the_mapping(db):
    db.create()
    assert db.doctor()["credit records"][0] == "warning"
    db.insert(credit("K1"))
    assert db.doctor()["credit records"] == ("ok", "can be read")
    db.insert(credit("K2", at="soon"))
    result, message = db.doctor()["credit records"]
    assert result == "problem"
    assert "'soon' is not a time" in message


def test_doctor_looks_for_rows_that_where_chooses(db):
    db.create(*(credit(f"K{n}") for n in range(60)), credit("X1", "C7", at="soon"))
    db.keys += '\nwhere = { customer = "C8" }'
    warning = "it found none in 61 rows of the table credits; check where"
    assert db.doctor()["credit records"] == ("warning", warning)
    db.keys = db.keys.replace("C8", "C7")
    assert db.doctor()["credit records"][0] == "problem"


def test_doctor_tries_the_table_of_a_check_that_no_claim_has_used_yet(db):
    db.create(credit("K1"))
    db.source = "[checks.payment_refund]"
    db.keys = 'table = "typo"'
    assert db.doctor()["credit records"][0] == "problem"


def test_the_manuals_example_works_as_it_is_written(db):
    write_files(db.folder, "sources/sql.md")
    db.execute("CREATE TABLE orders (number TEXT, status TEXT, returned JSON)")
    db.execute("""INSERT INTO orders VALUES ('W1', 'returned', '["A", "B"]')""")
    check = "check", "return_order", "--order", "W1", "--format", "json", "--no-store", "--items"
    environ = {"SHOP_DATABASE_URL": db.url}
    assert invoke(*check, "B,A", environ=environ, now=T0).only.verdict == "PASS"
    assert invoke(*check, "A", environ=environ, now=T0).only.verdict == "FAIL"
