"""The store's side of `Evidence`."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime

from auditor.model.evidence import Line, Stored, Tally
from auditor.model.reading import Stream, Want
from auditor.model.records import Record
from auditor.model.time import ALWAYS, Period
from auditor.model.values import Unknown
from auditor.store.at_hand import AtHand
from auditor.store.contests import Contests
from auditor.store.coverage import CoverageLog
from auditor.store.database import Database
from auditor.store.lines import Lines
from auditor.store.matching import Matching
from auditor.store.records import Records
from auditor.store.wants import Wants


class StoredEvidence:
    def __init__(self, db: Database, now: datetime, served: Mapping[str, Collection[str]]) -> None:
        self._db, self._served = db, served
        self.records = Records(db, now)
        self.coverage = CoverageLog(self.records)
        self.wants = Wants(self.records)
        self.lines = Lines(self.records)
        self.matching = Matching(db, self.lines)
        self.contests: dict[Stream, Contests] = defaultdict(Contests)
        self.now = now
        self._batch: AtHand | None = None

    @contextmanager
    def batch(self, actions: Sequence[int]) -> Iterator[None]:
        """For work on these actions alone, during which no record, coverage or backing changes."""
        self._batch = self._at_hand(*actions)
        try:
            yield
        finally:
            self._batch = None

    def _at_hand(self, *actions: int) -> AtHand:
        return AtHand(self.records, self.coverage, actions)

    def forget(self) -> None:
        """To be called when the tables have been changed behind its back."""
        self.lines.forget()
        self.coverage.forget()

    def as_of(self, *sources: str) -> datetime:
        behind = self.coverage.as_of
        return min([behind.get(s, self.now) for s in sources] or [self.now]) if behind else self.now

    def expect(self, stream: Stream, want: Want) -> None:
        if self._batch:
            self._batch.expect(stream, want)

    def gap(self, stream: Stream, want: Want) -> Unknown | None:
        if (served := self._served.get(stream.source)) and stream.type.type_name not in served:
            return Unknown(f"{stream.source} has no {stream.type.type_name} records", "unbound")
        if not want.key:
            return self.coverage.gap(stream, want, ())
        readings = (self._batch or self._at_hand()).coverage.get(stream, want.key, want.value)
        return self.coverage.gap(stream, want, readings)

    def expired(self, stream: Stream, time: datetime) -> bool:
        return self.coverage.expired(stream, time)

    def lookup(self, stream: Stream, key: str, value: str, period: Period = ALWAYS) -> list[Stored]:
        return (self._batch or self._at_hand()).lookup(stream, key, value, period)

    def tally(self, line: Line, group: str, period: Period) -> Tally:
        return self.lines.tally(line, group, period)

    def doubtful(self, line: Line, period: Period) -> Iterator[Record]:
        return self.lines.doubtful(line, period)

    def record(self, stream: Stream, row: int) -> Record:
        return self.records.get(stream, row)

    def backing(self, action: int, selection: str, stream: Stream) -> Stored | None:
        return (self._batch or self._at_hand(action)).backing(action, selection, stream)

    def holder(self, row: int, strength: int) -> str | None:
        if self._batch and (holder := self._batch.holder(row)):
            return holder
        found = self._db.execute(
            "SELECT action_id FROM backing JOIN actions ON actions.id = action"
            " WHERE record = ? AND strength >= ?",
            (row, strength),
        ).fetchone()
        return str(found[0]) if found else None

    def contested(self, stream: Stream, what: Period | Record) -> Unknown | None:
        return self.contests[stream].over(what)

    def guessed(self, stream: Stream, holder: str) -> Unknown | None:
        return self.contests[stream].guesses.get(holder)
