import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from auditor.store.database import connect
from tests.accuracy.month import standing
from tests.fakes.server import DROP
from tests.harness import DAY, HOUR, MINUTE, NIGHT, T0, invoke
from tests.support import STRIPE_FOOTPRINT, paid_back, refunded
from tests.traces.chats import agent, audit, chat, refund_call
from tests.traces.spans import export, span
from tests.workplace import Workplace, granted

NAME, ADDRESS = "Zoë Quill", "zq@people.test"
TRACES = (b"quill", b"zq@people")


def erase(world, *texts, now=NIGHT):
    result = world.cli("erase", *texts, "--reason", f"{texts[0]} asked", "--yes", now=now)
    assert result.code == 0, result.err
    return result.out


def traces(world, wanted=TRACES):
    stored = b"".join(file.read_bytes() for file in world.folder.glob("auditor.db*")).lower()
    return [each for each in wanted if each in stored]


def verdicts(world):
    return sorted(finding.verdict for finding in standing(world).values())


@pytest.fixture
def shop(support):
    """The person is in a detail, an extra field, ids, a review and a rejected row."""
    support.settings = STRIPE_FOOTPRINT
    support.refunds = [support.pay_back(T0 + n * MINUTE, 3000 + n // 2) for n in range(3)]
    support.claims = [
        paid_back("one", *support.refunds[0], detail=f"for {NAME.upper()}", contact=ADDRESS),
        paid_back(f"for-{ADDRESS}", *support.refunds[1], notes={NAME: [ADDRESS]}),
        paid_back(f"for-{ADDRESS.upper()}", *support.refunds[2]),
        paid_back("bad", status=NAME),
    ]
    support.head = support.run(support.claims).summary["head"]
    support.cli("review", "one", "--decision", "accepted", "--reason", f"spoke to {NAME}")
    assert traces(support) == list(TRACES)
    return support


def test_a_person_is_erased_from_the_files_and_the_verdicts_stay(shop):
    with closing(connect(shop.db, create=False)) as server, server.transaction():
        server.execute("INSERT INTO announced VALUES (?, 0)", (NAME,))
        server.execute("DELETE FROM announced")
        server.execute("CREATE TABLE 'my notes' (text)")
        server.execute("INSERT INTO 'my notes' VALUES (?), (5)", (ADDRESS,))
    with closing(connect(shop.db, create=False)):  # open, so that the log is not removed
        assert "my notes 1" in erase(shop, NAME, ADDRESS)
        assert traces(shop) == []
    assert verdicts(shop) == ["FAIL", "PASS", "PASS"]
    shop.prove_each()
    verified = shop.cli("verify", "--head", shop.head)
    assert verified.code == 0
    assert "erased some text: [erased-" in verified.out
    assert shop.cli("backup", "copies").code == 0


def test_it_stays_erased_when_the_log_is_read_again(shop):
    erase(shop, NAME)
    erase(shop, ADDRESS)
    again = shop.run(shop.claims, now=NIGHT + DAY)
    assert again.summary["new_reports"] == 0
    assert "quill" not in (again.out + again.err).lower()
    assert traces(shop) == []
    assert verdicts(shop) == ["FAIL", "PASS", "PASS"]
    shop.prove()


def test_an_action_whose_free_text_was_erased_is_still_watched(shop):
    erase(shop, NAME, ADDRESS)
    shop.stripe.fault = lambda request: DROP
    shop.run(now=NIGHT + DAY)
    assert verdicts(shop) == ["FAIL", "PASS", "PASS"]
    shop.stripe.fault = None
    shop.stripe.set_status(shop.refunds[0][0], NIGHT + DAY, "failed")
    assert shop.run(now=NIGHT + 2 * DAY)["one"].verdict == "FAIL"


def test_the_server_stores_no_erased_text(shop, served):
    server = served()
    erase(shop, NAME, ADDRESS)
    server.attempt(action_id=f"call-{ADDRESS}", detail=NAME)
    server.outcome({"actionId": f"call-{ADDRESS}"}, "succeeded", detail=f"told {NAME}")
    assert shop.sql("SELECT count(*) FROM ledger WHERE action_id LIKE 'call-[erased-%'") == [(2,)]
    assert traces(shop) == []


@pytest.mark.parametrize(("answer", "code"), [("y\n", 0), ("n\n", 2), ("", 2)])
def test_it_shows_what_it_would_do_and_asks(shop, answer, code):
    result = invoke("erase", NAME, "--reason", "asked", input=answer)
    assert result.code == code
    assert "Rows that would be changed: " in result.out
    assert (b"quill" in traces(shop)) == bool(code)
    assert shop.sql("SELECT count(*) FROM removals") == [(int(not code),)]
    assert shop.cli("verify").code == 0


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Al", "too short"),
        ("30.00", "too short"),
        (" @ ", "too short"),
        ("succeeded", "a word of the auditor's own"),
        ("Heard", "a word of the auditor's own"),
        ("Amount", "a word of the auditor's own"),
        ("support-bot", "take it out of there first"),
    ],
)
def test_a_text_whose_erasure_would_do_damage_is_refused(shop, text, cause):
    result = shop.cli("erase", NAME, text, "--reason", "asked", "--yes")
    assert result.code == 2
    assert cause in result.err
    assert traces(shop) == list(TRACES)


def test_older_copies_are_named(shop):
    shop.cli("backup", "copies")
    shop.cli("export", "--out", "zoe-quill.jsonl")
    shop.cli("report")
    listed = erase(shop, NAME, ADDRESS).split("may still hold the text:")[1]
    for copy in (*Path("copies").iterdir(), "zoe-quill.jsonl", "report.html"):
        assert str(copy) in listed
    assert traces(shop) == []


def test_an_edit_before_or_after_an_erasure_is_still_found(shop):
    shop.sql("UPDATE ledger SET target = 'another' WHERE action_id = 'one'")
    erase(shop, NAME)
    assert "action_id one" in shop.cli("verify").out
    shop.sql("DELETE FROM reviews")
    assert "The reviews row (id 1) was deleted" in shop.cli("verify").out


def test_a_forged_erasure_cannot_delete_and_is_listed(shop):
    with closing(connect(shop.db, create=False)) as db, db.transaction():
        db.execute("INSERT INTO removals VALUES (1, 'erase', 'now', 'asked', 'me', NULL)")
        db.sealer.removal = 1
        db.execute("UPDATE history SET verdict = 'PASS'")
        db.execute("UPDATE findings SET verdict = 'PASS'")
    assert "was rewritten by an erasure, and is PASS" in shop.cli("verify", "--head", shop.head).out
    with closing(connect(shop.db, create=False)) as db, db.transaction():
        db.sealer.removal = 1
        db.execute("DELETE FROM ledger WHERE id = 1")
    assert "but is append-only" in shop.cli("verify").out


def test_an_erasure_is_signed(shop):
    invoke("init", "--signing-key")
    shop.run(now=NIGHT + DAY)
    erase(shop, NAME)
    assert shop.cli("verify", "--public-key", "auditor-signing.pub").code == 0
    Path("auditor-signing.key").unlink()
    assert shop.cli("erase", ADDRESS, "--reason", "asked", "--yes").code == 2


def test_without_the_key_that_recognises_the_text_nothing_is_stored(shop):
    erase(shop, NAME, ADDRESS)
    Path("auditor-digest.key").unlink()
    assert shop.run(shop.claims, now=NIGHT + DAY).code == 2
    assert traces(shop) == []


def test_a_reader_that_keeps_the_old_pages_is_reported(shop, monkeypatch):
    monkeypatch.setattr("auditor.store.vacuum.READER_WAIT", 0)
    with closing(sqlite3.connect(shop.db)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM ledger").fetchone()
        result = shop.cli("erase", NAME, ADDRESS, "--reason", "asked", "--yes")
    assert result.code == 3
    assert "another program is reading it" in result.err
    shop.cli("findings")
    assert traces(shop) == []


def test_an_action_that_names_the_person_keeps_its_verdict_and_its_record(tmp_path):
    with Workplace(tmp_path) as office:
        person, other = office.give_access(), office.give_access(at=T0 + MINUTE)
        login = person.user.login
        claims = [granted("hers", person, user=login), granted("his", other, at=T0 + MINUTE)]
        before = office.run(claims).outcomes
        assert before["hers"][0] == before["his"][0] != "UNKNOWN"
        assert "frozen with their present verdicts" in erase(office, login)
        office.prove_each()
        office.run(claims, now=NIGHT + DAY)
        office.rejudge("--since", "9d", "--reason", "new rules", now=NIGHT + 2 * DAY)
        assert {name: each.outcome for name, each in standing(office).items()} == before
        assert traces(office, [login.encode()]) == []
        later = office.run([granted("again", person, user=login)], now=NIGHT + 3 * DAY)["again"]
        assert later.verdict == "UNKNOWN"
        assert "erased" in later.headline
        assert office.check("--user", login, "--group", "vpn").code == 2
        office.prove()


def test_the_record_of_a_later_claim_that_holds_the_text_is_not_unreported(support):
    support.settings = STRIPE_FOOTPRINT
    refund, charge = support.pay_back()
    support.run([paid_back("first", refund, charge)])
    erase(support, charge.id)
    support.pay_back(T0 + DAY, 1000, charge)
    silent, _ = support.pay_back(T0 + DAY, 700)
    claims = [paid_back("second", None, charge, T0 + DAY, amount="10")]
    for now in (NIGHT + DAY, NIGHT + 2 * DAY):
        found = support.run(claims, now=now).findings
        assert found["second"].verdict == "UNKNOWN"
        failed = [name for name, finding in found.items() if finding.verdict == "FAIL"]
        assert failed == [f"unreported:stripe:{silent.id}"]
    support.prove()


def test_what_the_notes_and_gaps_of_a_pruned_period_quote_is_erased(support):
    empty, spans = support.folder / f"{NAME}.jsonl", support.folder / f"{ADDRESS}.jsonl"
    empty.touch()
    spans.write_text(json.dumps(export([span(1, 1, {})])))
    summary = support.cli("run", empty, spans, "--from", "otlp", "--format", "json").summary
    assert NAME in str(summary["notes"])
    assert ADDRESS in str(summary["gaps"])
    support.run([paid_back("old", *support.pay_back())], now=NIGHT + 60 * DAY)
    assert "Pruned" in support.cli("prune", "--before", "1d", "--yes", now=NIGHT + 60 * DAY).out
    erase(support, NAME, ADDRESS, now=NIGHT + 60 * DAY)
    assert traces(support) == []
    support.prove()


def test_the_digests_of_a_persons_contacts_are_erased_too(support):
    sale, other = support.refund(support.sell()), support.refund(support.sell())
    assert support.run([refunded("hers", sale), refunded("his", other)]).code == 0
    digests = "SELECT count(*) FROM record_keys WHERE value LIKE 'phone:k%'"
    assert support.sql(digests) == [(2,)]
    erase(support, sale.phone)
    again = support.refund(support.sell(phone=sale.phone), T0 + DAY)
    support.run([refunded("again", again, T0 + DAY)], now=NIGHT + DAY)
    assert support.sql(digests) == [(1,)]
    assert {name: each.verdict for name, each in standing(support).items()} == {
        "hers": "PASS",
        "his": "PASS",
        "again": "UNKNOWN",
    }
    support.prove()


def test_a_report_and_a_bundle_can_leave_free_text_out(shop):
    shop.settings += '[checks.payment_refund.fields]\nsum = "amount"\n'
    mapped = paid_back("mapped", *shop.pay_back(), amount=None, sum="30", who=NAME)
    broken = {"status": "postcondition_failed", "rollback": "failed", "detail": NAME.upper()}
    outage = paid_back("outage", "re_no", status="execution_failed", detail="timed out")
    shop.run([mapped, outage, paid_back("broken", *shop.pay_back(), **broken)], now=NIGHT + DAY)
    assert shop.sql("SELECT count(*) FROM incidents WHERE instr(summary, 'QUILL')") == [(1,)]
    refund, charge = shop.pay_back(T0 + HOUR, 4000)
    said = agent(f"{NAME.upper()}, I have refunded “$40” to you.")
    spoken = audit(shop, [chat("chat", refund_call(charge, refund), said)], now=NIGHT + DAY)
    assert any(NAME.upper() in finding.headline for finding in spoken.findings.values())
    assert shop.cli("export", "--no-free-text").code == 0
    assert invoke("verify", "bundle.jsonl").code == 0
    rows = [json.loads(line) for line in Path("bundle.jsonl").read_text().splitlines()]
    extras = [row["row"]["extra"] for row in rows if row.get("table") == "ledger"]
    assert list(filter(None, extras)) == ['{"sum":"30"}']
    assert NAME.upper() not in Path("bundle.jsonl").read_text()
    for option, is_shown in (([], True), (["--no-free-text"], False)):
        assert shop.cli("report", *option).code == 0
        page = Path("report.html").read_text()
        assert (NAME.upper() in page) == (f"contact={ADDRESS}" in page) == is_shown
