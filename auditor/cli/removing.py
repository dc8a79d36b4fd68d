"""What `erase` and `prune` share."""

import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Annotated

from typer import Context, Option

from auditor.cli import options
from auditor.cli.terminal import tell
from auditor.config.settings_file import SettingsFile
from auditor.model.errors import UsageError
from auditor.run.keys import sign_writes
from auditor.store.database import Database, connect, one_run_at_a_time

Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask first.")]


@contextmanager
def open_between_runs(context: Context, file: SettingsFile, db: options.Db) -> Iterator[Database]:
    path = db or file.database
    with (
        closing(connect(path, create=False)) as database,
        one_run_at_a_time(path, lambda: tell(f"Waiting for a run to finish with {path}.")),
    ):
        sign_writes(database, file.path.parent, options.host(context).environ)
        database.sync_every_commit()
        yield database


def confirm(verb: str) -> None:
    print(f"This cannot be undone. {verb.capitalize()}? [y/N] ", end="", flush=True)
    answer = sys.stdin.readline() if sys.stdin else ""
    if not (answer and sys.stdin.isatty()):
        print()
    if answer.strip().lower() not in ("y", "yes"):
        raise UsageError(f"nothing was {verb}d; to go ahead, answer y or give --yes")
