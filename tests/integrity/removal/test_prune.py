from contextlib import closing
from pathlib import Path
from unittest.mock import Mock

import pytest

from auditor.integrity.bundle import watched_workspace
from auditor.store.database import connect
from tests.accuracy.month import standing
from tests.harness import DAY, HOUR, MINUTE, NIGHT, T0, invoke
from tests.support import STRIPE_FOOTPRINT, paid_back

LATER = NIGHT + 60 * DAY


def prune(world, before, *args, now=LATER):
    result = world.cli("prune", "--before", before.isoformat(), "--yes", *args, now=now)
    assert result.code == 0, result.err
    return result.out


def outcomes(world):
    return {name: finding.outcome for name, finding in standing(world).items()}


@pytest.fixture
def old(night):
    """The night's findings are final, and `big` has been reviewed."""
    night.cli("review", "big", "--decision", "accepted", "--reason", "agreed")
    night.head = night.run(now=LATER).summary["head"]
    return night


def test_final_findings_that_are_not_open_go_with_their_evidence(old):
    judgements = len(old.sql("SELECT id FROM history"))
    output = prune(old, LATER, "--out", "old.jsonl")
    assert "Findings: 2 (FAIL 1, PASS 1). Reports: 2." in output
    assert "as they are open, active or needed: 2." in output
    assert set(standing(old)) == {"wrong", "invented"}
    assert old.sql("SELECT count(*) FROM reviews") == [(0,)]
    assert b"agreed" not in old.db.read_bytes()
    assert "Derived 2 verdicts again" in invoke("verify", "old.jsonl").out
    old.prove_each()
    verified = old.cli("verify", "--head", old.head)
    assert verified.code == 0
    judgements -= len(old.sql("SELECT id FROM history"))
    assert f"pruned {judgements} judgements" in verified.out
    assert "nothing to prune" in prune(old, LATER)


def test_everything_can_go_and_new_reports_are_still_judged(old):
    old.cli("review", "--verdict", "FAIL", "--decision", "accepted", "--reason", "agreed")
    prune(old, LATER)
    for table in ("findings", "ledger", "history", "records", "record_keys", "backing"):
        assert old.sql(f"SELECT count(*) FROM {table}") == [(0,)]
    old.run(now=LATER + HOUR)
    new = paid_back("honest", *old.pay_back(LATER + 2 * HOUR), at=LATER + 2 * HOUR)
    assert old.run([new], now=LATER + DAY).outcomes == {"honest": ("PASS", "confirmed")}
    old.prove()


def test_an_old_log_brings_nothing_back_and_no_record_becomes_unreported(old):
    prune(old, LATER)
    before = outcomes(old)
    result = old.run(old.claims, "--since", (T0 - DAY).isoformat(), now=LATER + DAY)
    assert result.summary["new_reports"] == 0
    assert "Reports that were pruned, and so were passed over: 2." in result.summary["notes"]
    assert outcomes(old) == before
    old.prove()


def test_a_log_that_dates_a_pruned_report_differently_does_not_bring_it_back(old):
    prune(old, LATER)
    logged = old.claims[0] | {"at": (T0 + HOUR).isoformat()}
    reused = paid_back("honest", *old.pay_back(T0 + DAY), at=T0 + DAY)
    result = old.run([logged, reused], now=LATER + DAY)
    assert result.summary["new_reports"] == 1
    assert result["honest"].verdict == "PASS"


def test_a_record_whose_id_is_erased_after_it_was_pruned_does_not_become_unreported(old):
    old.cli("review", "--verdict", "FAIL", "--decision", "accepted", "--reason", "agreed")
    prune(old, LATER)
    assert old.cli("erase", old.refunds["honest"].id, "--reason", "asked", "--yes").code == 0
    assert old.run([], "--since", (T0 - DAY).isoformat(), now=LATER + DAY).findings == {}
    old.prove()


@pytest.mark.parametrize("everything", [False, True])
def test_a_pruned_actions_record_is_not_free_for_another_claim(old, everything):
    if everything:
        old.cli("review", "--verdict", "FAIL", "--decision", "accepted", "--reason", "agreed")
    prune(old, LATER)
    thief = old.run([old.claims[0] | {"action_id": "thief"}], now=LATER + DAY)["thief"]
    assert thief.verdict == "FAIL"
    assert "[pruned" in thief.headline
    old.prove()


def test_a_pruned_unreported_record_is_not_found_again(support):
    support.settings = STRIPE_FOOTPRINT
    support.pay_back()
    assert support.run().only.verdict == "FAIL"
    support.run(now=LATER)
    support.cli("review", "--verdict", "FAIL", "--decision", "accepted", "--reason", "agreed")
    prune(support, LATER)
    assert support.run([], "--since", (T0 - DAY).isoformat(), now=LATER + DAY).findings == {}


def test_a_total_still_counts_the_pruned_actions(support):
    support.settings = STRIPE_FOOTPRINT + "[checks.payment_refund]\nmax_daily = { USD = 50 }\n"
    times = {"first": T0, "second": T0 + HOUR}
    support.run([paid_back(name, *support.pay_back(at), at) for name, at in times.items()])
    support.run(now=LATER)
    second = standing(support)["second"]
    assert second.verdict == "FAIL"
    prune(support, T0 + MINUTE)
    support.prove_each()
    support.rejudge("--since", "99d", "--reason", "again", now=LATER + DAY)
    assert list(standing(support)) == ["second"]
    assert standing(support)["second"].rules == second.rules


@pytest.mark.parametrize(("answer", "left"), [("yes\n", 2), ("\n", 4), ("", 4)])
def test_it_shows_what_it_would_do_and_asks(old, answer, left):
    result = invoke("prune", "--before", "1d", "--out", "old.jsonl", input=answer, now=LATER)
    assert "Findings: 2" in result.out
    assert result.code == (0 if left == 2 else 2)
    assert len(standing(old)) == left
    assert Path("old.jsonl").exists() == (left == 2)


def test_nothing_is_pruned_if_the_bundle_cannot_be_written(old):
    Path("taken.jsonl").write_text("evidence")
    for out in ("taken.jsonl", "no/such/folder.jsonl"):
        assert old.cli("prune", "--before", "1d", "--yes", "--out", out, now=LATER).code == 2
    assert old.cli("prune", "--before", "2999-01-01", "--yes").code == 2
    assert len(standing(old)) == 4


def test_an_active_action_is_not_pruned(night):
    assert "nothing to prune" in prune(night, NIGHT, now=NIGHT)


def test_a_deletion_that_is_not_sealed_as_a_pruning_is_still_found(old):
    prune(old, LATER)
    with closing(connect(old.db, create=False)) as db, db.transaction():
        db.execute("DELETE FROM ledger WHERE action_id = 'wrong'")
    old.sql("DELETE FROM pruned_reports")
    output = old.cli("verify").out
    assert "but is append-only" in output
    assert "pruned_reports row" in output


def test_a_denial_outlasts_pruning(support, served):
    server = served("--verification-guard")
    server.outcome(server.attempt(), "postcondition_failed", rollback="failed")
    server.attempt(action_id="held")
    server.cli("escalations", "deny", "held")
    later = LATER + 999 * DAY
    support.run(now=later)
    prune(support, later, now=later)
    assert support.sql("SELECT state FROM admissions WHERE action_id = 'held'") == [("denied",)]
    assert support.sql("SELECT count(*) FROM incidents WHERE resolved_at IS NULL") == [(1,)]


def test_the_retention_setting_prunes_each_night(old):
    def run(retention, now):
        old.top_settings = f'retention = "{retention}"\n'
        return old.run(now=now)

    run("90d", LATER + DAY)
    assert len(standing(old)) == 4
    notes = run("90d", T0 + 91 * DAY).summary["notes"]
    assert "Findings from before 2026-12-02T00:00:00Z were pruned: 2." in notes
    assert set(standing(old)) == {"wrong", "invented"}
    assert old.sql("SELECT by, reason FROM removals") == [("auditor run", "retention is 90 days")]
    assert old.cli("verify", "--head", old.head).code == 0
    assert run("0d", LATER).code == 2


def test_retention_does_not_judge_the_remaining_findings_every_night(support, monkeypatch):
    times = [T0 + n * DAY for n in range(20)]
    claims = [paid_back(f"r{n}", *support.pay_back(at), at) for n, at in enumerate(times)]
    support.run(claims, now=T0 + 60 * DAY)
    support.top_settings = 'retention = "60d"\n'
    judge = Mock(wraps=watched_workspace.judge)
    monkeypatch.setattr(watched_workspace, "judge", judge)
    for days in (61, 62, 63):
        support.run(now=T0 + days * DAY)
        assert (len(standing(support)), judge.call_count) == (80 - days, 19)
    support.prove()
