from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from auditor.cli.terminal import INCOMPLETE, OK, tell
from auditor.client.reporters import ServerReporter, reporter_for
from auditor.client.spool import Spool
from auditor.model.errors import UsageError


def deliver(
    folder: Annotated[
        Path | None, Argument(metavar="[FOLDER]", help="The spool of another address or token.")
    ] = None,
    report_to: Annotated[str | None, Option(metavar="URL", help="Else AUDITOR_REPORT_TO.")] = None,
) -> int:
    reporter = reporter_for(report_to, None, None)
    if not isinstance(reporter, ServerReporter):
        raise UsageError("give the server's address, with --report-to or AUDITOR_REPORT_TO")
    if folder and not folder.is_dir():
        raise UsageError(f"{folder} is not a folder")
    reporter.check_destination()
    spool = Spool(folder) if folder else reporter.spool
    try:
        print(f"Reports delivered: {reporter.deliver(spool):,}.")
    except (OSError, ValueError) as error:
        tell(f"Reports are still waiting in {spool.folder}: {error}")
    return INCOMPLETE if spool.waiting() else OK
