"""The geometry of charts over time. Lengths are percentages, so that text is not scaled."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from itertools import count
from math import ceil
from typing import NamedTuple

from auditor.model.findings import Verdict
from auditor.reports.trends import Week

_MAX_BARS = 92
_MAX_LABELS = 6
_PER = 10_000  # Rates are scaled to FAILs in this many actions.


class Segment(NamedTuple):
    verdict: Verdict
    y: float
    height: float


class Bar(NamedTuple):
    day: date  # the first day in the bar
    counts: Counter[Verdict]
    x: float  # of the bar's middle
    segments: list[Segment]
    labelled: bool


class Chart(NamedTuple):
    days: int  # in each bar
    width: float  # of each bar
    bars: list[Bar]
    ticks: list[tuple[int, float]]  # each number, and its y


class Point(NamedTuple):
    week: Week
    x: float
    y: float
    labelled: bool


class RateLine(NamedTuple):
    points: list[Point]
    ticks: list[tuple[str, float]]  # each percentage, and its y


def chart(
    days: Mapping[date, Mapping[Verdict, int]], first: date, last: date, verdicts: Sequence[Verdict]
) -> Chart:
    """The first verdict is at the bottom, where bars are easiest to compare."""
    length = (last - first).days + 1
    step = 1 if length <= _MAX_BARS else 7 * ceil(length / 7 / _MAX_BARS)
    totals: list[Counter[Verdict]] = [Counter() for _ in range(ceil(length / step))]
    for day, counts in days.items():
        totals[(day - first).days // step].update({v: counts.get(v, 0) for v in verdicts})
    highest = max(1, *(total.total() for total in totals))
    ticks, slot = _ticks(highest), 100 / len(totals)
    top = ticks[-1][0]
    bars = []
    for index, total in enumerate(totals):
        segments, y = [], 100.0
        for verdict in (each for each in verdicts if total[each]):
            height = 100 * total[verdict] / top
            y -= height
            segments.append(Segment(verdict, y, height))
        labelled = index % ceil(len(totals) / _MAX_LABELS) == 0
        day = first + timedelta(index * step)
        bars.append(Bar(day, total, (index + 0.5) * slot, segments, labelled))
    return Chart(step, min(slot * 0.72, 9), bars, ticks)


def rate_line(weeks: Sequence[Week]) -> RateLine | None:
    """The failure rate by week, if at least two weeks have one."""
    rates = [(w, w.failure_rate * _PER) for w in weeks if w.failure_rate is not None]
    if len(rates) < 2:
        return None
    ticks = _ticks(max(1, *(ceil(rate) for _, rate in rates)))
    first, last, top = rates[0][0].start, rates[-1][0].start, ticks[-1][0]
    points: list[Point] = []
    next_label = 0.0
    for week, rate in rates:
        x = 2 + 96 * ((week.start - first) / (last - first))
        points.append(Point(week, x, 100 - 100 * rate / top, labelled=x >= next_label))
        if points[-1].labelled:
            next_label = x + 100 / _MAX_LABELS
    return RateLine(points, [(f"{100 * number / _PER:g}%", y) for number, y in ticks])


def _ticks(highest: int) -> list[tuple[int, float]]:
    """Up to five round numbers from zero, which reach the highest value, each with its y."""
    round_numbers = (digit * 10**power for power in count() for digit in (1, 2, 5))
    tick = next(number for number in round_numbers if 4 * number >= highest)
    top = tick * ceil(highest / tick)
    return [(number, 100 - 100 * number / top) for number in range(0, top + 1, tick)]
