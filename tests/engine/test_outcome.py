"""How the outcomes of tests combine into a rule's, and those of rules into a verdict."""

import pytest

from auditor.engine.judge import verdict_of
from auditor.engine.outcome import Outcome, best, undecided, unknown_on_bug, worst
from auditor.model.values import Unknown

HELD = Outcome("held", "Held.", "a", "1", ("held:1",))
BROKEN = Outcome("broken", "Broken.", "b", "2", ("broken:1",))
NOTHING_TO_MEASURE = Outcome("held", "Nothing to measure.")
WAITING = undecided(Unknown("it is behind", "lag"))
UNREAD = undecided(Unknown("it is down", "failed"))
UNSAID = undecided(Unknown("the claim does not say", "unsaid"))


@pytest.mark.parametrize(
    ("better", "worse"),
    [
        (HELD, WAITING),
        (HELD, UNREAD),
        (HELD, BROKEN),
        (WAITING, UNREAD),
        (WAITING, BROKEN),
        (UNREAD, BROKEN),
    ],
)
def test_the_order_of_results(better, worse):
    for outcomes in ([better, worse], [worse, better]):
        assert worst(outcomes).message == worse.message
        assert best(outcomes).message == better.message


def test_the_worst_shows_the_figures_of_its_equals_and_the_evidence_of_all():
    also_broken = Outcome("broken", "Also broken.", "c", "3", ("broken:1", "broken:2"))
    assert worst([HELD, BROKEN, also_broken]) == Outcome(
        "broken", "Broken.", "b; c", "2; 3", ("held:1", "broken:1", "broken:2")
    )


@pytest.mark.parametrize(
    ("less", "more"),
    [
        (Outcome("held", "No.", "a", "no"), Outcome("held", "Not yet.", "a", "yet", ongoing=True)),
        (Outcome("held", "None.", "a", "0"), HELD),
        (Outcome("broken", "The claim says 3.", "b", "3"), BROKEN),
    ],
)
def test_of_tests_that_expect_the_same_the_one_that_tells_most_stands_for_both(less, more):
    assert worst([less, more]) == worst([more, less]) == more


def test_of_outcomes_that_hold_a_measurement_gives_the_message():
    assert worst([NOTHING_TO_MEASURE, HELD]) == HELD


@pytest.mark.parametrize(
    ("combine", "outcomes", "read_failed", "unsaid"),
    [
        (worst, [BROKEN, UNREAD], True, False),
        (worst, [HELD, UNSAID], False, True),
        (worst, [UNSAID, WAITING], False, False),
        (worst, [UNSAID, UNREAD], True, False),
        (best, [UNREAD, HELD], False, False),
        (best, [BROKEN, UNSAID], False, True),
        (best, [UNSAID, WAITING], False, False),
    ],
)
def test_why_it_is_undecided_survives_combining(combine, outcomes, read_failed, unsaid):
    assert combine(outcomes).read_failed == read_failed
    assert combine(outcomes).unsaid == unsaid


def test_a_bug_counts_as_a_failed_read():
    outcome = unknown_on_bug(lambda: {}["a secret"])()
    assert outcome.result == "unknown"
    assert outcome.read_failed
    assert "a secret" not in outcome.message


@pytest.mark.parametrize(
    ("results", "verdict"),
    [
        (["held", "skipped"], "PASS"),
        (["held", "waiting"], "PENDING"),
        (["waiting", "unknown"], "UNKNOWN"),
        (["unknown", "broken", "waiting"], "FAIL"),
    ],
)
def test_the_worst_result_gives_the_verdict(results, verdict):
    assert verdict_of(results) == verdict
