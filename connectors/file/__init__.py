"""An export of any system, in CSV, JSON Lines, JSON or xlsx."""

from collections.abc import Mapping
from datetime import date, datetime, timedelta
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field

from auditor.connectors.base import mapping
from auditor.connectors.base.mapped_field import BY_SOURCE, MappedOptions
from auditor.connectors.base.mapping import RecordsSpec
from auditor.connectors.vendor import ConnectorContext, Vendor
from auditor.model.parsing import parse_time
from auditor.model.reading import Connector
from auditor.model.records import Record
from auditor.model.time import ALWAYS, Period, parse_duration
from auditor.model.validation import Duration, StrictModel


def _iso_text(raw: Any) -> Any:
    return raw.isoformat() if isinstance(raw, date) else raw  # TOML has native dates and times.


class Covers(StrictModel):
    start: Annotated[str, BeforeValidator(_iso_text)] = Field(alias="from")
    to: Annotated[str, BeforeValidator(_iso_text)]

    def period(self, zone: ZoneInfo | None, modified: datetime) -> Period:
        end = modified if self.to == "modified" else parse_time(self.to, zone, BY_SOURCE)
        if self.start == "beginning":
            return Period(ALWAYS.start, end)
        if self.start[-1:].islower():  # a duration, such as "30d"
            return Period(end - parse_duration(self.start), end)
        return Period(parse_time(self.start, zone, BY_SOURCE), end)


class FileRecords(RecordsSpec):
    path: str
    items: str | None = None  # where the rows are, in a file that is one JSON object


class FileOptions(MappedOptions):
    base_url: str = "http://127.0.0.1"  # nothing is sent
    covers: Covers
    max_age: Duration = timedelta(days=2)
    records: dict[str, FileRecords] = Field(min_length=1)


def _configure(options: FileOptions, types: Mapping[str, type[Record]]) -> Vendor:
    mappers = mapping.build_mappers(options.records, types, options)
    try:
        start, end = options.covers.period(options.timezone, ALWAYS.end)
    except ValueError as error:
        raise ValueError(f"covers: {error}") from None
    if start > end:
        raise ValueError("covers: from is after to")

    def connect(options: FileOptions, context: ConnectorContext) -> Connector:
        from auditor.connectors.file.connector import Export

        return Export(options, mappers, context.folder)

    return mapping.with_mappers(FILE, mappers, connect=connect)


FILE = Vendor(serves=(), options=FileOptions, configure=_configure)
