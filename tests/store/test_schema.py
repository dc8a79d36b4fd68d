"""The schema can grow without making stored rows look edited."""

import re
from contextlib import closing

import pytest

from auditor.integrity.bundle.schema import FORMAT, fields_of
from auditor.store import schema
from auditor.store.database import connect
from tests.world import claim

NEW_COLUMNS = (
    "ALTER TABLE findings ADD COLUMN watcher TEXT",
    "ALTER TABLE findings ADD COLUMN priority INTEGER NOT NULL DEFAULT 3",
    "ALTER TABLE findings ADD COLUMN seen_at INTEGER",
    "ALTER TABLE findings ADD COLUMN last_seen INTEGER AS (coalesce(seen_at, priority))",
    "CREATE TABLE shortcuts (name TEXT)",
)


@pytest.fixture
def grown(world, monkeypatch):
    """A database that was written before the migration gained some columns and a derived table."""
    world.head = world.run([claim("t", world.buy())]).summary["head"]
    *earlier, last = schema.scripts()
    monkeypatch.setattr(schema, "scripts", lambda: [*earlier, last + ";".join(NEW_COLUMNS)])
    monkeypatch.setattr(schema, "DERIVED_TABLES", (*schema.DERIVED_TABLES, "shortcuts"))
    monkeypatch.setitem(schema.UNSEALED_COLUMNS, "findings", ("seen_at",))
    schema.our_tables.cache_clear()
    for statement in NEW_COLUMNS:
        world.sql(statement)
    yield world
    schema.our_tables.cache_clear()


def test_an_added_column_leaves_old_rows_verifiable(grown):
    result = grown.cli("verify", "--head", grown.head)
    assert result.code == 0, result.out
    grown.prove()


@pytest.mark.parametrize("edit", ["watcher = 'sam'", "watcher = ''", "priority = 0"])
def test_an_edit_of_an_added_column_is_caught(grown, edit):
    grown.sql(f"UPDATE findings SET {edit}")
    result = grown.cli("verify")
    assert result.code == 1
    assert re.match(r"The findings row \(action_id t, agent trader\) was edited", result.out)


def test_a_value_in_an_added_column_is_sealed(grown):
    with closing(connect(grown.db, create=False)) as db, db.transaction():
        db.execute("UPDATE findings SET watcher = 'sam'")
    assert grown.cli("verify").code == 0
    grown.sql("UPDATE findings SET watcher = NULL")
    assert grown.cli("verify").code == 1


def test_an_unsealed_column_and_a_derived_table_add_no_link(grown):
    with closing(connect(grown.db, create=False)) as db, db.transaction():
        db.execute("UPDATE findings SET seen_at = 5")
        db.execute("INSERT INTO shortcuts VALUES ('a')")
    assert "Nothing came after that head." in grown.cli("verify", "--head", grown.head).out


def test_every_field_of_a_bundle_has_a_column_to_go_into():
    with closing(connect(None, create=True)) as db:
        for table, fields in fields_of(FORMAT).items():
            assert set(fields) <= set(db.column("SELECT name FROM pragma_table_info(?)", table))


def test_there_is_one_script_for_each_format():
    assert len(schema.scripts()) == schema.FORMAT
