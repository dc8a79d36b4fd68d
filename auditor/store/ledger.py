"""The append-only ledger of reports."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from auditor.model.claims import AgentReport, Origin
from auditor.model.history_start import history_start
from auditor.model.time import Period, from_micros, to_micros
from auditor.store.database import Queries, json_list, to_json
from auditor.store.short_rows import short_report, whole_report

_REPORT = msgspec.json.Decoder(AgentReport)
_FIELDS = "l.report, l.target, l.received_at, l.extra, l.place, l.origin, l.id, l.batch"
# Pruning may have deleted the last rows, whose numbers must not be given again.
_NEXT_ID = (
    "SELECT 1 + max(coalesce((SELECT max(id) FROM ledger), 0),"
    " coalesce((SELECT row FROM taken_in), 0))"
)
_COLUMNS = "?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13"  # those after the id and the batch
_INSERT = f"INSERT INTO ledger VALUES (?14, ?1, {_COLUMNS})"
_APPEND = (
    f"INSERT INTO ledger SELECT ({_NEXT_ID}), ({_NEXT_ID}), {_COLUMNS} WHERE NOT EXISTS"
    " (SELECT 1 FROM full_ledger WHERE action_id = ?5 AND agent = ?4 AND report = ?1)"
)
_LIKE = "agent = ? AND action = ? AND target = ?"
TRY_MARK = "~try"
_BATCH = 500
_FIRST_TIMES = 200  # enough to tell how often an agent usually reports


class Entry(NamedTuple):
    """A row of the ledger."""

    report: AgentReport
    target: str
    received_at: datetime
    extra: Mapping[str, object] | None = None
    place: str | None = None  # its file and line, or None if it came through the server
    origin: Origin = "agent"
    id: int = 0
    batch: int = 0

    @property
    def action(self) -> str:
        return self.report.action or self.report.check or ""

    @property
    def reported_at(self) -> datetime:
        """When the server received it, or the time that a file gives if that is not too late."""
        return min(self.report.at, self.received_at) if self.place else self.received_at

    def with_id(self, action_id: str) -> "Entry":
        if action_id == self.report.action_id:
            return self
        return self._replace(report=replace(self.report, action_id=action_id))


def may_be_noisy(column: str) -> str:
    """An SQL condition met by every report or claim with float noise, and by few others."""
    runs = (f"json_extract({column}, '$.params') GLOB '*[0-9].*{digit * 4}*'" for digit in "09")
    return f"({' OR '.join(runs)})"


def _entry(row: Sequence[Any]) -> Entry:
    report, target, received_at, extra, *rest = row
    extra = extra and msgspec.json.decode(extra)
    return Entry(_REPORT.decode(report), target, from_micros(received_at), extra, *rest)


def _row(entry: Entry) -> tuple[object, ...]:
    report = entry.report
    return (
        to_micros(entry.received_at),
        entry.origin,
        report.agent,
        report.action_id,
        to_micros(report.at),
        report.status,
        entry.action,
        entry.target,
        short_report(report),
        to_json(entry.extra) if entry.extra else None,
        entry.place,
        int(entry.origin == "agent" and report.is_outage),
    )


class Ledger(Queries):
    def append(self, entry: Entry) -> int | None:
        """Add a report and return its row's id, or None if the ledger already has it."""
        added = self._db.execute(_APPEND, (whole_report(entry.report), *_row(entry)))
        return added.lastrowid if added.rowcount else None

    def extend(self, entries: Sequence[Entry], batch: int) -> None:
        """Add reports that the ledger is known not to have."""
        numbered = enumerate(entries, self._db.value(_NEXT_ID))
        self._db.executemany(_INSERT, [(batch, *_row(entry), id) for id, entry in numbered])

    def next_batch(self) -> int:
        """The batch number for a run's files. It continues the batch of a run that was killed."""
        unprocessed = "id > (SELECT total(row) FROM taken_in) AND place IS NOT NULL"
        killed = f"SELECT batch FROM ledger WHERE {unprocessed} LIMIT 1"
        return int(self._db.value(f"SELECT coalesce(({killed}), ({_NEXT_ID}))"))

    def unprocessed(self) -> range:
        first = self._db.value("SELECT coalesce(max(row), 0) FROM taken_in")
        return range(first + 1, self._db.value(_NEXT_ID))

    def mark_processed(self, rows: range) -> None:
        self._db.execute("INSERT OR REPLACE INTO taken_in VALUES (1, ?)", (rows.stop - 1,))

    def changed_actions(
        self, rows: range, also: Sequence[tuple[str, str]]
    ) -> Iterator[list[list[Entry]]]:
        """Yield, in batches, the entries of each action that has one of these rows or is in `also`.

        An action's entries are in order of arrival, whatever times they give, so that an agent
        cannot replace a report by backdating another.
        """
        db = self._db
        with db.temporary_table("grown", "(agent, action_id, UNIQUE (action_id, agent))"):
            db.execute(
                "INSERT OR IGNORE INTO grown SELECT agent, action_id FROM ledger NOT INDEXED"
                " WHERE id BETWEEN ? AND ? AND origin = 'agent' ORDER BY at, 1, 2",
                (rows.start, rows.stop - 1),
            )
            db.executemany("INSERT OR IGNORE INTO grown VALUES (?, ?)", also)
            for start in range(0, db.value("SELECT count(*) FROM grown"), _BATCH):
                found = db.execute(
                    f"SELECT grown.rowid, {_FIELDS} FROM grown CROSS JOIN ledger"
                    " INDEXED BY ledger_by_action USING (action_id, agent)"
                    " CROSS JOIN full_ledger l ON l.id = ledger.id"
                    " WHERE grown.rowid BETWEEN ? AND ? ORDER BY grown.rowid, l.batch, l.at, l.id",
                    (start + 1, start + _BATCH),
                ).fetchall()
                by_action = groupby(found, itemgetter(0))
                yield [[_entry(row[1:]) for row in group] for _, group in by_action]

    def of_action(self, action_id: str, agent: str | None) -> list[Entry]:
        where = "action_id = ?1 AND (?2 IS NULL OR agent = ?2) AND origin = 'agent'"
        return self._select(f"{where} ORDER BY batch, at, id", action_id, agent)

    def agent_of_trace(self, id_prefix: str, conversation: str) -> str | None:
        """The agent under which a trace's calls and statements were first stored."""
        entries = self._select(
            "id = (SELECT min(id) FROM ledger INDEXED BY ledger_by_action"
            " WHERE action_id > ?1 || ':' AND action_id < ?1 || ';')",
            id_prefix,
        )
        for report in (entry.report for entry in entries):
            if report.traced and report.traced.conversation == conversation:
                return report.agent
        return None

    def first_attempt(self, action_id: str, agent: str) -> Entry:
        """The action's first attempt, or its first row if it has no attempt."""
        where = "action_id = ? AND agent = ? ORDER BY status != 'attempt', id LIMIT 1"
        return self._select(where, action_id, agent)[0]

    def of_tries(self, actions: Collection[tuple[str, str]]) -> list[Entry]:
        """For each agent and id, the rows of that id and of its later tries, earliest first."""
        agent, id = "json_extract(value, '$[0]')", "json_extract(value, '$[1]')"
        rows = "SELECT ledger.id FROM json_each(?1) CROSS JOIN ledger INDEXED BY ledger_by_action"
        return self._select(
            f"id IN ({rows} ON action_id = {id} AND agent = {agent} UNION ALL {rows}"
            f" ON action_id BETWEEN {id} || '{TRY_MARK}0' AND {id} || '{TRY_MARK}:'"
            f" AND agent = {agent}) AND origin = 'agent' ORDER BY batch, at, id",
            json_list(actions),
        )

    def dated(self, agent: str, at: datetime) -> list[Entry]:
        where = "agent = ? AND at = ? AND origin = 'agent' ORDER BY id"
        return self._select(where, agent, to_micros(at))

    def successes(self, agent: str, period: Period, traced: bool) -> Iterator[Entry]:
        """The agent's reported successes that came from traces, or those that did not.

        Those of a trace with no times count too. They are dated later, when they were read.
        """
        rows = self._db.execute(
            f"SELECT {_FIELDS} FROM full_ledger l WHERE agent = ? AND origin = 'agent' AND at >= ?"
            " AND status = 'succeeded' AND (at <= ? OR json_extract(report, '$.traced.timed') = 0)"
            " AND (json_type(report, '$.traced') IS NOT NULL) = ?"
            " AND json_type(report, '$.traced.stated') IS NULL ORDER BY at",
            (agent, *map(to_micros, period), traced),
        )
        return map(_entry, rows)

    def may_have_noise(self, agent: str, at: datetime) -> bool:
        """Whether one of the agent's rows of that time may contain float noise."""
        where = f"agent = ? AND at = ? AND origin = 'agent' AND {may_be_noisy('report')}"
        return self._db.exists(f"ledger WHERE {where}", agent, to_micros(at))

    def unchecked(self, agent: str, targets: Collection[str], since: datetime) -> list[Entry]:
        """The rows of the agent's actions that have no check and never asked the guard, on any of
        these targets, ignoring case.
        """
        same = "action_id = l.action_id AND agent = l.agent"
        return self._select(
            "agent = ? AND origin = 'agent' AND at >= ?"
            " AND target COLLATE NOCASE IN (SELECT value FROM json_each(?))"
            f" AND NOT EXISTS (SELECT 1 FROM admissions WHERE {same})"
            f" AND NOT EXISTS (SELECT 1 FROM ledger INDEXED BY ledger_by_action WHERE {same}"
            " AND json_extract(report, '$.check') IS NOT NULL) ORDER BY at",
            agent,
            to_micros(since),
            json_list(targets),
        )

    def row(self, id: int) -> Entry | None:
        return next(iter(self._select("id = ?", id)), None)

    def last(self) -> Entry | None:
        return next(iter(self._select("id = (SELECT max(id) FROM ledger)")), None)

    def after(self, id: int) -> list[Entry]:
        return self._select("id > ? AND origin = 'agent' ORDER BY id", id)

    def latest(
        self, agent: str | None, action_id: str | None, since: datetime | None, limit: int | None
    ) -> list[Entry]:
        given = {
            "agent = ?": agent,
            "action_id = ?": action_id,
            "at >= ?": since and to_micros(since),
        }
        terms = {term: value for term, value in given.items() if value is not None}
        where = " AND ".join(terms) or "1"
        newest = self._select(f"{where} ORDER BY id DESC LIMIT ?", *terms.values(), limit or -1)
        return newest[::-1]

    def refusals(self, like: Entry, period: Period) -> list[tuple[datetime, str]]:
        """The time and id of each refusal, as unsafe, of the same action and target."""
        where = f"status = 'unsafe_input' AND {_LIKE} AND at BETWEEN ? AND ? AND origin = 'agent'"
        values = like.report.agent, like.action, like.target, *map(to_micros, period)
        entries = self._select(f"{where} ORDER BY at DESC", *values)
        return [(entry.report.at, entry.report.action_id) for entry in entries]

    def outages(self, around: Entry, period: Period) -> list[tuple[datetime, str]]:
        """Each target's last outage up to the entry and its first after, as a time and a target."""
        rows = self._db.execute(
            "SELECT iif(at <= ?3, max(at), min(at)), target FROM ledger WHERE outage"
            " AND at BETWEEN ?1 AND ?2 GROUP BY target, at <= ?3",
            (*map(to_micros, period), to_micros(around.report.at)),
        )
        return [(from_micros(time), target) for time, target in rows]

    def attempts(self, like: Entry, since: datetime) -> int:
        """Count the attempts at the same action and target that the guard did not hold back."""
        same = "action_id = l.action_id AND agent = l.agent"
        sql = (
            f"SELECT count(DISTINCT action_id) FROM ledger l WHERE status = 'attempt' AND {_LIKE}"
            " AND iif(place IS NULL, received_at, at) >= ? AND NOT EXISTS (SELECT 1 FROM admissions"
            f" WHERE {same} AND state != 'allowed' AND owed_after IS NULL AND NOT used)"
            # An attempt that was held while the server was down has a deferral and no admission.
            f" AND (EXISTS (SELECT 1 FROM admissions WHERE {same})"
            " OR coalesce((SELECT status FROM ledger INDEXED BY ledger_by_action"
            f" WHERE {same} ORDER BY id DESC LIMIT 1), '') != 'deferred')"
        )
        values = like.report.agent, like.action, like.target, to_micros(since)
        return int(self._db.value(sql, *values))

    def count_unjudged(self, period: Period) -> dict[str, int]:
        """By agent, the reported actions of the period that have no finding."""
        sql = (
            "SELECT agent, count(DISTINCT action_id) FROM ledger WHERE origin = 'agent'"
            " AND at BETWEEN ? AND ? AND NOT EXISTS (SELECT 1 FROM findings"
            " WHERE action_id = ledger.action_id AND agent = ledger.agent) GROUP BY 1"
        )
        return dict(self._db.execute(sql, tuple(map(to_micros, period))))

    def span(self, agent: str) -> tuple[datetime, datetime] | None:
        """The times of the agent's first and last reports."""
        own = "FROM ledger WHERE agent = ?1 AND origin = 'agent'"
        sql = f"SELECT (SELECT min(at) {own}), (SELECT max(at) {own})"
        [(first, last)] = self._db.execute(sql, (agent,))
        return None if first is None else (from_micros(first), from_micros(last))

    def history_start(self, agent: str, now: datetime) -> datetime:
        """When the agent's reports begin, not counting a stray date; `now` if there are none."""
        rows = self._db.execute(
            "SELECT at, min(action_id) FROM ledger WHERE agent = ? AND origin = 'agent'"
            f" GROUP BY at ORDER BY at LIMIT {_FIRST_TIMES}",
            (agent,),
        )
        times: list[datetime] = []
        previous = None
        for at, action_id in rows:
            # An attempt and its outcome with the same wrong date do not confirm each other.
            if action_id != previous or from_micros(at) - times[-1] > timedelta(days=1):
                times.append(from_micros(at))
            previous = action_id
        return history_start(times, now)

    def _select(self, where: str, *values: object) -> list[Entry]:
        rows = self._db.execute(f"SELECT {_FIELDS} FROM full_ledger l WHERE {where}", values)
        return list(map(_entry, rows))
