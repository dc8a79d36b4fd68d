"""Reading claim files into the ledger."""

import os
import sys
from collections.abc import Iterator, Sequence
from datetime import tzinfo
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from msgspec.structs import replace

from auditor.claims import log_formats
from auditor.claims.parse import ReportParser
from auditor.claims.removed import to_be_stored
from auditor.claims.twins import Twins
from auditor.connectors.base.batching import chunked
from auditor.model.claims import AgentReport
from auditor.model.errors import UsageError
from auditor.model.notation import Notation
from auditor.model.parsing import parse_time
from auditor.model.redaction import without_secrets
from auditor.rows import Row, read_rows
from auditor.run.extra_fields import ExtraFields
from auditor.run.session import Session
from auditor.store.ledger import Entry
from auditor.store.removals import stored_eraser
from auditor.store.spans import ReceivedSpans

STANDARD_INPUT = Path("-")
TRACE_FORMATS = ("messages", "otlp", "langsmith")
_MAX_REJECTED = 1000  # rows listed in the summary; all are printed as they are met
_BATCH = 2000


class ClaimFiles(NamedTuple):
    files: Sequence[Path] = ()
    zone: tzinfo | None = None
    log: str | None = None  # the project whose format they are in, if not ours
    agent: str | None = None  # for rows that name none
    notation: Notation = Notation(set_by="options")
    tools: Sequence[Path] = ()  # files of mappings, for traces


def check_readable(files: Sequence[Path]) -> None:
    if files.count(STANDARD_INPUT) > 1:
        raise UsageError("- is given twice, and standard input can be read only once")
    for file in files:
        if file == STANDARD_INPUT:
            if sys.stdin is None or sys.stdin.isatty():
                raise UsageError("- reads claims from standard input, but nothing is piped in")
        elif file.is_dir() or not os.access(file, os.R_OK):
            raise UsageError(f"{file} is not a file that can be read")


def import_claims(session: Session, claim_files: ClaimFiles) -> None:
    extra_fields, pruned = ExtraFields(session), 0
    summary, field_map = session.summary, session.settings.field_map
    batch, twins = session.ledger.next_batch(), Twins(session.db, field_map)
    for source in _sources(session, claim_files):
        for read in _batches(source):
            entries = to_be_stored(session.db, read)
            pruned += len(read) - len(entries)
            with session.db.transaction():
                filed, new = twins.file_all(entries, batch)
                session.mentioned.add(filed)
            summary.new_reports += new
            for entry in entries:
                extra_fields.add(entry)
            summary.reports += len(read)
            session.progress(f"Taking in claims: {summary.reports:,}")
    extra_fields.add_notes()
    if pruned:
        summary.notes.append(f"Reports that were pruned, and so were passed over: {pruned:,}.")


def _batches(source: Iterator[Entry]) -> Iterator[list[Entry]]:
    """A traced call's attempt and outcome stay in one batch, so that they are filed together."""
    for batch in chunked(source, _BATCH):
        while batch[-1].report.traced and batch[-1].report.status == "attempt":
            if (following := next(source, None)) is None:
                break
            batch.append(following)
        yield batch


def _sources(session: Session, claim_files: ClaimFiles) -> Iterator[Iterator[Entry]]:
    """The rows of the files, and then those of the traces that the server has received."""
    format, has_spans = claim_files.log or "", ReceivedSpans(session.db).last() > 0
    if format not in TRACE_FORMATS:
        yield from (_entries(session, path, claim_files) for path in claim_files.files)
        if not has_spans:
            return
    from auditor.run.trace_intake import TraceIntake

    intake = TraceIntake(session, claim_files.tools, partial(_reject, session))
    if format in TRACE_FORMATS:
        time_of = partial(parse_time, zone=claim_files.zone, notation=claim_files.notation)
        yield intake.from_files(opened_files(claim_files.files), format, claim_files.agent, time_of)
    if has_spans:
        yield intake.from_server()
        intake.mark_taken_in()
    intake.say_what_was_left_out()


def opened_files(paths: Sequence[Path]) -> Iterator[tuple[str, IO[bytes]]]:
    """Each file with its name. It is open until the next is asked for."""
    for path in paths:
        with _opened(path) as file:
            yield _name_of(path), file


def _name_of(path: Path) -> str:
    if path == STANDARD_INPUT:
        return "standard input"
    return str(path).encode(errors="replace").decode()


def _opened(path: Path) -> IO[bytes]:
    return sys.stdin.buffer if path == STANDARD_INPUT else path.open("rb", buffering=1 << 20)


def _reject(session: Session, place: str, cause: str) -> None:
    summary, erase = session.summary, stored_eraser(session.db) or str
    rejection = erase(f"{place}: {without_secrets(cause)}")
    summary.rejected_rows += 1
    session.tell(f"Rejected {rejection}")
    if len(summary.rejected) < _MAX_REJECTED:
        summary.rejected.append(rejection.encode(errors="replace").decode())


def _entries(session: Session, path: Path, claim_files: ClaimFiles) -> Iterator[Entry]:
    summary, settings, line = session.summary, session.settings, 0
    zone, notation = claim_files.zone, claim_files.notation
    parser = ReportParser(settings.field_map, settings.agents, zone, session.now, notation)
    name, agent = _name_of(path), claim_files.agent or claim_files.log
    for line, fields, problem in _rows(session, path, claim_files):
        place = f"{name}:{line}"
        try:
            if problem:
                raise ValueError(problem)
            report, extra = parser.parse(fields | {"agent": fields.get("agent") or agent})
        except ValueError as error:
            _reject(session, place, str(error))
            continue
        yield Entry(report, parser.target(report), session.now, extra, place)
    if not line:
        summary.notes.append(f"{name} holds no claims.")


def _read(path: Path, columns: Sequence[str]) -> Iterator[Row]:
    with _opened(path) as file:
        yield from read_rows(file, path.name, columns)


def _rows(session: Session, path: Path, claim_files: ClaimFiles) -> Iterator[Row]:
    def action_of(action_id: str, status: str) -> AgentReport | None:
        """The action's first report, dated as this outcome was before, or else at its start."""
        stored_id = action_id.encode(errors="replace").decode()
        if erase := stored_eraser(session.db):
            stored_id = erase(stored_id)
        entries = session.ledger.of_action(stored_id, claim_files.agent)
        if len({entry.report.agent for entry in entries}) != 1:
            return None
        reports = [entry.report for entry in entries]
        admission = session.admissions.get(reports[0].agent, action_id)
        times = [report.at for report in reports if report.status == "attempt"] or [reports[0].at]
        if admission and admission.allows and admission.decided_at:
            times.append(admission.decided_at)
        at = next((report.at for report in reports if report.status == status), max(times))
        return replace(reports[0], at=at)

    header = log_formats.HEADERS[claim_files.log]
    rows = _read(path, [column for column in header if column != "agent" or not claim_files.agent])
    match claim_files.log:
        case "memnox":
            return log_formats.memnox(rows, action_of, session.now.isoformat())
        case "neo":
            return log_formats.neo(rows)
        case "commitlayer":
            return log_formats.commitlayer(rows, session.settings.catalogue.checks)
    return rows
