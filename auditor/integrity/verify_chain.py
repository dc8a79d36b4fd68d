"""Checking a database against its schema, its hash chain and the chain's signatures."""

import sqlite3
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import islice

from auditor.integrity.after_head import AfterHead, LaterLinks
from auditor.integrity.append_only import AppendOnlyRule
from auditor.integrity.changed_rows import TableHistory
from auditor.integrity.sealed_links import SealedLinks
from auditor.integrity.sealed_rows import AllRows, NewRows
from auditor.integrity.signatures import PublicKey
from auditor.model.errors import UsageError
from auditor.store.chain import FORMAT_2_ENDING, Changes
from auditor.store.database import Database
from auditor.store.digest_key import KeyFile
from auditor.store.links import Link
from auditor.store.schema import our_tables
from auditor.store.structure import inconsistent_findings, index_problems, schema_problems

# Only commands that judge, erase or prune write to these tables, and they sign what they write.
_SIGNED_TABLES = {
    *("findings", "history", "shared_texts", "policies"),
    *("records", "record_versions", "coverage"),
    *("removals", "erased_texts", "pruned_reports", "pruned_records", "pruned_periods"),
}


class Verification:
    def __init__(
        self,
        db: Database,
        head: str | None = None,
        key_file: KeyFile | None = None,
        public_key: PublicKey | None = None,
        only_new: bool = False,
    ) -> None:
        """`head` is a hash that a run printed, and that the user kept elsewhere.

        With `only_new`, the rows that were sealed up to that head are taken to be sound.
        """
        self._db, self._head, self._key_file, self._public_key = db, head, key_file, public_key
        # The links of format 1 do not say where their rows are.
        self.only_new = only_new and bool(head and head.endswith(FORMAT_2_ENDING))
        self._rows = NewRows() if self.only_new else AllRows()
        self._later: LaterLinks | None = None  # set once the head has been met
        self.from_baseline = False  # whether the encrypted links were skipped
        self.last_rewritten: int | None = None  # the last link that an erasure took keys out of
        self.first_signed: int | None = None  # the first link that the public key vouches for
        self.unsigned = 0  # the later links that the key does not vouch for
        self.judgements_before_signing = 0
        self.after_head: AfterHead | None = None  # set only if there is no problem

    def problems(self, limit: int) -> list[str]:
        problems: list[str] = []
        try:
            with closing(self._problems()) as found:
                problems.extend(islice(found, limit))
            if self._later and not problems:
                self.after_head = self._later.summary(self._db, self.only_new)
        except sqlite3.DatabaseError as error:
            problems.append(f"The database cannot be read: {error}.")
        return problems[:limit]

    def _problems(self) -> Generator[str, None, None]:
        db = self._db
        yield from schema_problems(db)
        if not self.only_new:
            yield from index_problems(db)
        links = SealedLinks(db, self._key_file)
        self.from_baseline = links.from_baseline
        append_only = AppendOnlyRule(db, links)
        yield from self._link_problems(links, append_only)
        self.last_rewritten = links.last_rewritten
        if links.lacks_baseline:
            yield (
                "The database was not sound when it was migrated to format 2, or its chain has"
                " been edited since. Verify it with its digest key to see which rows."
            )
            return
        if self._head and not self._later:
            yield f"No link has the hash {self._head}: the chain was cut short or rewritten."
        yield from append_only.problems()
        yield from inconsistent_findings(db)
        for table in our_tables():
            if self._rows.differs(db, table):
                differences = TableHistory(table, links).differences(db)
                yield next(differences, f"The chain misplaces a row of {table.name}.")
                yield from differences
        if self._public_key and not self.first_signed:
            yield "No link of the chain is signed with that key."

    def _link_problems(self, links: SealedLinks, append_only: AppendOnlyRule) -> Iterator[str]:
        for link, changes, problem in links:
            if problem:
                yield problem
            for table, own in changes.tables.items():
                self._rows.note(table, own, is_new=bool(self._later))
            is_trusted = self.only_new and not self._later
            if not is_trusted:
                append_only.note(link, changes)
            if self._public_key and not (is_trusted and self.first_signed):
                yield from self._signature_problems(self._public_key, link, changes)
            if self._later:
                self._later.note(link, changes)
            elif link.hash == self._head:
                self._refuse_if_skipped(link)
                self._later = LaterLinks()

    def _refuse_if_skipped(self, head: Link) -> None:
        if self.from_baseline and head.encrypted and self._key_file:
            raise UsageError(
                "that head is from before the migration to format 2, and checking it takes the"
                f" digest key that was in use then; put that in {self._key_file.places}"
            )

    def _signature_problems(self, key: PublicKey, link: Link, changes: Changes) -> Iterator[str]:
        """The server and reviewers need no signing key, but may change no verdict or record."""
        if key.signed("link", link.hash, link.signature):
            self.first_signed = self.first_signed or link.id
        elif self.first_signed:
            self.unsigned += 1
            needs_key = set(changes.tables)
            if changes.removal is None:
                needs_key &= _SIGNED_TABLES
                if changes.tables.keys() & {"reviews", "comments"}:  # noted on their finding
                    needs_key.discard("findings")
            if changed := ", ".join(sorted(needs_key)):
                yield f"Chain row {link.id} changed {changed}, and that key did not sign it."
        elif history := changes.tables.get("history"):
            self.judgements_before_signing += len(history.steps) - history.updated
