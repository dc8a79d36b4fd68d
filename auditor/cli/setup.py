"""What `run`, `check` and `rejudge` share: their `RunSetup` and log."""

import logging
from dataclasses import replace
from functools import partial

from typer import Context

from auditor.cli.options import Config, Db, Record, Replay
from auditor.cli.terminal import Progress, tell
from auditor.config.catalogue import catalogue_for
from auditor.config.settings_file import SettingsFile
from auditor.host import Host
from auditor.run.session import RunSetup


def run_setup(host: Host, config: Config, db: Db, record: Record, replay: Replay) -> RunSetup:
    file = SettingsFile.read(config)
    setup = RunSetup(file, db or file.database, host, catalogue_for(file), record, replay)
    return replace(setup, progress=Progress().update, tell=tell)


class _LogHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage())


def with_log(context: Context, setup: RunSetup) -> RunSetup:
    """Print the auditor's log in place of the progress line, until the command ends.

    No other logger is switched on, because httpx and the vendor SDKs log URLs.
    """
    logger, handler = logging.getLogger("auditor"), _LogHandler()
    context.call_on_close(partial(logger.setLevel, logger.level))
    context.call_on_close(partial(logger.removeHandler, handler))
    logger.setLevel(logging.DEBUG)
    logger.addHandler(handler)
    return replace(setup, progress=lambda _: None)
