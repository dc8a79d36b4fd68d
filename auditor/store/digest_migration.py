"""The part of the migration to format 2 that keys the contact digests of format 1.

The old links of the chain hold plain digests too, and hashes of rows against which a guess can be
tested. They cannot be rewritten, because people have kept their hashes. So they are encrypted, and
are followed by a baseline, which seals every row afresh. With the key, `verify` checks the whole
chain. Without it, `verify` starts from the baseline.

This is the one module of `store` that imports a higher layer. The baseline must not seal an edited
row, so the database is verified first. `store.database` imports this module only when it migrates.
"""

from auditor.integrity.verify_chain import Verification
from auditor.model.digests import DigestKey, holds_plain_digest
from auditor.store import links
from auditor.store.chain import append_baseline
from auditor.store.database import Database
from auditor.store.digest_key import KeyFile, note_key
from auditor.store.schema import DIGEST_COLUMNS, our_tables
from auditor.store.sealer import Sealer


def key_old_digests(db: Database, sealer: Sealer, key_file: KeyFile) -> bool:
    """Return whether there were plain digests. This runs inside the migration's transaction."""
    db.create_function("holds_plain_digest", 1, lambda text: holds_plain_digest(text or ""))
    columns = [
        (table, column)
        for table, names in DIGEST_COLUMNS.items()
        for column in names
        if db.exists(f"{table} WHERE holds_plain_digest({column})")
    ]
    if not columns:
        return False
    was_sound = not Verification(db).problems(limit=1)
    secret = key_file.read_or_create()
    with sealer.sealing():
        note_key(db, secret)
        _key_columns(db, columns, DigestKey(lambda: secret))
    db.create_function("encrypt", 1, lambda changes: links.encrypt(changes, secret))
    db.execute("UPDATE chain SET changes = encrypt(changes)")
    if was_sound:  # otherwise a baseline would vouch for the edit
        append_baseline(db, our_tables())
    return True


def _key_columns(db: Database, columns: list[tuple[str, str]], key: DigestKey) -> None:
    db.create_function("keyed", 1, key.keyed)
    with db.without_triggers():  # one would keep each record's plain digests as an earlier version
        for table, column in columns:
            rewrite = f"SET {column} = keyed({column}) WHERE holds_plain_digest({column})"
            db.execute(f"UPDATE {table} {rewrite}")
