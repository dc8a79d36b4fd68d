import re
import sys
from pathlib import Path
from typing import Annotated

from msgspec import to_builtins
from typer import Argument, Option

from auditor.cli import options
from auditor.cli.terminal import FAILED, OK
from auditor.config.settings_file import SettingsFile
from auditor.integrity.bundle.verify import verify_bundle
from auditor.integrity.signatures import PublicKey
from auditor.integrity.verify_database import VerifyResult, verify_database
from auditor.model.errors import UsageError
from auditor.render.escaping import inert
from auditor.render.json_csv import to_json, write_rows

_MAX_LISTED = 100


def verify(
    bundle: Annotated[Path | None, Argument(metavar="[BUNDLE]", help="Else the database.")] = None,
    head: Annotated[
        str | None, Option(metavar="HASH", help="A hash that run or export printed.")
    ] = None,
    only_new: Annotated[
        bool, Option("--only-new", help="Trust the rows up to --head, which you have verified.")
    ] = False,
    public_key: Annotated[
        Path | None, Option(metavar="FILE", help="Require signatures by this key.")
    ] = None,
    config: options.Config = None,
    db: options.Db = None,
    format: options.OutputFormat = "table",
) -> int:
    head = head and head.strip().lower().removesuffix(".")
    # A hash that was copied badly must not be reported as tampering.
    if head is not None and not re.fullmatch("[0-9a-f]{64}", head):
        raise UsageError("--head: give all 64 characters of the hash")
    if only_new and (bundle or not head):
        raise UsageError("--only-new is for a database, and needs a --head that you have verified")
    key = PublicKey(public_key) if public_key else None
    if bundle:
        result = verify_bundle(bundle, head, key, config)
    else:
        path = db or SettingsFile.read(config).database
        result = verify_database(path, head, key, _MAX_LISTED + 1, only_new)
    _print_result(result, format)
    return FAILED if result.problems else OK


def _print_result(result: VerifyResult, format: options.Format) -> None:
    if format == "json":
        print(to_json({"sound": not result.problems, **to_builtins(result)}))
    elif format == "csv":
        write_rows(sys.stdout, ["problem"], ([problem] for problem in result.problems))
    else:
        more = ["…"] if len(result.problems) > _MAX_LISTED else []
        for line in (*result.problems[:_MAX_LISTED], *more, *result.notes):
            print(inert(line))
