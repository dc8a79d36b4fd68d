"""Making the reads of sleeping actions again, except those that a change feed answers.

A feed only ever keeps an action asleep. Whatever a run judges, it has read from the vendor.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from heapq import merge
from itertools import chain

from auditor.evidence.read_context import StoredReadContext
from auditor.evidence.workspace import Workspace
from auditor.model.dependencies import Answer, DependencyKind, Need
from auditor.model.reading import CachedReads, Stream, Want
from auditor.model.records import Record
from auditor.model.time import Periods
from auditor.model.values import members
from auditor.store.dependencies import Dependencies
from auditor.store.rereads import Requests, RereadTable


class Rereads:
    """A kind of dependency is loaded into the table `rereads` only when it must be.

    So the dependencies that a feed vouches for cost nothing but a scan.
    """

    def __init__(self, workspace: Workspace, dependencies: Dependencies, since: datetime) -> None:
        """`since` is when the last run began, by which all these reads were known to hold."""
        self._workspace, self._db = workspace, workspace.db
        self._table = RereadTable(workspace.db)
        self._dependencies, self._since = dependencies, since
        self._kinds = [kind for kind in dependencies.kinds() if kind.need != Need.NOTHING]
        self._loaded: dict[DependencyKind, int] = {}  # each with its number in the table
        self._at_level: dict[tuple[Stream, str], list[DependencyKind]] = defaultdict(list)

    def levels(self) -> Iterator[int]:
        """Queue the reads of one level after another. The caller fetches each level."""
        for level in sorted({kind.level for kind in self._kinds}):
            for kind in self._kinds:
                if kind.level == level:
                    self._queue(kind)
            yield level
            self._at_level.clear()

    def _queue(self, kind: DependencyKind) -> None:
        if kind.key:
            self._at_level[kind.stream, kind.key].append(kind)
            self._workspace.read_queue.include(kind.stream.source)
            return
        self._load(kind)
        for period in Periods(want.period for batch in self._batches(kind) for _, want in batch):
            self._workspace.read_queue.add(kind.stream, Want(period=period))

    def unanswered(self) -> Iterator[int]:
        """After the last level, the actions that lack a read."""
        for kind in self._kinds:
            self._load(kind)
            for batch in self._batches(kind):
                yield from (action for action, _ in self._unanswered(kind, batch))

    def waiting(self, stream: Stream, key: str) -> Iterator[Want]:
        kinds = self._at_level.get((stream, key), ())
        for kind in kinds:
            self._load(kind)
        return (want for _, want in merge(*map(self._distinct, kinds), key=_reading_order))

    def cached_reads(self, stream: Stream, key: str, since: datetime) -> CachedReads | None:
        kinds = [k for k in self._at_level.get((stream, key), ()) if k.answer == Answer.FOUND]
        if not kinds or self._since < since:
            return None
        stored = self._workspace.lookup(stream, key, self._dependencies.latest_value(kinds[0]))
        number = sum(map(self._dependencies.count, kinds))
        return CachedReads(number, self._since, stored[-1].record.id) if stored else None

    def mark_unchanged(
        self, stream: Stream, key: str, since: datetime, changed: Collection[str], absence: bool
    ) -> None:
        """See `ReadContext.mark_unchanged`."""
        answers = (Answer.FOUND, Answer.ABSENT) if absence else (Answer.FOUND,)
        kinds = [kind for kind in self._at_level.get((stream, key), ()) if kind.answer in answers]
        if not kinds or self._since < since:
            return
        values = set(changed)
        for stored in self._workspace.records.lookup(stream, "id", changed):
            values.update(v for v in members(getattr(stored.record, key)) if isinstance(v, str))
        for kind in kinds:
            self._load(kind, values)
            self._table.keep_only(self._loaded[kind], values)

    def _load(self, kind: DependencyKind, values: Collection[str] | None = None) -> None:
        """Store the requests that this run has not answered yet, unless that has been done."""
        if kind in self._loaded:
            return
        number = self._loaded[kind] = len(self._loaded)
        with self._db.transaction():
            for batch in self._dependencies.batches(kind, values):
                self._table.add(number, self._unanswered(kind, batch))

    def _batches(self, kind: DependencyKind, distinct: bool = False) -> Iterator[Requests]:
        return self._table.batches(self._loaded[kind], distinct)

    def _distinct(self, kind: DependencyKind) -> Iterator[tuple[int, Want]]:
        return chain.from_iterable(self._batches(kind, distinct=True))

    def _unanswered(self, kind: DependencyKind, requests: Requests) -> Requests:
        workspace, stream, actions = self._workspace, kind.stream, [each for each, _ in requests]
        stale = set() if kind.need == Need.COVERAGE else self._with_stale_match(stream, actions)

        def is_answered(want: Want) -> bool:
            if kind.need == Need.RECORD:
                return any(each.fresh for each in workspace.lookup(stream, want.key, want.value))
            return workspace.gap(stream, want) is None

        with workspace.batch(()):
            for _, want in requests:
                workspace.expect(stream, want)
            return [(key, want) for key, want in requests if key in stale or not is_answered(want)]

    def _with_stale_match(self, stream: Stream, actions: Sequence[int]) -> set[int]:
        """The actions that are matched to a record of the stream that this run has not read."""
        records = self._workspace.records
        return {
            match.action
            for match in records.matches(actions)
            if match.stream == records.stream_id(stream) and match.last_read != records.read_at
            if not records.stored(stream, match.row, match.body, match.last_read).fresh
        }


def _reading_order(request: tuple[int, Want]) -> tuple[datetime, int]:
    """By time, and with an action's requests together, as connectors expect of a group."""
    action, want = request
    return want.near or want.period.start, action


class RereadContext(StoredReadContext):
    """A `ReadContext` that asks for the sleeping actions' reads too."""

    def __init__(self, source: str, workspace: Workspace, rereads: Rereads) -> None:
        super().__init__(source, workspace)
        self._rereads = rereads

    def wants(self, type: type[Record], key: str) -> Iterator[Want]:
        yield from super().wants(type, key)
        yield from self._rereads.waiting(self._stored(type), key)

    def cached_reads(self, type: type[Record], key: str, since: datetime) -> CachedReads | None:
        return self._rereads.cached_reads(self._stored(type), key, since)

    def mark_unchanged(
        self, type: type[Record], key: str, since: datetime, changed: Collection[str], absence: bool
    ) -> None:
        self._rereads.mark_unchanged(self._stored(type), key, since, changed, absence)
