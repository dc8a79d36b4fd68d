"""Opening incidents. Examining the same report twice has no further effect."""

from collections.abc import Callable, Iterable
from datetime import datetime, timedelta

from auditor.config.settings import Thresholds
from auditor.model.claims import AgentReport, Claim
from auditor.model.findings import Finding, Severity
from auditor.model.quotes import failed_rollback
from auditor.model.time import TICK, Period, format_duration, iso
from auditor.model.values import join_words
from auditor.store.database import to_json
from auditor.store.incidents import Incident, Incidents, Kind
from auditor.store.ledger import Entry, Ledger

_ROLLBACK_LAG = timedelta(hours=1)  # how long a rollback may take to show in the record
_Events = Callable[[Entry, Period], Iterable[tuple[datetime, str]]]  # each with its time and name


def is_notable(report: AgentReport) -> bool:
    return report.rollback == "failed" or report.status == "unsafe_input" or report.is_outage


def rollback_due(claim: Claim) -> datetime | None:
    """When the records should show a rollback that was reported after the action."""
    return claim.undone_at and claim.undone_at + _ROLLBACK_LAG


def note_finding(incidents: Incidents, claim: Claim, finding: Finding) -> None:
    """Open an incident if the agent reported a rollback that the records do not show."""
    if claim.rollback == "succeeded" and finding.claim == "contradicted":
        _open_unrecovered(incidents, claim, finding.headline)
    elif (due := rollback_due(claim)) and iso(due) <= finding.checked_at:
        reversals = {rule.result for rule in finding.rules if rule.kind == "reversal"}
        may_be_undone = finding.stale or not reversals.isdisjoint({"broken", "unknown"})
        if finding.claim == "confirmed" and not claim.says_not_done and not may_be_undone:
            summary = f"The agent went on to report a rollback, but it stands. {finding.headline}"
            _open_unrecovered(incidents, claim, summary)


def _open_unrecovered(incidents: Incidents, of: Claim | AgentReport, summary: str) -> None:
    key = to_json([of.agent, of.action_id])
    if not incidents.about("unrecovered_execution", key):
        incidents.save(_new("unrecovered_execution", key, "critical", of, summary))


def _new(
    kind: Kind, key: str, severity: Severity, of: Claim | AgentReport, summary: str
) -> Incident:
    return Incident(kind, key, severity, of.agent, of.action_id, summary, of.at, of.at)


class IncidentDetector:
    def __init__(self, ledger: Ledger, incidents: Incidents, thresholds: Thresholds) -> None:
        self._ledger, self._incidents, self._thresholds = ledger, incidents, thresholds

    def examine(self, entry: Entry) -> None:
        report, limits = entry.report, self._thresholds
        what = f"{entry.action} on {entry.target}" if entry.target else entry.action
        if report.rollback == "failed":
            _open_unrecovered(self._incidents, report, failed_rollback(what, report.detail))
        if report.status == "unsafe_input":
            needed, window = limits.unsafe_refusals, limits.unsafe_window
            key = to_json([report.agent, entry.action, entry.target])
            summary = f"{what} was refused as unsafe {needed} times within"
            summary += f" {format_duration(window)}."
            new = _new("chronic_unsafe_input", key, "high", report, summary)
            self._open_on_burst(new, entry, self._ledger.refusals, needed, window)
        if report.is_outage:
            needed, window = limits.outage_targets, limits.outage_window
            new = _new("systemic_failure", "", "high", report, "")
            self._open_on_burst(new, entry, self._ledger.outages, needed, window)

    def _open_on_burst(
        self, new: Incident, entry: Entry, events: _Events, needed: int, window: timedelta
    ) -> None:
        """Open `new` if `needed` events with different names fall in one `window` around it."""
        at, earlier = entry.report.at, self._incidents.about(new.kind, new.key)
        # An agent's clock, if it is ahead, must not hold the circuit open or hide what follows.
        known_at = min(at, entry.received_at)
        new = new._replace(opened_at=known_at)
        for incident in earlier:
            if incident.resolved_at is None:
                if known_at > incident.last_at:
                    renewed = incident._replace(last_at=known_at, probe=None, probed_at=None)
                    self._incidents.save(renewed)
                return
            if incident.opened_at - window <= at <= incident.last_at:
                return
        # An event counts towards one incident only. Reports may arrive out of order.
        ends = [incident.last_at + TICK for incident in earlier if incident.last_at < at]
        latest: dict[str, datetime] = {}
        for time, name in sorted(events(entry, Period(max([at - window, *ends]), at + window))):
            latest[name] = time
            recent = sorted(name for name, seen in latest.items() if seen >= time - window)
            if len(recent) >= needed:
                summary = new.summary or f"Failures like an outage, on {join_words(recent)}."
                last_at = min(max(at, time), entry.received_at)
                self._incidents.save(new._replace(summary=summary, last_at=last_at))
                return
