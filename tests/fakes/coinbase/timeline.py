"""A time index that serves a page without touching the rows outside it."""

import heapq
from bisect import bisect_left
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from operator import attrgetter

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
by_position = attrgetter("position")


def position(at, serial=0):
    """A unique sort key. Unlike an offset, it stays valid as a cursor when rows are added."""
    return ((at - _EPOCH) // _MICROSECOND << 32) + serial


def after(at):
    return position(at) + (1 << 32)


class Timeline:
    """Rows are grouped by their fixed attributes, so a rare filter value costs no scan."""

    def __init__(self):
        self._groups = defaultdict(list)
        self._unsorted = set()

    def add(self, group, row):
        rows = self._groups[group]
        if rows and row.position < rows[-1].position:
            self._unsorted.add(group)
        rows.append(row)

    def newest_first(self, wanted, start, end):
        while self._unsorted:
            self._groups[self._unsorted.pop()].sort(key=by_position)
        runs = [_run(rows, start, end) for group, rows in self._groups.items() if wanted(group)]
        return heapq.merge(*runs, key=by_position, reverse=True)


def _run(rows, start, end):
    low, high = bisect_left(rows, start, key=by_position), bisect_left(rows, end, key=by_position)
    return map(rows.__getitem__, range(high - 1, low - 1, -1))
