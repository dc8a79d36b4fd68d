"""Reading the chain's links. Those of format 1 hold the keys of rows, and may be encrypted."""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from hashlib import sha256
from typing import Any, NamedTuple

import msgspec

from auditor.model.digests import subkey
from auditor.store.chain import FORMAT_2_ENDING, Changes, TableChanges, append_link, link_hash, pack

_ENCRYPTED = b"\xc1"  # no MessagePack value starts with this byte
_NONCE_LENGTH = 12
# The table's name, the row's key if it is new, and its hashes before and after; empty for none.
_Format1Change = tuple[str, list[Any] | None, bytes, bytes]
_CONTENTS: msgspec.msgpack.Decoder[Changes | list[_Format1Change]] = msgspec.msgpack.Decoder(
    Changes | list[_Format1Change]
)


class Link(NamedTuple):
    id: int
    run_id: int | None
    changes: bytes
    hash: str
    signature: bytes | None

    @property
    def encrypted(self) -> bool:
        return self.changes.startswith(_ENCRYPTED)

    @property
    def is_format_1(self) -> bool:
        return not self.hash.endswith(FORMAT_2_ENDING)

    def decrypted(self, secret: str | None) -> "Link":
        """The link stays as it is if it is not encrypted with this key."""
        plain = decrypt(self.changes, secret) if secret and self.encrypted else None
        return self._replace(changes=plain) if plain else self

    def follows(self, previous: str) -> bool:
        return link_hash(previous, self.run_id, self.changes, self.is_format_1) == self.hash


class Contents(NamedTuple):
    changes: Changes
    keys: list[str] | None  # the texts in the keys of its rows, if it is a whole link of format 1


def contents_of(link: Link) -> Contents:
    """A link that cannot be decoded holds nothing."""
    try:
        decoded = _CONTENTS.decode(link.changes)
        return Contents(decoded, None) if isinstance(decoded, Changes) else _converted(decoded)
    except (msgspec.DecodeError, ValueError):
        return Contents(Changes(), None)


def _converted(decoded: list[_Format1Change]) -> Contents:
    by_table, texts = defaultdict(list), list[str]()
    for name, key, before, after in decoded:
        locator = key[0] if key and len(key) == 1 and isinstance(key[0], int) else 0
        by_table[name].append((before, after, locator))
        texts += (part for part in key or () if isinstance(part, str))
    tables = {name: TableChanges.of(changes) for name, changes in by_table.items()}
    return Contents(Changes(tables, format_1=True), texts)


class Format1Digest:
    """A digest of the links of format 1, which stays the same when they lose their keys."""

    def __init__(self) -> None:
        self.value = b""

    def add(self, link: Link, changes: Changes) -> None:
        self.value = sha256(pack((self.value, link.run_id, link.hash, changes))).digest()


def close_format_1(db: sqlite3.Connection) -> None:
    """Add the link that vouches for those of format 1, should an erasure rewrite any of them."""
    digest, previous = Format1Digest(), ""
    for link in links(db):
        if not link.follows(previous):
            return
        digest.add(link, contents_of(link).changes)
        previous = link.hash
    if previous:
        append_link(db, Changes(format_1_digest=digest.value))


def links(db: sqlite3.Connection) -> Iterator[Link]:
    rows = db.execute("SELECT id, run_id, changes, hash, signature FROM chain ORDER BY id")
    return (Link(*row) for row in rows)


def encrypt(changes: bytes, secret: str) -> bytes:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    nonce = os.urandom(_NONCE_LENGTH)
    return _ENCRYPTED + nonce + AESGCM(subkey(secret, "chain")).encrypt(nonce, changes, None)


def decrypt(changes: bytes, secret: str) -> bytes | None:
    """Return None if the changes were encrypted with another key, or have been edited."""
    from cryptography.exceptions import InvalidTag
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    nonce, text = changes[1 : 1 + _NONCE_LENGTH], changes[1 + _NONCE_LENGTH :]
    try:
        return AESGCM(subkey(secret, "chain")).decrypt(nonce, text, None)
    except (InvalidTag, ValueError):
        return None
