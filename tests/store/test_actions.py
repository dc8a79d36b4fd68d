"""The queries that choose actions by time, on each side of their boundaries."""

from contextlib import closing

import pytest

from auditor.model.claims import Claim
from auditor.model.time import TICK, Period
from auditor.store.actions import Actions
from auditor.store.admissions import Admission, Admissions
from auditor.store.database import connect
from tests.harness import DAY, HOUR, T0

BEGAN, ENDED = T0, T0 + HOUR
PERIODS = [
    pytest.param(Period(BEGAN - DAY, BEGAN - TICK), 0, id="before"),
    pytest.param(Period(BEGAN - DAY, BEGAN), 1, id="up to the attempt"),
    pytest.param(Period(BEGAN + TICK, ENDED - TICK), 1, id="inside"),
    pytest.param(Period(ENDED, ENDED + DAY), 1, id="from the outcome"),
    pytest.param(Period(ENDED + TICK, ENDED + DAY), 0, id="after"),
]


@pytest.fixture
def db():
    """A database with one action, which was attempted at BEGAN and succeeded at ENDED."""
    action = Claim(
        agent="bot", action_id="a", check="c", began=BEGAN, at=ENDED, status="succeeded", params={}
    )
    with closing(connect(None, create=True)) as db:
        Actions(db).put(action)
        yield db


@pytest.mark.parametrize(("period", "count"), PERIODS)
def test_an_action_is_a_rival_only_in_periods_that_it_overlaps(db, period, count):
    assert len(Actions(db).rivals(period)) == count


@pytest.mark.parametrize(("period", "count"), PERIODS)
def test_an_action_is_reopened_only_by_periods_that_it_overlaps(db, period, count):
    db.execute("UPDATE actions SET open = 0")
    assert Actions(db).reopen([period]) == count
    assert len(Actions(db).active()) == count


def test_since_goes_by_the_time_of_the_outcome(db):
    assert Actions(db).since(ENDED)
    assert not Actions(db).since(ENDED + TICK)


def test_a_denial_counts_from_when_it_was_decided(db):
    decided_at = ENDED + HOUR
    Admissions(db).add(Admission("bot", "a", BEGAN, "", "denied", decided_at=decided_at), 1)
    assert Actions(db).denied(decided_at)
    assert not Actions(db).denied(decided_at - TICK)


def test_a_record_has_any_number_of_matches_but_only_one_that_is_exclusive(db):
    matches = [(action, strength) for strength in (0, 1, 2) for action in (strength, strength + 3)]
    db.executemany("INSERT OR IGNORE INTO backing VALUES (?, 'refund', 7, ?)", matches)
    assert db.column("SELECT strength FROM backing ORDER BY 1") == [0, 0, 1, 1, 2]
