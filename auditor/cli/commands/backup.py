from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from auditor.cli import options
from auditor.cli.terminal import FAILED, OK, tell
from auditor.config.settings_file import SettingsFile
from auditor.integrity.backups import back_up
from auditor.integrity.verify_database import ONLY_NEW
from auditor.render.escaping import inert


def backup(
    context: Context,
    folder: Annotated[Path, Argument(metavar="DIR", help="Where the copies are kept.")],
    keep: Annotated[int, Option(metavar="N", min=1, help="How many copies to keep.")] = 14,
    only_new: Annotated[
        bool, Option("--only-new", help="Verify only since the latest copy, and remove none.")
    ] = False,
    config: options.Config = None,
    db: options.Db = None,
) -> int:
    db, now = db or SettingsFile.read(config).database, options.host(context).clock()
    result = back_up(db, folder, keep, now, only_new)
    print(f"Copied the database to {inert(str(result.path))}, up to the head {result.head}.")
    if result.since:
        print(f"It is sound in what came after the head {result.since}. {ONLY_NEW}")
    elif only_new and not result.problem:
        print("All of it was verified, as there is no earlier copy to start from.")
    if result.removed:
        print(f"Old copies removed: {result.removed:,}.")
    if result.problem:
        tell(f"auditor: the database was copied, but {result.problem}")
        tell("auditor: no old copy was removed.")
        return FAILED
    return OK
