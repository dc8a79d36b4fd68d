"""The hash chain. Each transaction adds a link, with the hashes of the rows that it changed.

A link gives each row's hash before and after, so a later run cannot hide an edit. It holds no text
from any row, so erasing a name never has to change it.
"""

import sqlite3
from collections.abc import Callable, Iterable, Sequence
from hashlib import sha256
from itertools import accumulate, count, pairwise
from typing import Any, NamedTuple

from msgspec import Struct, msgpack

Row = Sequence[Any]
HASH_LENGTH = 16  # bytes, of a row's hash
MAX_ROWS = 20_000  # in one link, so that a large transaction is not held in memory
# The hash of every link of format 2 ends so. Only links of format 1 are ever rewritten, and this
# keeps a forger from passing off a later link as one of those.
FORMAT_2_ENDING = "00000002"
pack = msgpack.Encoder().encode


class Table(NamedTuple):
    name: str
    columns: list[str]  # the key, then the other columns of format 1, then those in `added`
    key_length: int
    added: dict[str, Any]  # the columns that came after format 1, with their defaults
    locator: str | None  # a column of integers, by which the rows of a link can be found again

    @property
    def select(self) -> str:
        listed = ", ".join(name if name == "rowid" else f'"{name}"' for name in self.columns)
        return f"SELECT {listed} FROM main.{self.name}"

    def hashes(self, rows: Iterable[Row]) -> list[bytes]:
        """The key and the columns of format 1 are hashed by position, and later columns by name.

        A later column is left out while it has its default. So adding a column changes no stored
        row's hash, and any edit of that column does.
        """
        name, original = self.name, len(self.columns) - len(self.added)
        if not self.added:
            return [sha256(pack((name, row))).digest()[:HASH_LENGTH] for row in rows]
        later = [(c, self.columns.index(c), default) for c, default in sorted(self.added.items())]
        hashes = []
        for row in rows:
            hashed = [name, row[:original]]
            for column, place, default in later:
                if row[place] != default:
                    hashed.append((column, row[place]))
            hashes.append(sha256(pack(hashed)).digest()[:HASH_LENGTH])
        return hashes


class TableChanges(Struct, array_like=True, omit_defaults=True):
    """The hashes of one table's changed rows. The updated rows come first, in the same order."""

    after: bytes  # of the rows that were updated or inserted
    steps: list[int]  # from the locator of each of those rows to that of the next
    before: bytes = b""  # of the rows that were updated or deleted
    updated: int = 0

    def __post_init__(self) -> None:
        is_whole = len(self.after) == len(self.steps) * HASH_LENGTH
        if not is_whole or not 0 <= self.updated <= len(self.steps) or self.deleted < 0:
            raise ValueError("the counts do not fit the hashes")

    @classmethod
    def of(cls, changes: Iterable[tuple[bytes, bytes, int]]) -> "TableChanges":
        """Each change is a row's hashes before and after, empty for none, and its locator."""
        ordered = sorted(changes, key=lambda change: not (change[0] and change[1]))
        return cls(
            after=b"".join(after for _, after, _ in ordered),
            steps=_steps([locator for _, after, locator in ordered if after]),
            before=b"".join(before for before, _, _ in ordered),
            updated=sum(1 for before, after, _ in ordered if before and after),
        )

    @classmethod
    def inserting(cls, hashes: Sequence[bytes], locators: Sequence[int]) -> "TableChanges":
        return cls(b"".join(hashes), _steps(locators))

    @property
    def locators(self) -> list[int]:
        return list(accumulate(self.steps))

    @property
    def deleted(self) -> int:
        return len(self.before) // HASH_LENGTH - self.updated


def _steps(locators: Sequence[int]) -> list[int]:
    """A small number takes one byte."""
    return [later - earlier for earlier, later in pairwise([0, *locators])]


def split_hashes(joined: bytes) -> list[bytes]:
    return [joined[start : start + HASH_LENGTH] for start in range(0, len(joined), HASH_LENGTH)]


class Changes(Struct, omit_defaults=True):
    """What a link holds."""

    tables: dict[str, TableChanges] = {}
    baseline: int | None = None  # which part of a baseline it is, counting from 0
    removal: int | None = None  # the row of `removals` whose decision it carries out
    format_1: bool = False  # whether this is a link of format 1, without the keys of its rows
    format_1_digest: bytes | None = None  # of all those links, in the link that follows them


def link_hash(previous: str, run_id: int | None, packed: bytes, format_1: bool = False) -> str:
    hash = sha256(pack((previous, run_id, packed))).hexdigest()
    return hash if format_1 else hash[: -len(FORMAT_2_ENDING)] + FORMAT_2_ENDING


def head(db: sqlite3.Connection) -> str:
    last = db.execute("SELECT hash FROM chain ORDER BY id DESC LIMIT 1").fetchone()
    return str(last[0]) if last else ""


def is_signed(db: sqlite3.Connection) -> bool:
    """Whether the last run that finished signed its work."""
    sql = "SELECT signature FROM chain WHERE run_id IS NOT NULL ORDER BY run_id DESC LIMIT 1"
    return any(signature for (signature,) in db.execute(sql))


def append_link(
    db: sqlite3.Connection,
    changes: Changes,
    run_id: int | None = None,
    sign: Callable[[str], bytes] | None = None,
) -> None:
    packed = pack(changes)
    hash = link_hash(head(db), run_id, packed)
    db.execute(
        "INSERT INTO chain (run_id, changes, hash, signature) VALUES (?, ?, ?, ?)",
        (run_id, packed, hash, sign(hash) if sign else None),
    )


def append_baseline(db: sqlite3.Connection, tables: Sequence[Table]) -> None:
    """Seal every row as if it were new, so that it can be verified without the earlier links."""
    parts = count()
    for table in tables:
        rows = db.execute(table.select.replace("SELECT", f"SELECT {table.locator or 0},", 1))
        while batch := rows.fetchmany(MAX_ROWS):
            hashes = table.hashes(row[1:] for row in batch)
            sealed = TableChanges.inserting(hashes, [row[0] for row in batch])
            append_link(db, Changes({table.name: sealed}, baseline=next(parts)))
