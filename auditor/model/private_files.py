"""Creating files that only their owner can read."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

OWNER_ONLY = 0o600


def open_private(path: Path) -> IO[bytes]:
    """Open a file for writing. A new file is private, and an existing file keeps its mode."""
    return open(path, "wb", opener=lambda name, flags: os.open(name, flags, OWNER_ONLY))


def create_missing(path: Path, like: Path | None = None) -> None:
    """Create a missing file with the mode of `like` or, without one, for its owner alone.

    An existing file is never opened, because closing it would release SQLite's locks on it.
    """
    with suppress(FileExistsError):
        path.touch(OWNER_ONLY, exist_ok=False)
        if like and like.exists():
            shutil.copymode(like, path)


def write_secret(path: Path, text: str) -> None:
    """Create a file whole or not at all. Raises FileExistsError rather than replace one."""
    with NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.") as draft:
        draft.write(text.encode())
        draft.flush()
        os.fsync(draft.fileno())
        os.link(draft.name, path)
