"""The list of the backups, bundles and reports that were made of a database.

It is a file beside the database, because making a copy must not change the database itself.
"""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Literal

import msgspec

from auditor.model.private_files import create_missing
from auditor.model.time import iso


class Copy(msgspec.Struct):
    kind: Literal["backup", "bundle", "report"]
    path: str
    at: str


def _list_of(database: Path) -> Path:
    return Path(f"{database.resolve()}.copies")


def note(
    database: Path | None, kind: Literal["backup", "bundle", "report"], copy: Path, now: datetime
) -> None:
    """Someone who cannot write beside the database can still make a copy, which goes unlisted."""
    if database:
        name = str(copy.resolve()).encode(errors="replace").decode()
        with suppress(OSError):
            _append(_list_of(database), [Copy(kind, name, iso(now))], database)


def _append(path: Path, copies: list[Copy], database: Path) -> None:
    create_missing(path, like=database)
    with path.open("ab") as file:
        file.writelines(b"\n" + msgspec.json.encode(copy) for copy in copies)


def _listed(database: Path) -> list[Copy]:
    by_path = {}
    with suppress(FileNotFoundError):
        for line in _list_of(database).read_bytes().splitlines():
            with suppress(msgspec.DecodeError):  # a full disk has cut the line short
                copy = msgspec.json.decode(line, type=Copy)
                by_path[copy.path] = copy
    return list(by_path.values())


def existing(database: Path) -> list[Copy]:
    """A backup that is gone was rotated out. A bundle or a report may have been handed over."""
    return [c for c in _listed(database) if c.kind != "backup" or Path(c.path).exists()]


def rewrite(database: Path, erase: Callable[[str], str]) -> None:
    """A file may be named after a person."""
    listed = _listed(database)
    if any(erase(copy.path) != copy.path for copy in listed):
        draft = _list_of(database).with_suffix(".copies-draft")
        draft.unlink(missing_ok=True)
        _append(draft, [Copy(copy.kind, erase(copy.path), copy.at) for copy in listed], database)
        draft.replace(_list_of(database))
