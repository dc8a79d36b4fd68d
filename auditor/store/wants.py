"""What this run still has to read."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import msgpack

from auditor.model.reading import Stream, Want
from auditor.model.time import Periods, to_micros
from auditor.store.carrying import Carrying
from auditor.store.records import Records

_PACK, _UNPACK = msgpack.Encoder().encode, msgpack.Decoder(Want).decode


class Wants:
    """Each want is asked for once in a run, whether or not the read succeeds."""

    def __init__(self, records: Records) -> None:
        self._records, self._db = records, records.db
        self._db.execute(
            "CREATE TEMP TABLE wants (id INTEGER PRIMARY KEY, stream, key, value, start, end,"
            " want, patient, carried, UNIQUE (stream, key, value, start, end))"
        )
        self.carrying = Carrying(records)
        self.served = 0  # rows up to this one have been asked for
        self._asked: dict[Stream, Periods] = defaultdict(Periods)
        self._windows: dict[Stream, Periods] = defaultdict(Periods)
        self._sources: dict[str, None] = {}

    def add(self, stream: Stream, want: Want, patient: bool = False) -> bool:
        """Note a want that nothing covers. False if it has been asked for already."""
        if want.key:
            start, end = to_micros(want.period.start), to_micros(want.period.end)
            row = self._records.stream_id(stream), want.key, want.value, start, end, _PACK(want)
            if not self._db.execute(
                "INSERT INTO wants VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, 0) ON CONFLICT DO UPDATE"
                " SET patient = patient AND excluded.patient WHERE id > ?",
                (*row, int(patient), self.served),
            ).rowcount:
                return False
        else:
            window = want.period.until(self._records.now)
            if self._asked[stream].covers(window):
                return False
            self._windows[stream].add(window)
        self._sources[stream.source] = None
        return True

    def sources(self) -> Iterator[str]:
        """Those that have wants waiting. After the last, the wants count as asked for."""
        yield from self._sources
        for stream, windows in self._windows.items():
            for window in windows:
                self._asked[stream].add(window)
        self.served = self._db.execute("SELECT coalesce(max(id), 0) FROM wants").fetchone()[0]
        self._windows.clear()
        self._sources.clear()

    def waiting(self, stream: Stream, key: str) -> Iterator[Want]:
        if not key:
            yield from (Want(period=window) for window in self._windows.get(stream, ()))
            return
        after = self.served
        while rows := self._db.execute(
            "SELECT id, want FROM wants NOT INDEXED"
            " WHERE id > ? AND stream = ? AND key = ? AND NOT carried ORDER BY id LIMIT 2000",
            (after, self._records.stream_id(stream), key),
        ).fetchall():
            after = rows[-1][0]
            yield from [_UNPACK(want) for _, want in rows]
