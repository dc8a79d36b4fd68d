"""Putting a bundle's records and coverage back as they were at the time of a run."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

from auditor.model.reading import Stream
from auditor.model.time import from_micros, to_micros
from auditor.model.values import members
from auditor.store.coverage import could_not_read
from auditor.store.database import Database, json_list
from auditor.store.records import decoder
from auditor.store.runs import Run


class Readings(NamedTuple):
    """An assumption about what a run read, where the bundle cannot tell.

    Only the first and the last reading of each row are stored. A run between the two usually read
    the row too, but it may never have asked about a gap, or may have failed to read the source.
    """

    met_gaps: bool  # whether the run met the gaps that earlier and later runs met
    failed_sources: tuple[str, ...] = ()


def possible_readings(run: Run) -> list[Readings]:
    """The likeliest comes first."""
    readings = [Readings(met_gaps=True), Readings(met_gaps=False)]
    failed = tuple(
        name
        for name, source in run.sources.items()
        if (_failed_in_format_1(run, name) if source.failed is None else source.failed)
    )
    return [*readings, Readings(met_gaps=False, failed_sources=failed)] if failed else readings


def _failed_in_format_1(run: Run, source: str) -> bool:
    """The format 1 reader: such a run recorded a failed read only as a sentence in its summary."""
    lines = [*run.summary.gaps, *run.summary.notes] if run.summary else []
    return any(line.startswith(could_not_read(source)) for line in lines)


class PastRecords:
    """It rewrites the bundle's scratch database, with which its temporary tables go too."""

    def __init__(self, db: Database, streams: Iterable[Stream]) -> None:
        self._db = db
        db.execute(
            "CREATE TEMP TABLE every_version AS SELECT record, since, read_at, body"
            " FROM record_versions UNION ALL SELECT row, since, read_at, body FROM records"
        )
        db.execute("CREATE INDEX temp.by_record ON every_version (record, since)")
        db.execute("CREATE TEMP TABLE every_record AS SELECT row, stream, id, at FROM records")
        db.execute("CREATE TEMP TABLE every_coverage AS SELECT * FROM coverage")
        self.problems = [problem for stream in streams for problem in self._index(stream)]

    def _index(self, stream: Stream) -> Iterator[str]:
        """Records are found by their id, time and keys, so an edit of those could hide a record."""
        rows = self._db.execute(
            "SELECT stream, row, r.id, at, v.body, v.body = r.body FROM records r"
            " JOIN every_version v ON record = row"
            " WHERE stream IN (SELECT id FROM streams WHERE source = ? AND type = ?)",
            (stream.source, stream.type.type_name),
        )
        for stream_id, row, id, at, body, is_latest in rows:
            record = decoder(stream.type)(body)
            if record.id != id or (is_latest and to_micros(record.at) != at):
                yield f"The record {stream.cite(record.id)} is filed under another id or time."
            keys = [
                (stream_id, key, value, row)
                for key in stream.type.keys
                for value in members(getattr(record, key))
                if value and isinstance(value, str)
            ]
            self._db.executemany("INSERT OR IGNORE INTO record_keys VALUES (?, ?, ?, ?)", keys)

    def times_of_named(self, actions: Iterable[int]) -> list[datetime]:
        """The times of the records that these actions' claims name, whenever they were stored."""
        times = self._db.column(
            "SELECT at FROM every_record WHERE id IN (SELECT param.value FROM json_each(?) given"
            " JOIN actions ON actions.id = given.value, json_each(claim, '$.params') param)",
            json_list(actions),
        )
        return list(map(from_micros, times))

    def as_if_all_read(self, run: Run) -> None:
        """Restore what was stored by the time of the run, as if the run had read all of it."""
        self._restore(run, ":now", "iif(gap != 'failed' OR read_at > :now, :now, read_at)")

    def as_read_by(self, run: Run, readings: Readings) -> None:
        """A row that a later run read counts as read by this run, unless `readings` says not."""
        failed = (
            "stream IN (SELECT id FROM streams"
            " WHERE source IN (SELECT value FROM json_each(:failed)))"
        )
        unmet = failed if readings.met_gaps else f"{failed} OR gap != ''"
        read_at = "iif(read_at > :now, iif({unread}, since, :now), read_at)".format
        self._restore(run, read_at(unread=failed), read_at(unread=unmet), readings.failed_sources)

    def _restore(
        self, run: Run, record_read_at: str, coverage_read_at: str, failed: Iterable[str] = ()
    ) -> None:
        """The two `read_at` arguments are SQL, which may use the parameters :now and :failed."""
        db, values = self._db, {"now": to_micros(run.started_at), "failed": json_list(failed)}
        db.execute("DELETE FROM records")
        db.execute(
            f"INSERT INTO records SELECT row, stream, id, at, since, 0, body, {record_read_at}"
            " FROM every_record JOIN every_version v ON v.rowid ="
            " (SELECT rowid FROM every_version WHERE record = row AND since <= :now"
            " ORDER BY since DESC, rowid DESC LIMIT 1)",
            values,
        )
        db.execute("DELETE FROM coverage")
        db.execute(
            "INSERT INTO coverage SELECT stream, key, value, start, end, since,"
            f" 0, gap, reason, {coverage_read_at} FROM every_coverage WHERE since <= :now",
            values,
        )
