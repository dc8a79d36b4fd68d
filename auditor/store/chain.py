"""The hash chain. Each transaction adds a link, with the hashes of the rows that it changed.

A change gives the row's hash before and after, so a later run cannot hide an edit.
"""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from hashlib import sha256
from itertools import count, islice
from typing import Any, NamedTuple

from msgspec import msgpack

# The table's name, the row's key if it is new, and its hashes before and after; empty for none.
Change = tuple[str, Sequence[Any] | None, bytes, bytes]
_MAX_WRITES = 20_000  # in one link, so that a large transaction is not held in memory
BASELINE = "baseline"  # in place of a table's name, in the first change of a baseline's links
_pack = msgpack.Encoder().encode


class Table(NamedTuple):
    name: str
    columns: list[str]  # the key, then the other columns of format 1, then those in `added`
    key_length: int
    added: dict[str, Any]  # the columns that came after format 1, with their defaults

    @property
    def select(self) -> str:
        listed = ", ".join(name if name == "rowid" else f'"{name}"' for name in self.columns)
        return f"SELECT {listed} FROM main.{self.name}"

    def hash(self, row: Sequence[Any]) -> bytes:
        """The key and the columns of format 1 are hashed by position, and later columns by name.

        A later column is left out while it has its default. So adding a column changes no stored
        row's hash, and any edit of that column does.
        """
        hashed: tuple[Any, ...] = (self.name, row)
        if self.added:
            original, later = row[: -len(self.added)], row[-len(self.added) :]
            named = sorted(
                (column, value)
                for (column, default), value in zip(self.added.items(), later, strict=True)
                if value != default
            )
            hashed = (self.name, original, *named)
        return sha256(_pack(hashed)).digest()[:16]


def link_hash(previous: str, run_id: int | None, changes: bytes) -> str:
    return sha256(_pack((previous, run_id, changes))).hexdigest()


def head(db: sqlite3.Connection) -> str:
    last = db.execute("SELECT hash FROM chain ORDER BY id DESC LIMIT 1").fetchone()
    return str(last[0]) if last else ""


def is_signed(db: sqlite3.Connection) -> bool:
    """Whether the last run that finished signed its work."""
    sql = "SELECT signature FROM chain WHERE run_id IS NOT NULL ORDER BY run_id DESC LIMIT 1"
    return any(signature for (signature,) in db.execute(sql))


def _append(
    db: sqlite3.Connection,
    changes: Sequence[Change],
    run_id: int | None = None,
    sign: Callable[[str], bytes] | None = None,
) -> None:
    packed = _pack(changes)
    hash = link_hash(head(db), run_id, packed)
    db.execute(
        "INSERT INTO chain (run_id, changes, hash, signature) VALUES (?, ?, ?, ?)",
        (run_id, packed, hash, sign(hash) if sign else None),
    )


def append_baseline(db: sqlite3.Connection, tables: Sequence[Table]) -> None:
    """Seal every row as if it were new, so that it can be verified without the earlier links."""
    changes: Iterator[Change] = (
        (table.name, row[: table.key_length], b"", table.hash(row))
        for table in tables
        for row in db.execute(table.select)
    )
    for part in count():
        if not (batch := list(islice(changes, _MAX_WRITES))):
            return
        _append(db, [(BASELINE, [part], b"", b""), *batch])


class Sealer:
    """Adds links for a connection's writes, which temporary triggers report to it."""

    def __init__(self, db: sqlite3.Connection, tables: Sequence[Table]) -> None:
        self.run_id: int | None = None  # set by the transaction that finishes a run
        self.sign: Callable[[str], bytes] | None = None  # given each new link's hash
        self._db, self._tables = db, tables
        self._writes: list[tuple[Any, ...]] | None = None
        self._in_savepoint = False
        db.execute("PRAGMA recursive_triggers = ON")  # or REPLACE would fire no DELETE trigger
        db.create_function("on_write", -1, self._on_write)
        for number, table in enumerate(tables):
            old, new = (", ".join(f'{row}."{c}"' for c in table.columns) for row in ("old", "new"))
            report_old = f"SELECT on_write(0, {number}, {old});"
            report_new = f"SELECT on_write(1, {number}, {new});"
            sealed = ", ".join(f'"{column}"' for column in table.columns)
            for event, action in {
                "INSERT": f"BEGIN {report_new} END",
                "DELETE": f"BEGIN {report_old} END",
                f"UPDATE OF {sealed}": (
                    f"WHEN ({old}) IS NOT ({new}) BEGIN {report_old} {report_new} END"
                ),
            }.items():
                name = f"seal_{table.name}_{event.split()[0]}"
                trigger = f"{name} AFTER {event} ON main.{table.name}"
                db.execute(f"CREATE TEMP TRIGGER {trigger} {action}")

    def _on_write(self, *write: Any) -> None:
        """`write` is 1 for a new state or 0 for an old one, the table's number, and the row."""
        assert self._writes is not None, "a write outside a transaction"
        self._writes.append(write)
        if len(self._writes) >= _MAX_WRITES and not self._in_savepoint:
            self._seal(self._writes, None)

    def _seal(self, writes: list[tuple[Any, ...]], run_id: int | None) -> None:
        if changes := self._changes(writes):
            _append(self._db, changes, run_id, self.sign)
        writes.clear()

    @contextmanager
    def sealing(self) -> Iterator[None]:
        self._writes, self.run_id = [], None
        try:
            yield
            self._seal(self._writes, self.run_id)
        finally:
            self._writes = None

    @contextmanager
    def part(self) -> Iterator[None]:
        """For a savepoint, whose writes are undone if it fails."""
        assert self._writes is not None
        mark, self._in_savepoint = len(self._writes), True
        try:
            yield
        except Exception:
            del self._writes[mark:]
            raise
        finally:
            self._in_savepoint = False

    def _changes(self, writes: list[tuple[Any, ...]]) -> list[Change]:
        """Each row's first state and its last, where those differ."""
        first: dict[tuple[Any, ...], tuple[Any, ...] | None] = {}
        last: dict[tuple[Any, ...], tuple[Any, ...] | None] = {}
        for write in writes:
            is_new_state, table, row = write[0], self._tables[write[1]], write[2:]
            key = write[1 : 2 + table.key_length]  # the table's number, then the row's key
            first.setdefault(key, None if is_new_state else row)
            last[key] = row if is_new_state else None
        changes: list[Change] = []
        for key, before, after in zip(first, first.values(), last.values(), strict=True):
            if before != after:
                table = self._tables[key[0]]
                old_hash = table.hash(before) if before else b""
                new_hash = table.hash(after) if after else b""
                changes.append((table.name, None if before else key[1:], old_hash, new_hash))
        return changes
