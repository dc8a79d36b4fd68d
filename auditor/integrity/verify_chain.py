"""Checking a database against its schema, its hash chain and the chain's signatures."""

import sqlite3
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from itertools import chain, islice, takewhile

import msgspec

from auditor.integrity import sealed_rows
from auditor.integrity.after_head import AfterHead, after_head
from auditor.integrity.signatures import PublicKey
from auditor.model.digests import DigestKey
from auditor.model.errors import UsageError
from auditor.store.chain import BASELINE, link_hash
from auditor.store.database import Database, json_list
from auditor.store.digest_key import KeyFile
from auditor.store.links import Link, decrypt, links
from auditor.store.schema import apply_scripts

_CHANGES = msgspec.msgpack.Decoder(list[tuple[str, msgspec.Raw, bytes, bytes]])
# Only commands that judge write to these tables, and those commands sign what they write.
_SIGNED_TABLES = (
    *("history", "shared_texts", "policies"),
    *("records", "record_versions", "record_keys", "coverage"),
)


class Verification:
    def __init__(
        self,
        db: Database,
        head: str | None = None,
        key_file: KeyFile | None = None,
        public_key: PublicKey | None = None,
    ) -> None:
        """`head` is a hash that a run printed, and that the user kept elsewhere."""
        self._db, self._head, self._key_file, self._public_key = db, head, key_file, public_key
        self._head_link: int | None = None
        self._secret: str | None = None
        self.from_baseline = False  # whether the encrypted links were skipped
        self.first_signed: int | None = None  # the first link that the public key vouches for
        self.unsigned: list[int] = []  # the later links that the key does not vouch for
        # These two are set only if there is no problem.
        self.judgements_before_signing = 0
        self.after_head: AfterHead | None = None

    def problems(self, limit: int) -> list[str]:
        problems: list[str] = []
        try:
            with self._db.temporary_table("changes", "(link, name, key, before, after)"):
                with closing(self._problems()) as found:
                    problems.extend(islice(found, limit))
                if not problems:
                    self._summarise_changes()
        except sqlite3.DatabaseError as error:
            problems.append(f"The database cannot be read: {error}.")
        return problems[:limit]

    def _problems(self) -> Generator[str, None, None]:
        db = self._db
        yield from _schema_problems(db)
        yield from _index_problems(db)
        secret = self._secret = self._secret_of_links()
        yield from self._link_problems()
        if self.from_baseline and not db.exists("changes"):
            return
        yield from sealed_rows.rewritten_rows(db, DigestKey(lambda: secret) if secret else None)
        yield from sealed_rows.unbalanced_rows(db)
        yield from inconsistent_findings(db)
        yield from self._signature_problems()

    def _summarise_changes(self) -> None:
        if self._head_link:
            self.after_head = after_head(self._db, self._head_link)
        if self.first_signed:
            sql = "SELECT count(*) FROM changes WHERE name = 'history' AND link < ?"
            self.judgements_before_signing = self._db.value(sql, self.first_signed)

    def _secret_of_links(self) -> str | None:
        """The digest key, if some links are encrypted and the key decrypts any of them."""
        encrypted = takewhile(lambda link: link.encrypted, links(self._db))
        first = next(encrypted, None)
        secret = self._key_file.read() if first and self._key_file else None
        if first and secret and any(decrypt(e.changes, secret) for e in chain([first], encrypted)):
            return secret
        self.from_baseline = first is not None
        return None

    def _link_problems(self) -> Iterator[str]:
        previous = ""
        skipping = self.from_baseline
        for link in links(self._db):
            if link.hash == self._head:
                self._head_link = link.id
            if skipping and link.encrypted:
                self._refuse_head(link)
                previous = link.hash
                continue
            if skipping and not _starts_baseline(link):
                break
            skipping = False
            packed = link.changes
            if link.encrypted and self._secret:
                packed = decrypt(packed, self._secret) or packed
            if link_hash(previous, link.run_id, packed) != link.hash:
                yield f"Chain row {link.id} was edited, or an earlier one was deleted."
            previous = link.hash
            self._load_changes(link.id, packed)
            if self._public_key and self._public_key.signed("link", link.hash, link.signature):
                self.first_signed = self.first_signed or link.id
            elif self.first_signed:
                self.unsigned.append(link.id)
        if skipping:
            yield (
                "The database was not sound when it was migrated to format 2, or its chain has"
                " been edited since. Verify it with its digest key to see which rows."
            )
        elif self._head and self._head_link is None:
            yield f"No link has the hash {self._head}: the chain was cut short or rewritten."

    def _refuse_head(self, link: Link) -> None:
        if link.hash == self._head and self._key_file:
            raise UsageError(
                "that head is from before the migration to format 2, and checking it takes the"
                f" digest key that was in use then; put that in {self._key_file.places}"
            )

    def _load_changes(self, link: int, packed: bytes) -> None:
        with suppress(msgspec.DecodeError):
            changes = _CHANGES.decode(packed)
            if changes and changes[0][0] == BASELINE and not self.from_baseline:
                return  # a baseline repeats what the earlier links have sealed
            self._db.executemany(
                f"INSERT INTO changes VALUES ({link:d}, ?, ?, ?, ?)",
                [(name, bytes(key), before, after) for name, key, before, after in changes],
            )

    def _signature_problems(self) -> Iterator[str]:
        """The server and reviewers need no signing key, but may change no verdict or record."""
        if self._public_key and not self.first_signed:
            yield "No link of the chain is signed with that key."
        for link, names in self._db.execute(
            "SELECT link, group_concat(DISTINCT name) FROM changes"
            " WHERE link IN (SELECT value FROM json_each(?)) GROUP BY link",
            (json_list(self.unsigned),),
        ).fetchall():
            tables = set(names.split(","))
            if "reviews" in tables:  # a review is noted on its finding
                tables.discard("findings")
            if changed := ", ".join(sorted(tables & {"findings", *_SIGNED_TABLES})):
                yield f"Chain row {link} changed {changed}, and that key did not sign it."


def _starts_baseline(link: Link) -> bool:
    try:
        name, part, _, _ = _CHANGES.decode(link.changes)[0]
    except (msgspec.DecodeError, IndexError):
        return False
    return name == BASELINE and msgspec.msgpack.decode(part) == [0]


def _schema_problems(db: Database) -> Iterator[str]:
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


def _index_problems(db: Database) -> Iterator[str]:
    """Commands read through the indexes, so a row that an index lacks is hidden from them."""
    for fault in db.column("PRAGMA main.integrity_check"):
        if fault != "ok":
            yield f"SQLite's integrity check failed: {' '.join(fault.split())}"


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
