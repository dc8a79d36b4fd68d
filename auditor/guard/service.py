"""Recording agents' reports as they arrive, and deciding whether each attempt may go ahead."""

import uuid
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cache
from typing import Any

from msgspec.structs import replace

from auditor.claims.action_try import Try
from auditor.claims.log_formats import memnox_outcome
from auditor.claims.parse import ReportParser
from auditor.claims.removed import without_erased
from auditor.claims.retries import Tries
from auditor.config.settings import Settings
from auditor.guard.denials import Denials, objection
from auditor.guard.incidents import IncidentDetector
from auditor.model.claims import SAME_TIME, differ
from auditor.model.redaction import without_secrets
from auditor.model.time import format_duration, iso
from auditor.store.admissions import Admission, Admissions
from auditor.store.database import Database, to_json
from auditor.store.incidents import THE_GUARD, Incidents
from auditor.store.ledger import Entry, Ledger
from auditor.store.removals import stored_eraser
from auditor.store.spans import ReceivedSpans, SpanRow

Fields = Mapping[str, Any]


class RefusalError(Exception):
    """A request that is refused, with the HTTP status to answer it with."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def unreadable(cause: str) -> RefusalError:
    """Refuse a body that is not a report. The cause is redacted, as it may quote the body."""
    return RefusalError(422, without_secrets(cause).encode(errors="replace").decode())


class GuardService:
    """Call each method inside a transaction. A method writes nothing before it could refuse.

    Unless `guarding`, reports are recorded and every attempt is allowed.
    """

    def __init__(self, db: Database, settings: Settings, guarding: bool) -> None:
        self._agents, self._field_map = settings.agents, settings.field_map
        self._thresholds, self._guarding = cache(settings.thresholds), guarding
        self._ledger, self._admissions, self._incidents = Ledger(db), Admissions(db), Incidents(db)
        self._db, self._tries = db, Tries(db, self._field_map)
        stored_eraser(db)  # If its key is missing, the server must not start.
        self._denials = Denials(self._admissions, self._ledger, self._field_map)
        self._detector = IncidentDetector(self._ledger, self._incidents, self._thresholds(""))

    def add_spans(self, rows: Sequence[SpanRow], now: datetime) -> None:
        """They tell of what has been done already, so there is nothing to guard."""
        if erase := stored_eraser(self._db):
            rows = [row.without(erase) for row in rows]
        ReceivedSpans(self._db).add(rows, now)

    def attempt(self, agent: str, fields: Fields, now: datetime) -> Admission:
        action_id = fields.get("action_id") or str(uuid.uuid4())
        status = fields.get("status") or "attempt"
        entry = self._entry(agent, {**fields, "action_id": action_id, "status": status}, now)
        given_id = entry.report.action_id
        entry, own = self._tries.place(entry)
        report = entry.report
        known = self._admissions.get(agent, report.action_id)
        admission = Admission(agent, report.action_id, now, self._content_digest(entry), "allowed")
        if report.status != "attempt":  # The action is over, so there is nothing to allow.
            self._record(entry, own)
            return known or admission
        if known and own:
            return self._repeated_attempt(known, entry, own)
        running = None if own else self._tries.current(agent, given_id)
        if running and not running.outcome and abs(report.at - running.last.at) <= SAME_TIME:
            raise RefusalError(409, f"the action {running.id} was something else")
        if self._guarding:
            admission = self._decide(admission, entry)
        self._admissions.add(admission, self._ledger.append(entry) or 0)
        return admission

    def _repeated_attempt(self, known: Admission, entry: Entry, own: Try) -> Admission:
        report, now = entry.report, entry.received_at
        if not self._was_given_for(known, entry):
            raise RefusalError(409, f"the action {report.action_id} was something else")
        if known.state == "approved" and not known.used:
            # Dated now, so that it gets a new row even if the agent repeats its first time.
            row = self._ledger.append(entry._replace(report=replace(report, at=now)))
            self._admissions.use(known, row, now)
            return known
        is_spent = self._guarding and known.allows and own.last.status != "attempt"
        if is_spent and (reasons := self._objections(entry, may_probe=False)):
            reasons.append("this id is spent, so ask again with a new one")
            return known._replace(state="pending", reasons=tuple(reasons))
        return known

    def _decide(self, admission: Admission, entry: Entry) -> Admission:
        agent, now = admission.agent, admission.at
        since = now - self._thresholds(agent).approval_lasts
        unused = self._admissions.unused_approvals(agent, since)
        if approval := next((a for a in unused if self._was_given_for(a, entry)), None):
            self._admissions.use(approval, None, now)
            return approval._replace(action_id=admission.action_id, at=now, used=True)
        if reasons := self._objections(entry, may_probe=True):
            return admission._replace(state="pending", reasons=tuple(reasons))
        return admission

    def _content_digest(self, entry: Entry) -> str:
        """A digest of what the attempt is to do, with its mapped fields."""
        report = entry.report
        mapped = self._field_map.applied(report, entry.extra).params
        return replace(report, params=mapped | report.params).content

    def _was_given_for(self, admission: Admission, entry: Entry) -> bool:
        """Whether the admission was the answer to an attempt with exactly this content."""
        content = self._content_digest(entry)
        if admission.content == content:
            return True
        # The stored digest may predate a new redaction pattern or a newly mapped field.
        asked = self._ledger.first_attempt(admission.action_id, admission.agent)
        reread = asked._replace(report=self._field_map.reread(asked.report))
        return self._content_digest(reread) == content

    def outcome(self, agent: str, fields: Fields, now: datetime) -> tuple[str, bool]:
        """Record an outcome. Return the action's id, and whether it ran without permission."""
        fields = memnox_outcome(fields)
        for name in ("action_id", "status"):
            text = fields.get(name)
            if not (isinstance(text, str) and text.isprintable() and text.strip()):
                raise RefusalError(422, f"give {'actionId' if name == 'action_id' else name}")
        given = fields["action_id"].strip()
        if erase := stored_eraser(self._db):
            given = erase(given)
        if (current := self._tries.current(agent, given)) is None:
            raise RefusalError(404, "you have no action with this id")
        entry = self._outcome_entry(agent, fields | {"action_id": given}, current, now)
        if entry.report.status in ("attempt", "declared"):
            raise RefusalError(422, f"{entry.report.status} is not an outcome")
        # An undated outcome that is sent again, with no attempt in between, is a repeat.
        undated = not (fields.get("at") or self._field_map.extra_values(entry.report, entry.extra))
        if undated and current.has_reported(entry.report):
            own: Try | None = current
            entry = entry.with_id(current.id)
        else:
            entry, own = self._tries.place(entry)
        if own is None:
            self._record(entry, None)
            return entry.report.action_id, False
        first = self._ledger.first_attempt(own.id, agent)
        self._record(entry._replace(target=first.target), own)
        admission = self._admissions.get(agent, own.id)
        if not (admission and admission.state != "allowed" and entry.report.ran):
            return own.id, False
        if admission.state == "approved" and not admission.used:
            self._admissions.use(admission, first.id, now)
        asked, done = (self._field_map.applied(e.report, e.extra) for e in (first, entry))
        return own.id, not admission.allows or differ(asked.params, done.params)

    def _outcome_entry(self, agent: str, fields: Fields, current: Try, now: datetime) -> Entry:
        """An outcome inherits the values that it leaves out from its try, unless the try already
        has an outcome and the new one is about something else.
        """
        first = current.first
        about = {name: getattr(first, name) for name in ("check", "action", "target")}
        if current.outcome is None:
            return self._entry(agent, {**first.params, **fields, **about}, now)
        if fields.get("check") not in (None, first.check):
            return self._entry(agent, fields, now)
        entry = self._entry(agent, {**about, **first.params, **fields}, now)
        if current.is_about(entry.report):
            return entry
        if currency := first.params.get("currency"):
            about["currency"] = currency
        return self._entry(agent, {**about, **fields}, now)

    def late_report(self, agent: str, fields: Fields, now: datetime) -> str:
        """Record a report that the agent kept while the server was down, and return its id.

        A late attempt is recorded like a row of a file. The guard is not asked, because the action
        has already been held or done, and a decision could only waste an approval or come too late.
        """
        if not fields.get("action_id"):
            raise RefusalError(422, "give action_id")
        entry = self._tries.place_late(self._entry(agent, fields, now))
        report = entry.report
        known = [earlier.report for earlier in self._ledger.of_action(report.action_id, agent)]
        if any((other.status, other.at) == (report.status, report.at) for other in known):
            return report.action_id  # It is a repeat.
        if known and report.status not in ("attempt", "declared"):
            return self.outcome(agent, fields, now)[0]
        if report.status != "attempt":
            return self.attempt(agent, fields, now).action_id
        self._ledger.append(entry)
        return report.action_id

    def _entry(self, agent: str, fields: Fields, now: datetime) -> Entry:
        """The ledger's row for a report, before it is filed under a try."""
        if fields.get("agent") not in (None, agent):
            raise RefusalError(403, f"this token reports for {agent} only")
        parser = ReportParser(self._field_map, self._agents, None, now)
        try:
            at = fields.get("at") or now.isoformat()
            report, extra = parser.parse({**fields, "agent": agent, "at": at})
        except ValueError as error:
            raise unreadable(str(error)) from None
        entry = Entry(report, parser.target(report), now, extra)
        return without_erased(entry, stored_eraser(self._db))

    def _record(self, entry: Entry, own: Try | None) -> None:
        """Append a report unless it is a repeat, and update the incidents and the circuit."""
        report = entry.report
        if own and own.has_reported(report):
            return
        self._ledger.append(entry)
        self._detector.examine(entry)
        circuit = self._incidents.circuit()
        if circuit and circuit.probe == to_json([report.agent, report.action_id]):
            if report.status == "succeeded":
                note, now = f"the probe {report.action_id} succeeded", entry.received_at
                circuit = circuit._replace(resolved_at=now, resolved_by=THE_GUARD, note=note)
            elif report.is_outage:
                circuit = circuit._replace(last_at=entry.received_at)
            self._incidents.save(circuit._replace(probe=None, probed_at=None))

    def _objections(self, entry: Entry, may_probe: bool) -> list[str]:
        """The reasons to escalate. With none, the attempt may become the open circuit's probe."""
        agent, now = entry.report.agent, entry.received_at
        limits = self._thresholds(agent)
        reasons = [
            f"the incident {incident.id} ({incident.kind}) is open"
            for incident in self._incidents.open_for(agent)
        ]
        if denial := self._denials.in_force(self._field_map.applied(entry.report, entry.extra)):
            reasons.append(objection(denial))
        if silent := self._admissions.unanswered(agent, now - limits.outcome_grace):
            reasons.append(f"the allowed action {silent} has no outcome")
        most, window = limits.max_attempts, limits.attempts_window
        if most and self._ledger.attempts(entry, now - window) >= most:
            limit = f"max_attempts is {most} within {format_duration(window)}"
            reasons.append(f"{limit} for this action and target")
        if circuit := self._incidents.circuit():
            due = (circuit.probed_at or circuit.last_at) + limits.circuit_cooldown
            if now < due:
                reasons.append(f"the circuit is open (incident {circuit.id}) until {iso(due)}")
            elif not may_probe:
                reasons.append(f"the circuit is open (incident {circuit.id})")
            elif not reasons:
                probe = to_json([agent, entry.report.action_id])
                self._incidents.save(circuit._replace(probe=probe, probed_at=now))
        return reasons
