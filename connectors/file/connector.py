"""Reading an export file, which is loaded whole, once in each run."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path

from auditor.connectors.base.batching import chunked
from auditor.connectors.base.lag import lag_gap
from auditor.connectors.base.malformed_rows import MalformedRows
from auditor.connectors.base.mapping import Mapper
from auditor.connectors.base.removals import removal_page, unlisted_records
from auditor.connectors.base.spellings import Spellings
from auditor.connectors.file import FileOptions
from auditor.connectors.file.export_file import ExportFile
from auditor.model.errors import ReadError
from auditor.model.reading import Coverage, Page, ReadContext, Want
from auditor.model.records import Record
from auditor.model.time import ALWAYS, TICK, Period
from auditor.model.values import Unknown, format_value


class Export:
    def __init__(self, options: FileOptions, mappers: Mapping[str, Mapper], folder: Path) -> None:
        self._options, self._mappers = options, mappers
        specs = options.records
        self._paths = {name: folder / Path(spec.path).expanduser() for name, spec in specs.items()}
        self._covered: Period | None = None
        self._malformed = MalformedRows()
        self._spellings = Spellings("the export")

    def read(self, request: ReadContext) -> Iterator[Page]:
        pages = map(self._spellings.add_doubts, self._pages(request))
        return map(self._malformed.add_gaps, pages)

    def _pages(self, request: ReadContext) -> Iterator[Page]:
        if self._covered is None:
            try:
                yield from self._load(request)
            except OSError as error:
                raise ReadError(f"{error.filename} cannot be opened ({error.strerror})") from None
        for mapper in self._mappers.values():
            for wants in chunked(request.wants(mapper.type, "id"), 2000):
                read = request.recall(mapper.type, [want.value for want in wants])
                absent = (want for want in wants if want.value not in read)
                yield Page(coverage=self._coverage(mapper.type, absent, request.now))
            # A malformed row leaves a gap in the export's period, so each key is covered by itself.
            for key in mapper.type.keys:
                unsure = (
                    want
                    for want in request.wants(mapper.type, key)
                    if self._malformed or self._spellings.is_doubted(mapper.type, want)
                )
                for wants in chunked(unsure, 2000):
                    yield Page(coverage=self._coverage(mapper.type, wants, request.now))

    def _coverage(self, type: type[Record], wants: Iterable[Want], now: datetime) -> list[Coverage]:
        return [Coverage(type, w, self._gap(w, now)) for w in wants]

    def _load(self, request: ReadContext) -> Iterator[Page]:
        covered = self._period(now := request.now)
        for name, mapper in self._mappers.items():
            file = ExportFile(self._paths[name], self._options.records[name].items, mapper)
            yield from map(Page, chunked(file.records(self._malformed), 2000))
        for mapper in self._mappers.values():
            yield from map(removal_page, unlisted_records(request, mapper.type, covered))
        start, end = self._covered = covered
        windows = [Want(period=covered)]
        if start > ALWAYS.start:
            windows.append(Want(period=Period(ALWAYS.start, start - TICK)))
        if now - end > self._options.max_age:
            windows.append(Want(period=Period(end + TICK, now)))
        coverage = []
        for mapper in self._mappers.values():
            coverage += self._coverage(mapper.type, windows, now)
        yield Page(coverage=coverage, as_of=end)

    def _period(self, now: datetime) -> Period:
        """Whatever the settings say, a file shows nothing that came after it was written."""
        oldest = min(path.stat().st_mtime for path in self._paths.values())
        modified = datetime.fromtimestamp(oldest, UTC)
        stated = self._options.covers.period(self._options.timezone, modified)
        if stated.end > max(now, modified):
            raise ReadError(
                f"covers.to is {format_value(stated.end)}, which is in the future; give the time"
                ' when the export was taken, or "modified"'
            )
        return stated.until(min(now, modified))

    def _gap(self, want: Want, now: datetime) -> Unknown | None:
        assert self._covered
        start, end = self._covered
        if want.period.start < start:
            return Unknown(f"the export covers nothing before {format_value(start)}", "expired")
        return lag_gap(want, now, end, self._options.max_age, "the export", "give a newer one")
