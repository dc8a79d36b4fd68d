"""A user's own database: PostgreSQL, MySQL, MariaDB or SQLite."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from auditor.connectors.base.mapped_field import MappedOptions
from auditor.connectors.base.mapping import RecordsSpec, build_mappers, with_mappers
from auditor.connectors.base.probes import Probe
from auditor.connectors.vendor import ConnectorContext, Variable, Vendor
from auditor.model.reading import Connector
from auditor.model.records import Record
from auditor.model.validation import Duration

Query = Annotated[str, Field(min_length=1), AfterValidator(lambda sql: sql.rstrip("; \t\r\n"))]


class SqlRecords(RecordsSpec):
    table: str | None = Field(default=None, min_length=1)
    query: Query | None = None

    @model_validator(mode="after")
    def _check_origin(self) -> Self:
        if (self.table is None) == (self.query is None):
            raise ValueError("give either table or query")
        return self

    @property
    def origin(self) -> str:
        """Where the rows come from, for messages."""
        return f"the table {self.table}" if self.table else "its query"


class SqlOptions(MappedOptions):
    base_url: str = "http://127.0.0.1"  # No HTTP is sent.
    url_env: Variable
    as_of: Query | None = None  # for a copy: a query for the time up to which it is complete
    max_age: Duration = timedelta(days=2)
    records: dict[str, SqlRecords] = Field(min_length=1)


def _configure(options: SqlOptions, types: Mapping[str, type[Record]]) -> Vendor:
    mappers = build_mappers(options.records, types, options)

    def connect(options: SqlOptions, context: ConnectorContext) -> Connector:
        from auditor.connectors.sql.connector import SqlDatabase

        return SqlDatabase(options, mappers, context)

    def probes(options: SqlOptions, context: ConnectorContext, now: datetime) -> Iterator[Probe]:
        from auditor.connectors.sql.probes import probes

        return probes(mappers, options, context, now)

    return with_mappers(SQL, mappers, connect=connect, probes=probes)


SQL = Vendor(serves=(), options=SqlOptions, configure=_configure)
