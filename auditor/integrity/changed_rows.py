"""Naming the rows of a table that are not as the chain sealed them."""

from collections import Counter
from collections.abc import Iterable, Iterator

from auditor.integrity.sealed_links import SealedLink
from auditor.store.chain import Row, Table, split_hashes
from auditor.store.database import Database
from auditor.store.sealed_tables import hashed_rows

# The columns that help a person to recognise a row, besides its key.
_KNOWN_BY = {"ledger": ["action_id"], "actions": ["action_id"], "records": ["id"]}
_OUTSIDE = "outside the auditor"


class TableHistory:
    """All that the chain says about one table."""

    def __init__(self, table: Table, links: Iterable[SealedLink]) -> None:
        self._table = table
        self._balance: Counter[bytes] = Counter()  # how often a hash is sealed, less replaced
        self._sealed_in: dict[bytes, tuple[int, int]] = {}  # the link, and the row's locator
        self._replaced_in: dict[bytes, int] = {}
        self._earlier: dict[bytes, bytes] = {}  # for an updated row, its hash before
        for link, changes, _ in links:
            if own := changes.tables.get(table.name):
                before, after = split_hashes(own.before), split_hashes(own.after)
                self._balance.update(after)
                self._balance.subtract(before)
                places = ((link.id, locator) for locator in own.locators)
                self._sealed_in.update(zip(after, places, strict=False))
                self._replaced_in.update(dict.fromkeys(before, link.id))
                self._earlier.update(zip(after[: own.updated], before, strict=False))

    def differences(self, db: Database) -> Iterator[str]:
        table, balance = self._table, self._balance
        # The states that a link replaced, though no link had sealed them.
        overwritten = {hash for hash, count in balance.items() if count < 0}
        unsealed: dict[Row, tuple[Row, str]] = {}  # by key: the row, and what has happened since
        for rows, hashes in hashed_rows(db, table):
            for row, hash in zip(rows, hashes, strict=True):
                balance[hash] -= 1
                if balance[hash] < 0:
                    unsealed[row[: table.key_length]] = row, ""
                elif overwritten and (states := overwritten.intersection(self._states(hash))):
                    overwritten -= states
                    unsealed[row[: table.key_length]] = row, ", and written again since"
        missing = [hash for hash, count in balance.items() if count > 0]
        how = "edited" if len(missing) >= len(unsealed) else "added or edited"
        for row, since in unsealed.values():
            yield f"{self._describe(row)} was {how} {_OUTSIDE}{since}."
        # An edited row is missing too, but has just been named.
        deleted = [hash for hash in missing if self._key_of(hash) not in unsealed]
        if deleted and (self._key_of(deleted[0]) or len(deleted) > len(unsealed)):
            fate = "edited or deleted" if unsealed else "deleted"
            yield from (f"{self.describe_gone(hash)} was {fate} {_OUTSIDE}." for hash in deleted)
        for link in sorted(self._replaced_in[hash] for hash in overwritten):
            yield f"A row of {table.name} was added or edited {_OUTSIDE}, before chain row {link}."

    def _states(self, hash: bytes) -> list[bytes]:
        """A row's hashes, from this one back to its first."""
        states = [hash]
        while (earlier := self._earlier.get(states[-1])) and earlier not in states:
            states.append(earlier)
        return states

    def _key_of(self, hash: bytes) -> tuple[int] | None:
        """A link gives a row's key only where that is its rowid."""
        if self._table.columns[0] not in ("id", "row", "rowid") or self._table.key_length > 1:
            return None
        places = (self._sealed_in.get(state) for state in self._states(hash))
        return next(((place[1],) for place in places if place and place[1]), None)

    def describe_gone(self, hash: bytes) -> str:
        if key := self._key_of(hash):
            return self._describe(key)
        if place := self._sealed_in.get(hash):
            return f"A {self._table.name} row that chain row {place[0]} sealed"
        return f"A {self._table.name} row"

    def _describe(self, row: Row) -> str:
        table = self._table
        values = dict(zip(table.columns, row, strict=False))
        shown = [*table.columns[: table.key_length], *_KNOWN_BY.get(table.name, ())]
        listed = ", ".join(f"{column} {values[column]}" for column in shown if column in values)
        return f"The {table.name} row ({listed})"
