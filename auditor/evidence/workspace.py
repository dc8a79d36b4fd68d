"""The owner of a run's working state: its temporary tables, and every cache of what was read.

It is the engine's `Evidence`. Records, coverage and matches change only inside `changing`, which
is what keeps the caches right.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import chain
from typing import Any, Self, TypeVar

from auditor.evidence.batch_cache import BatchCache, Cache
from auditor.evidence.coverage import RunCoverage
from auditor.evidence.uncertain_matches import UncertainMatches
from auditor.model.claims import Claim
from auditor.model.erasure import ERASED
from auditor.model.evidence import (
    Denial,
    RecordFilter,
    StoredRecord,
    Version,
    WindowIndexSpec,
    WindowTotal,
)
from auditor.model.reading import Stream, Want
from auditor.model.records import Record
from auditor.model.time import ALWAYS, Period
from auditor.model.values import Unknown
from auditor.store.accounts import Accounts
from auditor.store.actions import Actions
from auditor.store.coverage import CoverageLog
from auditor.store.database import Database
from auditor.store.read_queue import ReadQueue
from auditor.store.records import Records
from auditor.store.window_index import WindowIndex
from auditor.store.working_tables import working_tables

T = TypeVar("T")


class Workspace:
    """Use it in a `with` statement."""

    def __init__(
        self,
        db: Database,
        now: datetime,
        served: Mapping[str, Collection[str]],
    ) -> None:
        """`served` has the names of each source's record types."""
        self.db, self.now, self._served = db, now, served
        self.records, self.accounts = Records(db, now), Accounts(db)
        self.coverage = RunCoverage(CoverageLog(self.records), now)
        self.read_queue = ReadQueue(self.records)
        self.window_index = WindowIndex(self.records)
        self.uncertain_matches: dict[Stream, UncertainMatches] = defaultdict(UncertainMatches)
        self.denied: dict[Stream, list[Denial]] = {}
        # Each parameter and value by which some rule has looked for other claims.
        self.claims_consulted: set[tuple[str, str]] = set()
        self._tables = working_tables(db)
        self._cache: Cache = {}
        self._batch: BatchCache | None = None
        self._trusts_stored = False

    def __enter__(self) -> Self:
        self._tables.__enter__()
        return self

    def __exit__(self, *error: Any) -> None:
        self._tables.__exit__(*error)

    @contextmanager
    def changing(self) -> Iterator[None]:
        """A transaction in which records, coverage or matches may change."""
        self.clear_caches()
        with self.db.transaction():
            yield
        self.clear_caches()

    def clear_caches(self) -> None:
        """Needed only after the tables have been rewritten outside `changing`."""
        self.window_index.clear()
        self.coverage.clear_cache()
        self._cache.clear()

    @contextmanager
    def batch(self, actions: Sequence[int]) -> Iterator[None]:
        """For work on these actions alone, during which no record, coverage or match changes."""
        self._batch = self._new_batch(*actions)
        try:
            yield
        finally:
            self._batch = None

    def _new_batch(self, *actions: int) -> BatchCache:
        return BatchCache(self.records, self.coverage.log, self._cache, actions)

    @contextmanager
    def trusting_stored(self) -> Iterator[None]:
        """Meanwhile, whatever an earlier run read counts as read in full by this one."""
        self._trusts_stored = True
        try:
            yield
        finally:
            self._trusts_stored = False
            self.clear_caches()

    def request(self, stream: Stream, want: Want) -> bool:
        """Queue a read, unless this run has made or tried it. Gives whether it was queued."""
        if not want.key:
            self.window_index.extend(stream, want.period)
        gap = self.gap(stream, want)
        return bool(gap and gap.cause == "failed" and self.read_queue.add(stream, want))

    def reject_source(self, source: str, reason: str) -> None:
        """Count the source as unread, and drop its records if this run was the first to read it."""
        self.coverage.distrust(source, reason)
        with self.changing():
            self.accounts.discard_first_reading(source, self.records.read_at)

    def matched_rows(self, action: int) -> Collection[int]:
        """The rows of the records that are matched to the action."""
        return (self._batch or self._new_batch(action)).matched_rows.get(action, ())

    # The rest is the protocol `Evidence`, where each method is described.

    def as_of(self, *sources: str) -> datetime:
        behind = self.coverage.as_of
        if not behind:
            return self.now
        return min((behind.get(source, self.now) for source in sources), default=self.now)

    def expect(self, stream: Stream, want: Want) -> None:
        if self._batch:
            self._batch.expect(stream, want)

    def gap(self, stream: Stream, want: Want) -> Unknown | None:
        if (served := self._served.get(stream.source)) and stream.type.type_name not in served:
            return Unknown(f"{stream.source} has no {stream.type.type_name} records", "unbound")
        if self._trusts_stored:
            return None
        if ERASED in want.value:
            return Unknown(f"the {stream.type.noun()} would be looked up by text that was erased")
        if not want.key:
            return self.coverage.gap(stream, want, ())
        readings = (self._batch or self._new_batch()).readings.get(stream, want.key, want.value)
        return self.coverage.gap(stream, want, readings)

    def expired(self, stream: Stream, time: datetime) -> bool:
        return self.coverage.expired(stream, time)

    def lookup(
        self, stream: Stream, key: str, value: str, period: Period = ALWAYS
    ) -> list[StoredRecord]:
        return (self._batch or self._new_batch()).lookup(stream, key, value, period)

    def count(self, stream: Stream, want: Want) -> int:
        return (self._batch or self._new_batch()).count(stream, want)

    def remember(self, key: Hashable, work_out: Callable[[], T]) -> T:
        if key not in self._cache:
            self._cache[key] = work_out()
        result: T = self._cache[key]
        return result

    def window_total(self, spec: WindowIndexSpec, group: str, period: Period) -> WindowTotal:
        return self.window_index.total(spec, group, period)

    def doubtful(self, spec: WindowIndexSpec, period: Period) -> Iterator[Record]:
        return self.window_index.doubtful(spec, period)

    def record(self, stream: Stream, row: int) -> Record:
        return self.records.get(stream, row)

    def versions(self, stream: Stream, id: str) -> list[Version]:
        return self.records.versions(stream, id)

    def matched_record(self, action: int, selection: str, stream: Stream) -> StoredRecord | None:
        return (self._batch or self._new_batch(action)).matched_record(action, selection, stream)

    def part_names(self, action: int, selection: str) -> Sequence[str]:
        return (self._batch or self._new_batch(action)).part_names.get((action, selection), ())

    def matched_action(self, row: int, match_kind: int) -> str | None:
        in_batch = self._batch.exclusive_matches.get(row) if self._batch else None
        return in_batch or self.records.matched_action(row, match_kind)

    def uncertain_match(self, stream: Stream, record: Record) -> Unknown | None:
        return self.uncertain_matches[stream].for_record(record)

    def uncertain_during(
        self, stream: Stream, period: Period, footprint: RecordFilter | None
    ) -> Unknown | None:
        return self.uncertain_matches[stream].during(period, footprint)

    def unverified_matches(self, stream: Stream) -> Mapping[str, Unknown]:
        return self.uncertain_matches[stream].unverified

    def first_match(self, stream: Stream, test: Callable[[Record], bool]) -> StoredRecord | None:
        def search() -> StoredRecord | None:
            stored = chain.from_iterable(self.records.during(stream, ALWAYS))
            return next((each for each in stored if test(each.record)), None)

        return self.remember((stream, test), search)

    def denials(self, stream: Stream) -> Sequence[Denial]:
        return self.denied.get(stream, ())

    def successes(self, check: str | None, param: str, value: str) -> Sequence[Claim]:
        def by_value() -> dict[str, list[Claim]]:
            claims = defaultdict(list)
            for claim in Actions(self.db).successes(check, param):
                claims[claim.params[param]].append(claim)
            return claims

        self.claims_consulted.add((param, value))
        return self.remember((check, param), by_value).get(value, ())
