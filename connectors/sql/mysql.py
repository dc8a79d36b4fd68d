"""MySQL and MariaDB, through PyMySQL."""

import math
import re
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import Connection, text
from sqlalchemy.exc import DBAPIError

from auditor.connectors.sql.dialect import Dialect
from auditor.model.errors import ReadError

# By default a replica takes this long to notice that it has lost its primary, and reports no lag.
_UNNOTICED_LAG = timedelta(seconds=60)
_NEEDS_PRIVILEGE = 1227
_SIGNS_OF_A_REPLICA = text("SELECT @@read_only OR @@gtid_slave_pos != ''")
_GRANT = re.compile(r"GRANT (.+?) ON (\S+) TO ")
_READING_RIGHTS = re.compile(
    r"SELECT|USAGE|SHOW .*|PROCESS|REPLICATION (CLIENT|SLAVE)|(SLAVE|REPLICA|BINLOG) MONITOR"
)


class Mysql(Dialect):
    driver = "mysql+pymysql"
    extra = "mysql"
    refusals = ("Illegal mix of collations", "impossible for parameter", "Cannot convert string")
    remedies = {
        "execution was interrupted": "add an index or raise timeout",
        "command denied": "grant the account SELECT",
    }

    def connect(self) -> Connection:
        from pymysql.constants import FIELD_TYPE
        from pymysql.converters import conversions, convert_datetime

        def in_utc(written: str) -> Any:
            time = convert_datetime(written)
            return time.replace(tzinfo=UTC) if isinstance(time, datetime) else time

        # A TIMESTAMP comes in the session's zone, which is set to UTC. A DATETIME has no zone.
        converters = conversions | {FIELD_TYPE.TIMESTAMP: in_utc, FIELD_TYPE.BIT: int.from_bytes}
        seconds = math.ceil(self._timeout)
        arguments = {
            "conv": converters,
            "charset": "utf8mb4",
            "connect_timeout": seconds,
            "read_timeout": 2 * seconds,
        }
        return self._engine(connect_args=arguments, isolation_level="REPEATABLE READ").connect()

    def begin(self, connection: Connection) -> None:
        if _is_mariadb(connection):
            limit = f"max_statement_time = {self._timeout:f}"
        else:
            limit = f"max_execution_time = {math.ceil(1000 * self._timeout)}"
        # A server's own sql_select_limit would cut results short without a word.
        unlimited = f"sql_select_limit = {2**64 - 1}"
        connection.exec_driver_sql(f"SET SESSION time_zone = '+00:00', {unlimited}, {limit}")
        connection.exec_driver_sql("SET SESSION TRANSACTION READ ONLY")
        connection.exec_driver_sql("START TRANSACTION WITH CONSISTENT SNAPSHOT")

    def replicated_until(self, connection: Connection, now: datetime) -> datetime | None:
        is_mariadb = _is_mariadb(connection)
        statement = "SHOW ALL SLAVES STATUS" if is_mariadb else "SHOW REPLICA STATUS"
        try:
            channels = connection.exec_driver_sql(statement).mappings().all()
        except DBAPIError as error:
            if error.orig is None or error.orig.args[0] != _NEEDS_PRIVILEGE:
                raise
            # MySQL shows such an account no sign by which to tell a replica from a primary.
            if is_mariadb and not connection.scalar(_SIGNS_OF_A_REPLICA):
                return None
            privilege = "SLAVE MONITOR" if is_mariadb else "REPLICATION CLIENT"
            raise ReadError(
                f"it may be a replica, and the account cannot see its lag; grant {privilege}"
            ) from None
        column = "Seconds_Behind_Master" if is_mariadb else "Seconds_Behind_Source"
        lags = [channel[column] for channel in channels]
        if None in lags:
            raise ReadError("it is a replica whose replication has stopped")
        return now - timedelta(seconds=max(lags)) - _UNNOTICED_LAG if lags else None

    def write_rights(self, connection: Connection) -> list[str] | None:
        rights, has_roles = [], False
        for line in connection.exec_driver_sql("SHOW GRANTS").scalars():
            if grant := _GRANT.match(line):  # The rest of the line may hold a password's hash.
                granted = re.sub(r" \(.*?\)", "", grant[1]).split(", ")
                writing = [right for right in granted if not _READING_RIGHTS.fullmatch(right)]
                rights += [f"{right} on {grant[2]}" for right in writing]
            else:
                has_roles = True  # The rights of a role that is not active are not listed.
        return None if has_roles and not rights else rights


def _is_mariadb(connection: Connection) -> bool:
    return bool(getattr(connection.dialect, "is_mariadb", False))
