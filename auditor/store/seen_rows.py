"""The records and keys that judging from what is stored has looked at, in temporary tables."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from auditor.model.claims import Claim
from auditor.store.database import ONE_ACTION, Database, Queries


class SeenRows(Queries):
    """Use it within `noting_seen_rows`."""

    def records_as_stored(self, stream: int) -> Iterator[Any]:
        """Each one's row, body and last reading, in the order in which they were first stored."""
        sql = "SELECT row, body, last_read FROM records WHERE +stream = ? ORDER BY row"
        return self._db.execute(sql, (stream,))

    def is_stale(self, claim: Claim) -> bool:
        sql = f"findings WHERE {ONE_ACTION} AND stale"
        return self._db.exists(sql, claim.action_id, claim.agent)

    def add(
        self,
        windows: Iterable[tuple[int, ...]],
        records: Iterable[int],
        keys: Iterable[tuple[int, str, str]],
    ) -> None:
        """Each window and each key begins with the number of its stream."""
        db = self._db
        db.execute("SAVEPOINT watched")  # Outside a transaction, each row would be one.
        in_window = "SELECT row FROM records WHERE stream = ? AND at BETWEEN ? AND ?"
        db.executemany(f"INSERT OR IGNORE INTO seen {in_window}", windows)
        db.executemany("INSERT OR IGNORE INTO seen VALUES (?)", zip(sorted(records)))
        db.executemany("INSERT OR IGNORE INTO consulted VALUES (?, ?, ?)", keys)
        db.execute("RELEASE watched")

    def clear(self) -> None:
        self._db.execute("DELETE FROM seen")
        self._db.execute("DELETE FROM consulted")


@contextmanager
def noting_seen_rows(db: Database) -> Iterator[None]:
    with (
        db.temporary_table("seen", "(row INTEGER PRIMARY KEY)"),
        db.temporary_table("consulted", "(stream, key, value, UNIQUE (stream, key, value))"),
        _with_released_matches(db),
    ):
        yield


@contextmanager
def _with_released_matches(db: Database) -> Iterator[None]:
    """Within the block, void claims seem still to be matched to the records that they released."""
    if db.exists("released"):
        columns = "action, selection, record, strength"
        db.execute(
            f"CREATE TEMP VIEW backing AS SELECT {columns} FROM main.backing UNION ALL"
            f" SELECT {columns} FROM released JOIN actions ON id = action WHERE void"
        )
    yield
    db.execute("DROP VIEW IF EXISTS temp.backing")
