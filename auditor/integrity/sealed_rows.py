"""Comparing the rows in the tables with those that the chain has sealed.

Each state of a row that the chain has sealed must have been replaced by a later link, or be in its
table now, and the table may hold nothing else. Sorting all the hashes shows any that break this.
`Verification` calls these checks while its temporary table `changes` lists the chain's changes.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from auditor.model.digests import DigestKey
from auditor.store.chain import Table
from auditor.store.database import Database
from auditor.store.schema import DIGEST_COLUMNS, our_tables

_APPEND_ONLY = (
    *("ledger", "history", "shared_texts", "reviews"),
    *("policies", "settings", "record_versions"),
)
# The columns that help a person to recognise a row, besides its key.
_KNOWN_BY = {"ledger": ["action_id"], "actions": ["action_id"], "records": ["id"]}
_OUTSIDE = "outside the auditor"


def rewritten_rows(db: Database, key: DigestKey | None) -> Iterator[str]:
    """The only change allowed to an append-only row is the migration's keying of its digests."""
    rewritten = db.execute(
        "SELECT link, name, before FROM changes WHERE before != x''"
        f" AND name IN ({', '.join('?' * len(_APPEND_ONLY))})",
        _APPEND_ONLY,
    ).fetchall()
    unkeyed = set(_hashes_before_keying(db, key)) if rewritten and key else set()
    for link, name, before in rewritten:
        if before not in unkeyed:
            row = msgspec.json.encode(_key_of(db, before)).decode()
            yield f"The {name} row {row} was changed by chain row {link}, but is append-only."


def _hashes_before_keying(db: Database, key: DigestKey) -> Iterator[bytes]:
    for table in our_tables():
        if table.name in _APPEND_ONLY and table.name in DIGEST_COLUMNS:
            for row in db.execute(table.select):
                plain = tuple(key.plain(v) if isinstance(v, str) else v for v in row)
                if plain != row:
                    yield table.hash(plain)


def unbalanced_rows(db: Database) -> Iterator[str]:
    """A hash counts 1 when it is sealed, and -1 when it is replaced or is found in its table."""
    with db.temporary_table("present", "(hash)"):
        for table in our_tables():
            hashes = ((table.hash(row),) for row in db.execute(table.select))
            db.executemany("INSERT INTO present VALUES (?)", hashes)
        totals = db.execute(
            "SELECT hash, sum(n), max(name), max(link) FROM ("
            " SELECT after AS hash, 1 AS n, name, NULL AS link FROM changes WHERE after != x''"
            " UNION ALL SELECT before, -1, name, link FROM changes WHERE before != x''"
            " UNION ALL SELECT hash, -1, NULL, NULL FROM present) GROUP BY hash HAVING sum(n)"
        ).fetchall()
    unsealed = {hash for hash, total, _, _ in totals if total < 0}
    for table in our_tables() if totals else ():
        missing = [hash for hash, total, name, _ in totals if total > 0 and name == table.name]
        yield from _changed_rows(db, table, missing, unsealed)
    for _, total, name, link in totals:
        if total < 0 and link:
            yield f"A row of {name} was added or edited {_OUTSIDE}, before chain row {link}."


def _changed_rows(
    db: Database, table: Table, missing: list[bytes], unsealed: set[bytes]
) -> Iterator[str]:
    """`missing` are sealed hashes that no row has, and `unsealed` are the reverse."""
    unsealed_rows = {
        row[: table.key_length]: _describe(table, row)
        for row in db.execute(table.select)
        if table.hash(row) in unsealed
    }
    has_key = " AND ".join(f"{column} = ?" for column in table.columns[: table.key_length])
    for key in (_key_of(db, hash) for hash in missing):
        if key in unsealed_rows:
            yield f"{unsealed_rows.pop(key)} was edited {_OUTSIDE}."
        elif len(key) != table.key_length:
            yield f"A row of {table.name} was changed {_OUTSIDE} more than once."
        elif row := db.execute(f"{table.select} WHERE {has_key}", key).fetchone():
            yield f"{_describe(table, row)} was edited {_OUTSIDE}, and written again since."
        else:
            yield f"{_describe(table, key)} was deleted {_OUTSIDE}."
    yield from (f"{row} was added or edited {_OUTSIDE}." for row in unsealed_rows.values())


def _key_of(db: Database, hash: bytes) -> tuple[Any, ...]:
    """The key of the row that was sealed with this hash. Only its first change gives that."""
    db.execute("CREATE INDEX IF NOT EXISTS temp.by_after ON changes (after)")
    found = db.execute(
        "WITH RECURSIVE states (hash) AS (VALUES (?) UNION SELECT before FROM states"
        " JOIN changes ON after = hash WHERE before != x'')"
        " SELECT key FROM states JOIN changes ON after = hash WHERE before = x''",
        (hash,),
    ).fetchone()
    key = found and msgspec.msgpack.decode(found[0])
    return tuple(key) if isinstance(key, list) else ()


def _describe(table: Table, row: Sequence[Any]) -> str:
    values = dict(zip(table.columns, row, strict=False))
    shown = [*table.columns[: table.key_length], *_KNOWN_BY.get(table.name, ())]
    return f"The {table.name} row ({', '.join(f'{c} {values[c]}' for c in shown if c in values)})"
