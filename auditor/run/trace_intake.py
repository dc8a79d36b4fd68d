"""Reading traces, from files and from the server, into rows of the ledger."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import timedelta
from pathlib import Path
from typing import IO

from auditor.config.trace_settings import step_maker
from auditor.model.values import join_some
from auditor.run.session import Session
from auditor.run.trace_reports import TraceReports
from auditor.store.ledger import Entry, Ledger
from auditor.store.spans import FileSpans, ReceivedSpans, SpanRow, file_spans
from auditor.traces.conversation import Problem
from auditor.traces.messages import Conversation, ParseTime
from auditor.traces.reading import read_traces
from auditor.traces.span_rows import decode_steps, row_of, transcript_of
from auditor.traces.spans import Span, SpanReader
from auditor.traces.steps import Omission, Step
from auditor.traces.transcript import Transcript, from_messages, id_prefix, is_audited

_MAX_TOOLS = 20  # named in one note
_BATCH = 500  # spans
_KEEP_SPANS = timedelta(days=7)


class TraceIntake:
    def __init__(
        self, session: Session, tool_files: Sequence[Path], reject: Callable[[str, str], None]
    ) -> None:
        """`reject` is given the place and the cause of whatever cannot be read."""
        self._session, self._reject = session, reject
        self._maker = step_maker(session.settings, tool_files)
        self._reports = TraceReports(session, self._maker.kinds)
        self._span_reader = SpanReader(self._maker)
        self._omitted: Counter[tuple[str, str]] = Counter()

    def from_files(
        self,
        files: Iterable[tuple[str, IO[bytes]]],
        format: str,
        agent: str | None,
        parse_time: ParseTime,
    ) -> Iterator[Entry]:
        """`agent` takes the place of the names in the traces. A trace may span several files."""
        with file_spans(self._session.db) as spans:
            for name, file in files:
                items = read_traces(file, name, format, parse_time)
                for transcript in self._read(items, name, spans):
                    yield from self._entries(transcript, agent)
            for conversation, rows in spans.conversations():
                transcript = transcript_of(conversation, rows)
                yield from self._entries(transcript, agent or self._earlier_agent(transcript, rows))

    def _earlier_agent(self, transcript: Transcript, rows: Sequence[SpanRow]) -> str | None:
        """The agent that already has these traces. Under a second name, each call would count
        twice. A name that has settings stands, so that no agent can take another's trace.
        """
        db, known = self._session.db, self._session.settings.agents
        if any(name in known for name in transcript.agents):
            return None
        for trace in dict.fromkeys(row.trace for row in rows if row.audited):
            stored = Ledger(db).agent_of_trace(id_prefix(trace), transcript.conversation)
            if agent := stored or ReceivedSpans(db).sender(trace, known):
                return agent
        return None

    def from_server(self) -> Iterator[Entry]:
        """Every conversation that has a new span is read again, whole."""
        spans = ReceivedSpans(self._session.db)
        self._last_received = spans.last()
        for steps in spans.new_steps(self._last_received):
            self._without_omissions(decode_steps(steps))
        for conversation, rows in spans.changed_conversations():
            yield from self._entries(transcript_of(conversation, rows), rows[0].agent)

    def mark_taken_in(self) -> None:
        """Call it once the entries of `from_server` are in the ledger."""
        db, forget_before = self._session.db, self._session.now - _KEEP_SPANS
        with db.transaction():
            ReceivedSpans(db).mark_taken_in(self._last_received, forget_before)

    def _read(
        self, items: Iterable[Conversation | Span | Problem], name: str, spans: FileSpans
    ) -> Iterator[Transcript]:
        """Yield the file's whole conversations, and put its spans aside."""
        rows: list[SpanRow] = []
        read, has_content, last_session = 0, False, ("", "")
        for read, item in enumerate(items, 1):
            if type(item) is Span:
                has_content = has_content or bool(item.call or item.output or item.lacks_output)
                steps = self._without_omissions(self._span_reader.steps_of(item))
                if steps or (item.session and (item.trace, item.session) != last_session):
                    rows.append(row_of(item, steps, "", f"{name}:{item.line}"))
                    last_session = item.trace, item.session or ""
                if len(rows) >= _BATCH:
                    spans.add(rows)
                    rows = []
                    self._session.progress(f"Reading {name}: {read:,} spans")
            elif isinstance(item, Conversation):
                has_content, positioned = True, list(self._maker.of_events(item.events))
                if any(map(is_audited, self._without_omissions(s for _, s in positioned))):
                    yield from_messages(item, positioned, name)
            elif isinstance(item, Problem):
                has_content = True  # The rejection says why there is none.
                self._reject(f"{name}:{item.line}", item.cause)
        spans.add(rows)
        if not read:
            self._session.summary.notes.append(f"{name} holds no traces.")
        elif not has_content:
            gap = f"No span in {name} is of a model or a tool, by the conventions that are known."
            self._session.summary.gaps.append(gap)

    def _without_omissions(self, steps: Iterable[Step]) -> list[Step]:
        kept = []
        for step in steps:
            if type(step) is Omission:
                self._omitted[step.kind, step.what] += 1
            else:
                kept.append(step)
        return kept

    def _entries(self, transcript: Transcript, agent: str | None) -> Iterator[Entry]:
        for item in self._reports.entries(transcript, agent):
            if isinstance(item, Entry):
                yield item
            else:
                self._reject(transcript.place, item)

    def say_what_was_left_out(self) -> None:
        summary, calls = self._session.summary, Counter[str]()
        for (kind, what), count in self._omitted.items():
            if kind == "content":
                lacking = f"Replies of the model whose content is not in the trace: {count:,}"
                summary.gaps.append(f"{lacking}. To have their words checked, {what}.")
            else:  # A call may show both as asked for and as running.
                calls[what] = max(calls[what], count)
        if calls:
            names = [f"{name or 'no name'} ({count:,})" for name, count in calls.most_common()]
            summary.notes.append(
                f"Calls that were not audited, as no mapping fits: {join_some(names, _MAX_TOOLS)}."
                " `auditor tools` drafts mappings."
            )
        if self._maker.kinds:
            return
        if self._maker.tools.own:
            summary.notes.append(
                "The agent's words were not checked, as no mapped check has phrases."
            )
        else:
            summary.gaps.append(
                "The agent's words were not checked. Give --tools, or set a key such as"
                " STRIPE_API_KEY for the shipped mappings."
            )
