"""The records of one stream that claims may account for without having seen them."""

from collections import defaultdict
from datetime import datetime, timedelta

from auditor.model.evidence import Contest, Guess
from auditor.model.records import Record
from auditor.model.time import EPOCH, Period, Periods
from auditor.model.values import Unknown

_LONGEST = 48  # hours, of a contest that is kept apart


def _hour(time: datetime) -> int:
    return (time - EPOCH) // timedelta(hours=1)


class Contests:
    def __init__(self) -> None:
        self._all: dict[Unknown, Periods] = defaultdict(Periods)
        self._broad: dict[Unknown, Periods] = defaultdict(Periods)
        self._narrow: dict[int, list[Contest]] = defaultdict(list)  # by hour
        self.guesses: dict[str, Unknown] = {}  # by action id

    def add(self, contest: Contest | Guess) -> None:
        if isinstance(contest, Guess):
            self.guesses[contest.action_id] = contest.why
            return
        hours = range(_hour(contest.period.start), _hour(contest.period.end) + 1)
        self._all[contest.why].add(contest.period)
        if contest.fits and len(hours) <= _LONGEST:
            for hour in hours:
                self._narrow[hour].append(contest)
        else:
            self._broad[contest.why].add(contest.period)

    def over(self, what: Period | Record) -> Unknown | None:
        if isinstance(what, Period):
            return _first(self._all, what)
        for period, why, fits in self._narrow.get(_hour(what.at), ()):
            if fits and period.holds(what.at) and fits(what):
                return why
        return _first(self._broad, Period(what.at, what.at))


def _first(reasons: dict[Unknown, Periods], period: Period) -> Unknown | None:
    return next((why for why, periods in reasons.items() if periods.overlaps(period)), None)
