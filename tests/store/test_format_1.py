"""What users stored with version 0.1.0 opens whole."""

import gzip
import json
import re
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from threading import Barrier

import pytest

from auditor import __version__
from auditor.store.chain import Table
from auditor.store.database import connect
from tests.accuracy.child import run_apart
from tests.harness import NIGHT, Harness, invoke

FROZEN = Path(__file__).parent / "format1"
FACTS = json.loads((FROZEN / "facts.json").read_text())
PLAIN_DIGEST = re.compile(rb"(email|phone):[0-9a-f]{16}")
LATER = datetime(2027, 6, 1, tzinfo=UTC)
KEY = Path("auditor-digest.key")


class Old(Harness):
    def restore(self):
        for file in self.folder.glob("auditor*"):
            file.unlink()
        self.db.write_bytes(gzip.decompress((FROZEN / "auditor.db.gz").read_bytes()))

    def migrate(self):
        connect(self.db, create=False).close()

    def findings(self):
        result = self.cli("findings", "--format", "json")
        assert result.code == 0, result.err
        return json.loads(result.out)["findings"]

    def assert_whole(self):
        for found, frozen in zip(self.findings(), FACTS["findings"]["findings"], strict=True):
            assert {name: found[name] for name in frozen} == frozen
        for head in FACTS["heads"]:
            result = self.cli("verify", "--head", head)
            assert result.code == 0, result.out + result.err

    def stored_bytes(self):
        return b"".join(file.read_bytes() for file in self.folder.glob("auditor.db*"))


@pytest.fixture
def old(tmp_path):
    with Old(tmp_path) as harness:
        harness.restore()
        yield harness


def test_the_migration_keeps_every_finding_and_the_old_heads(old):
    old.migrate()
    assert old.sql("PRAGMA user_version") == [(2,)]
    old.assert_whole()
    old.prove()


def test_the_migration_keeps_every_row(old):
    tables = [name for (name,) in old.sql("SELECT name FROM sqlite_schema WHERE type = 'table'")]
    tables.remove("chain")
    before = {table: old.sql(f"SELECT count(*) FROM {table}") for table in tables}
    old.migrate()
    assert {table: old.sql(f"SELECT count(*) FROM {table}") for table in tables} == before


@pytest.mark.parametrize("command", ["verify", "backup copies"])
def test_a_command_that_only_reads_leaves_an_old_database_as_it_is(old, command):
    before = old.db.read_bytes()
    result = old.cli(*command.split())
    assert result.code == 0, result.out + result.err
    assert old.db.read_bytes() == before
    assert not KEY.exists()


@pytest.mark.parametrize(
    "command", ["findings", "show big", "summary", "runs", "incidents", "escalations"]
)
def test_an_old_database_can_be_read(old, command):
    result = old.cli(*command.split())
    assert result.code == 0, result.err


def test_the_old_head_is_the_head_until_the_migration(old):
    head = FACTS["heads"][-1]
    assert old.cli("verify", "--head", head).out == (
        f"Sound, up to the head {head}.\nNothing came after that head.\n"
    )


def test_a_run_carries_on_from_an_old_database(old):
    result = old.run(now=LATER)
    assert result.code == 1, result.err
    assert old.cli("verify", "--head", FACTS["heads"][-1]).code == 0
    assert old.sql("SELECT review FROM findings WHERE action_id = 'big'") == [("accepted",)]


def test_what_it_confirmed_stays_closed_until_the_upgrade_step(old):
    def is_open():
        return "big" in old.cli("findings", "--review=open", "--format=json").findings

    old.sql("UPDATE findings SET review = 'confirmed' WHERE action_id = 'big'")
    assert not is_open()
    old.run(now=LATER)
    assert not is_open()
    old.cli("review", "--review=confirmed", "--decision=confirmed", "--reason=unpaid", now=LATER)
    assert is_open()


def test_backups_carry_on_across_the_migration(old):
    assert old.cli("backup", "copies").code == 0
    old.migrate()
    result = old.cli("backup", "copies", "--keep", "1", now=LATER)
    assert result.code == 0, result.err
    assert "Old copies removed: 1." in result.out


def test_a_migration_that_is_killed_loses_nothing(old):
    review = ["review", "wrong", "--decision", "confirmed", "--reason", "seen"]
    _, statements = run_apart(old, review, NIGHT)
    formats = set()
    for kill_at in range(10, statements - 30, statements // 12):
        old.restore()
        assert run_apart(old, review, NIGHT, kill_at=kill_at) is None
        formats.update(old.sql("PRAGMA user_version")[0])
        old.migrate()
        old.assert_whole()
        assert not PLAIN_DIGEST.search(old.stored_bytes())
    assert 1 in formats


def test_a_kill_before_the_file_is_rebuilt_leaves_that_to_the_next_command(old, monkeypatch):
    def stop_at_vacuum(db, sql, *values):
        if sql == "VACUUM":
            raise KeyboardInterrupt
        return sqlite3.Connection.execute(db, sql, *values)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("auditor.store.database.Database.execute", stop_at_vacuum)
        old.migrate()
    assert old.sql("SELECT * FROM auditor_vacuum_owed")
    old.migrate()
    assert not old.sql("SELECT 1 FROM sqlite_schema WHERE name = 'auditor_vacuum_owed'")
    assert not PLAIN_DIGEST.search(old.stored_bytes())
    old.assert_whole()


def test_several_may_migrate_at_once(old):
    start = Barrier(4)

    def migrate(_):
        start.wait()
        old.migrate()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(migrate, range(4)))
    old.assert_whole()


def test_a_table_of_the_users_that_is_in_the_way_is_named_and_kept(old):
    old.sql("CREATE TABLE accounts AS SELECT 'mine' AS name")
    result = old.run(now=LATER)
    assert result.code == 2
    assert "table accounts already exists" in result.err
    assert old.sql("SELECT * FROM accounts") == [("mine",)]
    old.sql("ALTER TABLE accounts RENAME TO my_accounts")
    old.migrate()
    old.assert_whole()


def test_the_migration_leaves_no_plain_digest_in_the_files(old):
    assert PLAIN_DIGEST.search(old.stored_bytes())
    old.migrate()
    assert not PLAIN_DIGEST.search(old.stored_bytes())
    assert KEY.read_bytes().strip() not in old.stored_bytes()


def test_the_migration_leaves_no_hash_of_a_row_with_a_plain_digest(old):
    table = Table("record_keys", ["stream", "key", "value", "record"], 4, {}, None)
    hashes = table.hashes(old.sql(f"{table.select} WHERE value LIKE 'phone:%'"))
    assert any(hash in old.stored_bytes() for hash in hashes)
    old.migrate()
    assert not any(hash in old.stored_bytes() for hash in hashes)


def test_a_bundle_from_an_old_database_holds_no_plain_digest(old):
    old.prove()
    assert b"phone:k" in Path("all.jsonl").read_bytes()
    assert not PLAIN_DIGEST.search(Path("all.jsonl").read_bytes())


def test_without_the_key_the_chain_is_verified_from_the_migration_on(old):
    old.migrate()
    KEY.unlink()
    result = old.cli("verify")
    assert result.code == 0
    assert "from before the migration to format 2 were not checked" in result.out
    old_head = old.cli("verify", "--head", FACTS["heads"][0])
    assert old_head.code == 2
    assert "auditor-digest.key" in old_head.err
    old.sql("UPDATE findings SET headline = 'Fine.' WHERE action_id = 'wrong'")
    assert "action_id wrong" in old.cli("verify").out


def test_the_migration_does_not_launder_an_edit(old):
    old.sql("UPDATE ledger SET target = 'another' WHERE action_id = 'wrong'")
    old.migrate()
    assert "action_id wrong" in old.cli("verify").out
    KEY.unlink()
    result = old.cli("verify")
    assert result.code == 1
    assert "was not sound when it was migrated" in result.out


def test_an_earlier_version_of_a_record_may_not_be_changed_under_cover_of_the_migration(old):
    with closing(connect(old.db, create=False)) as db, db.transaction():
        db.execute("UPDATE record_versions SET since = 0 WHERE body LIKE '%phone:%'")
    assert "record_versions row" in old.cli("verify").out


def test_the_old_bundle_verifies():
    result = invoke("verify", FROZEN / "bundle.jsonl")
    assert result.code == 0, result.out
    assert result.out.startswith(f"Derived {len(FACTS['findings']['findings'])} verdicts again.")


def test_an_old_bundle_that_is_judged_differently_says_which_version_wrote_it():
    text = (FROZEN / "bundle.jsonl").read_text()
    Path("bundle.jsonl").write_text(text.replace('"verdict":"FAIL"', '"verdict":"PASS"'))
    result = invoke("verify", "bundle.jsonl")
    assert result.code == 1
    assert f"written by auditor 0.1.0, and this is {__version__}" in result.out


def test_the_old_recording_replays():
    shutil.copytree(FROZEN / "recording", "recording")
    settings = "--config", "recording/auditor.toml", "--db", "new.db", "--format", "json"
    result = invoke("run", "--replay", "recording", "recording/claims.jsonl", *settings)
    verdicts = {action: finding.verdict for action, finding in result.findings.items()}
    assert verdicts == {action: outcome[0] for action, outcome in FACTS["first_night"].items()}
    assert not PLAIN_DIGEST.search(Path("new.db").read_bytes())
