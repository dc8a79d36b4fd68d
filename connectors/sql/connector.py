"""Planning the reads of a user's database, and stating what they cover."""

from collections.abc import Collection, Iterator, Mapping
from datetime import datetime, timedelta

from auditor.connectors.base.batching import chunked
from auditor.connectors.base.lag import lag_gap
from auditor.connectors.base.malformed_rows import MalformedRows
from auditor.connectors.base.mapping import Mapper
from auditor.connectors.base.removals import removal_page, unlisted_records
from auditor.connectors.sql import SqlOptions
from auditor.connectors.sql.answer import Answer
from auditor.connectors.sql.client import Client
from auditor.connectors.vendor import ConnectorContext
from auditor.model.errors import ReadError
from auditor.model.reading import Coverage, Page, ReadContext, Want
from auditor.model.records import Record
from auditor.model.time import ALWAYS, TICK, Period, Periods
from auditor.model.values import Unknown, members

_WANTS_PER_READ = 20_000
_SHORTEST_SKIP = timedelta(hours=1)  # Periods that are closer than this are read as one.


class SqlDatabase:
    def __init__(
        self, options: SqlOptions, mappers: Mapping[str, Mapper], context: ConnectorContext
    ) -> None:
        self._options, self._mappers = options, mappers
        self._client = Client(options, context)
        self._malformed = MalformedRows()
        self._has_begun = False
        self._failure: ReadError | None = None  # of taking the snapshot
        self._as_of: datetime | None = None

    def read(self, request: ReadContext) -> Iterator[Page]:
        if not self._has_begun:
            self._has_begun = True
            try:
                self._as_of = self._client.begin(request.now)
            except ReadError as error:
                self._failure = error
            yield Page(as_of=self._as_of)
        if self._failure:
            raise self._failure
        for mapper in self._mappers.values():
            for key in ("", "id", *mapper.type.keys):
                try:
                    yield from map(self._malformed.add_gaps, self._pages(mapper, key, request))
                except ReadError as error:  # One slow or mistyped read does not stop the others.
                    yield Page.failed(error)

    def _pages(self, mapper: Mapper, key: str, request: ReadContext) -> Iterator[Page]:
        wants = request.wants(mapper.type, key)
        if key:
            for batch in chunked(wants, _WANTS_PER_READ):
                yield from self._look_up(mapper, key, batch, request)
        else:
            for period in Periods((want.period for want in wants), bridge=_SHORTEST_SKIP):
                yield from self._list(mapper, period, request)

    def _list(self, mapper: Mapper, period: Period, request: ReadContext) -> Iterator[Page]:
        end = self._as_of or period.end
        period = Period(min(period.start, end), period.end)  # A copy is judged as of its end.
        waiting = [period]
        while waiting:
            part = waiting.pop()
            answer = self._client.by_time(mapper, part)
            if middle := answer.split_at:
                waiting += [Period(middle + TICK, part.end), Period(part.start, middle)]
            else:
                yield self._page(mapper, answer)
        for records in unlisted_records(request, mapper.type, period):
            yield from self._confirm_removals(mapper, records)
        windows = [Coverage(mapper.type, Want(period=period.until(end)))]
        rest = Want(period=Period(end + TICK, period.end))
        if end < period.end and (gap := self._lag(rest, request.now)):
            windows.append(Coverage(mapper.type, rest, gap))
        yield Page(coverage=windows)

    def _look_up(
        self, mapper: Mapper, key: str, wants: list[Want], request: ReadContext
    ) -> Iterator[Page]:
        type, values = mapper.type, {want.value for want in wants}
        period = Period(min(w.period.start for w in wants), max(w.period.end for w in wants))
        if key == "id" or "at" not in mapper.fields:
            period = ALWAYS
        stored = request.recall_by(type, key, values)
        answer = self._client.by_key(mapper, key, values, period)
        yield self._page(mapper, answer)
        found = {record.id for record in answer.records}
        lost = [
            record
            for record in stored
            if record.id not in found and not record.removal() and record.overlaps(period)
            if not values.isdisjoint(members(getattr(record, key)))
        ]
        if key == "id":
            yield removal_page(lost)
        else:
            yield from self._confirm_removals(mapper, lost)
        coverage = []
        for want in wants:
            doubt = answer.doubts.get(want.value)
            gap = Unknown(doubt) if doubt else self._lag(want, request.now)
            coverage.append(Coverage(type, want, gap))
        yield Page(coverage=coverage)

    def _confirm_removals(self, mapper: Mapper, lost: Collection[Record]) -> Iterator[Page]:
        """A row that an earlier run found may only have been given another key or time."""
        if lost:
            answer = self._client.by_key(mapper, "id", [record.id for record in lost], ALWAYS)
            yield self._page(mapper, answer)
            found = {record.id for record in answer.records}
            yield removal_page(record for record in lost if record.id not in found)

    def _page(self, mapper: Mapper, answer: Answer[Record]) -> Page:
        origin = self._options.records[mapper.type.type_name].origin
        for row in answer.rejected:
            self._malformed.add(mapper.type, row.identity, f"{origin}: {row.cause}")
        return Page(answer.records)

    def _lag(self, want: Want, now: datetime) -> Unknown | None:
        if self._as_of is None:
            return None
        remedy = "check that it is still being updated"
        return lag_gap(want, now, self._as_of, self._options.max_age, "the database's copy", remedy)
