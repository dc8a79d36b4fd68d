"""A `sql` source on a real PostgreSQL server, and on a standby of it."""

import time
from datetime import UTC, datetime
from itertools import count

import pytest

from tests.connectors.credit_database import CreditDatabase, credit
from tests.harness import DAY, PASS, T0, UNKNOWN
from tests.peers.databases import postgresql
from tests.peers.sql_server_contract import SqlServerContract

UUID = "6f1c2b9e-3d4a-4f5b-8c7d-0e1f2a3b4c5d"
_numbers = count()


@pytest.fixture(scope="module")
def server():
    with postgresql() as started:
        started.execute(
            "CREATE EXTENSION citext",
            "ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO reader",
            "ALTER ROLE reader SET timezone = 'Asia/Kolkata'",
            database="template1",
        )
        yield started


@pytest.fixture
def db(server, tmp_path):
    name = f"wallet_{next(_numbers)}"
    server.execute(f"CREATE DATABASE {name}")
    return CreditDatabase(tmp_path, f"{server.url}/{name}", server.reader_url(name))


class TestPostgresql(SqlServerContract):
    caseless_text, exact_text, naive_time = "CITEXT", "TEXT", "TIMESTAMP"
    function_that_adds_a_note = (
        "CREATE FUNCTION add_note() RETURNS int AS 'INSERT INTO notes VALUES (1) RETURNING 1'"
        " LANGUAGE sql"
    )

    def end_connections(self, db):
        db.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE usename = 'reader'"
        )


def test_a_time_with_a_zone_ignores_the_sources_and_the_sessions(db):
    db.create(credit("K1"), created="TIMESTAMPTZ")
    db.source = 'timezone = "America/Los_Angeles"'
    finding = db.run().only
    assert finding.outcome == PASS
    assert finding.rule("rate")["observed"] == "1"


def test_uuids_are_found_and_other_text_spoils_no_batch(db):
    db.create(credit("K1", UUID), customer="UUID")
    result = db.run(claims={v: {"customer": v} for v in (UUID, UUID.upper(), "C1")})
    assert [result[v].verdict for v in (UUID, UUID.upper(), "C1")] == ["PASS", "UNKNOWN", "FAIL"]


def test_arrays_jsonb_and_money_are_read(db):
    row = credit("K1", ["C0", "C1"], amount="10.00", details='{"currency": "usd"}')
    db.create(row, customer="TEXT[]", amount="MONEY", details="JSONB")
    check = db.folder / "credit.yaml"
    text = check.read_text().replace("{customer: text,", "{customer: list,")
    check.write_text(text.replace("unreported: {customer: customer}", ""))
    db.fields["amount"] = '{ from = "amount", currency_from = "details.currency" }'
    assert db.run(currency="USD").only.outcome == PASS


def test_a_table_in_a_schema_may_have_any_name(db):
    db.create(credit("K1"))
    db.execute("CREATE SCHEMA sales; GRANT USAGE ON SCHEMA sales TO reader")
    db.execute('CREATE TABLE sales."Order" AS SELECT *, customer AS "customerId" FROM credits')
    db.keys, db.fields["customer"] = 'table = "sales.Order"', '"customerId"'
    assert db.run().only.outcome == PASS


def test_row_level_security_is_a_failed_read_and_hides_no_duplicate(db):
    db.create(credit("K1"), credit("K2"))
    db.execute("ALTER TABLE credits ENABLE ROW LEVEL SECURITY")
    db.execute("CREATE POLICY first_only ON credits USING (id = 'K1')")
    finding = db.run().only
    assert finding.outcome == UNKNOWN
    assert "BYPASSRLS" in finding.headline


def test_a_query_cannot_end_the_transaction_and_write(db):
    db.create(credit("K1"))
    db.url = db.admin_url
    db.query(
        "SELECT * FROM credits) a; COMMIT; DELETE FROM credits; COMMIT; SELECT * FROM (SELECT 1"
    )
    assert db.run().only.outcome == UNKNOWN
    assert db.execute("SELECT count(*) FROM credits") == [(1,)]


def test_a_failed_read_leaves_the_snapshot_open_for_the_others(db):
    db.create(credit("K1", "7"), credit("K2", "8"))
    db.execute("CREATE TYPE name_of AS ENUM ('K1', 'K2')")
    db.execute("ALTER TABLE credits ALTER id TYPE name_of USING id::name_of")
    result = db.run(claims={"a": {"customer": "7"}, "b": {"customer": "8", "credit": "K9"}})
    assert result["a"].rule("given")["result"] == "held"
    assert result["b"].verdict == "UNKNOWN"


def test_a_standby_that_is_behind_proves_no_absence(server, db):
    def wait_for(standby, id):
        while not standby.execute(f"SELECT 1 FROM credits WHERE id = '{id}'", database=name):
            time.sleep(0.05)

    db.create()
    name = db.url.rpartition("/")[2]
    with postgresql(primary=server) as standby:
        db.url = standby.reader_url(name)
        db.insert(credit("X1", "C7", T0))
        wait_for(standby, "X1")
        standby.execute("SELECT pg_wal_replay_pause()")
        db.claimed_at = at = datetime.now(UTC)
        db.insert(credit("K1", at=at))
        assert db.run(now=at + DAY).only.verdict == "PENDING"
        assert db.run(now=at + 3 * DAY).only.verdict == "UNKNOWN"
        assert db.doctor(now=at + 3 * DAY)["lag"][0] == "warning"
