"""A `sql` source on real MariaDB and MySQL servers, and on their replicas."""

import time
from datetime import UTC, datetime
from itertools import count

import pytest

from tests.connectors.credit_database import CreditDatabase, credit
from tests.harness import HOUR, MINUTE, NIGHT, PASS, T0, UNKNOWN
from tests.peers.databases import mariadb, mysql
from tests.peers.sql_server_contract import SqlServerContract

_numbers = count()


@pytest.fixture(scope="module", params=[mariadb, mysql])
def start(request):
    return request.param


@pytest.fixture(scope="module")
def server(start):
    with start() as started:
        started.execute("SET GLOBAL time_zone = '+05:30'")
        yield started


@pytest.fixture
def db(start, server, tmp_path):
    name = f"wallet_{next(_numbers)}"
    server.execute(
        f"CREATE DATABASE {name}",
        "REVOKE ALL PRIVILEGES, GRANT OPTION FROM reader",
        f"GRANT SELECT ON {name}.* TO reader",
    )
    if start is mysql:
        server.execute("GRANT REPLICATION CLIENT ON *.* TO reader")
    return CreditDatabase(tmp_path, f"{server.url}/{name}", server.reader_url(name))


class TestMysql(SqlServerContract):
    caseless_text, exact_text = "VARCHAR(40)", "VARCHAR(40) COLLATE utf8mb4_bin"
    naive_time = "DATETIME"
    function_that_adds_a_note = (
        "CREATE FUNCTION add_note() RETURNS INTEGER DETERMINISTIC"
        " BEGIN INSERT INTO notes VALUES (1); RETURN 1; END"
    )

    def test_a_json_column_gives_keys_and_exact_amounts(self, db, start):
        if start is mysql:
            pytest.skip("MySQL rounds a number in JSON to a float when it stores it.")
        super().test_a_json_column_gives_keys_and_exact_amounts(db)

    def end_connections(self, db):
        for (id,) in db.execute(
            "SELECT id FROM information_schema.processlist WHERE user = 'reader'"
        ):
            db.execute(f"KILL {id}")


def test_a_timestamp_ignores_the_sources_zone_and_the_servers(db):
    db.create(credit("K1", at="2026-12-01 15:30:00"), created="TIMESTAMP")
    db.source = 'timezone = "America/Los_Angeles"'
    finding = db.run().only
    assert finding.outcome == PASS
    assert finding.rule("rate")["observed"] == "1"


def test_a_zero_date_spoils_only_its_own_row(db):
    db.create(credit("K1", at="2026-12-01 10:00:00"), created="DATETIME")
    db.execute("INSERT IGNORE INTO credits VALUES ('X1', '0000-00-00', 'C7', 10)")
    db.source = 'timezone = "UTC"'
    assert db.run().only.having("unknown") == ["rate"]


def test_a_key_that_differs_by_an_accent_is_unknown(db):
    db.create(credit("K1", "Zoë"), credit("K2"))
    result = db.run(claims={"a": {}, "b": {"customer": "zoe"}})
    assert (result["a"].outcome, result["b"].outcome) == (PASS, UNKNOWN)


def test_a_character_that_the_column_cannot_hold_spoils_no_other_claim(db):
    db.create(credit("K1"), customer="VARCHAR(9) CHARACTER SET latin1")
    result = db.run(claims={"a": {}, "b": {"customer": "顧客"}})
    assert result["a"].outcome == PASS
    assert result["b"].outcome == UNKNOWN


def test_a_binary_key_is_refused(db):
    db.create(credit("K1"), customer="BINARY(16)")
    assert "its column customer is binary" in db.run().only.headline


def test_the_servers_own_limit_on_rows_hides_no_duplicate(server, db):
    db.create(credit("K1"), credit("K2", at=T0 + HOUR))
    server.execute("SET GLOBAL sql_select_limit = 1")
    try:
        assert db.run().only.having("broken") == ["once"]
    finally:
        server.execute("SET GLOBAL sql_select_limit = DEFAULT")


def test_as_of_stands_in_for_the_right_to_see_replication(server, db):
    db.create()
    server.execute("REVOKE REPLICATION CLIENT ON *.* FROM reader")
    db.source = 'as_of = "SELECT unix_timestamp()"'
    now = datetime.now(UTC) - MINUTE  # A run begins before it asks.
    db.claimed_at = now - HOUR
    assert db.run(now=now).only.having("broken") == ["given"]


def test_a_replica_covers_only_what_it_is_known_to_have(start, server, db):
    name, port = db.url.rpartition("/")[2], server.url.rpartition(":")[2]
    status, change, source, privilege = {
        mariadb: ("MASTER", "MASTER", "master", "SLAVE MONITOR"),
        mysql: ("BINARY LOG", "REPLICATION SOURCE", "source", "REPLICATION CLIENT"),
    }[start]
    [(log, position, *_)] = server.execute(f"SHOW {status} STATUS")
    db.create()
    with start(server_id=2) as replica:
        replica.execute(
            f"CREATE DATABASE {name}",
            f"GRANT SELECT ON {name}.* TO reader",
            f"CHANGE {change} TO {source}_host = '127.0.0.1', {source}_port = {port},"
            f" {source}_user = 'root', {source}_log_file = '{log}', {source}_log_pos = {position}",
            "START REPLICA",
        )
        while not replica.execute("SHOW TABLES", database=name):
            time.sleep(0.05)
        db.url = replica.reader_url(name)
        assert f"grant {privilege}" in db.run("--db", "1.db").only.headline
        replica.execute(f"GRANT {privilege} ON *.* TO reader")
        assert db.run("--db", "2.db", now=NIGHT).only.verdict == "FAIL"
        assert db.doctor(now=T0 + 30 * MINUTE)["lag"][1].endswith("10:29:00 UTC")
        replica.execute("STOP REPLICA")
        finding = db.run("--db", "3.db").only
        assert finding.outcome == UNKNOWN
        assert "replication has stopped" in finding.headline
