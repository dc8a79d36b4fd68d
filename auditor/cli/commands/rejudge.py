from typing import Annotated

from typer import Context, Option

from auditor.cli import options
from auditor.cli.output import exit_code, print_many
from auditor.cli.setup import run_setup, with_log
from auditor.model.errors import UsageError
from auditor.model.typed_times import parse_time_option
from auditor.notifications.around_run import with_notifications
from auditor.run import nightly
from auditor.run.session import open_session


def rejudge(
    context: Context,
    since: Annotated[str, Option(metavar="TIME", help="The earliest action to rejudge.")],
    reason: Annotated[str, Option(metavar="TEXT", help="The reason, for each action's history.")],
    timezone: options.Timezone = None,
    config: options.Config = None,
    db: options.Db = None,
    format: options.OutputFormat = "table",
    record: options.Record = None,
    replay: options.Replay = None,
    verbose: options.Verbose = False,
) -> int:
    setup = run_setup(options.host(context), config, db, record, replay)
    if verbose:
        setup = with_log(context, setup)
    if not reason.strip():
        raise UsageError("--reason: say why")
    if setup.database and not setup.database.exists():
        raise UsageError(f"there is no database at {setup.database}, so nothing to rejudge")
    zone = options.parse_zone(timezone)
    parse_time_option("--since", since, setup.host.clock(), zone)  # Fail early.
    with open_session("rejudge", setup) as session:
        start = parse_time_option("--since", since, session.now, zone)
        with with_notifications(session, setup, heartbeat=False):
            finding_filter = nightly.rejudge(session, start, reason)
        print_many(session.db, finding_filter, session.summary, format)
    return exit_code(session.summary)
