"""Going through the chain's links in order, and checking that each follows from the one before."""

from collections.abc import Iterator
from itertools import chain, takewhile
from typing import NamedTuple

from auditor.store.chain import Changes
from auditor.store.database import Database
from auditor.store.digest_key import KeyFile
from auditor.store.links import Format1Digest, Link, contents_of, decrypt, links


class SealedLink(NamedTuple):
    link: Link  # as it is stored
    changes: Changes  # empty if it is encrypted with a missing key, or only repeats earlier links
    problem: str | None = None


class SealedLinks:
    """It may be gone through more than once."""

    def __init__(self, db: Database, key_file: KeyFile | None) -> None:
        self._db = db
        encrypted = takewhile(lambda link: link.encrypted, links(db))
        first = next(encrypted, None)
        secret = key_file.read() if first and key_file else None
        if not (
            first and secret and any(decrypt(e.changes, secret) for e in chain([first], encrypted))
        ):
            secret = None
        self.secret = secret  # the digest key, if it decrypts some link
        self.from_baseline = first is not None and not secret  # whether links must be skipped
        self.lacks_baseline = False  # whether no baseline follows the skipped links
        self.last_rewritten: int | None = None  # the last link that an erasure took keys out of

    def __iter__(self) -> Iterator[SealedLink]:
        previous, skipping = "", self.from_baseline
        digest, unvouched = Format1Digest(), None
        for stored in links(self._db):
            if skipping and stored.encrypted:
                previous = stored.hash
                yield SealedLink(stored, Changes())
                continue
            link = stored.decrypted(self.secret)
            changes, keys = contents_of(link)
            if skipping and changes.baseline != 0:
                break
            skipping, problem = False, None
            if link.is_format_1:
                digest.add(link, changes)
            if link.is_format_1 and changes.format_1 and keys is None:
                self.last_rewritten = unvouched = link.id
            elif not link.follows(previous):
                problem = _edited(link.id)
            elif changes.format_1_digest is not None:
                if changes.format_1_digest != digest.value:
                    problem = f"The links before chain row {link.id} were edited."
                unvouched = None
            if changes.baseline is not None and not self.from_baseline:
                changes = Changes()
            previous = link.hash
            yield SealedLink(stored, changes, problem)
        if unvouched:
            yield SealedLink(Link(unvouched, None, b"", "", None), Changes(), _edited(unvouched))
        self.lacks_baseline = skipping


def _edited(link: int) -> str:
    return f"Chain row {link} was edited, or an earlier one was deleted."
