"""Filing reports so that a call is one action, however often and by whom it is seen.

A twin is a second sighting of a call: in a trace as well as by `auditor wrap` or in the agent's
own log, or in two traces. Its rows go under the id of the first sighting.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta

from msgspec.structs import replace

from auditor.claims.action_try import LATE
from auditor.claims.field_map import FieldMap
from auditor.claims.retries import Tries, without_try_number
from auditor.claims.twins_by_record import TwinsByRecord
from auditor.model.claims import AgentReport, differ
from auditor.store.database import Database
from auditor.store.ledger import Entry, Ledger
from auditor.store.traces import TraceQueries

Key = tuple[str, str]  # an agent and an action's id
_SAME_SPAN = timedelta(seconds=1)  # Two tracers in one process date a call this closely.


class Twins:
    def __init__(self, db: Database, field_map: FieldMap) -> None:
        self._ledger, self._queries = Ledger(db), TraceQueries(db)
        self._tries, self._by_record = Tries(db, field_map), TwinsByRecord(self._ledger, field_map)
        self._has_traces = self._queries.has_conversations()
        self._hosts: dict[Key, str] = {}  # for twins whose outcome is still to come

    def file_all(self, entries: Sequence[Entry], batch: int) -> tuple[list[Entry], int]:
        """Put rows in the ledger. Return them under their actions' ids, and count the new."""
        if not self._has_traces and not any(entry.report.traced for entry in entries):
            return self._tries.file_all(entries, batch)
        actions = _by_action(entries)
        stored = _by_action(self._ledger.of_tries(actions.keys()))
        new_calls = (rows for key, rows in actions.items() if key not in stored)
        by_record = self._by_record.hosts(rows[-1] for rows in new_calls if _is_one_call(rows))
        taken = {(agent, host) for (agent, _), host in by_record.items()}
        filed, others, added = [], [], 0
        for key, rows in actions.items():
            if rows[-1].report.stated:
                filed.append(rows[-1])
                added += self._add_statement(rows[-1], stored.get(key, []), batch)
                continue
            host = (
                None if key in stored else by_record.get(key) or self._host(key, rows, batch, taken)
            )
            if host:
                new = self._add_to(host, rows, batch)
                filed.append(rows[0].with_id(host))
                added += new
                continue
            if key in stored and _gains_session(rows[-1].report, stored[key]):
                added += self._add_to(key[1], rows[-1:], batch)
            for entry in rows:
                if earlier := _read_before(entry.report, stored.get(key, ())):
                    filed.append(earlier)
                else:
                    others.append(entry)
        tried, new = self._tries.file_all(others, batch)
        return filed + tried, new + added

    def _add_statement(self, entry: Entry, stored: list[Entry], batch: int) -> bool:
        """A sentence gets a further row if it is now understood differently."""
        is_new = not stored or _meaning(stored[-1].report) != _meaning(entry.report)
        if is_new := is_new or _gains_session(entry.report, stored):
            self._ledger.extend([entry], batch)
        return is_new

    def _host(self, key: Key, rows: list[Entry], batch: int, taken: set[Key]) -> str | None:
        """The action that these rows are a twin of."""
        first = rows[0]
        if first.report.status != "attempt":
            return self._hosts.pop(key, None)
        period = first.report.times.widened(LATE)
        attempts = self._queries.attempts(first, period, before_batch=batch)
        free = []
        for attempt in attempts:
            if not _is_same_call(first.report, attempt):
                continue
            theirs = [e.report for e in self._ledger.of_action(attempt.action_id, attempt.agent)]
            twin_ids = {report.twin_id for report in theirs} - {None}
            if first.report.action_id in twin_ids:
                free = [attempt]
                break
            agrees = not any(differ(rows[-1].report.params, report.params) for report in theirs)
            if agrees and not twin_ids and (attempt.agent, attempt.action_id) not in taken:
                free.append(attempt)
        host = min(free, key=lambda attempt: abs(attempt.at - first.report.at), default=None)
        if host and len(rows) == 1:
            self._hosts[key] = host.action_id
        return host.action_id if host else None

    def _add_to(self, host: str, rows: list[Entry], batch: int) -> int:
        id, agent = rows[0].report.action_id, rows[0].report.agent
        theirs = (entry.report for entry in self._ledger.of_action(host, agent))
        known = {report.status for report in theirs if report.twin_id == id}
        new = [
            entry._replace(report=replace(entry.report, action_id=host, twin_id=id))
            for entry in rows
            if entry.report.status not in known
        ]
        self._ledger.extend(new, batch)
        return len(new)


def _by_action(entries: Sequence[Entry]) -> dict[Key, list[Entry]]:
    actions = defaultdict(list)
    for entry in entries:
        actions[entry.report.agent, without_try_number(entry.report.action_id)].append(entry)
    return actions


def _is_one_call(rows: Sequence[Entry]) -> bool:
    return not rows[-1].report.stated and not any(row.report.is_outcome for row in rows[:-1])


def _gains_session(report: AgentReport, stored: Sequence[Entry]) -> bool:
    """Whether it was filed under its trace's id, and the span with its session has come since.

    The id of a span's action starts with the end of its trace's.
    """
    earlier = stored[-1].report.traced
    if not (report.traced and earlier) or report.traced.conversation == earlier.conversation:
        return False
    return earlier.conversation.replace("-", "").endswith(report.action_id.partition(":")[0])


def _meaning(statement: AgentReport) -> object:
    doubt = statement.traced and statement.traced.doubt
    return statement.check, statement.params, statement.unreadable, statement.stated, doubt


def _coincide(report: AgentReport, other: AgentReport) -> bool:
    times, others = report.times, other.times
    same = (report.check, report.status, report.params) == (other.check, other.status, other.params)
    return same and times.start <= others.end and others.start <= times.end


def _is_same_call(attempt: AgentReport, other: AgentReport) -> bool:
    if other.twin_id or not _coincide(attempt, other):
        return False
    if not attempt.traced or not other.traced:
        return bool(attempt.traced or other.traced)
    if attempt.traced.is_exact and other.traced.is_exact:
        return abs(attempt.at - other.at) <= _SAME_SPAN
    differ_in_kind = attempt.traced.is_exact or other.traced.is_exact
    return differ_in_kind and attempt.traced.conversation == other.traced.conversation


def _read_before(report: AgentReport, stored: Sequence[Entry]) -> Entry | None:
    """The stored row of a trace that is read again. Its time may have been that of the reading."""
    same = (e for e in stored if e.report.traced and _coincide(report, e.report))
    return next(same, None) if report.traced else None
