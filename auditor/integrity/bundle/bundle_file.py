"""The bundle's format: JSON Lines, with a header, rows of the database's tables, and a hash."""

from collections.abc import Iterable
from hashlib import sha256
from itertools import chain
from pathlib import Path
from typing import IO, Any, NamedTuple

import msgspec

from auditor.integrity.bundle.schema import FORMAT, fields_of
from auditor.integrity.signatures import SigningKey
from auditor.model.errors import UsageError
from auditor.store.bundle_rows import BundleRows
from auditor.store.database import Database


class Header(msgspec.Struct):
    auditor_bundle: int  # the format
    version: str
    head: str  # of the database's chain, when it was exported
    actions: list[int]  # the keys of the exported actions; any others are their rivals


class Row(msgspec.Struct):
    table: str
    row: dict[str, Any]


class _Trailer(msgspec.Struct, omit_defaults=True):
    sha256: str
    signature: bytes | None = None  # Ed25519, of that hash


class Contents(NamedTuple):
    header: Header
    hash: str
    intact: bool  # whether the hash is the one on the last line
    signature: bytes | None


def write(file: IO[bytes], header: Header, rows: Iterable[Row], key: SigningKey | None) -> str:
    """Return the hash of everything before the last line."""
    hash = sha256()
    for item in chain([header], rows):
        line = msgspec.json.encode(item) + b"\n"
        hash.update(line)
        file.write(line)
    signature = key.sign("bundle", hash.hexdigest()) if key else None
    file.write(msgspec.json.encode(_Trailer(hash.hexdigest(), signature)) + b"\n")
    return hash.hexdigest()


def read(path: Path, into: Database) -> Contents:
    """Load the bundle's rows into a scratch database."""
    hash, trailer = sha256(), None
    with path.open("rb") as file:
        first = file.readline()
        try:
            header = msgspec.json.decode(first, type=Header)
        except msgspec.DecodeError:
            raise UsageError(f"{path} is not a bundle; for a database, give --db") from None
        if header.auditor_bundle > FORMAT:
            raise UsageError(f"{path} is from a newer version of auditor; upgrade to verify it")
        columns = {table: set(names) for table, names in fields_of(header.auditor_bundle).items()}
        hash.update(first.rstrip(b"\r\n") + b"\n")
        for text in filter(None, (line.rstrip(b"\r\n") for line in file)):
            if text.startswith(b'{"sha256"') and trailer is None:
                trailer = msgspec.json.decode(text, type=_Trailer)
                continue
            hash.update(text + b"\n")
            table, row = msgspec.structs.astuple(msgspec.json.decode(text, type=Row))
            if row.keys() != columns.get(table):
                raise ValueError(f"a row does not have the fields of the table {table!r}")
            BundleRows(into).add(table, row)
    trailer = trailer or _Trailer("")
    return Contents(header, hash.hexdigest(), trailer.sha256 == hash.hexdigest(), trailer.signature)
