"""A small sample of the accuracy benchmark, and tests of its scorer."""

from dataclasses import replace

import pytest

from auditor.config.catalogue import shipped
from tests.accuracy import __main__ as runner
from tests.accuracy.bad_replies import FAULTS
from tests.accuracy.faults import faults
from tests.accuracy.kills import kills, retention_kills, server_kills
from tests.accuracy.month import LINES, audit, built, nights_of
from tests.accuracy.mutations import CHECKS, mutations
from tests.accuracy.removal_kills import removal_kills
from tests.accuracy.score import Score
from tests.accuracy.truth import Action, Violation
from tests.harness import DAY, NIGHT, T0, Finding

SEED = 1


def counted(scores, key):
    assert [mistake for score in scores.values() for mistake in score.mistakes] == []
    return {label: score.counts[key] for label, score in scores.items()}


@pytest.mark.parametrize("line", LINES)
def test_every_story(line):
    with built(line, SEED) as (world, actions):
        score = audit(world, actions, nights_of(actions)[::3], beside_full=True)
    assert counted({line: score}, "right")[line] > len(actions)


@pytest.mark.parametrize("line", LINES)
def test_faults(line):
    """Each line of work gets a share of the faults."""
    ours = list(FAULTS)[LINES.index(line) :: len(LINES)]
    runs = counted(faults(line, SEED, stories=3, only=ours), "runs")
    assert all(runs[fault] for fault in ours)


def test_a_run_is_killed_and_its_disk_fills():
    scores = kills("trades", SEED, stories=6, points=2, rooms=[64 * 1024])
    assert counted(scores, "runs") == {"run, killed": 4, "run, disk full": 2}


def test_erasing_pruning_and_migrating_are_killed_and_their_disk_fills():
    scores = removal_kills(SEED, points=2, rooms=[64 * 1024])
    for command in ("erase", "prune", "migration"):
        assert counted(scores, "runs")[f"{command}, killed"] == 2
        assert counted(scores, "runs")[f"{command}, disk full"] == 1


def test_a_run_that_prunes_is_killed_and_its_disk_fills():
    scores = retention_kills(SEED, stories=8, points=2, rooms=[64 * 1024])
    assert counted(scores, "runs") == {"retention, killed": 2, "retention, disk full": 1}


def test_the_server_is_killed():
    assert counted(server_kills(SEED, points=1, fills=0), "runs") == {"server, killed": 1}


def test_a_check_without_one_of_its_rules_is_caught():
    scores = mutations("trades", SEED, only=["order_notional"])
    assert counted(scores, "by a story") == {"coinbase_agent_trade": 1}
    assert {check for checks in CHECKS.values() for check in checks} == shipped().checks.keys()


def found(verdict, *broken, stale=False):
    rules = [{"rule": rule, "result": "broken"} for rule in broken]
    return {"a": Finding(verdict=verdict, stale=stale, rules=rules, headline="")}


GOOD = Action("a", [{}], T0)
BAD = replace(GOOD, violations=[Violation("limit", T0)])
SILENT = replace(BAD, rows=[])


@pytest.mark.parametrize(
    ("action", "findings", "last", "mistake"),
    [
        (BAD, found("FAIL", "limit"), None, None),
        (BAD, found("PASS"), None, "false PASS"),
        (BAD, found("FAIL", "other"), None, "wrong rule"),
        (GOOD, found("FAIL", "limit"), None, "false FAIL"),
        (GOOD, found("UNKNOWN"), None, "UNKNOWN"),
        (GOOD, found("PENDING"), None, "PENDING"),
        (replace(GOOD, pending_until=NIGHT + DAY), found("PENDING"), None, None),
        (GOOD, {}, None, "lost"),
        (SILENT, {}, None, "false PASS"),
        (None, found("FAIL", "reported"), None, "false FAIL"),
        (None, found("PENDING"), None, "PENDING"),
        # After a faulty run.
        (BAD, found("UNKNOWN"), {}, None),
        (BAD, found("PASS", stale=True), found("PASS"), None),
        (BAD, found("PASS"), found("PASS"), "false PASS"),
        (BAD, found("PASS", stale=True), {}, "false PASS"),
        (BAD, found("PASS", stale=True), found("PENDING"), "false PASS"),
        (GOOD, found("FAIL", "limit", stale=True), found("PASS"), "false FAIL"),
        (GOOD, {}, {}, "lost"),
        (SILENT, {}, {}, None),
        (SILENT, {}, found("FAIL", "limit"), "false PASS"),
    ],
)
def test_the_scorer(action, findings, last, mistake):
    score = Score()
    score.add([action] if action else [], findings, NIGHT, last)
    assert [kind for kind, *_ in score.mistakes] == ([mistake] if mistake else [])


def test_the_table_sums_the_lines_and_shows_each_kind_of_mistake():
    good, bad = Score(), Score()
    good.add([GOOD], found("UNKNOWN"), NIGHT)
    bad.add([BAD], found("PASS"), NIGHT)
    table = runner.table("month", [{"trades": good}, {"access": bad}])
    assert table.endswith("| **All** | 0 | 2 | 1 | 0 | 1 (50.00%) | 0 | 0 | 2 |")
