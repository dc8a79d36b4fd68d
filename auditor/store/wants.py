"""What this run still has to read, and each connector's view of it."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from typing import cast

from auditor.model.reading import Page, R, Stream, Want, Watched
from auditor.model.records import Record
from auditor.model.time import Period, Periods, from_micros, to_micros
from auditor.store.carrying import Carrying
from auditor.store.coverage import CoverageLog
from auditor.store.records import Records


class Wants:
    """Each want is asked for once in a run, whether or not the read succeeds."""

    def __init__(self, records: Records, coverage: CoverageLog) -> None:
        self.records, self.coverage, self._db = records, coverage, records.db
        self._db.execute(
            "CREATE TEMP TABLE wants (id INTEGER PRIMARY KEY, stream, key, value, start, end,"
            " near, grp, patient, carried, UNIQUE (stream, key, value, start, end))"
        )
        self.carrying = Carrying(records)
        self.served = 0  # rows up to this one have been asked for
        self._asked: dict[Stream, Periods] = defaultdict(Periods)
        self._windows: dict[Stream, Periods] = defaultdict(Periods)
        self._sources: dict[str, None] = {}

    def add(self, stream: Stream, want: Want, patient: bool = False) -> bool:
        """Note a want that nothing covers. False if it has been asked for already."""
        if want.key:
            row = self.records.stream_id(stream), want.key, want.value, *map(to_micros, want.period)
            if not self._db.execute(
                "INSERT INTO wants VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, 0) ON CONFLICT DO UPDATE"
                " SET patient = patient AND excluded.patient WHERE id > ?",
                (*row, want.near and to_micros(want.near), want.group, patient, self.served),
            ).rowcount:
                return False
        else:
            window = want.period.until(self.records.now)
            if self._asked[stream].covers(window):
                return False
            self._windows[stream].add(window)
        self._sources[stream.source] = None
        return True

    def requests(self) -> Iterator["SourceRequest"]:
        """A request for each source that has wants waiting."""
        for source in self._sources:
            yield SourceRequest(source, self)
        for stream, windows in self._windows.items():
            for window in windows:
                self._asked[stream].add(window)
        self.served = self._db.execute("SELECT coalesce(max(id), 0) FROM wants").fetchone()[0]
        self._windows.clear()
        self._sources.clear()

    def waiting(self, stream: Stream, key: str) -> Iterator[Want]:
        if not key:
            yield from (Want(period=window) for window in self._windows.get(stream, ()))
            return
        after = self.served
        while rows := self._db.execute(
            "SELECT id, value, start, end, near, grp FROM wants NOT INDEXED"
            " WHERE id > ? AND stream = ? AND key = ? AND NOT carried ORDER BY id LIMIT 2000",
            (after, self.records.stream_id(stream), key),
        ).fetchall():
            after = rows[-1][0]
            for _, value, start, end, near, group in rows:
                period = Period(from_micros(start), from_micros(end))
                yield Want(key, value, period, near and from_micros(near), group)


class SourceRequest:
    """A `Request`, and the place where its pages are stored."""

    def __init__(self, source: str, wants: Wants) -> None:
        self.source, self._wants = source, wants
        self._records, self._coverage = wants.records, wants.coverage

    @property
    def now(self) -> datetime:
        return self._records.now

    def wants(self, type: type[Record], key: str) -> Iterator[Want]:
        return self._wants.waiting(Stream(self.source, type), key)

    def uncovered(
        self, type: type[Record], key: str, values: Collection[str], since: datetime | None = None
    ) -> list[str]:
        return self._coverage.uncovered(Stream(self.source, type), key, values, since or self.now)

    def recall(self, type: type[R], ids: Collection[str], fresh: bool = True) -> dict[str, R]:
        stored = self._records.lookup(Stream(self.source, type), "id", ids)
        return {s.record.id: cast(R, s.record) for s in stored if s.fresh or not fresh}

    def recall_by(
        self, type: type[R], key: str, values: Collection[str], fresh: bool = False
    ) -> list[R]:
        stored = self._records.lookup(Stream(self.source, type), key, values)
        return [cast(R, s.record) for s in stored if s.fresh or not fresh]

    def recall_during(self, type: type[R], period: Period, fresh: bool) -> Iterator[list[R]]:
        where = f"read_at {'=' if fresh else '!='} {self._records.read_at:d}"
        for batch in self._records.during(Stream(self.source, type), period, where):
            yield [cast(R, s.record) for s in batch]

    def settled(self, type: type[Record], after: timedelta) -> Periods:
        return self._coverage.settled(self.source, type, after)

    def watched(self, type: type[Record], key: str, since: datetime) -> Watched | None:
        wants = self._wants
        return wants.carrying.watched(Stream(self.source, type), key, wants.served, since)

    def carry(
        self, type: type[Record], key: str, since: datetime, changed: Collection[str], absence: bool
    ) -> None:
        wants = self._wants
        wants.carrying.carry(Stream(self.source, type), key, wants.served, since, changed, absence)

    def deliver(self, page: Page) -> None:
        failed = (gap.reason for _, _, gap in page.coverage if gap and gap.cause == "failed")
        if failure := page.failure or next(failed, None):
            self._coverage.failures.setdefault(self.source, failure)
        if page.as_of:
            self._coverage.as_of[self.source] = min(page.as_of, self.now)
        if page.records or page.coverage:
            with self._records.db.transaction():
                self._records.save(self.source, page.records)
                self._coverage.save(self.source, page.coverage)
