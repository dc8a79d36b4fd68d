"""tau-bench's tables in SQLite: a column for each key of a row, with JSON for what is nested."""

import json
import sqlite3
from contextlib import contextmanager

from tests.harness import DAY, T0

# These keys appear only once a tool has written them.
_LATER_COLUMNS = {
    "orders": [
        *("cancel_reason", "return_items", "return_payment_method_id", "exchange_items"),
        *("exchange_new_items", "exchange_payment_method_id", "exchange_price_difference"),
    ],
    "reservations": ["status"],
}
_LOADED_AT = T0 - 30 * DAY


class Database:
    """Each table also has `id`, and an `updated_at` that is set whenever a row is written."""

    def __init__(self, path, tables):
        self.url, self._tables = f"sqlite:///{path}", tables
        self._db = sqlite3.connect(path)
        self._db.execute("PRAGMA synchronous = OFF")
        for table, rows in tables.items():
            keys = {key: None for row in rows.values() for key in row}
            columns = ", ".join([*keys, *_LATER_COLUMNS.get(table, ())])
            self._db.execute(f"CREATE TABLE {table} (id TEXT PRIMARY KEY, updated_at, {columns})")
        self._write(tables, _LOADED_AT)

    @contextmanager
    def with_rows(self, written):
        """For the length of the block, the database is as a run left it."""
        self._write(written, T0)
        yield
        for table, rows in written.items():
            self._db.executemany(f"DELETE FROM {table} WHERE id = ?", [(id,) for id in rows])
            first = self._tables[table]
            self._write({table: {id: first[id] for id in rows if id in first}}, _LOADED_AT)

    def _write(self, tables, at):
        with self._db:
            for table, rows in tables.items():
                for id, row in rows.items():
                    cells = [
                        json.dumps(v) if isinstance(v, dict | list) else v for v in row.values()
                    ]
                    columns, marks = ", ".join(row), ", ".join("?" * len(row))
                    sql = f"REPLACE INTO {table} (id, updated_at, {columns}) VALUES (?, ?, {marks})"
                    self._db.execute(sql, [id, at.isoformat(), *cells])
