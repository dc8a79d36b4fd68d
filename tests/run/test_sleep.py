"""Which actions a night judges, and which it leaves asleep or retires."""

from unittest.mock import patch

import pytest

from tests.accuracy.month import LINES, built, restore, rows_of, saved
from tests.fakes.server import Reply
from tests.harness import DAY, HOUR, MINUTE, NIGHT, PASS, T0, UNKNOWN
from tests.support import AGENT, paid_back
from tests.workplace import Workplace, granted

LATER = NIGHT + 5 * DAY  # when a refund's short deadlines have passed
AFTER_THE_WATCH = NIGHT + 200 * DAY
LAST_JUDGED = "SELECT action_id FROM findings WHERE run_id = (SELECT max(id) FROM runs)"


def judged(world):
    return {action_id for (action_id,) in world.sql(LAST_JUDGED)}


@pytest.fixture
def refunds(support):
    """Three refunds on payments of their own, which pass and are asleep."""
    made = {name: support.pay_back(T0 + n * HOUR) for n, name in enumerate("abc")}
    claims = [paid_back(name, *made[name], T0 + n * HOUR) for n, name in enumerate("abc")]
    assert support.run(claims, now=LATER).outcomes == dict.fromkeys("abc", PASS)
    return {name: refund for name, (refund, _) in made.items()}


def test_a_quiet_night_judges_nothing_and_still_shows_what_is_watched(support, refunds):
    assert support.run(now=LATER + DAY).outcomes == dict.fromkeys("abc", PASS)
    assert judged(support) == set()
    support.prove()


def test_a_full_run_judges_everything(support, refunds):
    support.run((), "--full", now=LATER + DAY)
    assert judged(support) == set("abc")


def test_a_recording_of_a_full_run_is_replayed_as_one(support, refunds):
    recording, before = support.folder / "recording", saved(support)
    support.run((), "--full", "--record", recording, now=LATER + DAY)
    restore(support, before)
    assert support.run((), "--replay", recording).summary["stale"] == 0
    assert judged(support) == set("abc")


def test_a_changed_record_wakes_only_its_action(support, refunds):
    support.stripe.set_status(refunds["b"], LATER + HOUR, "failed")
    assert support.run(now=LATER + DAY)["b"].verdict == "FAIL"
    assert judged(support) == {"b"}


def test_a_change_that_another_command_stored_first_still_wakes_its_action(support, refunds):
    support.stripe.set_status(refunds["b"], LATER + HOUR, "failed")
    question = "--refund", refunds["b"].id, "--amount", "30", "--currency", "USD"
    support.check(*question, name="payment_refund", now=LATER + 2 * HOUR)
    assert support.run(now=LATER + DAY)["b"].verdict == "FAIL"


def test_a_change_is_not_lost_when_the_run_that_read_it_dies(support, refunds):
    support.stripe.set_status(refunds["b"], LATER + HOUR, "failed")
    died = patch("auditor.run.nightly.judge_actions", side_effect=KeyboardInterrupt)
    with died:
        assert support.run(now=LATER + DAY).code != 0
    assert support.run(now=LATER + 2 * DAY)["b"].verdict == "FAIL"


def test_a_failed_read_is_not_passed_off_as_a_quiet_night(support, refunds):
    support.stripe.fault = lambda _: Reply(500, {})
    assert support.run(now=LATER + DAY).summary["stale"] == 3
    support.stripe.fault = None
    assert support.run(now=LATER + 2 * DAY).summary["stale"] == 0


def test_new_settings_wake_everything(support, refunds):
    support.settings += f"[agents.{AGENT}.checks.payment_refund]\nmax_amount = {{ USD = 10 }}\n"
    support.run(now=LATER + DAY)
    assert judged(support) == set("abc")


def test_an_edit_to_the_schedule_cannot_put_off_the_last_read(support, refunds):
    support.stripe.set_status(refunds["b"], LATER + HOUR, "failed")
    support.sql("DELETE FROM dependencies")
    support.sql("UPDATE schedule SET due = 1 << 62")
    assert support.run(now=AFTER_THE_WATCH)["b"].verdict == "FAIL"


def test_a_grant_that_goes_on_is_neither_judged_nor_stored_again(tmp_path):
    with Workplace(tmp_path) as world:
        world.watch_it_bot()
        assert world.run([granted("g", world.give_access())], now=LATER).only.outcome == PASS
        versions = world.sql("SELECT count(*) FROM record_versions")
        for days in (1, 8, 16):
            assert not world.run(now=LATER + days * DAY).only.final
            assert judged(world) == set()
        assert world.sql("SELECT count(*) FROM record_versions") == versions


@pytest.mark.parametrize("line", LINES)
def test_no_passing_action_is_judged_again_a_minute_later(line):
    with built(line, seed=1) as (world, actions):
        night = max(action.at for action in actions) + 6 * HOUR
        world.run(rows_of(actions, night), now=night)
        world.run(now=night + MINUTE)
        passing = {name for (name,) in world.sql(f"{LAST_JUDGED} AND verdict = 'PASS'")}
        assert passing == set()


@pytest.fixture
def undecided(support):
    """A claim that stays UNKNOWN, because the key may not read its refund."""
    claim = paid_back("a", *support.pay_back())
    support.stripe.fault = lambda _: Reply(403, {})
    assert support.run([claim]).only.outcome == UNKNOWN


def review(support, decision, now):
    result = support.cli("review", "a", "--decision", decision, "--reason", "a test", now=now)
    assert result.code == 0, result.err


def requests_on(support, night):
    support.requests()
    support.run(now=night)
    return sum(support.requests().values())


def test_an_unknown_that_nobody_has_reviewed_is_read_for_ever(support, undecided):
    support.run(now=AFTER_THE_WATCH)
    assert requests_on(support, AFTER_THE_WATCH + DAY)


def test_a_reviewed_unknown_is_read_until_its_watch_ends_and_then_retires(support, undecided):
    review(support, "accepted", NIGHT)
    assert requests_on(support, NIGHT + DAY)
    assert support.sql("SELECT verdict, final FROM findings") == [("UNKNOWN", 0)]
    support.run(now=AFTER_THE_WATCH)
    assert support.sql("SELECT verdict, final FROM findings") == [("UNKNOWN", 1)]
    assert not requests_on(support, AFTER_THE_WATCH + DAY)
    support.prove()


def test_reopening_a_retired_unknown_has_it_read_again(support, undecided):
    review(support, "accepted", NIGHT)
    support.run(now=AFTER_THE_WATCH)
    support.stripe.fault = None
    review(support, "reopened", AFTER_THE_WATCH)
    assert support.run(now=AFTER_THE_WATCH + DAY).only.outcome == PASS
