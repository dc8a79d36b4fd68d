"""The matches in one stream that could not be settled, because a claim's reads failed.

No record that such a claim may account for is called unreported, or counted as a duplicate.
"""

from collections import defaultdict
from datetime import datetime, timedelta

from auditor.model.evidence import Precedence, RecordFilter, UncertainMatch, precedence_of
from auditor.model.records import Record
from auditor.model.time import EPOCH, Period, Periods
from auditor.model.values import Unknown

_MOST_HOURS = 48  # an uncertain match that spans more is taken to fit every record of its period
_ByCauseAndFootprint = dict[tuple[Unknown, RecordFilter | None], Periods]


def _hour(time: datetime) -> int:
    return (time - EPOCH) // timedelta(hours=1)


class UncertainMatches:
    def __init__(self) -> None:
        self._all: _ByCauseAndFootprint = defaultdict(Periods)
        self._fitting_any: _ByCauseAndFootprint = defaultdict(Periods)
        self._fitting_some: dict[int, list[UncertainMatch]] = defaultdict(list)  # by hour
        # The actions that name a record but cannot check that it fits, each with the cause.
        self.unverified: dict[str, Unknown] = {}

    def add(self, match: UncertainMatch) -> None:
        hours = range(_hour(match.period.start), _hour(match.period.end) + 1)
        self._all[match.why, match.footprint].add(match.period)
        if match.fits and len(hours) <= _MOST_HOURS:
            for hour in hours:
                self._fitting_some[hour].append(match)
        else:
            self._fitting_any[match.why, match.footprint].add(match.period)

    def periods(self) -> Periods:
        return Periods(period for periods in self._all.values() for period in periods)

    def for_record(self, record: Record) -> Unknown | None:
        for period, why, footprint, fits in self._fitting_some.get(_hour(record.at), ()):
            if fits and period.contains(record.at) and fits(record) and _is_in(footprint, record):
                return why
        for (why, footprint), periods in self._fitting_any.items():
            if periods.overlaps(Period(record.at, record.at)) and _is_in(footprint, record):
                return why
        return None

    def during(self, period: Period, footprint: RecordFilter | None) -> Unknown | None:
        """An agent with a footprint is not put in doubt by an agent that is served after it."""
        precedence = precedence_of(footprint)
        for (why, theirs), periods in self._all.items():
            competes = precedence is Precedence.NO_FOOTPRINT or theirs == footprint
            if (competes or precedence_of(theirs) < precedence) and periods.overlaps(period):
                return why
        return None


def _is_in(footprint: RecordFilter | None, record: Record) -> bool:
    return footprint is None or footprint.contains(record)
