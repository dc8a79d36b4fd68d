"""Reading files of traces into rows of the ledger."""

from collections.abc import Callable, Iterator, Sequence
from datetime import tzinfo
from functools import partial
from pathlib import Path
from typing import IO

from auditor.model.notation import Notation
from auditor.model.parsing import parse_time
from auditor.model.values import join_some
from auditor.rows.unpacking import UnreadableError, unpacked
from auditor.run.session import Session
from auditor.run.trace_reports import TraceReports
from auditor.store.ledger import Entry
from auditor.traces.calls import CallMapper
from auditor.traces.conversation import Problem
from auditor.traces.messages import read_conversations
from auditor.traces.tools import Tools
from auditor.traces.transcript import from_messages

_MAX_TOOLS = 20  # named in one note


class TraceIntake:
    def __init__(
        self,
        session: Session,
        tool_files: Sequence[Path],
        agent: str | None,
        reject: Callable[[str, str], None],
    ) -> None:
        """`reject` is given the place and the cause of whatever cannot be read."""
        settings = session.settings
        tools = Tools([*settings.tool_files, *tool_files], settings.catalogue.checks)
        self._session, self._reject = session, reject
        self._mapper, self._reports = CallMapper(tools), TraceReports(session, agent)

    def entries(
        self, file: IO[bytes], name: str, zone: tzinfo | None, notation: Notation
    ) -> Iterator[Entry]:
        time_of = partial(parse_time, zone=zone, notation=notation)
        try:
            with unpacked(file, name) as data:
                for item in read_conversations(data, time_of):
                    if isinstance(item, Problem):
                        self._reject(f"{name}:{item.line}", item.cause)
                    elif transcript := from_messages(item, name, self._mapper):
                        try:
                            yield from self._reports.entries(transcript)
                        except ValueError as error:
                            self._reject(transcript.place, str(error))
        except UnreadableError as error:
            self._reject(f"{name}:1", f"none of the file was read: {error}")

    def finish(self) -> None:
        if unmapped := self._mapper.unmapped:
            names = [f"{name or 'no name'} ({count:,})" for name, count in unmapped.most_common()]
            self._session.summary.notes.append(
                f"Calls that were not audited, as no mapping fits: {join_some(names, _MAX_TOOLS)}."
                " `auditor tools` drafts mappings."
            )
