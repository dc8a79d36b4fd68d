"""Spans that wait to be put together as conversations: a file's, or the server's."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from auditor.model.time import to_micros
from auditor.store.database import Database, Queries, json_list
from auditor.store.removals import stored_eraser

_BATCH = 200  # conversations


class SpanRow(NamedTuple):
    agent: str  # empty, unless the server knows it by its token
    trace: str
    span: str
    session: str | None
    names: str
    place: str
    audited: bool
    steps: str

    def without(self, erase: Callable[[str], str]) -> "SpanRow":
        session = self.session and erase(self.session)
        return self._replace(session=session, names=erase(self.names), steps=erase(self.steps))


_COLUMNS = ", ".join(SpanRow._fields)
_MARKS = ", ".join("?" * len(SpanRow._fields))


class _Spans(Queries):
    _table: str

    def _conversations(self, wanted: str) -> Iterator[tuple[str, list[SpanRow]]]:
        """Each conversation that has something to audit, and a span that meets `wanted`.

        Often only one span of a trace gives its session.
        """
        db, table = self._db, self._table
        with (
            db.temporary_table("traces", "(agent, trace, name, audited, wanted)"),
            db.temporary_table("conversations", "(agent, name)"),
        ):
            db.execute(
                "INSERT INTO traces SELECT agent, trace, coalesce(max(session), trace),"
                f" max(audited), max({wanted}) FROM {table} GROUP BY agent, trace"
            )
            db.execute("CREATE INDEX temp.traces_by_name ON traces (agent, name)")
            count = db.execute(
                "INSERT INTO conversations SELECT agent, name FROM traces GROUP BY agent, name"
                " HAVING max(audited) AND max(wanted)"
            ).rowcount
            columns = ", ".join(f"s.{column}" for column in SpanRow._fields)
            for start in range(0, count, _BATCH):
                rows = db.execute(
                    f"SELECT c.rowid, c.name, {columns} FROM conversations c"
                    f" CROSS JOIN traces t USING (agent, name) CROSS JOIN {table} s"
                    " ON s.agent = t.agent AND s.trace = t.trace WHERE c.rowid BETWEEN ? AND ?"
                    " ORDER BY c.rowid",
                    (start + 1, start + _BATCH),
                )
                # The caller writes between conversations, which must not find a query open.
                for (_, name), group in groupby(rows.fetchall(), itemgetter(0, 1)):
                    yield name, [SpanRow(*row[2:]) for row in group]


class FileSpans(_Spans):
    """Obtained from `file_spans`. It is on the disk, so that a file of any size fits."""

    _table = "file_spans"

    def add(self, rows: Iterable[SpanRow]) -> None:
        with self._db.transaction():
            self._db.executemany(f"INSERT OR REPLACE INTO file_spans VALUES ({_MARKS})", rows)

    def conversations(self) -> Iterator[tuple[str, list[SpanRow]]]:
        return self._conversations("1")


@contextmanager
def file_spans(db: Database) -> Iterator[FileSpans]:
    with db.temporary_table("file_spans", f"({_COLUMNS}, UNIQUE (agent, trace, span))"):
        yield FileSpans(db)


class ReceivedSpans(_Spans):
    _table = "received_spans"

    def add(self, rows: Iterable[SpanRow], now: datetime) -> None:
        """A span that is sent again changes nothing."""
        if erase := stored_eraser(self._db):
            rows = [SpanRow._make(erase(v) if type(v) is str else v for v in row) for row in rows]
        self._db.executemany(
            f"INSERT OR IGNORE INTO received_spans ({_COLUMNS}, received_at) VALUES ({_MARKS}, ?)",
            [(*row, to_micros(now)) for row in rows],
        )

    def sender(self, trace: str, agents: Iterable[str]) -> str | None:
        """Which of these agents was the first to send a span of the trace."""
        sql = (
            "SELECT agent FROM received_spans WHERE agent IN (SELECT value FROM json_each(?))"
            " AND trace = ? ORDER BY rowid LIMIT 1"
        )
        return next(iter(self._db.column(sql, json_list(list(agents)), trace)), None)

    def last(self) -> int:
        return int(self._db.value("SELECT coalesce(max(rowid), 0) FROM received_spans"))

    def new_steps(self, last: int) -> Iterator[str]:
        sql = "SELECT steps FROM received_spans WHERE NOT taken_in AND rowid <= ?"
        return (steps for (steps,) in self._db.execute(sql, (last,)))

    def changed_conversations(self) -> Iterator[tuple[str, list[SpanRow]]]:
        return self._conversations("NOT taken_in")

    def mark_taken_in(self, last: int, forget_before: datetime) -> None:
        sql = "UPDATE received_spans SET taken_in = 1 WHERE NOT taken_in AND rowid <= ?"
        self._db.execute(sql, (last,))
        self.forget(forget_before)

    def forget(self, before: datetime) -> None:
        """Delete the traces whose spans were all taken in, and received before that time."""
        self._db.execute(
            "DELETE FROM received_spans WHERE (agent, trace) IN (SELECT agent, trace"
            " FROM received_spans GROUP BY 1, 2 HAVING min(taken_in) AND max(received_at) < ?)",
            (to_micros(before),),
        )
