"""What is remembered of pruned actions, so that they neither return nor change other verdicts."""

import re
from collections.abc import Iterable, Sequence
from hashlib import blake2s

from auditor.model.claims import AgentReport
from auditor.model.evidence import MatchKind
from auditor.model.time import Period, Periods, from_micros, iso, to_micros
from auditor.store.database import Queries, json_list

# What is left of a pruned action has no agent, as no report can have. One such action, with this
# id, accounts for the pruned records that are read again.
PRUNED_AGENT, PRUNED_ID = "", "[pruned]"
PRUNED_MARK = "[pruned"  # the beginning of the id of each of them
_TRY_NUMBER = re.compile(r"(~try[0-9]+)+$")


def _hash(*parts: object) -> int:
    return int.from_bytes(blake2s(json_list(parts).encode(), digest_size=8).digest()) >> 2


def _report_hash(report: AgentReport) -> int:
    """It is of the id as it was given, and leaves out all that another log may say differently."""
    return _hash(report.agent, _TRY_NUMBER.sub("", report.twin_id or report.action_id))


def _call_hash(report: AgentReport, sighting: str) -> int:
    """It is of what any sighting of the call says, under whatever id."""
    params = sorted(report.params.items())
    return _hash(sighting, report.agent, report.check, report.status, params)


def record_hash(id: str) -> int:
    return _hash(id)


class Pruned(Queries):
    def any_report(self) -> bool:
        return self._db.exists("pruned_reports")

    def remember_reports(self, reports: Iterable[tuple[AgentReport, Period]]) -> None:
        """Each comes with the times that another report of the same action may have."""
        self._remember((_report_hash(report), times) for report, times in reports)

    def remember_calls(self, calls: Iterable[tuple[AgentReport, str, Period]]) -> None:
        """Each comes with the way in which it was seen, and when it may have been made."""
        self._remember((_call_hash(report, sighting), times) for report, sighting, times in calls)

    def _remember(self, hashes: Iterable[tuple[int, Period]]) -> None:
        rows = sorted((hash, *map(to_micros, times)) for hash, times in hashes)
        self._db.executemany("INSERT OR IGNORE INTO pruned_reports VALUES (?, ?, ?)", rows)

    def has_call(self, report: AgentReport, sighting: str, times: Period) -> bool:
        where = "hash = ? AND end >= ? AND start <= ?"
        values = _call_hash(report, sighting), *map(to_micros, times)
        return self._db.exists(f"pruned_reports WHERE {where}", *values)

    def has_report(self, report: AgentReport) -> bool:
        """A report from a trace with no times is dated when it is read, so any time fits it."""
        is_undated = bool(report.traced and not report.traced.timed)
        where = "hash = ? AND (? OR ? BETWEEN start AND end)"
        values = _report_hash(report), is_undated, to_micros(report.at)
        return self._db.exists(f"pruned_reports WHERE {where}", *values)

    def note_erased_id(self, stream: int, id: str, erased: str) -> None:
        """A record that was pruned before its id was erased is still known by its new id."""
        self._db.execute(
            "INSERT OR IGNORE INTO pruned_records SELECT stream, ?, claimed FROM pruned_records"
            " WHERE hash = ? AND stream = ?",
            (record_hash(erased), record_hash(id), stream),
        )

    def has_record(self, stream: int, id: str) -> bool:
        return self._db.exists(
            "pruned_records WHERE hash = ? AND stream = ?", record_hash(id), stream
        )

    def claimed_any(self, ids: Iterable[str], times: Period) -> bool:
        """Whether a pruned action had one of these records, and may be from this period."""
        hashes, start = json_list(map(record_hash, ids)), iso(times.start)
        return self._db.exists(
            "pruned_records WHERE claimed AND hash IN (SELECT value FROM json_each(?))", hashes
        ) and self._db.exists("removals WHERE before > ?", start)

    def restore_matches(self, stream: int, ids: Iterable[str]) -> None:
        """Keep each of these stored records from other claims, if a pruned action had it."""
        if self._db.exists("pruned_records"):
            self._db.executemany(
                f"INSERT OR IGNORE INTO backing SELECT a.id, row, row, {MatchKind.EXCLUSIVE:d}"
                " FROM pruned_records p CROSS JOIN records r CROSS JOIN actions a"
                " WHERE hash = ?1 AND p.stream = ?2 AND claimed AND r.stream = ?2 AND r.id = ?3"
                " AND action_id = ?4 AND agent = ?5",
                [(record_hash(id), stream, id, PRUNED_ID, PRUNED_AGENT) for id in ids],
            )

    def still_covered(self, stream: int, readings: Sequence[tuple[int, int, int]]) -> Periods:
        """What the stored records cover of these periods, each with when it was last read."""
        sql = "SELECT start, end, at FROM pruned_periods WHERE stream = ?"
        pruned = [(_period(*period), at) for *period, at in self._db.execute(sql, (stream,))]
        covered = Periods()
        for start, end, last_read in readings:
            emptied = Periods(period for period, at in pruned if at >= last_read)
            for part in emptied.holes(_period(start, end)):
                covered.add(part)
        return covered


def _period(start: int, end: int) -> Period:
    return Period(from_micros(start), from_micros(end))
