"""One read-only transaction on a user's database. Its errors never hold the password."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from sqlalchemy import (
    URL,
    Connection,
    FromClause,
    Result,
    Select,
    Subquery,
    literal_column,
    make_url,
    select,
    text,
)
from sqlalchemy.exc import ArgumentError, DBAPIError, SQLAlchemyError

from auditor.connectors.base.mapped_field import BY_SOURCE
from auditor.connectors.sql import SqlOptions
from auditor.connectors.sql.cells import plain_value
from auditor.connectors.sql.dialect import Dialect
from auditor.connectors.sql.mysql import Mysql
from auditor.connectors.sql.postgresql import Postgresql
from auditor.connectors.sql.sqlite import Sqlite
from auditor.model.errors import ReadError
from auditor.model.parsing import parse_time

_DIALECTS: dict[str, type[Dialect]] = {
    "postgresql": Postgresql,
    "postgres": Postgresql,
    "mysql": Mysql,
    "mariadb": Mysql,
    "sqlite": Sqlite,
}
_SECOND_AT_SIGN = re.compile(r"[\w+]+://[^:/]*:[^@]*@.*@")
_ROWS_PER_FETCH = 5000
_LONGEST_ERROR = 300


class RefusedValueError(ReadError):
    """A statement failed because of one of the values that it looked for."""


def as_subquery(query: str) -> Subquery:
    """The user's SQL, in which a colon is no parameter, and whose last line may be a comment."""
    return text(query.replace(":", r"\:") + "\n").columns().subquery("source")


def _all_of(source: FromClause) -> Select[Any]:
    return select(literal_column("*")).select_from(source)


def _parse_url(variable: str, environ: Mapping[str, str]) -> URL:
    written = environ.get(variable, "").strip()
    if not written:
        raise ReadError(f"it has no address; set {variable} to the database's URL")
    try:
        url = make_url(written)
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in _DIALECTS:
        raise ReadError(
            f"{variable} is not a database's URL; write it like"
            " postgresql://USER:PASSWORD@HOST/NAME, mysql://USER:PASSWORD@HOST/NAME or sqlite:///FILE"
        )
    # The rest of the password would be taken for the host, and be sent to a name server.
    if _SECOND_AT_SIGN.match(written):
        raise ReadError(f"{variable} has a second @; write one in a password or an option as %40")
    return url


class Snapshot:
    """Connects only once, because a second connection would see other data."""

    def __init__(self, options: SqlOptions, environ: Mapping[str, str], folder: Path) -> None:
        self._options = options
        url = _parse_url(options.url_env, environ)
        passwords = (v for k, vs in url.normalized_query.items() if "pass" in k for v in vs)
        self._passwords = list(filter(None, (url.password, *passwords)))
        self.dialect = _DIALECTS[url.get_backend_name()](url, options.timeout, folder)
        self._connection: Connection | None = None

    def begin(self, now: datetime) -> datetime | None:
        """Take the snapshot. For a replica or a copy, return how far it is complete."""
        with self._explaining():
            try:
                connection = self._connection = self.dialect.connect()
            except ImportError:
                extra = self.dialect.extra
                raise ReadError(
                    f"its driver is missing; install auditor again with the extra {extra},"
                    f" which in a clone is '.[{extra}]'"
                ) from None
            except (TypeError, ValueError, OSError):
                variable = self._options.url_env
                raise ReadError(f"the driver does not accept an option in {variable}") from None
            as_of = None
            if not self._options.as_of:
                # This is asked first, so the snapshot holds at least as much as the answer says.
                as_of = self.dialect.replicated_until(connection, now)
                connection.rollback()
            self.dialect.begin(connection)
        return self._stated_time(self._options.as_of) if self._options.as_of else as_of

    def _stated_time(self, query: str) -> datetime:
        rows = self.rows(_all_of(as_subquery(query)).limit(2))
        if len(rows) != 1 or len(rows[0]) != 1 or rows[0][0] is None:
            raise ReadError("as_of must give one time, in one row and one column")
        try:
            return parse_time(str(plain_value(rows[0][0])), self._options.timezone, BY_SOURCE)
        except ValueError as error:
            raise ReadError(f"as_of: {error}") from None

    def column_names(self, source: FromClause) -> list[str]:
        with self.executing(_all_of(source).limit(0)) as result:
            return list(result.keys())

    def rows(self, statement: Select[Any]) -> Sequence[Sequence[Any]]:
        with self.executing(statement) as result:
            return result.all()

    def write_rights(self) -> list[str] | None:
        assert self._connection
        with self._explaining():
            return self.dialect.write_rights(self._connection)

    @contextmanager
    def executing(self, statement: Select[Any]) -> Iterator[Result[Any]]:
        """Streaming also makes PostgreSQL refuse a query that holds a second statement."""
        connection = self._connection
        if connection is None or connection.invalidated:
            raise ReadError("the connection was lost")
        streaming = statement.execution_options(yield_per=_ROWS_PER_FETCH)
        guard = self.dialect.guarded
        with self._explaining(), guard(connection), connection.execute(streaming) as result:
            yield result

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except SQLAlchemyError as error:
            message = self._describe(error)
            if any(phrase in message for phrase in self.dialect.refusals):
                raise RefusedValueError(message) from None
            raise ReadError(message) from None

    def _describe(self, error: SQLAlchemyError) -> str:
        """The driver's own words. SQLAlchemy's would add the statement and a link."""
        cause = error.orig if isinstance(error, DBAPIError) and error.orig else error
        message = str(cause.args[-1]) if cause.args else type(cause).__name__
        for password in self._passwords:
            message = message.replace(password, "[password]")
        message = message.strip().partition("\n")[0][:_LONGEST_ERROR].rstrip(".")
        remedies = (remedy for sign, remedy in self.dialect.remedies.items() if sign in message)
        return "; ".join([message or "the connection was lost", *remedies])

    def close(self) -> None:
        if self._connection is not None:
            with suppress(SQLAlchemyError):
                self._connection.close()
            self._connection = None
