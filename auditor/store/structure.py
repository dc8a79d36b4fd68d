"""Checking what the chain does not seal: the schema, the indexes, and that rows agree."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing

import msgspec

from auditor.store import record_index
from auditor.store.database import Database
from auditor.store.schema import apply_scripts


def schema_problems(db: Database) -> Iterator[str]:
    sql = "SELECT type, name, tbl_name, sql FROM main.sqlite_schema"
    with closing(sqlite3.connect(":memory:")) as blank:
        apply_scripts(blank, 0)
        expected, actual = set(blank.execute(sql)), set(db.execute(sql))
    for type, name, _, _ in sorted(expected - actual):
        yield f"The {type} {name} has been changed or dropped."
    # Users may add views and indexes. But a trigger would have its writes sealed as ours, and a
    # unique index would make our own writes drop or replace rows.
    our_names = {name for _, name, _, _ in expected}
    unique = 'SELECT 1 FROM pragma_index_list(?) WHERE name = ? AND "unique"'
    for type, name, table, _ in sorted(actual - expected):
        if type == "trigger":
            yield f"The trigger {name} was added outside the auditor."
        elif table in our_names and db.execute(unique, (table, name)).fetchone():
            yield f"The unique index {name} was added outside the auditor."


def index_problems(db: Database) -> Iterator[str]:
    """Commands read through the indexes, so a row that an index lacks is hidden from them."""
    for fault in db.column("PRAGMA main.integrity_check"):
        if fault != "ok":
            yield f"SQLite's integrity check failed: {' '.join(fault.split())}"
    yield from _record_index_problems(db)


def _record_index_problems(db: Database) -> Iterator[str]:
    for stream, source, type, indexed in db.execute(
        "SELECT id, source, type, indexed FROM streams WHERE indexed != '[]'"
    ).fetchall():
        with db.temporary_table("expected", "(stream, key, value, record)"):
            try:
                entries = record_index.entries(db, stream, msgspec.json.decode(indexed))
                db.executemany("INSERT INTO expected VALUES (?, ?, ?, ?)", entries)
            except (msgspec.DecodeError, AttributeError, TypeError):
                yield f"The {type} records of {source} cannot be read."
                return
            wrong = db.column(
                "SELECT DISTINCT record FROM (SELECT *, 1 AS side FROM expected UNION ALL"
                " SELECT *, 2 FROM record_keys WHERE stream = ?"
                " AND key IN (SELECT value FROM json_each(?)))"
                " GROUP BY record, key, value HAVING min(side) = max(side)",
                stream,
                indexed,
            )
        for row in wrong:
            yield f"The index record_keys was edited outside the auditor, for records row {row}."


def inconsistent_findings(db: Database) -> Iterator[str]:
    """Findings are rewritten as they are revisited, so each must agree with its history."""
    for action_id, agent in db.execute(
        "SELECT action_id, agent FROM actions a LEFT JOIN findings f USING (action_id, agent)"
        " JOIN history h ON h.id = (SELECT max(id) FROM history WHERE action = a.id)"
        " WHERE f.verdict IS NOT h.verdict OR f.verdict IS NOT NULL AND judgement IS NOT h.id"
        " UNION SELECT action_id, agent FROM findings LEFT JOIN actions a USING (action_id, agent)"
        " WHERE NOT EXISTS (SELECT 1 FROM history WHERE action = a.id)"
    ):
        yield f"The findings row (action_id {action_id}, agent {agent}) differs from its history."
    for action_id, agent in db.execute(
        "SELECT action_id, agent FROM findings JOIN actions a USING (action_id, agent)"
        " WHERE review != 'reopened' AND review IS NOT"
        " (SELECT decision FROM reviews WHERE action = a.id ORDER BY id DESC LIMIT 1)"
    ):
        yield f"The findings row (action_id {action_id}, agent {agent}) differs from its reviews."
    sql = "SELECT DISTINCT action FROM history WHERE action NOT IN (SELECT id FROM actions)"
    for action in db.column(sql):
        yield f"The actions row (id {action}) has a history, but is gone."
