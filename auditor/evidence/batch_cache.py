"""Look-ups for a batch of actions, fetched many at a time and kept while nothing is written."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from datetime import timedelta
from functools import cached_property
from operator import attrgetter
from typing import Any, Generic, TypeVar

from auditor.model.evidence import BUSY, PART, MatchKind, StoredRecord
from auditor.model.reading import Stream, Want
from auditor.model.time import ALWAYS, Period
from auditor.store.coverage import CoverageLog
from auditor.store.records import MatchRow, Records

T = TypeVar("T")
_WORTH_BISECTING = 8  # records under one value, such as one customer's
_AT = attrgetter("record.at")
Cache = dict[Hashable, Any]  # what the workspace keeps until a record or a match changes
_Fetch = Callable[[Stream, str, Collection[str]], Mapping[str, list[T]]]
_Expected = dict[tuple[Stream, str], set[str]]  # values, by stream and key


class _Prefetcher(Generic[T]):
    """Fetches all the values that are expected under a key when the first is asked for."""

    def __init__(self, fetch: _Fetch[T], expected: _Expected, shared: Cache) -> None:
        """Long answers go into `shared`, where later batches find them."""
        self._fetch, self._expected, self._shared = fetch, expected, shared
        self._known: dict[tuple[Stream, str], dict[str, list[T]]] = defaultdict(dict)

    def get(self, stream: Stream, key: str, value: str) -> list[T]:
        known = self._known[stream, key]
        if value not in known:
            values = self._expected[stream, key].difference(known) | {value}
            shared = self._shared.setdefault((self._fetch, stream, key), {})
            found = self._fetch(stream, key, values.difference(shared))
            shared.update({value: items for value, items in found.items() if len(items) > BUSY})
            known.update({value: found.get(value) or shared.get(value, []) for value in values})
        return known[value]


class BatchCache:
    def __init__(
        self, records: Records, coverage: CoverageLog, shared: Cache, actions: Sequence[int]
    ) -> None:
        self._records, self._actions = records, actions
        self._expected: _Expected = defaultdict(set)
        self._stored = _Prefetcher(records.by_value, self._expected, shared)
        self._margins: dict[tuple[Stream, str, str], timedelta] = shared.setdefault("margins", {})
        self.readings = _Prefetcher(coverage.by_value, self._expected, shared)

    def expect(self, stream: Stream, want: Want) -> None:
        if want.key:
            self._expected[stream, want.key].add(want.value)

    def lookup(self, stream: Stream, key: str, value: str, period: Period) -> list[StoredRecord]:
        stored = self._stored.get(stream, key, value)
        if len(stored) < _WORTH_BISECTING or period == ALWAYS:
            return stored
        positions = self._positions(stored, stream, key, value, period)
        return stored[positions.start : positions.stop]

    def count(self, stream: Stream, want: Want) -> int:
        stored = self._stored.get(stream, want.key, want.value)
        if len(stored) < _WORTH_BISECTING or want.period == ALWAYS:
            return len(stored)
        return len(self._positions(stored, stream, want.key, want.value, want.period))

    def _positions(
        self, stored: list[StoredRecord], stream: Stream, key: str, value: str, period: Period
    ) -> range:
        """The positions of the records that may overlap the period."""
        if stream.type.is_span():
            if (stream, key, value) not in self._margins:  # how far any reaches from its own time
                reaches = (abs(end - s.record.at) for s in stored for end in s.record.extent())
                self._margins[stream, key, value] = max(reaches)
            period = period.widened(self._margins[stream, key, value])
        first = bisect_left(stored, period.start, key=_AT)
        return range(first, bisect_right(stored, period.end, first, key=_AT))

    def matched_record(self, action: int, selection: str, stream: Stream) -> StoredRecord | None:
        """The action must be in this batch."""
        match = self._matches.get((action, selection, self._records.stream_id(stream)))
        return match and self._records.stored(stream, match.row, match.body, match.last_read)

    @cached_property
    def _matches(self) -> dict[tuple[int, str, int], MatchRow]:
        matches = self._records.matches(self._actions)
        return {(match.action, match.selection, match.stream): match for match in matches}

    @cached_property
    def part_names(self) -> dict[tuple[int, str], list[str]]:
        """By action and selection, the names under which its further records are matched."""
        names = defaultdict(list)
        for action, name, _ in self._matches:
            if PART in name:
                names[action, name.partition(PART)[0]].append(name)
        return dict(names)

    @cached_property
    def matched_rows(self) -> dict[int, list[int]]:
        rows = defaultdict(list)
        for match in self._matches.values():
            rows[match.action].append(match.row)
        return rows

    @cached_property
    def exclusive_matches(self) -> dict[int, str]:
        """By record, the id of the action in this batch that has it exclusively."""
        exclusive = (each for each in self._matches.values() if each.kind == MatchKind.EXCLUSIVE)
        return {match.row: match.action_id for match in exclusive}
