"""The read requests that this run has still to pass to its connectors."""

import logging
from collections import defaultdict
from collections.abc import Iterator

from msgspec import msgpack

from auditor.model.reading import Stream, Want
from auditor.model.time import Periods, to_micros
from auditor.store.records import Records

log = logging.getLogger(__name__)

_PACK, _UNPACK = msgpack.Encoder().encode, msgpack.Decoder(Want).decode
_IDENTITY = "stream, key, value, start, end"
_WAS_SENT = f"SELECT 1 FROM sent_reads WHERE ({_IDENTITY}) = (?, ?, ?, ?, ?)"
_ADD = "INSERT INTO queued_reads VALUES (NULL, ?, ?, ?, ?, ?, ?)"


class ReadQueue:
    """Each request is passed on once in a run, whether or not the read succeeds."""

    def __init__(self, records: Records) -> None:
        self._records, self._db = records, records.db
        self.last_sent = 0  # the queued reads up to this id have been passed on
        self._sent_windows: dict[Stream, Periods] = defaultdict(Periods)
        self._windows: dict[Stream, Periods] = defaultdict(Periods)
        self._sources: dict[str, None] = {}
        self._is_logging = log.isEnabledFor(logging.DEBUG)

    def add(self, stream: Stream, want: Want) -> bool:
        """Queue a request. Gives False if it has been passed on already."""
        if want.key:
            start, end = to_micros(want.period.start), to_micros(want.period.end)
            identity = self._records.stream_id(stream), want.key, want.value, start, end
            if self.last_sent and self._db.execute(_WAS_SENT, identity).fetchone():
                return False
            self._db.execute(_ADD, (*identity, _PACK(want)))
        else:
            window = want.period.until(self._records.now)
            if self._sent_windows[stream].covers(window):
                return False
            self._windows[stream].add(window)
        self._sources[stream.source] = None
        if self._is_logging:
            log.debug("To read in %s: %s", stream.source, want.describe(stream.type))
        return True

    def include(self, source: str) -> None:
        """Have the source read next, although its requests are kept elsewhere."""
        self._sources[source] = None

    def sources(self) -> Iterator[str]:
        """The sources that have requests waiting. After the last, all count as passed on."""
        self._merge_repeats()
        yield from self._sources
        for stream, windows in self._windows.items():
            for window in windows:
                self._sent_windows[stream].add(window)
        [(self.last_sent,)] = self._db.execute("SELECT coalesce(max(id), 0) FROM queued_reads")
        self._windows.clear()
        self._sources.clear()

    def _merge_repeats(self) -> None:
        """Keep the first of equal requests.

        Key values are random, so sorting them here at once is quicker than indexing each.
        """
        repeated = "repeats IS NOT NULL AND first > ?1"
        for sql in (
            f"INSERT INTO sent_reads SELECT {_IDENTITY}, min(id),"
            " iif(count(*) > 1, json_group_array(id), NULL) FROM queued_reads WHERE id > ?1"
            f" GROUP BY {_IDENTITY}",
            "DELETE FROM queued_reads WHERE id IN (SELECT repeat.value FROM sent_reads,"
            f" json_each(repeats) repeat WHERE {repeated} AND repeat.value != first)",
        ):
            self._db.execute(sql, (self.last_sent,))

    def waiting(self, stream: Stream, key: str) -> Iterator[Want]:
        if not key:
            yield from (Want(period=window) for window in self._windows.get(stream, ()))
            return
        after = self.last_sent
        while rows := self._db.execute(
            "SELECT id, want FROM queued_reads NOT INDEXED"
            " WHERE id > ? AND stream = ? AND key = ? ORDER BY id LIMIT 2000",
            (after, self._records.stream_id(stream), key),
        ).fetchall():
            after = rows[-1][0]
            yield from [_UNPACK(want) for _, want in rows]
