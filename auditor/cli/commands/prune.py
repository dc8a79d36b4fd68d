import sqlite3
from pathlib import Path
from typing import Annotated

from typer import Context, Option

from auditor.cli import options
from auditor.cli.bundle_out import refuse_to_overwrite, write_bundle
from auditor.cli.removing import Yes, confirm, open_between_runs
from auditor.cli.terminal import tell
from auditor.config.settings_file import SettingsFile
from auditor.integrity.removal import prune as pruning
from auditor.integrity.removal.prune import Prunable, choosing
from auditor.model.errors import UsageError
from auditor.model.findings import VERDICTS
from auditor.model.time import iso
from auditor.model.typed_times import parse_time_option
from auditor.store import chain
from auditor.store.vacuum import vacuum


def prune(
    context: Context,
    before: Annotated[
        str, Option(metavar="TIME", help="A time, a day, or a duration ago, such as 365d.")
    ],
    out: Annotated[
        Path | None,
        Option("--out", "--output", "-o", metavar="FILE", help="First write them to this bundle."),
    ] = None,
    reason: options.Reason = None,
    by: options.By = None,
    yes: Yes = False,
    timezone: options.Timezone = None,
    config: options.Config = None,
    db: options.Db = None,
) -> None:
    """Open findings stay, and so do the records that any remaining finding rests on."""
    file, now = SettingsFile.read(config), options.host(context).clock()
    time = parse_time_option("--before", before, now, options.parse_zone(timezone))
    if time > now:
        raise UsageError("--before is in the future")
    if out:
        refuse_to_overwrite(out)
    with open_between_runs(context, file, db) as database:
        who = options.reviewer(by, config, database)
        with choosing(database, time, config) as chosen:
            print(_describe(chosen))
            if not chosen:
                return
            if not yes:
                confirm("prune")
            if out and chosen.verdicts:
                database.begin_reading()
                write_bundle(context, database, chosen.findings, out, config)
                database.rollback()
            pruning.prune(database, chosen, reason or "no reason given", who, now)
        print(f"Pruned, and sealed with the head {chain.head(database)}.")
        try:
            vacuum(database)
        except sqlite3.OperationalError as error:
            tell(f"The file could not be made smaller ({error}); later runs will reuse its space.")


def _describe(chosen: Prunable) -> str:
    counts = [f"{v} {chosen.verdicts[v]:,}" for v in VERDICTS if v in chosen.verdicts]
    by_verdict = f" ({', '.join(counts)})" if counts else ""
    text = f"There is nothing to prune before {iso(chosen.before)}."
    if chosen:
        text = (
            f"To prune from before {iso(chosen.before)}. Findings:"
            f" {sum(chosen.verdicts.values()):,}{by_verdict}. Reports: {chosen.reports:,}."
            f" Records: {chosen.records:,}."
        )
    if chosen.kept:
        text += f"\nOlder findings that stay, as they are open, active or needed: {chosen.kept:,}."
    return text
