"""Comparing the rows in the tables with those that the chain has sealed.

Each state of a row that the chain has sealed must have been replaced by a later link, or be in its
table now, and the table may hold nothing else.
"""

import secrets
from collections import Counter, defaultdict
from collections.abc import Iterable

from auditor.store.chain import HASH_LENGTH, Table, TableChanges, split_hashes
from auditor.store.database import Database
from auditor.store.sealed_tables import SealedTables, hashed_rows

_PRIME = 2**130 - 5


class AllRows:
    """Checks every row, in constant memory.

    Each side of the comparison is reduced to the product of (point - hash) over its hashes, modulo
    a prime. The point is drawn at random now, so a forger cannot make different hashes agree.
    """

    def __init__(self) -> None:
        self._point = secrets.randbelow(_PRIME)
        self._sealed: dict[str, int] = defaultdict(lambda: 1)
        self._accounted_for: dict[str, int] = defaultdict(lambda: 1)

    def note(self, table: str, changes: TableChanges, is_new: bool) -> None:
        self._multiply(self._sealed, table, split_hashes(changes.after))
        self._multiply(self._accounted_for, table, split_hashes(changes.before))

    def _multiply(self, products: dict[str, int], table: str, hashes: Iterable[bytes]) -> None:
        product, point = products[table], self._point
        for hash in map(int.from_bytes, hashes):
            product = product * (point - hash) % _PRIME
        products[table] = product

    def differs(self, db: Database, table: Table) -> bool:
        for _, hashes in hashed_rows(db, table):
            self._multiply(self._accounted_for, table.name, hashes)
        return self._sealed[table.name] != self._accounted_for[table.name]


class NewRows:
    """Checks the rows that were sealed after a head, and only counts the others."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._sealed: dict[str, set[bytes]] = defaultdict(set)
        self.locators: dict[str, set[int]] = defaultdict(set)

    def note(self, table: str, changes: TableChanges, is_new: bool) -> None:
        self._counts[table] += (len(changes.after) - len(changes.before)) // HASH_LENGTH
        if is_new:
            self._sealed[table].difference_update(split_hashes(changes.before))
            self._sealed[table].update(split_hashes(changes.after))
            self.locators[table].update(changes.locators)

    def differs(self, db: Database, table: Table) -> bool:
        if missing := self._sealed[table.name]:
            for _, hashes in hashed_rows(db, table, self.locators[table.name]):
                missing.difference_update(hashes)
        count = SealedTables(db).count(table)
        return bool(missing) or count != self._counts[table.name]
