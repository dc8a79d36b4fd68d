"""Whether this run has read all that answers a request and, if not, why."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import lru_cache
from math import inf

from auditor.model.reading import Stream, Want
from auditor.model.records import Record
from auditor.model.time import Period, Periods, to_micros
from auditor.model.values import Cause, Unknown
from auditor.store.coverage import CoverageLog, Reading, could_not_read


@dataclass(frozen=True, slots=True)
class _Windows:
    """What this run has read of one stream by time."""

    complete: Periods = field(default_factory=Periods)
    answered: Periods = field(default_factory=Periods)  # complete, or with a gap that says why not
    gaps: list[tuple[Period, Unknown]] = field(default_factory=list)


@lru_cache(64)
def _gap(stream: Stream, reason: str, cause: Cause) -> Unknown:
    return Unknown(could_not_read(stream.source) + reason if cause == "failed" else reason, cause)


class RunCoverage:
    def __init__(self, log: CoverageLog, now: datetime) -> None:
        self.log, self._now = log, now
        self._windows: dict[Stream, _Windows] = {}
        # Each of these is by source.
        self.failures: dict[str, str] = {}  # the first in this run
        self.as_of: dict[str, datetime] = {}  # the time that an export goes up to
        self.doubts: dict[str, str] = {}  # why it may be the wrong account
        self.missing: dict[str, set[str]] = defaultdict(set)  # as in `Page.missing`
        self.needs_asking: dict[str, Callable[[type[Record], Want], bool]] = {}  # as in `Page`

    def clear_cache(self) -> None:
        self._windows.clear()

    def distrust(self, source: str, reason: str) -> None:
        """For the rest of the run, the source counts as unread, whatever it has shown."""
        self.doubts[source] = self.failures[source] = reason

    def gap(self, stream: Stream, want: Want, readings: Sequence[Reading]) -> Unknown | None:
        """`readings` are those under the request's key and value, from `CoverageLog.by_value`.

        The future is never a gap, because rules wait on a period that has not ended.
        """
        if doubt := self.doubts.get(stream.source):
            return _gap(stream, doubt, "failed")
        period = want.period.until(self._now)
        if reading := _covering(readings, period):
            cause, _, _, reason = reading
            return _gap(stream, reason, cause) if cause else None
        needs_asking = self.needs_asking.get(stream.source)
        if want.key != "id" and not (needs_asking and needs_asking(stream.type, want)):
            windows = self._windows.get(stream) or self._load(stream)
            shown = period.until(self.as_of.get(stream.source, period.end))
            if shown is period and windows.complete.covers(period):
                return None
            gaps = [gap for part, gap in windows.gaps if Periods([part]).overlaps(period)]
            # What an export has yet to show is the future too, unless it says that it is overdue.
            if windows.complete.covers(shown) and not any(gap.cause == "doubt" for gap in gaps):
                return None
            if gaps and windows.answered.covers(shown):
                return min(gaps, key=lambda gap: gap.cause == "lag")
        return _gap(stream, self.failures.get(stream.source, "the read was cut short"), "failed")

    def expired(self, stream: Stream, time: datetime) -> bool:
        gaps = (self._windows.get(stream) or self._load(stream)).gaps
        return any(gap.cause == "expired" and part.contains(time) for part, gap in gaps)

    def _load(self, stream: Stream) -> _Windows:
        windows = self._windows[stream] = _Windows()
        for period, cause, reason in self.log.windows(stream):
            windows.answered.add(period)
            if not cause:
                windows.complete.add(period)
                continue
            windows.gaps.append((period, _gap(stream, reason, cause)))
            if cause == "expired":  # what was read before the vendor dropped it still counts
                for part in self.log.settled(*stream, timedelta()).within(period):
                    windows.complete.add(part)
        return windows


def _covering(readings: Sequence[Reading], period: Period) -> Reading | None:
    """The first reading that spans the period.

    They are sorted by cause and then by start. Within a cause, the last that starts early enough
    also ends latest, so it is the only one to try.
    """
    first = 0
    while first < len(readings):
        cause = readings[first][0]
        after = bisect_left(readings, (cause, to_micros(period.start) + 1), first)
        if after > first and to_micros(period.end) <= readings[after - 1][2]:
            return readings[after - 1]
        first = bisect_left(readings, (cause, inf), after)
    return None
