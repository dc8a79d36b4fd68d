"""The read requests of sleeping actions that this run must pass to a connector."""

from collections.abc import Collection, Iterator

from msgspec import msgpack

from auditor.model.reading import Want
from auditor.model.time import to_micros
from auditor.store.database import Queries, json_list

_PACK, _UNPACK = msgpack.Encoder().encode, msgpack.Decoder(Want).decode
_BATCH = 2000
Requests = list[tuple[int, Want]]  # each with its action


class RereadTable(Queries):
    """`kind` is a number that the caller gives to each kind of dependency."""

    def add(self, kind: int, requests: Requests) -> None:
        self._db.executemany(
            "INSERT INTO rereads VALUES (NULL, ?, ?, ?, ?, ?, ?)",
            [
                (kind, action, want.value, *map(to_micros, want.period), _PACK(want))
                for action, want in requests
            ],
        )

    def keep_only(self, kind: int, values: Collection[str]) -> None:
        sql = "DELETE FROM rereads WHERE kind = ? AND value NOT IN (SELECT value FROM json_each(?))"
        self._db.execute(sql, (kind, json_list(values)))

    def batches(self, kind: int, distinct: bool) -> Iterator[Requests]:
        first = (
            "AND id = (SELECT min(id) FROM rereads"
            " WHERE (kind, value, start, end) = (r.kind, r.value, r.start, r.end))"
        )
        sql = (
            "SELECT id, action, want FROM rereads r INDEXED BY rereads_in_order"
            f" WHERE kind = ? AND id > ? {first if distinct else ''} ORDER BY id LIMIT {_BATCH}"
        )
        after = 0
        while rows := self._db.execute(sql, (kind, after)).fetchall():
            after = rows[-1][0]
            yield [(action, _UNPACK(want)) for _, action, want in rows]
