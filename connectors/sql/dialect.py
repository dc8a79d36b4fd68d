"""What each kind of database must provide."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar

from sqlalchemy import URL, ColumnElement, Connection, Engine, NullPool, create_engine

from auditor.model.time import Period


class Dialect(ABC):
    driver: ClassVar[str]  # as SQLAlchemy names it
    extra: ClassVar[str] = ""  # the extra of this package that installs the driver
    has_typed_columns: ClassVar[bool] = True  # whether a column's values all have one type
    has_accounts: ClassVar[bool] = True
    remedies: ClassVar[Mapping[str, str]] = {}  # by a phrase of the database's error
    # Phrases of the errors for a value that a column cannot be compared with.
    refusals: ClassVar[tuple[str, ...]] = ()

    def __init__(self, url: URL, timeout: float, folder: Path) -> None:
        self._url, self._timeout, self._folder = url.set(drivername=self.driver), timeout, folder

    @abstractmethod
    def connect(self) -> Connection: ...

    @abstractmethod
    def begin(self, connection: Connection) -> None:
        """Begin a read-only transaction, with one snapshot and a limit on each statement's time."""

    @abstractmethod
    def write_rights(self, connection: Connection) -> list[str] | None:
        """What the account may do besides reading, or None if that cannot be told."""

    def replicated_until(self, connection: Connection, now: datetime) -> datetime | None:
        """For a replica, the time up to which it has its primary's writes."""
        return None

    def guarded(self, connection: Connection) -> AbstractContextManager[object]:
        """Surround one statement, so that it ends in time and its failure spares the snapshot."""
        return nullcontext()

    def text_time_filter(
        self, column: ColumnElement[Any], period: Period
    ) -> ColumnElement[bool] | None:
        """A condition that is true of any text that may be a time in the period."""
        return None

    def _engine(self, **options: Any) -> Engine:
        return create_engine(self._url, poolclass=NullPool, hide_parameters=True, **options)
