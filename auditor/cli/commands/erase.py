import sqlite3
from collections.abc import Iterator
from functools import partial
from typing import Annotated

from typer import Argument, Context, Option

from auditor.cli import options
from auditor.cli.removing import Yes, confirm, open_between_runs
from auditor.cli.terminal import CRASHED, INCOMPLETE, OK, tell
from auditor.config.settings_file import SettingsFile
from auditor.integrity.removal.erase import Erased, erase_texts
from auditor.model.errors import UsageError
from auditor.model.time import iso
from auditor.render.escaping import inert
from auditor.store import chain
from auditor.store.database import Database
from auditor.store.removals import Removal
from auditor.store.vacuum import pay_owed_vacuum

_UNFINISHED = (
    "auditor: the text is out of every row, but may still be in the file's unused space: {}. The"
    " next command that opens the database rebuilds the file."
)


def erase(
    context: Context,
    texts: Annotated[
        list[str], Argument(metavar="TEXT...", help="A person's name, addresses and numbers.")
    ],
    reason: Annotated[str, Option(metavar="TEXT", help="The reason.")],
    by: options.By = None,
    yes: Yes = False,
    config: options.Config = None,
    db: options.Db = None,
) -> int:
    """Each text is found as whole words, in any case. It is never stored again."""
    if not reason.strip():
        raise UsageError("--reason: say why")
    file, now = SettingsFile.read(config), options.host(context).clock()
    with open_between_runs(context, file, db) as database:
        removal = Removal("erase", iso(now), reason, options.reviewer(by, config, database))
        carry_out = partial(erase_texts, database, texts, removal, file)
        if not yes:
            print(*_describe(carry_out(dry_run=True), "would be"), sep="\n")
            confirm("erase")
        erased = carry_out(dry_run=False)
        for line in (*_describe(erased, "were"), *_describe_copies(erased)):
            print(inert(line))
        print(f"The erasure is sealed, with the head {chain.head(database)}.")
        return _rebuild_file(database)


def _describe(erased: Erased, tense: str) -> Iterator[str]:
    if erased.rows:
        tables = ", ".join(f"{inert(table)} {count:,}" for table, count in erased.rows.items())
        yield f"Rows that {tense} changed: {sum(erased.rows.values()):,} ({tables})."
    else:
        yield "No row holds such text. It is kept out of all that is stored after the erasure."
    if erased.links:
        yield f"Links by auditor 0.1.0 that {tense} stripped of their keys: {erased.links:,}."
    if erased.unreadable_links:
        yield (
            f"Links that cannot be searched, as they are encrypted with an earlier digest key:"
            f" {erased.unreadable_links:,}. Destroy that key, or erase again with it in place."
        )
    if erased.frozen:
        yield (
            f"Findings that {tense} frozen with their present verdicts, as their evidence holds the"
            f" text: {erased.frozen:,}. Of those, not final until now: {erased.were_watched:,}."
        )


def _describe_copies(erased: Erased) -> Iterator[str]:
    if erased.older_copies:
        yield "These are older than the erasure, and may still hold the text:"
        yield from (f"  {copy.at}  {copy.kind}  {copy.path}" for copy in erased.older_copies)
    else:
        yield "No backup, bundle or report of this database is known."
    yield "Your logs and recordings, and copies by auditor 0.1.0 or by other means, are not listed."


def _rebuild_file(database: Database) -> int:
    try:
        if pay_owed_vacuum(database):
            return OK
    except sqlite3.OperationalError as error:
        tell(_UNFINISHED.format(error))
        return CRASHED
    tell(_UNFINISHED.format("another program is reading it"))
    return INCOMPLETE
