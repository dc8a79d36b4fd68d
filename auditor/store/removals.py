"""Decisions to erase or to prune, and keeping erased texts out of what is stored later."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from hashlib import blake2s
from typing import Any, Literal, NamedTuple

from auditor.model.digests import subkey
from auditor.model.erasure import Eraser
from auditor.model.errors import UsageError
from auditor.model.redaction import without_secrets
from auditor.store.database import Database
from auditor.store.digest_key import KeyFile

Erase = Callable[[str], str]


class Removal(NamedTuple):
    kind: Literal["erase", "prune"]
    at: str
    reason: str
    by: str
    before: str | None = None


@contextmanager
def removing(db: Database, removal: Removal) -> Iterator[int]:
    """A transaction that is sealed as this decision, and so may change append-only tables."""
    sealer = db.start_sealing()
    with db.transaction():
        sql = "INSERT INTO removals VALUES (NULL, ?, ?, ?, ?, ?) RETURNING id"
        sealer.removal = number = db.value(sql, *fit_to_store(db, *removal))
        yield number


class TextDigests:
    """Without the digest key, no guess can be tested against these."""

    def __init__(self, secret: str) -> None:
        self._of_text = blake2s(key=subkey(secret, "erased texts"), digest_size=16)
        self._of_spelling = blake2s(key=subkey(secret, "marks"), digest_size=4)

    def digest(self, folded: str) -> bytes:
        keyed = self._of_text.copy()
        keyed.update(folded.encode())
        return keyed.digest()

    def label(self, spelling: str) -> str:
        keyed = self._of_spelling.copy()
        keyed.update(spelling.encode(errors="replace"))
        return keyed.hexdigest()

    def remember(self, db: Database, removal: int, texts: Collection[str]) -> None:
        """Store what these folded texts are recognised by."""
        rows = [(removal, len(text), self.digest(text)) for text in texts]
        db.executemany("INSERT INTO erased_texts VALUES (NULL, ?, ?, ?)", rows)


def fit_to_store(db: Database, *typed: str | None) -> list[Any]:
    """What a person has typed, without credentials or erased text."""
    erase = stored_eraser(db) or str
    return [text and erase(without_secrets(text)) for text in typed]


def stored_eraser(db: Database) -> Erase | None:
    """It takes every erased text out. There is none if nothing was erased, or nothing is kept."""
    count = db.value("SELECT coalesce(max(id), 0) FROM erased_texts") if db.path else 0
    if db.path and count != db.eraser[0]:
        key_file = KeyFile(db.path)
        if (secret := key_file.read()) is None:
            raise UsageError(
                f"text was erased from {db.path}, and the digest key that recognises it is"
                f" missing; put it in {key_file.places}"
            )
        digests = TextDigests(secret)
        erasures = dict(db.execute("SELECT digest, min(removal) FROM erased_texts GROUP BY 1"))
        lengths = db.column("SELECT DISTINCT length FROM erased_texts")
        eraser = Eraser(lengths, lambda text: erasures.get(digests.digest(text)), digests.label)
        db.eraser = count, eraser
    return db.eraser[1]
