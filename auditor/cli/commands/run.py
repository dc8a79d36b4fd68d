from dataclasses import replace
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from auditor.cli import options
from auditor.cli.output import exit_code, print_many
from auditor.cli.setup import run_setup, with_log
from auditor.model.errors import UsageError
from auditor.model.notation import DateOrder, DecimalMark, Notation
from auditor.model.typed_times import parse_time_option
from auditor.notifications.around_run import with_notifications
from auditor.run import nightly
from auditor.run.ingest import ClaimFiles, check_readable
from auditor.run.session import open_session

_FILES_HELP = "Reports: JSON Lines, JSON, CSV or xlsx, gzipped or not; - for standard input."


def run(
    context: Context,
    files: Annotated[list[Path] | None, Argument(metavar="FILE", help=_FILES_HELP)] = None,
    since: Annotated[
        str | None, Option(metavar="TIME", help="Sweep for unreported actions since this time.")
    ] = None,
    log: Annotated[
        options.LogFormat | None,
        Option("--from", case_sensitive=False, help="The format of the traces or logs."),
    ] = None,
    tools: options.ToolFiles = None,
    agent: Annotated[str | None, Option(metavar="NAME", help="For rows with no agent.")] = None,
    timezone: options.Timezone = None,
    date_order: Annotated[
        DateOrder | None, Option(case_sensitive=False, help="For dates such as 03/04/2027.")
    ] = None,
    decimal_mark: Annotated[
        DecimalMark | None, Option(case_sensitive=False, help="For amounts such as 1,234.")
    ] = None,
    full: Annotated[
        bool, Option("--full", help="Read and judge every active action again, changed or not.")
    ] = False,
    fail_on: options.FailOnOption = "any",
    config: options.Config = None,
    db: options.Db = None,
    format: options.OutputFormat = "table",
    record: options.Record = None,
    replay: options.Replay = None,
    verbose: options.Verbose = False,
) -> int:
    """It reads the files, revisits active actions, and sweeps for unreported actions."""
    zone = options.parse_zone(timezone)
    check_readable(files or [])
    setup = replace(run_setup(options.host(context), config, db, record, replay), full=full)
    if verbose:
        setup = with_log(context, setup)
    if not replay:  # A bad --since must not leave behind a run that looks killed.
        _sweep_start(since, setup.host.clock(), zone)
    with open_session("run", setup) as session:
        start = _sweep_start(since, session.now, zone)
        notation = Notation(date_order, decimal_mark, "options")
        claim_files = ClaimFiles(files or [], zone, log, agent, notation, tools or [])
        with with_notifications(session, setup, heartbeat=True):
            finding_filter = nightly.run(session, claim_files, start)
        print_many(session.db, finding_filter, session.summary, format)
    return exit_code(session.summary, fail_on)


def _sweep_start(since: str | None, now: datetime, zone: tzinfo | None) -> datetime | None:
    start = parse_time_option("--since", since, now, zone) if since else None
    if start and start > now:
        raise UsageError("--since is in the future")
    return start
