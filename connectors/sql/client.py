"""The reads of a user's database. Each passes through the transport, to be recorded or replayed."""

from collections.abc import Callable, Collection
from datetime import datetime
from hashlib import sha256
from typing import Any

from msgspec import json

from auditor.connectors.base.mapping import Mapper
from auditor.connectors.sql import SqlOptions
from auditor.connectors.sql.answer import Answer
from auditor.connectors.sql.reader import Reader
from auditor.connectors.sql.snapshot import Snapshot
from auditor.connectors.sql.table import Table
from auditor.connectors.vendor import ConnectorContext
from auditor.model.errors import ReadError
from auditor.model.records import Record
from auditor.model.time import Period


class Client:
    def __init__(self, options: SqlOptions, context: ConnectorContext) -> None:
        self._options, self._context = options, context
        self._snapshot: Snapshot | None = None
        self._readers: dict[Mapper, Reader] = {}

    def begin(self, now: datetime) -> datetime | None:
        """Take the snapshot. For a replica or a copy, return how far it is complete."""

        def begin() -> datetime | None:
            self._snapshot = Snapshot(self._options, self._context.environ, self._context.folder)
            self._context.wire.resources.callback(self._snapshot.close)
            return self._snapshot.begin(now)

        as_of: datetime | None = self._context.wire.ask("snapshot", begin, datetime | None)
        return as_of

    def by_key(
        self, mapper: Mapper, key: str, values: Collection[str], period: Period
    ) -> Answer[Record]:
        question = [key, sorted(values), period]
        return self._ask(mapper, question, lambda reader: reader.by_key(key, values, period))

    def by_time(self, mapper: Mapper, period: Period) -> Answer[Record]:
        return self._ask(mapper, [period], lambda reader: reader.by_time(period))

    def _ask(
        self, mapper: Mapper, question: list[Any], read: Callable[[Reader], Answer[Record]]
    ) -> Answer[Record]:
        """An answer is only replayed to the same question, under the same mapping."""
        name = mapper.type.type_name
        spec = self._options.records[name]
        notation = self._options.model_dump(include={"timezone", "date_order", "decimal_mark"})
        settings = [spec.model_dump(exclude_defaults=True), notation]
        digest = sha256(json.encode([settings, question], enc_hook=str)).hexdigest()[:16]

        def live() -> Answer[Record]:
            assert self._snapshot
            try:
                if mapper not in self._readers:
                    table = Table(self._snapshot, spec, mapper, self._options.timezone)
                    self._readers[mapper] = Reader(table, mapper)
                return read(self._readers[mapper])
            except ReadError as error:
                raise ReadError(f"{spec.origin}: {error}") from None

        answer_type = Answer[mapper.type]  # type: ignore[name-defined]
        answer: Answer[Record] = self._context.wire.ask(f"{name}/{digest}", live, answer_type)
        return answer
