"""A connector's view of the workspace: what is requested of it, and what it has delivered."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from typing import cast

from auditor.evidence.workspace import Workspace
from auditor.model.reading import CachedReads, Coverage, Page, R, Stream, Want
from auditor.model.records import Record
from auditor.model.time import Period, Periods

# Ids are random, so each commit rewrites much of their indexes. Large commits keep that rare.
_ROWS_PER_COMMIT = 50_000
# The first commits are small, so that a short read is stored while its next replies are on the way.
_FIRST_COMMITS = (600,) * 10


class StoredReadContext:
    """A `ReadContext`. It buffers pages, and stores them before any look-up could miss them."""

    def __init__(self, source: str, workspace: Workspace) -> None:
        self.source, self.now, self._workspace = source, workspace.now, workspace
        self._records, self._coverage = workspace.records, workspace.coverage
        self._new_records: dict[type[Record], dict[str, Record]] = defaultdict(dict)
        self._new_coverage: list[Coverage] = []
        self._commit_sizes = iter(_FIRST_COMMITS)
        self._commit_size = next(self._commit_sizes)

    @property
    def refused(self) -> bool:
        """Whether the source seems to be the wrong account, so that nothing more is taken."""
        return self.source in self._coverage.doubts

    def deliver(self, page: Page) -> None:
        accounts = self._workspace.accounts
        if page.account and (refusal := accounts.refusal(self.source, page.account)):
            self._coverage.distrust(self.source, refusal)
            return
        self._coverage.missing[self.source].update(page.missing)
        failed = (gap.reason for _, _, gap in page.coverage if gap and gap.cause == "failed")
        if failure := page.failure or next(failed, None):
            self._coverage.failures.setdefault(self.source, failure)
        if page.as_of:
            self._coverage.as_of[self.source] = min(page.as_of, self.now)
        if page.needs_asking:
            self._coverage.needs_asking[self.source] = page.needs_asking
        for record in page.records:
            self._new_records[type(record)][record.id] = record
        self._new_coverage += page.coverage
        if len(self._new_coverage) + sum(map(len, self._new_records.values())) >= self._commit_size:
            self.store()
            self._commit_size = next(self._commit_sizes, _ROWS_PER_COMMIT)

    def store(self) -> None:
        has_records = any(self._new_records.values())
        if not has_records and not self._new_coverage:
            return
        with self._workspace.changing():
            if has_records:
                self._workspace.accounts.remember(self.source)
            for type, records in self._new_records.items():
                self._records.save(Stream(self.source, type), records.values())
            self._coverage.log.save(self.source, self._new_coverage)
        self._new_records.clear()
        self._new_coverage.clear()

    def _stored(self, type: type[Record]) -> Stream:
        """The stream of this type, once all that has been delivered for it is stored."""
        if self._new_records.get(type) or any(each.type is type for each in self._new_coverage):
            self.store()
        return Stream(self.source, type)

    def wants(self, type: type[Record], key: str) -> Iterator[Want]:
        return self._workspace.read_queue.waiting(Stream(self.source, type), key)

    def uncovered(
        self, type: type[Record], key: str, values: Collection[str], since: datetime | None = None
    ) -> list[str]:
        return self._coverage.log.uncovered(self._stored(type), key, values, since or self.now)

    def recall(self, type: type[R], ids: Collection[str], fresh: bool = True) -> dict[str, R]:
        stored = self._records.lookup(Stream(self.source, type), "id", ids)
        found = {each.record.id: each.record for each in stored if each.fresh or not fresh}
        buffered = self._new_records.get(type, {})
        return cast(dict[str, R], found | {id: buffered[id] for id in ids if id in buffered})

    def last_read(self, type: type[Record], ids: Collection[str]) -> dict[str, datetime]:
        return self._records.last_read(self._stored(type), ids)

    def recall_by(
        self, type: type[R], key: str, values: Collection[str], fresh: bool = False
    ) -> list[R]:
        if self._new_records.get(type):  # Coverage that is still buffered hides no record.
            self.store()
        stored = self._records.lookup(Stream(self.source, type), key, values)
        return [cast(R, each.record) for each in stored if each.fresh or not fresh]

    def recall_during(self, type: type[R], period: Period, fresh: bool) -> Iterator[list[R]]:
        for batch in self._records.during(self._stored(type), period, fresh=fresh):
            yield [cast(R, each.record) for each in batch]
            self._stored(type)

    def settled(self, type: type[Record], after: timedelta) -> Periods:
        return self._coverage.log.settled(*self._stored(type), after)

    def cached_reads(self, type: type[Record], key: str, since: datetime) -> CachedReads | None:
        return None  # An action that is to be judged is read from the vendor.

    def mark_unchanged(
        self, type: type[Record], key: str, since: datetime, changed: Collection[str], absence: bool
    ) -> None:
        pass
