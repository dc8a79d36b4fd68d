"""What a `sql` source does on any database server, besides what it does on SQLite."""

import socket

import pytest

from tests.connectors.credit_database import credit
from tests.connectors.sql_contract import SqlContract
from tests.harness import PASS, UNKNOWN


class SqlServerContract(SqlContract):
    def test_a_decimal_keeps_every_digit(self, db):
        db.create(credit("K1", amount="12345678901234567890.0123456789"))
        assert db.run(amount="12345678901234567890.0123456789").only.outcome == PASS
        other = db.run("--db", "other.db", amount="12345678901234567890.0123456788")
        assert other.only.verdict == "FAIL"

    def test_a_decimal_or_a_padded_key_is_found(self, db):
        db.create(credit("K1", 12), id="CHAR(9)", customer="DECIMAL(12, 0)")
        assert db.run(customer="12", credit="K1").only.outcome == PASS

    @pytest.mark.parametrize("fault", [None, "password", "port", "option", "unescaped"])
    def test_the_password_is_written_nowhere(self, db, fault):
        db.create(credit("K1"))
        with socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))
            port = db.url.rpartition(":")[2].partition("/")[0]
            db.url = {
                None: db.url,
                "password": db.url.replace("word", "words"),
                "port": db.url.replace(port, str(closed.getsockname()[1])),
                "option": db.url + "?no_such_option=1",
                "unescaped": db.url.replace("%40", "@"),
            }[fault]
            result = db.run("-v", "--record", "recording")
            said = result.out + result.err + str(db.doctor())
        assert result.only.outcome == (UNKNOWN if fault else PASS)
        files = b"".join(file.read_bytes() for file in db.folder.rglob("*") if file.is_file())
        for part in ("Secret", "ss/word", "ss%2Fword"):
            assert part not in said
            assert part.encode() not in files

    def test_doctor_says_whether_the_account_could_write(self, db):
        db.create(credit("K1"))
        assert db.doctor()["read-only key"][0] == "ok"
        db.execute("GRANT UPDATE (amount) ON credits TO reader")
        result, message = db.doctor()["read-only key"]
        assert result == "unsafe"
        assert "credits" in message

    def test_a_function_that_writes_is_refused_though_the_account_may_write(self, db):
        db.create(credit("K1"))
        db.execute("CREATE TABLE notes (note INTEGER)")
        db.execute(self.function_that_adds_a_note)
        db.url = db.admin_url
        db.query("SELECT * FROM credits WHERE add_note() = 1")
        finding = db.run().only
        assert finding.outcome == UNKNOWN
        assert "read only" in finding.headline.lower().replace("-", " ")
        assert db.execute("SELECT count(*) FROM notes") == [(0,)]

    def test_a_lost_connection_is_not_replaced(self, db, monkeypatch):
        db.create(credit("K1"))
        db.after_snapshot(monkeypatch, lambda: self.end_connections(db))
        assert db.run().only.outcome == UNKNOWN
