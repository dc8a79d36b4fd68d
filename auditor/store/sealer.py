"""Watching a connection's writes, and adding the links that seal them."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from auditor.store.chain import MAX_ROWS, Changes, Table, TableChanges, append_link

# The table's number, the row's locator or None if this is its old state, and then the row.
_Write = tuple[Any, ...]


class Sealer:
    """Temporary triggers report each write to it."""

    def __init__(self, db: sqlite3.Connection, tables: Sequence[Table]) -> None:
        self.run_id: int | None = None  # set by the transaction that finishes a run
        self.removal: int | None = None  # set by the transaction that erases or prunes
        self.sign: Callable[[str], bytes] | None = None  # given each new link's hash
        self._db, self._tables = db, tables
        self._writes: list[_Write] | None = None
        self._in_savepoint = False
        db.execute("PRAGMA recursive_triggers = ON")  # or REPLACE would fire no DELETE trigger
        db.create_function("on_write", -1, self._on_write)
        for number, table in enumerate(tables):
            for trigger in _triggers(number, table):
                db.execute(f"CREATE TEMP TRIGGER {trigger}")

    def _on_write(self, *write: Any) -> None:
        writes = self._writes
        assert writes is not None, "a write outside a transaction"
        writes.append(write)
        # A link never ends with an old state, which may be the first half of an update.
        if len(writes) >= MAX_ROWS and not self._in_savepoint:
            unfinished = [writes.pop()] if write[1] is None else []
            self._seal(writes, None)
            writes[:] = unfinished

    def _seal(self, writes: list[_Write], run_id: int | None) -> None:
        by_table = defaultdict(list)
        for write in writes:
            by_table[write[0]].append(write)
        changed = {}
        for number, own in by_table.items():
            changes = _changes(self._tables[number], own)
            if changes.before or changes.after:
                changed[self._tables[number].name] = changes
        if changed:
            append_link(self._db, Changes(changed, removal=self.removal), run_id, self.sign)

    @contextmanager
    def sealing(self) -> Iterator[None]:
        self._writes, self.run_id, self.removal = [], None, None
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


def _triggers(number: int, table: Table) -> Iterator[str]:
    old, new = (", ".join(f'{row}."{c}"' for c in table.columns) for row in ("old", "new"))
    report_old = f"SELECT on_write({number}, NULL, {old});"
    locator = f"new.{table.locator}" if table.locator else "0"
    report_new = f"SELECT on_write({number}, {locator}, {new});"
    name, on = f"seal_{table.name}", f"ON main.{table.name}"
    sealed = ", ".join(f'"{column}"' for column in table.columns)
    yield f"{name}_insert AFTER INSERT {on} BEGIN {report_new} END"
    yield f"{name}_delete AFTER DELETE {on} BEGIN {report_old} END"
    yield (
        f"{name}_update AFTER UPDATE OF {sealed} {on} WHEN ({old}) IS NOT ({new})"
        f" BEGIN {report_old} {report_new} END"
    )


def _changes(table: Table, writes: list[_Write]) -> TableChanges:
    """Each row's first state and its last, where those differ."""
    locators = [write[1] for write in writes]
    hashes = table.hashes([write[2:] for write in writes])
    if None not in locators:
        return TableChanges.inserting(hashes, locators)
    first: dict[_Write, bytes] = {}
    last: dict[_Write, tuple[bytes, int]] = {}
    for write, locator, hash in zip(writes, locators, hashes, strict=True):
        key = write[2 : 2 + table.key_length]
        first.setdefault(key, hash if locator is None else b"")
        last[key] = (b"", 0) if locator is None else (hash, locator)
    states = zip(first.values(), last.values(), strict=True)
    return TableChanges.of((before, *after) for before, after in states if before != after[0])
