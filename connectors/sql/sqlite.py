"""SQLite: a file that is opened read-only."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, Connection, func, or_

from auditor.connectors.sql.dialect import Dialect
from auditor.model.errors import ReadError
from auditor.model.time import Period, iso

_STEPS_BETWEEN_CLOCK_READS = 100_000
_LARGEST_COPY = 1 << 30  # bytes
_TAKE_SNAPSHOT = "BEGIN", "SELECT count(*) FROM sqlite_master"


def _private_copy(original: sqlite3.Connection) -> sqlite3.Connection:
    """Copy the database to a temporary file, which SQLite deletes, and close the original."""
    with closing(original):
        for statement in _TAKE_SNAPSHOT:  # The backup itself would wait for a writer for ever.
            original.execute(statement).close()
        copy = sqlite3.connect("", isolation_level=None)
        original.backup(copy)
    return copy


class Sqlite(Dialect):
    driver = "sqlite"
    has_typed_columns = False
    has_accounts = False
    remedies = {
        "interrupted": "it ran out of time, so add an index or raise timeout",
        "locked": "a writer kept it for too long, so use WAL mode or raise timeout",
    }

    @property
    def _path(self) -> Path:
        return (self._folder / Path(self._url.database or "").expanduser()).absolute()

    def connect(self) -> Connection:
        if not self._url.database:
            raise ReadError("its URL names no file; write it like sqlite:///FILE, with 3 slashes")
        if not self._path.is_file():
            raise ReadError(f"there is no database file at {self._path}")
        return self._engine(creator=self._open).connect()

    def _open(self) -> sqlite3.Connection:
        uri = f"{self._path.as_uri()}?mode=ro"
        self._db = sqlite3.connect(uri, self._timeout, isolation_level=None, uri=True)
        # Outside WAL mode, an open snapshot would keep the user's own program from writing.
        [(journal,)] = self._db.execute("PRAGMA journal_mode")
        if journal != "wal" and self._path.stat().st_size <= _LARGEST_COPY:
            self._db = _private_copy(self._db)
        # Text that is not UTF-8 then spoils only its own field.
        self._db.text_factory = lambda data: data.decode(errors="surrogateescape")
        return self._db

    def begin(self, connection: Connection) -> None:
        connection.exec_driver_sql("PRAGMA query_only = ON")
        for statement in _TAKE_SNAPSHOT:
            connection.exec_driver_sql(statement).close()

    @contextmanager
    def guarded(self, connection: Connection) -> Iterator[None]:
        end = time.monotonic() + self._timeout
        self._db.set_progress_handler(lambda: time.monotonic() > end, _STEPS_BETWEEN_CLOCK_READS)
        yield

    def write_rights(self, connection: Connection) -> list[str]:
        return ["write permission on the file"] if os.access(self._path, os.W_OK) else []

    def text_time_filter(self, column: ColumnElement[Any], period: Period) -> ColumnElement[bool]:
        """julianday reads ISO 8601 with any offset, and is null for all other times."""
        day = func.julianday(column)
        start, end = (func.julianday(iso(bound)) for bound in period)
        return or_(day.is_(None), day.between(start, end), day < func.julianday("1970-01-02"))
