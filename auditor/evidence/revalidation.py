"""Counting stored records as read in this run, where a change feed shows that they are unchanged.

Only cacheable requests are answered so: those of actions that have been judged before, and that
cannot become final in this run. An action's first and last reads always go to the vendor.
"""

from collections.abc import Collection
from datetime import datetime

from auditor.evidence.read_queue import ReadQueue
from auditor.model.reading import CachedReads, Stream
from auditor.model.time import from_micros, to_micros
from auditor.store.database import json_list
from auditor.store.records import Records

_BATCH = 2000
# In all of these, `q` is a queued read and `r` is a stored record that answers it.
_IS_WAITING = (
    "q.id > :after AND q.stream = :stream AND q.key = :key AND q.cacheable AND NOT q.revalidated"
)
_RECORDS_BY_ID = "records r WHERE r.stream = q.stream AND r.id = q.value"
_RECORDS_BY_KEY = (
    "record_keys k CROSS JOIN records r ON r.row = k.record"
    " WHERE k.stream = q.stream AND k.key = q.key AND k.value = q.value"
)
_STATE = "coalesce(json_extract(r.body, '$.state'), 'done')"
# An earlier run read it in full, by its key or in a window. Later records are in the feed.
_WAS_COVERED = " OR ".join(
    f"EXISTS (SELECT 1 FROM coverage c WHERE c.stream = q.stream AND (c.key, c.value) = {read_by}"
    " AND c.start <= q.start AND c.end >= min(q.end, c.last_read) AND c.gap = ''"
    " AND c.last_read >= :since)"
    for read_by in ("(q.key, q.value)", "('', '')")
)


class Revalidation:
    def __init__(self, records: Records, queue: ReadQueue, not_before: datetime | None) -> None:
        """Records that were read before `not_before` are read again. With None, all are."""
        self._records, self._db, self._queue = records, records.db, queue
        self._not_before = not_before

    def cached_reads(self, stream: Stream, key: str, since: datetime) -> CachedReads | None:
        if self._not_before is None:
            return None
        [(number, earliest, example)] = self._db.execute(
            "SELECT count(*), min(r.last_read), r.id FROM queued_reads q NOT INDEXED"
            f" CROSS JOIN {_records_for(key)} AND {_IS_WAITING} AND r.last_read >= :since",
            self._parameters(stream, key, max(since, self._not_before)),
        )
        return CachedReads(number, from_micros(earliest), example) if number else None

    def mark_unchanged(
        self, stream: Stream, key: str, since: datetime, changed: Collection[str], absence: bool
    ) -> None:
        """See `ReadContext.mark_unchanged`."""
        db = self._db
        db.execute("DELETE FROM changed_values")
        values = json_list(changed)
        db.execute("INSERT INTO changed_values SELECT value FROM json_each(?)", [values])
        parameters = self._parameters(stream, key, since) | {"now": self._records.read_at}
        find = (
            "SELECT id FROM queued_reads q NOT INDEXED"
            f" WHERE {' AND '.join(_conditions(key, absence))} LIMIT {_BATCH}"
        )
        found = "json_each(:ids) found CROSS JOIN queued_reads q ON q.id = found.value"
        while ids := [id for (id,) in db.execute(find, parameters)]:
            parameters |= {"ids": json_list(ids), "after": ids[-1]}
            with db.transaction():
                for sql in (
                    "UPDATE records SET last_read = :now"
                    f" WHERE row IN (SELECT r.row FROM {found} CROSS JOIN {_records_for(key)})",
                    "INSERT INTO coverage SELECT stream, q.key, q.value, start, end, :now, 0,"
                    f" '', NULL, :now FROM {found} WHERE q.key != 'id'"
                    " ON CONFLICT DO UPDATE SET last_read = :now",
                    "UPDATE queued_reads SET revalidated = 1"
                    " WHERE id IN (SELECT value FROM json_each(:ids))",
                ):
                    db.execute(sql, parameters)

    def _parameters(self, stream: Stream, key: str, since: datetime) -> dict[str, object]:
        stream_id, after = self._records.stream_id(stream), self._queue.last_sent
        return {"stream": stream_id, "key": key, "after": after, "since": to_micros(since)}


def _records_for(key: str) -> str:
    return _RECORDS_BY_ID if key == "id" else _RECORDS_BY_KEY


def _conditions(key: str, absence: bool) -> list[str]:
    """What must be true of a queued read for its stored answer to stand."""
    records, needed_by_id = _records_for(key), _is_needed_from_vendor("'id'", "r.id")
    conditions = [
        _IS_WAITING,
        "q.value NOT IN changed_values",
        f"NOT {_is_needed_from_vendor('q.key', 'q.value')}",
        f"NOT EXISTS (SELECT 1 FROM {records} AND (r.last_read < :since OR r.id IN changed_values"
        f" OR {_STATE} NOT IN ('done', 'void') OR {needed_by_id}))",
    ]
    if not absence:  # under a key, a void record is as good as none, since a retry may join it
        is_final = f"q.key = 'id' OR {_STATE} = 'done'"
        conditions.append(f"EXISTS (SELECT 1 FROM {records} AND ({is_final}))")
    if key != "id":
        conditions.append(f"({_WAS_COVERED})")
    return conditions


def _is_needed_from_vendor(key: str, value: str) -> str:
    """A record that a new action also needs is not revalidated, as that action must read it."""
    return (
        "EXISTS (SELECT 1 FROM sent_reads s WHERE s.stream = q.stream AND NOT s.cacheable"
        f" AND s.key = {key} AND s.value = {value})"
    )
