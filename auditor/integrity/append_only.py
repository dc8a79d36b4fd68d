"""The rule that some tables only grow, unless a decision to erase or to prune says otherwise."""

from collections import defaultdict
from collections.abc import Iterator

from auditor.integrity.changed_rows import TableHistory
from auditor.integrity.sealed_links import SealedLinks
from auditor.model.digests import DigestKey
from auditor.store.chain import Changes, Table, TableChanges, split_hashes
from auditor.store.database import Database
from auditor.store.links import Link
from auditor.store.schema import DIGEST_COLUMNS
from auditor.store.sealed_tables import SealedTables, table_named

_APPEND_ONLY = {
    *("ledger", "history", "shared_texts", "reviews", "comments"),
    *("policies", "settings", "record_versions", "removals", "erased_texts"),
}
_NEVER_PRUNED = ("removals", "erased_texts")


class AppendOnlyRule:
    def __init__(self, db: Database, links: SealedLinks) -> None:
        self._tables, self._links = SealedTables(db), links
        self._kinds = self._tables.removal_kinds()
        self._changed: dict[str, list[tuple[int, bytes]]] = defaultdict(list)  # links and hashes
        self._undecided: list[int] = []  # links that name a removal that is not stored

    def note(self, link: Link, changes: Changes) -> None:
        if changes.removal is not None and changes.removal not in self._kinds:
            self._undecided.append(link.id)
        for name in changes.tables.keys() & _APPEND_ONLY:
            own = changes.tables[name]
            if own.before and not self._is_allowed(link, changes.removal, name, own):
                self._changed[name] += ((link.id, hash) for hash in split_hashes(own.before))

    def _is_allowed(self, link: Link, removal: int | None, table: str, own: TableChanges) -> bool:
        if removal is None:
            # After a removal, the rows can no longer show that the migration only keyed digests.
            return link.encrypted and bool(self._kinds) and not own.deleted
        if self._kinds.get(removal) == "erase":
            return not own.deleted
        return (
            self._kinds.get(removal) == "prune" and not own.updated and table not in _NEVER_PRUNED
        )

    def problems(self) -> Iterator[str]:
        for link in self._undecided:
            yield f"Chain row {link} erases or prunes, but no such decision is stored."
        if self._links.last_rewritten and "erase" not in self._kinds.values():
            yield f"Chain row {self._links.last_rewritten} was rewritten, but by no erasure."
        for name, changed in self._changed.items():
            table = table_named(name)
            unkeyed = set(self._hashes_before_keying(table))
            if changed := [(link, hash) for link, hash in changed if hash not in unkeyed]:
                history = TableHistory(table, self._links)
                for link, hash in changed:
                    row = history.describe_gone(hash)
                    yield f"{row} was changed by chain row {link}, but is append-only."

    def _hashes_before_keying(self, table: Table) -> Iterator[bytes]:
        """The migration to format 2 keys the digests in append-only rows too."""
        if (secret := self._links.secret) and table.name in DIGEST_COLUMNS:
            key = DigestKey(lambda: secret)
            for row in self._tables.rows(table):
                plain = tuple(key.plain(v) if isinstance(v, str) else v for v in row)
                if plain != row:
                    yield from table.hashes([plain])
