"""What is remembered of pruned actions, so that they neither return nor change other verdicts."""

import re
from collections.abc import Iterable, Sequence
from hashlib import blake2s

from auditor.model.claims import AgentReport
from auditor.model.evidence import MatchKind
from auditor.model.time import Period, Periods, from_micros, to_micros
from auditor.store.database import Queries, json_list

# What is left of a pruned action has no agent, as no report can have. One such action, with this
# id, accounts for the pruned records that are read again.
PRUNED_AGENT, PRUNED_ID = "", "[pruned]"
PRUNED_MARK = "[pruned"  # the beginning of the id of each of them
_TRY_NUMBER = re.compile(r"(~try[0-9]+)+$")


def _hash(*parts: object) -> int:
    return int.from_bytes(blake2s(json_list(parts).encode(), digest_size=8).digest()) >> 2


def report_hash(report: AgentReport) -> int:
    """It leaves out all that a later version, a setting or an erasure is likely to change."""
    at = to_micros(report.at) if not report.traced or report.traced.timed else None
    given_id = _TRY_NUMBER.sub("", report.twin_id or report.action_id)
    return _hash(report.agent, given_id, report.status, at)


def record_hash(id: str) -> int:
    return _hash(id)


class Pruned(Queries):
    def any_report(self) -> bool:
        return self._db.exists("pruned_reports")

    def has_report(self, report: AgentReport) -> bool:
        return self._db.exists("pruned_reports WHERE hash = ?", report_hash(report))

    def has_record(self, stream: int, id: str) -> bool:
        return self._db.exists(
            "pruned_records WHERE hash = ? AND stream = ?", record_hash(id), stream
        )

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
