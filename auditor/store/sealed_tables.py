"""Reading the sealed tables, to verify them."""

from collections.abc import Iterable, Iterator
from typing import Any

from auditor.store.chain import Row, Table
from auditor.store.database import Database, Queries, json_list
from auditor.store.schema import our_tables

_CHANGED_VERDICTS = """
WITH later_history AS (SELECT value FROM json_each(?))
SELECT action_id, agent,
    (SELECT verdict FROM history WHERE action = a.id AND id NOT IN later_history
        ORDER BY id DESC LIMIT 1) AS was,
    (SELECT verdict FROM history WHERE action = a.id ORDER BY id DESC LIMIT 1) AS now
FROM actions a WHERE id IN (SELECT action FROM history WHERE id IN later_history)
AND was IS NOT now ORDER BY was IS NOT 'FAIL', id
"""
_REVIEWS = """
SELECT action_id, agent, decision, by FROM reviews r JOIN actions a ON a.id = action
WHERE r.id IN (SELECT value FROM json_each(?)) ORDER BY r.id
"""
_REWRITTEN = """
SELECT action_id, agent, (SELECT verdict FROM history WHERE id = judgement) FROM actions
WHERE id IN (SELECT action FROM history WHERE id IN (SELECT value FROM json_each(?))) ORDER BY id
"""
_REMOVAL = "SELECT kind, at, by, reason FROM removals WHERE id = ?"


class SealedTables(Queries):
    def count(self, table: Table) -> int:
        return int(self._db.value(f"SELECT count(*) FROM main.{table.name}"))

    def rows(self, table: Table) -> Iterator[Row]:
        return self._db.execute(table.select)

    def changed_verdicts(self, history: list[int]) -> list[Any]:
        """Each action that these judgements changed, with its verdicts before them and now."""
        return self._db.execute(_CHANGED_VERDICTS, (json_list(history),)).fetchall()

    def verdicts(self, history: list[int]) -> list[Any]:
        """Each action that has one of these judgements, with its verdict."""
        return self._db.execute(_REWRITTEN, (json_list(history),)).fetchall()

    def reviews(self, ids: list[int]) -> list[Any]:
        return self._db.execute(_REVIEWS, (json_list(ids),)).fetchall()

    def removal(self, id: int) -> list[Any]:
        return self._db.execute(_REMOVAL, (id,)).fetchall()

    def removal_kinds(self) -> dict[int, str]:
        return dict(self._db.execute("SELECT id, kind FROM removals"))

    def heads_among(self, beginnings: Iterable[str]) -> dict[str, str]:
        """The hashes of the chain that begin in one of these ways, by their beginnings."""
        sql = "SELECT substr(hash, 1, 16) AS start, hash FROM chain WHERE start IN"
        given = (json_list(beginnings),)
        return dict(self._db.execute(f"{sql} (SELECT value FROM json_each(?))", given))


def hashed_rows(
    db: Database, table: Table, locators: Iterable[int] | None = None
) -> Iterator[tuple[list[Row], list[bytes]]]:
    """The table's rows with their hashes, in batches. With `locators`, others may be left out."""
    if locators is None or table.locator is None:
        rows = db.execute(table.select)
    else:
        sql = f"{table.select} WHERE {table.locator} IN (SELECT value FROM json_each(?))"
        rows = db.execute(sql, (json_list(locators),))
    while batch := rows.fetchmany(2000):
        yield batch, table.hashes(batch)


def table_named(name: str) -> Table:
    return next(table for table in our_tables() if table.name == name)
