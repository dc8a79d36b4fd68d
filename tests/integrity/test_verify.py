"""The hash chain, and bundles."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from auditor.store import links
from auditor.store.database import connect, snapshot
from auditor.store.schema import our_tables
from tests.fakes.server import DROP
from tests.harness import DAY, MINUTE, NIGHT, T0, invoke
from tests.support import paid_back
from tests.workplace import Workplace, granted


@pytest.fixture
def month(night):
    """The night's database, with a changed record, a review and an incident too."""
    night.stripe.set_status(night.refunds["honest"], NIGHT + DAY, "failed")
    failed = paid_back("undone", "re_x", status="postcondition_failed", rollback="failed")
    night.last = night.run([failed], now=NIGHT + 2 * DAY)
    night.cli("review", "big", "--decision", "accepted", "--reason", "agreed")
    return night


def edits(path):
    """For each table that has rows: a deletion, and an edit of each column."""
    with closing(sqlite3.connect(path)) as db:
        for name, columns, length, *_ in our_tables():
            key = ", ".join(columns[:length])
            if not db.execute(f"SELECT 1 FROM {name}").fetchone():
                continue
            one = f"({key}) IN (SELECT {key} FROM {name} LIMIT 1)"
            yield name, f"DELETE FROM {name} WHERE {one}"
            for column, type in db.execute("SELECT name, type FROM pragma_table_info(?)", (name,)):
                new = "coalesce({}, 0) + 70001" if type == "INTEGER" else "coalesce({}, '') || 'x'"
                if column in columns and (name, column) != ("taken_in", "id"):
                    yield name, f"UPDATE {name} SET {column} = {new.format(column)} WHERE {one}"


def test_any_edit_or_deletion_is_named(month):
    month.prove()
    tried = set()
    for table, sql in list(edits(month.db)):
        shutil.copy(month.db, "edited.db")
        with closing(sqlite3.connect("edited.db")) as db, db:
            assert db.execute(sql).rowcount == 1
        result = invoke("verify", "--db", "edited.db")
        assert result.code == 1, sql
        assert f"{table} row" in result.out, sql
        tried.add(table)
    assert tried >= {"findings", "ledger", "records", "history", "runs", "settings", "reviews"}


def test_a_later_run_does_not_hide_an_edit(month):
    month.sql("UPDATE findings SET verdict = 'PASS' WHERE action_id = 'wrong'")
    assert "action_id wrong" in month.cli("verify").out
    month.run(now=NIGHT + 3 * DAY)
    result = month.cli("verify")
    assert result.code == 1
    assert "action_id wrong" in result.out


def test_a_later_run_does_not_hide_an_added_row(month):
    month.sql("INSERT INTO sweeps VALUES ('someone', 'stripe', 0, NULL)")
    with closing(connect(month.db, create=False)) as db, db.transaction():
        db.execute("UPDATE sweeps SET start = 1 WHERE agent = 'someone'")
    result = month.cli("verify")
    assert result.code == 1
    assert "(agent someone, source stripe) was added or edited outside the auditor" in result.out


def test_an_edit_that_is_sealed_must_still_agree_with_the_history(month):
    with closing(connect(month.db, create=False)) as db, db.transaction():
        db.execute("UPDATE findings SET verdict = 'PASS' WHERE action_id = 'wrong'")
        db.execute("DELETE FROM reviews")
    output = month.cli("verify").out
    assert "differs from its history" in output
    assert "reviews row (id 1) was changed" in output


def test_the_head_catches_an_older_copy_or_another_chain(night):
    shutil.copy(night.db, "older.db")
    heads = [night.first.summary["head"], night.run(now=NIGHT + DAY).summary["head"]]
    assert [night.cli("verify", "--head", head).code for head in heads] == [0, 0]
    assert invoke("verify", "--db", "older.db").code == 0
    cut = invoke("verify", "--db", "older.db", "--head", heads[1])
    assert cut.code == 1
    assert "cut short or rewritten" in cut.out


def test_a_cut_chain_leaves_rows_that_it_does_not_vouch_for(month):
    month.sql("DELETE FROM chain WHERE id = (SELECT max(id) FROM chain)")
    assert "reviews row (id 1) was added or edited" in month.cli("verify").out


def test_the_servers_writes_and_peoples_decisions_are_chained(support, served):
    server = served("--verification-guard")
    server.outcome(server.attempt(), "postcondition_failed", rollback="failed")
    server.attempt(action_id="held")
    server.cli("escalations", "deny", "held")
    server.cli("incidents", "resolve", "1")
    assert support.cli("verify").code == 0
    support.sql("UPDATE admissions SET state = 'approved' WHERE action_id = 'held'")
    support.sql("UPDATE incidents SET resolved_by = 'another'")
    assert [line.split()[1] for line in support.cli("verify").out.splitlines()] == [
        "admissions",
        "incidents",
    ]


def exported(support, *args):
    assert support.cli("export", *args).code == 0
    return [json.loads(line) for line in Path("bundle.jsonl").read_text().splitlines()]


def test_one_actions_bundle_holds_its_rival_and_needs_nothing_else(night):
    night.run([night.claims[0] | {"action_id": "twin", "at": "2026-12-01T10:04:00Z"}])
    text = json.dumps(exported(night, "twin"))
    assert "honest" in text
    assert "invented" not in text
    night.requests()
    for path in (night.db, night.config):
        path.unlink()
    result = invoke("verify", "bundle.jsonl")
    assert result.code == 0
    assert result.out.split(".")[0] == "Derived 1 verdict again"
    assert not night.requests()


@pytest.mark.parametrize(
    ("old", "new"),
    [('"verdict":"FAIL"', '"verdict":"PASS"'), ('\\"40', '\\"30'), ('\\"30\\"', '\\"40\\"')],
)
def test_a_bundle_that_is_edited_and_hashed_anew_gives_another_verdict(night, old, new):
    exported(night, "wrong")
    path = Path("bundle.jsonl")
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    result = invoke("verify", path)
    assert result.code == 1
    assert "wrong is given as" in result.out
    assert "has been edited" in result.out


def test_a_bundle_that_is_cut_short_or_is_no_bundle(night):
    exported(night, "--since", T0.date().isoformat())
    path = Path("bundle.jsonl")
    assert night.cli("export").code == 2  # it never overwrites
    assert invoke("verify", path, "--head", "0" * 64).code == 1
    path.write_bytes(path.read_bytes()[:-400])
    assert invoke("verify", path).code == 1
    assert invoke("verify", "claims.jsonl").code in (1, 2)


def test_a_transaction_may_take_several_links(support, monkeypatch):
    monkeypatch.setattr("auditor.store.sealer.MAX_ROWS", 3)
    claims = [paid_back(f"r{n}", support.pay_back()[0]) for n in range(8)]
    for now in (NIGHT, NIGHT + DAY):
        assert support.run(claims, now=now).summary["verdicts"]["PASS"] == 8
        support.prove()
    with closing(snapshot(support.db)) as db:
        judged = [links.contents_of(link).changes.tables.get("history") for link in links.links(db)]
    sizes = [len(each.steps) for each in judged if each]
    assert sum(sizes) == 8
    assert max(sizes) <= 3


def test_a_head_that_was_copied_badly_is_not_taken_for_tampering(night):
    head = night.first.summary["head"]
    codes = [night.cli("verify", "--head", h).code for h in (f"{head.upper()}.", head[:16], " ")]
    assert codes == [0, 2, 2]


def test_problems_as_csv(night):
    assert night.cli("verify", "--format", "csv").out == "problem\n"
    night.sql("DELETE FROM findings WHERE action_id = 'wrong'")
    assert "action_id wrong" in night.cli("verify", "--format", "csv").out.splitlines()[1]


def test_a_run_verifies_between_two_that_met_a_gap(tmp_path):
    with Workplace(tmp_path) as office:
        person = office.give_access()
        office.give_access(person, T0 + MINUTE, group=office.vpn)
        untimed = "--user", person.user.id, "--group", "vpn", "--duration", "30d"
        office.check(*untimed, now=NIGHT - MINUTE)
        assert office.run([granted("g", person)])["g"].verdict == "FAIL"
        office.check(*untimed, now=NIGHT + MINUTE)
        office.prove()


def test_a_failed_read_verifies_between_two_reads_of_the_record(support):
    refund, charge = support.pay_back()
    support.check("--refund", refund.id, name="payment_refund", now=NIGHT - MINUTE)
    support.stripe.fault = lambda request: DROP
    assert support.run([paid_back("r", refund, charge)])["r"].verdict == "UNKNOWN"
    support.stripe.fault = None
    other, _ = support.pay_back(T0 + MINUTE, 1000, charge)
    support.check("--refund", other.id, name="payment_refund", now=NIGHT + MINUTE)
    support.prove()


def test_no_link_holds_any_text_of_a_row(month):
    links = b"".join(changes for (changes,) in month.sql("SELECT changes FROM chain"))
    for text in ("honest", "support-bot", month.refunds["honest"].id):
        assert text.encode() not in links


@pytest.mark.parametrize(
    "edit",
    [
        "DELETE FROM record_keys WHERE record = (SELECT max(record) FROM record_keys)",
        "DELETE FROM record_keys",
        "INSERT INTO record_keys SELECT stream, key, 'another', record FROM record_keys LIMIT 1",
    ],
)
def test_an_edit_of_the_unsealed_index_of_records_is_caught(month, edit):
    month.sql(edit)
    result = month.cli("verify")
    assert result.code == 1
    assert "The index record_keys was edited outside the auditor" in result.out


def test_an_index_that_was_built_for_other_keys_is_built_again(month):
    index = month.sql("SELECT * FROM record_keys")
    with closing(connect(month.db, create=False)) as db, db.transaction():
        db.execute("UPDATE streams SET indexed = '[]'")
        db.execute("UPDATE record_keys SET value = value || 'x'")
    month.run([paid_back("new", *month.pay_back())], now=NIGHT + 3 * DAY)
    assert set(index) <= set(month.sql("SELECT * FROM record_keys"))
    month.prove()


def only_new(month):
    return month.cli("verify", "--only-new", "--head", month.first.summary["head"])


def test_verify_says_when_it_checked_only_what_is_new(month):
    month.sql("UPDATE ledger SET target = 'another' WHERE action_id = 'wrong'")
    result = only_new(month)
    assert result.code == 0
    assert "Only what is new was verified." in result.out
    assert "honest (support-bot) was PASS, and is now FAIL." in result.out
    assert "big (support-bot) was reviewed as accepted" in result.out
    assert month.cli("verify", "--head", month.first.summary["head"]).code == 1
    assert month.cli("verify", "--only-new").code == 2


@pytest.mark.parametrize(
    ("edit", "problem"),
    [
        ("UPDATE ledger SET target = 'x' WHERE action_id = 'undone'", "undone) was edited"),
        ("UPDATE findings SET headline = '' WHERE action_id = 'honest'", "action_id honest"),
        ("UPDATE coverage SET reason = '' WHERE value = 're_x'", "value re_x"),
        ("DELETE FROM ledger WHERE id = 1", "The ledger row (id 1) was deleted"),
        ("INSERT INTO announced VALUES ('fail:1:1', 0)", "(key fail:1:1) was added"),
    ],
)
def test_checking_only_what_is_new_finds_new_edits_and_any_added_or_deleted_row(
    month, edit, problem
):
    month.sql(edit)
    result = only_new(month)
    assert result.code == 1
    assert problem in result.out
