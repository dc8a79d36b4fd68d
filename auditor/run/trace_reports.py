"""Turning a transcript's calls and statements into rows of the ledger."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import partial

from msgspec.structs import replace

from auditor.claims.action_try import LATE
from auditor.claims.parse import ReportParser
from auditor.model.claims import SAME_TIME, AgentReport, Stated, Traced
from auditor.model.redaction import id_without_secrets
from auditor.model.time import Period
from auditor.run.session import Session
from auditor.statements.kinds import StatementKind
from auditor.store.ledger import Entry
from auditor.traces.assertions import Assertion, assertions_of
from auditor.traces.span_rows import storable
from auditor.traces.steps import MappedCall
from auditor.traces.transcript import Transcript

_DEFAULT_AGENT = "agent"  # as for `auditor wrap`
_MOST_QUOTES = 4  # of sentences that assert the same thing
_NO_RESULT = "the trace has no result of the call, which may never have run"
_NOT_COMPARED = "the call's own values could not be compared"
_NO_SUBJECT = "the conversation does not show what the sentence is about"
_NO_CALL = "no call did it, and the record does not show whether it was so before"
_NO_TIME = "with no time for the conversation, the record may be an earlier one"
_NAMING_FIELDS = ("check", "action", "target", "status", "detail")


class TraceReports:
    def __init__(self, session: Session, kinds: Sequence[StatementKind]) -> None:
        settings = session.settings
        self._now, self._known_agents = session.now, list(settings.agents)
        self._kinds = {kind.key: kind for kind in kinds}
        self._parser = ReportParser(settings.field_map, settings.agents, None, session.now)

    def entries(self, transcript: Transcript, agent: str | None) -> Iterator[Entry | str]:
        """For a step that cannot be stored, it gives the cause."""
        agent, steps, ids = agent or self._agent_of(transcript), transcript.steps, Counter[str]()
        makers = [partial(self._of_call, step) for step in steps if type(step) is MappedCall]
        for assertion in assertions_of(steps, self._kinds, transcript.at):
            id = f"{assertion.said.id}-{assertion.kind.name}"
            ids[id] += 1
            numbered = id if ids[id] == 1 else f"{id}-{ids[id]}"
            makers.append(partial(self._of_statement, assertion, numbered))
        for make in makers:
            try:
                reports = make(transcript, agent)
            except ValueError as error:
                yield str(error)
                continue
            for report in reports:
                yield Entry(report, self._parser.target(report), self._now, None, transcript.place)

    def _agent_of(self, transcript: Transcript) -> str:
        """A name that has settings comes first, as they hold the agent's limits and footprint."""
        known = [name for name in transcript.agents if name in self._known_agents]
        only = self._known_agents if len(self._known_agents) == 1 else []
        return next(iter([*known, *transcript.agents, *only]), _DEFAULT_AGENT)

    def _parse(self, fields: dict[str, str], agent: str, id: str, at: datetime) -> AgentReport:
        texts = {name: storable(value) for name, value in fields.items()}
        return self._parser.parse(texts | {"agent": agent, "action_id": id, "at": at.isoformat()})[
            0
        ]

    def _of_call(self, call: MappedCall, transcript: Transcript, agent: str) -> list[AgentReport]:
        """An attempt and its outcome, as `auditor wrap` would have reported them."""
        began = call.at or transcript.at or self._now
        fields = {**call.attempt, "status": "attempt", **(call.outcome or {})}
        parse = partial(self._parse, agent=agent, id=call.id, at=max(call.ended or began, began))
        try:
            if call.missing:
                raise ValueError(call.missing)
            report = parse(fields)
        except ValueError as error:
            names = {name: fields[name] for name in _NAMING_FIELDS if name in fields}
            report = parse(names | {"unreadable": " ".join(str(error).split())})
        doubt = None if call.outcome else _NO_RESULT
        if report.unreadable:
            doubt = call.missing or _NOT_COMPARED
        report = replace(report, traced=self._traced(transcript, call.at, doubt))
        asked = {name: value for name, value in report.params.items() if name in call.attempt}
        attempt = replace(report, status="attempt", at=began, params=asked, detail=None)
        return [attempt, report] if call.outcome else [attempt]

    def _of_statement(
        self, assertion: Assertion, id: str, transcript: Transcript, agent: str
    ) -> list[AgentReport]:
        kind, said = assertion.kind, assertion.said
        at = said.at or transcript.at or self._now
        report = self._parse({"check": kind.base.name}, agent, id, at)
        try:
            params = kind.check.clean(assertion.params.items(), UTC)
            unreadable = None if params else _NO_SUBJECT
        except ValueError as error:
            params, unreadable = {}, f"its values could not be compared: {error}"
        traced = self._traced(transcript, said.at, assertion.doubt)
        traced = replace(traced, stated=_stated(assertion, traced, at))
        quote = " … ".join(list(assertion.quotes)[:_MOST_QUOTES])
        report = replace(report, params=params, unreadable=unreadable, detail=quote, traced=traced)
        return [report.redacted()]

    def _traced(self, transcript: Transcript, at: datetime | None, doubt: str | None) -> Traced:
        during = None
        if transcript.at and not at:
            # The conversation's one time may be its start or its end. It is over by now, though.
            latest = min(transcript.at + LATE, self._now - SAME_TIME)
            during = Period(transcript.at - LATE, max(transcript.at, latest))
        conversation = id_without_secrets(storable(transcript.conversation))
        timed = bool(at or transcript.at)
        return Traced(conversation=conversation, timed=timed, during=during, doubt=doubt)


def _stated(assertion: Assertion, traced: Traced, at: datetime) -> Stated:
    spec, reading, call = assertion.kind.spec, assertion.reading, assertion.call
    began = call.at if call and call.at and call.seen != "recalled" else at - LATE
    since = min(at - spec.looks_back, began) if spec.looks_back else None
    # Trades and deploys are repeated, so last week's does not bear out "I deployed it".
    is_repeatable = spec.looks_back is not None
    is_fresh = reading.is_own_act or (reading.is_change and assertion.is_asked_for and not call)
    if not reading.says_already and (reading.is_just_now or (is_repeatable and is_fresh)):
        since = min(at - LATE, began)
    is_news = bool(call or reading.is_just_now or (is_repeatable and assertion.is_asked_for))
    is_news, unconfirmed = is_news and not reading.says_already, assertion.unconfirmed
    if is_news and not traced.timed and not (call and call.succeeded):
        unconfirmed = unconfirmed or _NO_TIME
    if spec.needs_call and not (call and call.succeeded):
        unconfirmed = unconfirmed or _NO_CALL
    return Stated(
        kind=assertion.kind.name,
        since=since if traced.timed else None,
        new_since=began if is_news and traced.timed else None,
        has_call=call is not None,
        has_success=call is not None and call.succeeded,
        value_doubt=assertion.value_doubt,
        unconfirmed=unconfirmed,
    )
