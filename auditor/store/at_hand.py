"""Look-ups for a batch of actions, fetched many at a time and kept while nothing is written."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import timedelta
from functools import cached_property
from operator import attrgetter
from typing import Generic, TypeVar

from auditor.model.evidence import HOLDS, Stored
from auditor.model.reading import Stream, Want
from auditor.model.time import ALWAYS, Period
from auditor.store.coverage import CoverageLog
from auditor.store.database import json_list
from auditor.store.records import Records

T = TypeVar("T")
_MANY = 8  # records under one value, such as one customer's, that are worth searching by time
_AT = attrgetter("record.at")
_Expected = dict[tuple[Stream, str], set[str]]  # values, by stream and key


class _ByKey(Generic[T]):
    """The first value asked for brings with it all that are expected under the same key."""

    def __init__(
        self,
        fetch: Callable[[Stream, str, Collection[str]], Mapping[str, list[T]]],
        expected: _Expected,
    ) -> None:
        self._fetch, self._expected = fetch, expected
        self._known: dict[tuple[Stream, str], dict[str, list[T]]] = defaultdict(dict)

    def get(self, stream: Stream, key: str, value: str) -> list[T]:
        known = self._known[stream, key]
        if value not in known:
            values = self._expected[stream, key].difference(known) | {value}
            found = self._fetch(stream, key, values)
            known.update({value: found.get(value, []) for value in values})
        return known[value]


class AtHand:
    def __init__(self, records: Records, coverage: CoverageLog, actions: Sequence[int]) -> None:
        self._records, self._actions = records, actions
        self._expected: _Expected = defaultdict(set)
        self._stored = _ByKey(records.under, self._expected)
        self._margins: dict[tuple[Stream, str, str], timedelta] = {}
        self.coverage = _ByKey(coverage.under, self._expected)

    def expect(self, stream: Stream, want: Want) -> None:
        if want.key:
            self._expected[stream, want.key].add(want.value)

    def lookup(self, stream: Stream, key: str, value: str, period: Period) -> list[Stored]:
        stored = self._stored.get(stream, key, value)
        if len(stored) < _MANY or period == ALWAYS:
            return stored
        if (stream, key, value) not in self._margins:  # the furthest that one reaches from its time
            reaches = (abs(end - s.record.at) for s in stored for end in s.record.extent())
            self._margins[stream, key, value] = max(reaches)
        start, end = period.widened(self._margins[stream, key, value])
        return stored[bisect_left(stored, start, key=_AT) : bisect_right(stored, end, key=_AT)]

    def backing(self, action: int, selection: str, stream: Stream) -> Stored | None:
        """For one of the batch's actions."""
        row = self._backing.get((action, selection, self._records.stream_id(stream)))
        return row and self._records.stored(stream, *row[:3])

    def holder(self, row: int) -> str | None:
        """The action of this batch that holds the record as firmly as can be, if any."""
        return self._holders.get(row)

    @cached_property
    def _backing(self) -> dict[tuple[int, str, int], tuple[int, str, int, int, str]]:
        rows = self._records.db.execute(
            "SELECT action, selection, stream, row, body, read_at, strength, action_id"
            " FROM json_each(?) CROSS JOIN backing ON action = value"
            " CROSS JOIN records ON row = record CROSS JOIN actions ON actions.id = action",
            (json_list(self._actions),),
        )
        return {row[:3]: row[3:] for row in rows}

    @cached_property
    def _holders(self) -> dict[int, str]:
        return {row: id for row, _, _, strength, id in self._backing.values() if strength == HOLDS}
