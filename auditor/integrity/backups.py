"""Copies of the database, each named for its time and the head of its chain."""

import os
import re
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from sqlite3 import connect as plain_connect
from tempfile import TemporaryDirectory
from typing import NamedTuple

from auditor.integrity import copies
from auditor.integrity.verify_chain import Verification
from auditor.model.errors import UsageError
from auditor.model.private_files import OWNER_ONLY
from auditor.store import chain
from auditor.store.database import open_as_it_is, snapshot
from auditor.store.digest_key import KeyFile
from auditor.store.sealed_tables import SealedTables

_NAME = re.compile(r"(?P<stem>.*)-\d{8}T\d{6}Z-(?P<head>[0-9a-f]{16}|)\.db")


class Backup(NamedTuple):
    path: Path
    head: str
    problem: str | None  # if there is one, no old copy was removed
    removed: int = 0
    since: str | None = None  # the head after which it was verified, if not all of it was


def back_up(database: Path, folder: Path, keep: int, now: datetime, only_new: bool) -> Backup:
    """An old copy is removed only when the new one is sound and holds all of its history.

    The copy has the format that the database has, so a backup can be made before a migration.
    With `only_new`, it is verified only since the latest copy, and no old copy is removed.
    """
    with closing(open_as_it_is(database)) as db, _draft_folder(folder) as drafts:
        earlier = dict(sorted(_copies(folder, database.stem)))
        draft = Path(drafts, "copy.db")
        draft.touch(OWNER_ONLY)
        with closing(plain_connect(draft)) as target:
            db.backup(target)  # in one step, so from one snapshot, and no writer waits
        with closing(snapshot(draft)) as copy:
            head = chain.head(copy)
            heads = SealedTables(copy).heads_among(earlier.values())
            since = heads.get(earlier[max(earlier)]) if only_new and earlier else None
            verification = Verification(copy, since, KeyFile(database), only_new=True)
            problems = verification.problems(limit=1)
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        path = folder / f"{database.stem}-{now.astimezone(UTC):%Y%m%dT%H%M%SZ}-{head[:16]}.db"
        if path not in earlier:
            draft.rename(path)
            copies.note(database, "backup", path, now)
    if problems:
        return Backup(path, head, f"it is not sound; see `auditor verify`. {problems[0]}")
    superseded = [old for old, old_head in earlier.items() if old_head in heads or not old_head]
    if earlier and (last := max(earlier)) not in superseded:
        why = f"it lacks history that {last.name} has, so it was replaced, restored or cut short."
        return Backup(path, head, why)
    if verification.only_new:  # an edit of an earlier row would be in this copy, and not in those
        return Backup(path, head, None, since=since)
    spare = [old for old in reversed(superseded) if old != path][keep - 1 :]
    for old in spare:
        old.unlink(missing_ok=True)
    return Backup(path, head, None, len(spare))


def _draft_folder(folder: Path) -> TemporaryDirectory[str]:
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"cannot make the folder {folder}: {error.strerror}") from None
    return TemporaryDirectory(dir=folder, prefix=".draft-")


def _copies(folder: Path, stem: str) -> Iterator[tuple[Path, str]]:
    for path in folder.iterdir():
        if (name := _NAME.fullmatch(path.name)) and name["stem"] == stem:
            yield path, name["head"]
