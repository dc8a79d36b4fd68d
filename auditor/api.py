"""Runs an audit and reads its findings from Python. docs/python.md describes it."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import datetime, tzinfo
from os import PathLike
from pathlib import Path

from auditor.claims.log_formats import HEADERS
from auditor.config.catalogue import catalogue_for
from auditor.config.settings_file import SettingsFile
from auditor.model.errors import BusyError, UsageError, unknown_name
from auditor.model.findings import Finding, RuleResult
from auditor.model.summary import Summary
from auditor.notifications.around_run import with_notifications
from auditor.review.selection import FILTERS, selection
from auditor.run import nightly
from auditor.run.ingest import TRACE_FORMATS, ClaimFiles, check_readable
from auditor.run.session import RunSetup, open_session
from auditor.store.database import Database, connect
from auditor.store.filters import FindingFilter
from auditor.store.findings import Findings

__all__ = ["BusyError", "Finding", "RuleResult", "Summary", "UsageError", "findings", "run"]

File = str | PathLike[str]
log = logging.getLogger("auditor")


def run(
    *files: File,
    format: str | None = None,
    tools: Sequence[File] = (),
    agent: str | None = None,
    since: datetime | None = None,
    timezone: tzinfo | None = None,
    config: File | None = None,
    db: File | None = None,
) -> Summary:
    """Do what `auditor run` does, and return its summary. `format` is the command's `--from`."""
    formats = [*filter(None, HEADERS), *TRACE_FORMATS]
    if format is not None and format not in formats:
        raise UsageError(unknown_name("format", format, formats))
    tool_files = [Path(tools)] if isinstance(tools, str | PathLike) else list(map(Path, tools))
    claim_files = ClaimFiles(list(map(Path, files)), timezone, format, agent, tools=tool_files)
    check_readable(claim_files.files)
    file = _settings_file(config)
    setup = RunSetup(
        file, Path(db or file.database), catalogue=catalogue_for(file), tell=log.warning
    )
    _require_zones(since)
    if since and since > setup.host.clock():
        raise UsageError("since is in the future")
    with open_session("run", setup) as session, with_notifications(session, setup, heartbeat=True):
        nightly.run(session, claim_files, since)
    return session.summary


def findings(
    *,
    since: datetime | None = None,
    until: datetime | None = None,
    limit: int | None = None,
    config: File | None = None,
    db: File | None = None,
    **filters: str | Sequence[str],
) -> Iterator[Finding]:
    """The stored findings that fit every filter of `auditor findings`, worst first."""
    for name in filters.keys() - FILTERS:
        raise TypeError(unknown_name("filter", name, FILTERS))
    _require_zones(since, until)
    if since and until and since >= until:
        raise UsageError("since must be before until, which is not included")
    words = {name: [value] if isinstance(value, str) else value for name, value in filters.items()}
    chosen = selection(words, since, until)
    database = connect(Path(db or _settings_file(config).database), create=False)
    return _stream(database, chosen, limit)


def _stream(database: Database, chosen: FindingFilter, limit: int | None) -> Iterator[Finding]:
    """This is apart from `findings`, so that a mistake is raised by the call and not the loop."""
    with closing(database):
        database.begin_reading()
        yield from Findings(database).select(chosen, limit)


def _settings_file(config: File | None) -> SettingsFile:
    return SettingsFile.read(Path(config) if config else None)


def _require_zones(*times: datetime | None) -> None:
    for time in times:
        if time is not None and (not isinstance(time, datetime) or time.tzinfo is None):
            raise UsageError(f"give a datetime with a time zone, not {time!r}")
