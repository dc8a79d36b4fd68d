"""PostgreSQL, through psycopg."""

import math
from contextlib import AbstractContextManager
from datetime import datetime

from sqlalchemy import Connection, text

from auditor.connectors.sql.dialect import Dialect
from auditor.model.errors import ReadError
from auditor.rows.json_text import VERBATIM

# With row_security off, a query that a policy would filter fails instead of hiding rows.
# Every cursor is read to its end, so its plan should not favour the first rows.
# A timeout does not stop JIT compilation, and would cancel the statement after it instead.
_SETTINGS = text(
    "SELECT set_config('statement_timeout', :milliseconds, true),"
    " set_config('row_security', 'off', true), set_config('cursor_tuple_fraction', '1', true),"
    " set_config('extra_float_digits', '1', true), set_config('DateStyle', 'ISO', true),"
    " set_config('jit', 'off', true)"
)
_REPLAYED = text("SELECT pg_is_in_recovery(), pg_last_xact_replay_timestamp()")
_WRITE_RIGHTS = text("""
    SELECT 'the rights of a superuser' FROM pg_roles WHERE rolname = current_user AND rolsuper
    UNION ALL
    SELECT 'write access to ' || c.oid::regclass::text
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'f') AND n.nspname !~ '^(pg_|information_schema$)'
      AND EXISTS (
        SELECT FROM pg_roles r WHERE pg_has_role(r.oid, 'MEMBER') AND (
          has_table_privilege(r.oid, c.oid, 'DELETE, TRUNCATE')
          OR has_any_column_privilege(r.oid, c.oid, 'INSERT, UPDATE')))
""")


class Postgresql(Dialect):
    driver = "postgresql+psycopg"
    extra = "postgresql"
    refusals = ("invalid input value for enum", "cannot contain NUL", "has no equivalent in")
    remedies = {
        "row-level security": "hidden rows would seem absent, so give the account BYPASSRLS",
        "statement timeout": "add an index or raise timeout",
        "permission denied": "grant the account SELECT",
    }

    def connect(self) -> Connection:
        seconds = math.ceil(self._timeout)
        engine = self._engine(
            connect_args={
                "connect_timeout": seconds,
                "keepalives_idle": seconds,
                "tcp_user_timeout": 2000 * seconds,
                "client_encoding": "utf8",
                "prepare_threshold": None,  # A pooler may not keep prepared statements.
                "fallback_application_name": "auditor",
            },
            json_deserializer=lambda data: VERBATIM.decode(bytes(data).decode()),
            isolation_level="REPEATABLE READ",
            execution_options={"postgresql_readonly": True},
        )
        return engine.connect()

    def begin(self, connection: Connection) -> None:
        connection.execute(_SETTINGS, {"milliseconds": str(math.ceil(1000 * self._timeout))})

    def guarded(self, connection: Connection) -> AbstractContextManager[object]:
        return connection.begin_nested()

    def replicated_until(self, connection: Connection, now: datetime) -> datetime | None:
        is_replica, replayed = connection.execute(_REPLAYED).one()
        if not is_replica:
            return None
        if not isinstance(replayed, datetime):
            raise ReadError("it is a replica that has replayed no write yet, so its lag is unknown")
        return replayed

    def write_rights(self, connection: Connection) -> list[str]:
        return list(connection.scalars(_WRITE_RIGHTS))
