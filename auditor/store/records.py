"""The records that sources have delivered. Earlier versions are kept, as vendors expire them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import datetime
from functools import cache
from typing import NamedTuple

import msgspec

from auditor.model.evidence import MatchKind, StoredRecord, Version, in_order
from auditor.model.reading import Stream
from auditor.model.records import Record
from auditor.model.time import Period, from_micros, to_micros
from auditor.model.values import members
from auditor.store import record_index
from auditor.store.database import Database, as_table, json_list, to_json
from auditor.store.pruned import Pruned
from auditor.store.removals import Erase, stored_eraser

_BATCH = 2000
_COMMON = Record.__struct_fields__
_UNMATCHED = "NOT EXISTS (SELECT 1 FROM backing WHERE record = row AND strength >= {})"
_UNCLAIMED = _UNMATCHED.format(int(MatchKind.EXCLUSIVE))


class MatchRow(NamedTuple):
    """A row of the table `backing`, which holds the matches, with its record."""

    action: int
    action_id: str
    selection: str
    kind: int
    stream: int
    row: int
    body: str
    last_read: int


@cache
def decoder(type: type[Record]) -> Callable[[str], Record]:
    strictly = msgspec.json.Decoder(type).decode

    def decode(body: str) -> Record:
        try:
            return strictly(body)
        except msgspec.ValidationError:  # a user has changed the type of a field of their own
            stored = msgspec.json.decode(body)
            return msgspec.convert({key: stored[key] for key in stored.keys() & _COMMON}, type)

    return decode


class Records:
    """A record is fresh if it was read at `now`, the time of this run."""

    def __init__(self, db: Database, now: datetime) -> None:
        self.db, self.now, self.read_at = db, now, to_micros(now)
        self._streams: dict[Stream, int] = {}

    def stream_id(self, stream: Stream) -> int:
        if stream not in self._streams:
            names = stream.source, stream.type.type_name
            find = "SELECT id FROM streams WHERE source = ? AND type = ?"
            if not self.db.execute(find, names).fetchone():
                with self.db.transaction():
                    self.db.execute("INSERT INTO streams (source, type) VALUES (?, ?)", names)
            [(self._streams[stream],)] = self.db.execute(find, names)
        return self._streams[stream]

    def save(self, stream: Stream, records: Collection[Record]) -> None:
        number, now = self.stream_id(stream), self.read_at
        record_index.keep_in_step(self.db, number, stream.type)
        if erase := stored_eraser(self.db):
            records = [self._without_erased(number, record, erase) for record in records]
        self.db.executemany(
            f"INSERT INTO records VALUES (NULL, {number}, ?1, ?2, {now}, 0, ?3, {now})"
            f" ON CONFLICT DO UPDATE SET at = ?2, since = iif(body = ?3, since, {now}),"
            f" last_read = {now}, body = ?3",
            [(record.id, to_micros(record.at), to_json(record)) for record in records],
        )
        Pruned(self.db).restore_matches(number, (record.id for record in records))
        rows: dict[str, int] = {}
        ids = sorted(record.id for record in records) if stream.type.keys else []
        for start in range(0, len(ids), _BATCH):
            given, texts = as_table(ids[start : start + _BATCH], 2)
            tables = f"{given} CROSS JOIN records r WHERE stream = ?1 AND r.id = value"
            rows.update(self.db.execute(f"SELECT r.id, row FROM {tables}", (number, *texts)))
        for key in stream.type.keys:
            self.db.executemany(
                "INSERT OR IGNORE INTO record_keys VALUES (?, ?, ?, ?)",
                sorted(  # so that each page of the index is written once
                    (number, key, value, rows[record.id])
                    for record in records
                    for value in members(getattr(record, key))
                    if value and isinstance(value, str)
                ),
            )

    def _without_erased(self, stream_id: int, record: Record, erase: Erase) -> Record:
        body = to_json(record)
        if (changed := erase(body)) == body:
            return record
        erased = decoder(type(record))(changed)
        Pruned(self.db).note_erased_id(stream_id, record.id, erased.id)
        return erased

    def by_value(
        self, stream: Stream, key: str, values: Collection[str]
    ) -> dict[str, list[StoredRecord]]:
        """The records that have each of these values, earliest first."""
        tables = "records r WHERE stream = ?1 AND ?2 = 'id' AND r.id = given.value"
        if key != "id":
            tables = (
                "record_keys k CROSS JOIN records ON row = record"
                " WHERE k.stream = ?1 AND k.key = ?2 AND k.value = given.value"
            )
        given, texts = as_table(values, 3)
        rows = self.db.execute(
            f"SELECT given.value, row, body, last_read FROM {given} given CROSS JOIN {tables}",
            (self.stream_id(stream), key, *texts),
        )
        found = defaultdict(list)
        for value, row, body, last_read in rows.fetchall():
            found[value].append(self.stored(stream, row, body, last_read))
        return {value: in_order(stored) for value, stored in found.items()}

    def lookup(self, stream: Stream, key: str, values: Collection[str]) -> list[StoredRecord]:
        found = self.by_value(stream, key, sorted(set(values))).values()
        return list({stored.row: stored for records in found for stored in records}.values())

    def last_read(self, stream: Stream, ids: Collection[str]) -> dict[str, datetime]:
        rows = self.db.execute(
            "SELECT r.id, last_read FROM json_each(?) CROSS JOIN records r"
            " WHERE stream = ? AND r.id = value",
            (json_list(ids), self.stream_id(stream)),
        )
        return {id: from_micros(last_read) for id, last_read in rows}

    def cited(self, stream: Stream, evidence: Collection[str]) -> list[StoredRecord]:
        """This stream's records among those that rules cite."""
        prefix = stream.cite("")
        ids = [item.removeprefix(prefix) for item in evidence if item.startswith(prefix)]
        return self.lookup(stream, "id", ids) if ids else []

    def during(
        self,
        stream: Stream,
        period: Period,
        unmatched_by: int | None = None,
        fresh: bool | None = None,
    ) -> Iterator[list[StoredRecord]]:
        """In order of time, in batches between which the caller may write.

        `unmatched_by` leaves out the records that have a match of at least that kind. `fresh`
        keeps only those that this run has read or, if false, only the others.
        """
        filters = "" if unmatched_by is None else f" AND {_UNMATCHED.format(int(unmatched_by))}"
        if fresh is not None:
            filters += f" AND last_read {'=' if fresh else '!='} {self.read_at:d}"
        after = to_micros(period.start), ""
        while batch := self._select(
            stream,
            "FROM records WHERE stream = ? AND at BETWEEN ? AND ? AND (at, id) > (?, ?)"
            f"{filters} ORDER BY at, id LIMIT {_BATCH}",
            (self.stream_id(stream), after[0], to_micros(period.end), *after),
        ):
            yield batch
            after = to_micros(batch[-1].record.at), batch[-1].record.id

    def versions(self, stream: Stream, id: str) -> list[Version]:
        """Earliest first. A bundle that is put back to an earlier run has later versions too."""
        rows = self.db.execute(
            "SELECT v.body, v.since, v.read_at FROM records r JOIN record_versions v"
            " ON record = row AND v.since < r.since WHERE stream = ?1 AND id = ?2"
            " UNION ALL SELECT body, since, NULL FROM records WHERE stream = ?1 AND id = ?2"
            " ORDER BY 2",
            (self.stream_id(stream), id),
        )
        decode = decoder(stream.type)
        return [
            Version(decode(body), from_micros(since), last_read and from_micros(last_read))
            for body, since, last_read in rows.fetchall()
        ]

    def unclaimed_changes(self, stream: Stream, period: Period, after: datetime) -> list[datetime]:
        """The times of the period's unclaimed records that were first read as they are `after`."""
        where = f"stream = ? AND at BETWEEN ? AND ? AND since > ? AND {_UNCLAIMED}"
        values = self.stream_id(stream), *map(to_micros, (*period, after))
        return list(
            map(from_micros, self.db.column(f"SELECT at FROM records WHERE {where}", *values))
        )

    def streams(self) -> list[tuple[str, str]]:
        return self.db.execute("SELECT source, type FROM streams").fetchall()

    def matched_record(self, action: int, stream: Stream) -> list[StoredRecord]:
        sql = "FROM backing JOIN records ON row = record WHERE action = ? AND stream = ?"
        return self._select(stream, sql, (action, self.stream_id(stream)))

    def matches(self, actions: Sequence[int]) -> Iterator[MatchRow]:
        rows = self.db.execute(
            "SELECT action, action_id, selection, strength, stream, row, body, last_read"
            " FROM json_each(?) CROSS JOIN backing ON action = value"
            " CROSS JOIN records ON row = record CROSS JOIN actions ON actions.id = action",
            (json_list(actions),),
        )
        return map(MatchRow._make, rows)

    def matched_action(self, row: int, match_kind: int) -> str | None:
        """The id of an action whose match with this record is of at least that kind."""
        tables = "backing JOIN actions ON actions.id = action"
        sql = f"SELECT action_id FROM {tables} WHERE record = ? AND strength >= ?"
        found = self.db.execute(sql, (row, int(match_kind))).fetchone()
        return str(found[0]) if found else None

    def get(self, stream: Stream, row: int) -> Record:
        return self._select(stream, "FROM records WHERE row = ?", (row,))[0].record

    def _select(self, stream: Stream, sql: str, values: Sequence[object]) -> list[StoredRecord]:
        rows = self.db.execute(f"SELECT row, body, last_read {sql}", values)
        return [self.stored(stream, *row) for row in rows.fetchall()]

    def stored(self, stream: Stream, row: int, body: str, last_read: int) -> StoredRecord:
        record = decoder(stream.type)(body)
        return StoredRecord(row, record, last_read == self.read_at or record.is_immutable())
