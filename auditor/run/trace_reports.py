"""Turning a transcript into rows of the ledger."""

from collections.abc import Iterator
from datetime import datetime

from msgspec.structs import replace

from auditor.claims.action_try import LATE
from auditor.claims.parse import ReportParser
from auditor.model.claims import SAME_TIME, AgentReport, Traced
from auditor.model.redaction import id_without_secrets
from auditor.model.time import Period
from auditor.run.session import Session
from auditor.store.ledger import Entry
from auditor.traces.calls import MappedCall
from auditor.traces.transcript import Transcript

_DEFAULT_AGENT = "agent"  # as for `auditor wrap`
_NO_RESULT = "the trace has no result of the call, which may never have run"
_NOT_COMPARED = "the call's own values could not be compared"
_NAMING_FIELDS = ("check", "action", "target", "status", "detail")


class TraceReports:
    def __init__(self, session: Session, agent: str | None) -> None:
        """`agent` takes the place of the names in the traces."""
        settings = session.settings
        self._now, self._agent, self._known_agents = session.now, agent, list(settings.agents)
        self._parser = ReportParser(settings.field_map, settings.agents, None, session.now)

    def entries(self, transcript: Transcript) -> Iterator[Entry]:
        """Raises `ValueError` with the cause if the transcript cannot be stored."""
        for step in transcript.steps:
            for report in self._call_reports(step, transcript):
                yield Entry(report, self._parser.target(report), self._now, None, transcript.place)

    def _call_reports(self, call: MappedCall, transcript: Transcript) -> list[AgentReport]:
        """An attempt and its outcome, as `auditor wrap` would have reported them."""
        began = call.at or transcript.at or self._now
        fields = {**call.attempt, "status": "attempt", **(call.outcome or {})}
        fields["detail"] = _storable(fields.get("detail", ""))
        identity = {
            "agent": self._agent_of(transcript),
            "action_id": call.id,
            "at": max(call.ended or began, began).isoformat(),
        }
        try:
            if call.missing:
                raise ValueError(call.missing)
            report, _ = self._parser.parse(fields | identity)
        except ValueError as error:
            names = {name: fields[name] for name in _NAMING_FIELDS if name in fields}
            report, _ = self._parser.parse(names | identity | {"unreadable": str(error)})
        doubt = _NOT_COMPARED if report.unreadable else None if call.outcome else _NO_RESULT
        report = replace(report, traced=self._traced(transcript, call.at, doubt))
        asked = {n: v for n, v in report.params.items() if n in call.attempt}
        attempt = replace(report, status="attempt", at=began, params=asked, detail=None)
        return [attempt, report] if call.outcome else [attempt]

    def _traced(self, transcript: Transcript, at: datetime | None, doubt: str | None) -> Traced:
        during = None
        if transcript.at and not at:
            # The conversation's one time may be its start or its end. It is over by now, though.
            latest = min(transcript.at + LATE, self._now - SAME_TIME)
            during = Period(transcript.at - LATE, max(transcript.at, latest))
        conversation = id_without_secrets(_storable(transcript.conversation))
        timed = bool(at or transcript.at)
        return Traced(conversation=conversation, timed=timed, during=during, doubt=doubt)

    def _agent_of(self, transcript: Transcript) -> str:
        """A name that has settings comes first, as they hold the agent's limits and footprint."""
        known = [name for name in transcript.agents if name in self._known_agents]
        only = self._known_agents if len(self._known_agents) == 1 else []
        return self._agent or next(iter([*known, *transcript.agents, *only]), _DEFAULT_AGENT)


def _storable(text: str) -> str:
    """JSON can hold half of an emoji, which UTF-8 cannot."""
    return text.encode(errors="replace").decode()
