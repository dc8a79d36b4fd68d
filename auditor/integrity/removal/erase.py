"""`auditor erase`: taking a person's data out of the database, and keeping the verdicts."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from auditor.config.settings_file import SettingsFile
from auditor.integrity import copies
from auditor.integrity.bundle.past_policies import PastPolicies
from auditor.integrity.removal.freezing import EVIDENCE, keeping_verdicts
from auditor.integrity.removal.noting_uses import bring_up_to_date
from auditor.integrity.removal.wanted_texts import check_erasable, with_digests
from auditor.model.digests import DigestKey
from auditor.model.erasure import Eraser
from auditor.model.errors import UsageError
from auditor.store.database import Database
from auditor.store.digest_key import KeyFile, key_in_use, new_secret, note_key
from auditor.store.freezing import freeze
from auditor.store.removals import Removal, TextDigests, fit_to_store, removing
from auditor.store.rewriting import Rewriting
from auditor.store.schema import DERIVED_TABLES
from auditor.store.uses import EARLIEST_DAY
from auditor.store.vacuum import owe_vacuum


@dataclass
class Erased:
    rows: dict[str, int] = field(default_factory=dict)  # that held a text, by table
    links: int = 0  # of format 1, which held one in a key
    unreadable_links: int = 0  # which are encrypted with an earlier digest key
    frozen: int = 0  # findings that can no longer be judged again
    were_watched: int = 0  # those of them that were not final
    older_copies: list[copies.Copy] = field(default_factory=list)


class _DryRunError(Exception):
    """It rolls the transaction back."""


def erase_texts(
    db: Database, texts: Sequence[str], removal: Removal, settings: SettingsFile, *, dry_run: bool
) -> Erased:
    """It is one transaction. The file must then be rebuilt, which `pay_owed_vacuum` does."""
    assert db.path
    check_erasable(texts, settings)
    secret, result = _secret(db, KeyFile(db.path), dry_run), Erased()
    wanted, digests = with_digests(texts, DigestKey(lambda: secret)), TextDigests(secret)
    erase = Eraser(set(map(len, wanted)), dict.fromkeys(wanted, 1).get, digests.label)
    reason, by = map(erase, fit_to_store(db, removal.reason, removal.by))
    removal = removal._replace(reason=reason, by=by)
    rewriting = Rewriting(db, wanted, erase)
    if any(map(rewriting.count, EVIDENCE)):  # This can be slow, so the server must not wait for it.
        bring_up_to_date(db, PastPolicies(db, settings.found), EARLIEST_DAY)
    with suppress(_DryRunError), removing(db, removal) as number:
        if not key_in_use(db):
            note_key(db, secret)
        digests.remember(db, number, wanted)
        _erase(db, rewriting, secret, settings, result)
        result.older_copies = copies.existing(db.path)
        if dry_run:
            raise _DryRunError
        owe_vacuum(db)
    if not dry_run:
        copies.rewrite(db.path, erase)
    return result


def _secret(db: Database, key_file: KeyFile, dry_run: bool) -> str:
    if secret := key_file.read():
        return secret
    if key_in_use(db):
        raise UsageError(f"erasing needs the digest key; put it in {key_file.places}")
    return new_secret() if dry_run else key_file.read_or_create()


def _erase(
    db: Database, rewriting: Rewriting, secret: str, settings: SettingsFile, result: Erased
) -> None:
    result.links, result.unreadable_links = rewriting.rewrite_links(secret)
    with keeping_verdicts(db, settings.found, rewriting) as to_freeze:
        result.rows = {t: rows for t, rows in rewriting.counts().items() if t not in DERIVED_TABLES}
        rewriting.rewrite_tables()
    result.frozen, result.were_watched = len(to_freeze), freeze(db, to_freeze)
