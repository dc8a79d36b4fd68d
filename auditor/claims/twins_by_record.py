"""Pairing a success in an agent's own log with the same call in a trace.

Such a log has no attempts and chooses its own values, so only the record's id can pair the two.
"""

from collections import defaultdict
from collections.abc import Iterable

from auditor.claims.action_try import LATE
from auditor.claims.field_map import FieldMap
from auditor.model.claims import AgentReport, differ
from auditor.model.time import Period
from auditor.store.ledger import Entry, Ledger


class TwinsByRecord:
    def __init__(self, ledger: Ledger, field_map: FieldMap) -> None:
        self._ledger, self._field_map = ledger, field_map

    def hosts(self, outcomes: Iterable[Entry]) -> dict[tuple[str, str], str]:
        """By agent and id of an outcome, the stored action that it is a twin of."""
        groups: dict[tuple[str, bool], list[AgentReport]] = defaultdict(list)
        for report in map(self._applied, outcomes):
            if report.status == "succeeded" and self._field_map.record_ids(report):
                groups[report.agent, bool(report.traced)].append(report)
        return {
            (agent, id): host
            for (agent, traced), reports in groups.items()
            for id, host in self._pair(agent, reports, traced).items()
        }

    def _pair(self, agent: str, reports: list[AgentReport], traced: bool) -> dict[str, str]:
        by_record = defaultdict(list)
        for report in reports:
            for id in self._field_map.record_ids(report):
                by_record[id].append(report)
        times = [report.times for report in reports]
        period = Period(min(t.start for t in times), max(t.end for t in times)).widened(LATE)
        pairs: dict[str, str] = {}
        for other in map(self._applied, self._ledger.successes(agent, period, not traced)):
            naming = (r for id in self._field_map.record_ids(other) for r in by_record.get(id, ()))
            free = (report for report in naming if report.action_id not in pairs)
            if twin := next((report for report in free if self._is_twin(report, other)), None):
                pairs[twin.action_id] = other.action_id
        return pairs

    def _is_twin(self, report: AgentReport, host: AgentReport) -> bool:
        near, times = report.times.widened(LATE), host.times
        if host.twin_id or report.check != host.check or report.unreadable or host.unreadable:
            return False
        theirs = list(map(self._applied, self._ledger.of_action(host.action_id, host.agent)))
        return (
            near.start <= times.end
            and times.start <= near.end
            and all(other.twin_id in (None, report.action_id) for other in theirs)
            and not any(differ(report.params, other.params) for other in theirs)
        )

    def _applied(self, entry: Entry) -> AgentReport:
        return self._field_map.applied(entry.report, entry.extra)
