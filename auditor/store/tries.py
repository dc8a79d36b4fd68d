"""An action attempted again after its outcome is a new one: `job`, `job~try2`, `job~try3`."""

from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import replace

from auditor.model.claims import Report, changes
from auditor.model.time import ALWAYS, to_micros
from auditor.store.admissions import Admissions
from auditor.store.database import Database, json_list
from auditor.store.ledger import Entry, Ledger

_MARK = "~try"
_LATER = (
    f"FROM ledger INDEXED BY ledger_by_action WHERE action_id > ?1 || '{_MARK}'"
    f" AND action_id < ?1 || '{_MARK}:' AND agent = ?2"
)


class Tries:
    def __init__(self, db: Database) -> None:
        self._db, self._ledger, self._admissions = db, Ledger(db), Admissions(db)

    def latest(self, agent: str, action_id: str) -> str:
        return self._begun(agent, action_id, ALWAYS.end)[0]

    def file_all(self, entries: Sequence[Entry], batch: int) -> int:
        """Put a file's rows in the ledger, each under its try. Gives how many were new."""
        known = self._db.execute(
            "SELECT value FROM json_each(?) WHERE EXISTS (SELECT 1 FROM ledger WHERE action_id ="
            f" value OR action_id BETWEEN value || '{_MARK}' AND value || '{_MARK}:')",
            (json_list(entry.report.action_id for entry in entries),),
        )
        seen, new = {action_id for (action_id,) in known}, 0
        waiting: list[Entry] = []
        for entry in entries:
            report = entry.report
            if report.action_id in seen or _MARK in report.action_id:
                new += self._ledger.extend(waiting, batch)
                waiting = [entry._replace(report=self.filed(report, report.at))]
            else:
                waiting.append(entry)
            seen.update((report.action_id, report.action_id.rpartition(_MARK)[0]))
        return new + self._ledger.extend(waiting, batch)

    def filed(self, report: Report, at: datetime = ALWAYS.end) -> Report:
        """With the id of the try that it belongs to, if it came at that time."""
        ids = self._begun(report.agent, report.action_id, at)
        tries = [[e.report for e in self._ledger.of_action(id, report.agent)] for id in ids]
        if not tries[0]:
            return report
        for id, reports in zip(ids, tries, strict=True):
            if (again := replace(report, action_id=id)) in reports:
                return again
        if not self._begins_anew(report, tries[0], at):
            return replace(report, action_id=ids[0])
        numbers = f"CAST(substr(action_id, length(?1 || '{_MARK}') + 1) AS INT)"
        [(number,)] = self._db.execute(
            f"SELECT coalesce(max({numbers}), 1) {_LATER}", (report.action_id, report.agent)
        )
        return replace(report, action_id=f"{report.action_id}{_MARK}{number + 1}")

    def _begun(self, agent: str, action_id: str, by: datetime) -> list[str]:
        """The last tries to begin by then, latest first. One may end as the next begins."""
        rows = self._db.execute(
            f"SELECT action_id {_LATER} AND at <= ?3 GROUP BY 1 ORDER BY min(id) DESC LIMIT 2",
            (action_id, agent, to_micros(by)),
        )
        return [*(id for (id,) in rows), action_id]

    def _begins_anew(self, report: Report, earlier: list[Report], at: datetime) -> bool:
        action = earlier[0].agent, earlier[0].action_id
        void = "SELECT 1 FROM actions WHERE agent = ? AND action_id = ? AND void"
        if self._db.execute(void, action).fetchone():  # which would never be judged
            return True
        if not _is_retry(report, earlier, at):
            return False
        admission = self._admissions.get(*action)
        return admission is None or admission.allows  # an escalation is not shaken off so


def _is_retry(report: Report, earlier: list[Report], at: datetime) -> bool:
    """The same attempt after a success is only a repeat, unless its outcome is another."""
    outcome = next((r for r in earlier if r.ends), None)
    if outcome is None or at < outcome.at:
        return False
    attempts = [r for r in earlier if r.status == "attempt"]
    if report.status != "attempt":
        return report.ends and any(r.at > outcome.at for r in attempts) and changes(outcome, report)
    if not attempts and report.at <= outcome.at:  # it is this outcome's own, come late
        return False
    first = earlier[0]
    same = (first.check, first.action, first.target) == (report.check, report.action, report.target)
    return outcome.status != "succeeded" or not same or changes(first, report)
