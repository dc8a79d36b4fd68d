"""The database's formats: the script that leads to each, and the tables that the chain seals."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import cache
from pathlib import Path

from auditor.store.chain import Table

FORMAT = 2
# Tables that are worked out from the sealed ones, to save work. The chain does not seal them.
# All but the index `record_keys` may be emptied, all at once, which only costs time.
DERIVED_TABLES = (
    *("record_keys", "schedule", "changed_records"),
    *("dependency_kinds", "dependencies", "claim_dependencies"),
    *("used_records", "used_claims", "used_keys", "used_periods", "uses_noted"),
)
# Columns of sealed tables that the chain does not seal, as is so of every generated column. A
# column of format 1 cannot be listed, because the hashes of stored rows include it.
UNSEALED_COLUMNS = {"records": ("last_read",), "coverage": ("last_read",)}
# A row is located by its rowid. In a table without one, the first column of the key serves if it
# holds integers, unless another is named here.
_LOCATORS = {"coverage": "since"}
# The columns whose text may hold digests of contacts.
DIGEST_COLUMNS = {
    "coverage": ("value", "reason"),
    "findings": ("subject", "headline", "notes"),
    "history": ("headline", "rules"),
    "record_keys": ("value",),
    "record_versions": ("body",),
    "records": ("id", "body"),
    "shared_texts": ("text",),
}
# These tables leave out what is stored elsewhere, and each has a view that gives its rows whole.
WHOLE_ROWS = {"actions": "full_actions", "history": "full_history", "ledger": "full_ledger"}


def scripts() -> list[str]:
    """The first script makes format 1, and each later one migrates to the next format.

    A script is the files of one folder in `migrations`, in the order of their names. It may add
    tables, columns and indexes, but changes nothing that is sealed, as it adds no link. A new
    column needs a constant default, or must allow null. If verdicts rest on it, add it to
    `integrity/bundle/schema.py` too.
    """
    folders = sorted(Path(__file__).with_name("migrations").iterdir())
    return [
        "".join(file.read_text(encoding="utf-8") for file in sorted(folder.glob("*.sql")))
        for folder in folders
    ]


def apply_scripts(db: sqlite3.Connection, start: int, end: int = FORMAT) -> None:
    """Bring the schema from one format to another, inside the caller's transaction."""
    for script in scripts()[start:end]:
        for statement in _statements(script):
            db.execute(statement)


def _statements(script: str) -> Iterator[str]:
    """`executescript` cannot be used, because it commits the open transaction first."""
    statement = ""
    for part in script.split(";"):
        statement += part + ";"
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""


@cache
def our_tables() -> list[Table]:
    """The sealed tables as a new database has them, whatever users have added to theirs."""
    with closing(sqlite3.connect(":memory:")) as blank:
        apply_scripts(blank, 0, 1)
        original = {name: set(_defaults(blank, name)) for name in _table_names(blank)}
        apply_scripts(blank, 1)
        sealed = [name for name in _table_names(blank) if name not in DERIVED_TABLES]
        return [_table(blank, name, original.get(name, set())) for name in sealed]


def _table_names(db: sqlite3.Connection) -> list[str]:
    ours = "type = 'table' AND name != 'chain' AND name NOT LIKE 'sqlite%'"
    rows = db.execute(f"SELECT name FROM sqlite_schema WHERE {ours} ORDER BY name")
    return [name for (name,) in rows]


def _defaults(db: sqlite3.Connection, table: str) -> dict[str, str]:
    """Each column's default value, as SQL. `pragma_table_info` omits generated columns."""
    sql = "SELECT name, coalesce(dflt_value, 'NULL') FROM pragma_table_info(?)"
    return dict(db.execute(sql, (table,)))


def _table(db: sqlite3.Connection, name: str, original_columns: set[str]) -> Table:
    primary = db.execute("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", (name,))
    key = [column for (column,) in primary] or ["rowid"]
    left_out = {*key, *UNSEALED_COLUMNS.get(name, ())}
    others = {column: sql for column, sql in _defaults(db, name).items() if column not in left_out}
    added = {
        column: db.execute(f"SELECT {sql}").fetchone()[0]
        for column, sql in others.items()
        if column not in original_columns
    }
    return Table(name, [*key, *others], len(key), added, _locator(db, name, key[0]))


def _locator(db: sqlite3.Connection, table: str, first_column: str) -> str | None:
    [(without_rowid,)] = db.execute("SELECT wr FROM pragma_table_list(?)", (table,))
    if not without_rowid:
        return "rowid"
    locator = _LOCATORS.get(table, first_column)
    sql = "SELECT type FROM pragma_table_info(?) WHERE name = ?"
    [(type,)] = db.execute(sql, (table, locator))
    return locator if type == "INTEGER" else None
