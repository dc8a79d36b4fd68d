"""Taking texts out of every column of every table, and out of the links of format 1."""

import sqlite3
from collections import defaultdict
from collections.abc import Collection
from functools import cache
from typing import Any, NamedTuple

from auditor.model.erasure import Eraser, may_hold
from auditor.model.errors import UsageError
from auditor.store import links, wordings
from auditor.store.chain import pack
from auditor.store.database import Database, quoted

# Here two rows that have become the same are one.
_MERGED = ("coverage", "record_keys", "used_keys")


class _Found(NamedTuple):
    rows: int
    condition: str  # the SQL that chooses them


class Rewriting:
    """Tables are found in the schema, so those of later versions and of users are covered too.

    A table is searched once, when it is first asked about. It must gain no rows after that.
    """

    def __init__(self, db: Database, texts: Collection[str], erase: Eraser) -> None:
        """`texts` are folded. Nothing is changed before `rewrite_tables` is called."""
        self._db, self._texts, self._erase = db, texts, erase
        db.create_function("holds_erased", -1, self._holds, deterministic=True)
        db.create_function("erased", 1, self.erased, deterministic=True)
        db.create_function("erased_wording", 1, self._erased_wording, deterministic=True)
        self._columns = _text_columns(db)
        self._found = cache(self._search)

    def count(self, table: str) -> int:
        """How many of its rows hold a text."""
        return self._found(table).rows

    def counts(self) -> dict[str, int]:
        return {table: self.count(table) for table in self._columns if self.count(table)}

    def select(self, table: str, columns: str) -> str:
        """The query for the rows that hold a text."""
        return f"SELECT {columns} FROM main.{quoted(table)} WHERE {self._found(table).condition}"

    def _search(self, table: str) -> _Found:
        condition = f"holds_erased({', '.join(self._columns[table])})"
        if table == "shared_texts":
            condition = "erased_wording(text) != text"
        rows = f"FROM main.{quoted(table)} WHERE {condition}"
        if self._db.exists("pragma_table_list(?) WHERE schema = 'main' AND wr", table):
            count = self._db.value(f"SELECT count(*) {rows}")
            return _Found(count, condition if count else "false")
        ids = self._db.column(f"SELECT _rowid_ {rows}")
        return _Found(len(ids), f"_rowid_ IN ({', '.join(map(str, ids))})")

    def _holds(self, *values: object) -> bool:
        texts = [value for value in values if isinstance(value, str)]
        return may_hold(" ".join(texts), self._texts) and any(self.erased(t) != t for t in texts)

    def erased(self, value: Any) -> Any:
        if isinstance(value, str) and may_hold(value, self._texts):
            return self._erase(value)
        return value

    def _erased_wording(self, text: str) -> str:
        return wordings.with_each_text(text, self.erased) if may_hold(text, self._texts) else text

    def rewrite_tables(self) -> None:
        tables = self.counts()
        with self._db.without_triggers():  # one would keep each record's text as an earlier version
            for table in tables:
                erased = "erased_wording" if table == "shared_texts" else "erased"
                changes = ", ".join(f"{name} = {erased}({name})" for name in self._columns[table])
                update = "UPDATE OR REPLACE" if table in _MERGED else "UPDATE"
                try:
                    self._db.execute(
                        f"{update} main.{quoted(table)} SET {changes}"
                        f" WHERE {self._found(table).condition}"
                    )
                except sqlite3.IntegrityError as error:
                    raise UsageError(
                        f"nothing was erased, as {table} refuses it: {error}"
                    ) from None

    def rewrite_links(self, secret: str) -> tuple[int, int]:
        """Return how many links lost their keys, and how many the digest key cannot decrypt."""
        rewritten, unreadable = [], 0
        for stored in links.links(self._db):
            if not stored.is_format_1:
                break
            link = stored.decrypted(secret)
            unreadable += link.encrypted
            changes, keys = links.contents_of(link)
            if keys and self._holds(*keys):
                packed = pack(changes)
                rewritten.append(
                    (links.encrypt(packed, secret) if stored.encrypted else packed, link.id)
                )
        self._db.executemany("UPDATE chain SET changes = ? WHERE id = ?", rewritten)
        return len(rewritten), unreadable


def _text_columns(db: Database) -> dict[str, list[str]]:
    """The columns that may hold text, by table. Only a strict table keeps text out of any."""
    columns = defaultdict(list)
    for table, column in db.execute(
        "SELECT t.name, c.name FROM pragma_table_list t, pragma_table_info(t.name, 'main') c"
        " WHERE t.schema = 'main' AND t.type = 'table' AND t.name != 'chain'"
        " AND t.name NOT GLOB 'sqlite_*' AND (NOT strict OR c.type IN ('TEXT', 'ANY'))"
        " ORDER BY t.name"
    ):
        columns[table].append(quoted(column))
    return columns
