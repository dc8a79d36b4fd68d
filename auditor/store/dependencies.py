"""The dependencies of sleeping actions, and finding the actions that a change bears on."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cached_property

from auditor.model.dependencies import Answer, DependencyKind, Need, Sleeper
from auditor.model.reading import Stream, Want
from auditor.model.records import Record
from auditor.model.time import ALWAYS, TICK, Period, from_micros, to_micros
from auditor.model.values import members
from auditor.store.database import json_list
from auditor.store.records import Records, decoder

_BATCH = 2000
_START, _END = "coalesce(d.at + start, -1 << 62)", "coalesce(d.at + end, 1 << 62)"
# Each id and key value of the changed records, with the record's time. A window's key is empty.
_CHANGED_VALUES = (
    "(stream, key, value, at, only_match, PRIMARY KEY (stream, key, value, at, only_match))"
    " WITHOUT ROWID"
)


class Dependencies:
    def __init__(self, records: Records, types: Mapping[str, type[Record]]) -> None:
        """`types` has today's record types, by name."""
        self._records, self._db, self._types = records, records.db, types

    @cached_property
    def _kind_ids(self) -> dict[DependencyKind, int]:
        rows = self._db.execute(
            "SELECT kinds.id, source, type, key, level, need, answer, sees_matches"
            " FROM dependency_kinds kinds JOIN streams ON streams.id = stream"
        )
        return {
            DependencyKind(
                Stream(source, self._types[type]),
                key,
                level,
                Need(need),
                Answer(answer),
                bool(sees),
            ): id
            for id, source, type, key, level, need, answer, sees in rows
            if type in self._types
        }

    def kinds(self) -> list[DependencyKind]:
        """Those that some sleeping action has."""
        in_use = "dependencies WHERE kind = ?"
        return [kind for kind, id in self._kind_ids.items() if self._db.exists(in_use, id)]

    def _kind_id(self, kind: DependencyKind) -> int | None:
        """None for a type that only a stored policy declares, which a later run cannot name."""
        stream = kind.stream
        if kind not in self._kind_ids and self._types.get(stream.type.type_name) is stream.type:
            sql = "INSERT INTO dependency_kinds VALUES (NULL, ?, ?, ?, ?, ?, ?) RETURNING id"
            self._kind_ids[kind] = self._db.value(sql, self._records.stream_id(stream), *kind[1:])
        return self._kind_ids.get(kind)

    def put_to_sleep(self, sleepers: Iterable[Sleeper]) -> None:
        """Call it after their findings are saved, as saving a finding wakes its action."""
        schedule, dependencies, on_claims, known = [], [], [], self._kind_ids
        for action, at, due, outdated, own, claims_by in sleepers:
            kinds = [known.get(kind) or self._kind_id(kind) for kind, _ in own]
            if None in kinds:
                continue
            micros = to_micros(at)
            schedule.append((action, micros, to_micros(due), int(outdated)))
            for position, (_, want) in enumerate(own):
                dependencies.append((kinds[position], micros, action, position, *_row(want, at)))
            on_claims += [(action, *each) for each in claims_by]
        self._db.executemany("INSERT INTO schedule VALUES (?, ?, ?, ?)", schedule)
        self._db.executemany("INSERT INTO claim_dependencies VALUES (?, ?, ?)", on_claims)
        sql = "INSERT INTO dependencies VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
        self._db.executemany(sql, dependencies)

    def count(self, kind: DependencyKind) -> int:
        sql = "SELECT count(*) FROM dependencies WHERE kind = ?"
        return int(self._db.value(sql, self._kind_ids[kind]))

    def latest_value(self, kind: DependencyKind) -> str:
        sql = "SELECT value FROM dependencies WHERE kind = ? ORDER BY at DESC LIMIT 1"
        return str(self._db.value(sql, self._kind_ids[kind]))

    def batches(
        self, kind: DependencyKind, values: Collection[str] | None = None
    ) -> Iterator[list[tuple[int, Want]]]:
        """Each request with its action, earliest first. With `values`, only those for them."""
        chosen = "" if values is None else "AND value IN (SELECT value FROM json_each(:values))"
        rows = self._db.execute(
            "SELECT action, at, value, start, end, near, grp FROM dependencies"
            f" WHERE kind = :kind {chosen} ORDER BY at",
            {"kind": self._kind_ids[kind], "values": json_list(values or ())},
        )
        while batch := rows.fetchmany(_BATCH):
            yield [(action, _want(kind.key, *row)) for action, *row in batch]

    def seeing_matches_during(self, stream: Stream, periods: Iterable[Period]) -> list[int]:
        """The actions on which other actions' matches in these periods of the stream bear."""
        kinds = [k for k in self._kind_ids if k.stream == stream and k.sees_matches]
        return self._db.column(
            "SELECT action FROM dependencies d WHERE kind IN (SELECT value FROM json_each(?))"
            " AND EXISTS (SELECT 1 FROM json_each(?) period"
            f" WHERE json_extract(period.value, '$[0]') <= {_END}"
            f" AND json_extract(period.value, '$[1]') >= {_START})",
            json_list(self._kind_ids[kind] for kind in kinds),
            json_list(tuple(map(to_micros, period)) for period in periods),
        )

    def take_affected(self) -> list[int]:
        """The actions that the changes since the last call bear on. Call it in a transaction."""
        db, kinds = self._db, self.kinds()
        actions = db.column("SELECT action FROM changed_records CROSS JOIN backing USING (record)")
        with db.temporary_table("changed_values", _CHANGED_VALUES):
            for stream in {kind.stream for kind in kinds}:
                values = self._changed_values(stream)
                db.executemany(
                    "INSERT OR IGNORE INTO changed_values VALUES (?, ?, ?, ?, ?)", values
                )
            for kind in kinds:
                actions += self._affected(kind)
        db.execute("DELETE FROM changed_records")
        return actions

    def _changed_values(self, stream: Stream) -> Iterator[tuple[object, ...]]:
        """Earlier versions count too, as a record may have left a key or a period."""
        stream_id, decode = self._records.stream_id(stream), decoder(stream.type)
        changed = "changed_records c CROSS JOIN records r ON r.row = c.record"
        for body, only_match in self._db.execute(
            f"SELECT r.body, only_match FROM {changed} WHERE stream = ?1"
            f" UNION ALL SELECT v.body, only_match FROM {changed}"
            " CROSS JOIN record_versions v ON v.record = c.record WHERE stream = ?1",
            (stream_id,),
        ):
            record = decode(body)
            at = to_micros(record.at)
            yield stream_id, "", "", at, only_match
            for key in ("id", *stream.type.keys):
                for value in members(getattr(record, key)):
                    if isinstance(value, str):
                        yield stream_id, key, value, at, only_match

    def _affected(self, kind: DependencyKind) -> Sequence[int]:
        changes = "changed_values c WHERE stream = ?1 AND key = ?2 AND only_match <= ?3"
        values = self._records.stream_id(kind.stream), kind.key, int(kind.sees_matches)
        if not self._db.exists(changes, *values):
            return ()
        is_named = kind.key == "id" or kind.need == Need.RECORD
        at_any_time = is_named or (kind.key and kind.stream.type.is_span())
        during = "" if at_any_time else f"AND c.at BETWEEN {_START} AND {_END}"
        return self._db.column(
            f"SELECT action FROM dependencies d WHERE kind = ?4 AND value IN (SELECT value FROM"
            f" {changes}) AND EXISTS (SELECT 1 FROM {changes} AND c.value = d.value {during})",
            *values,
            self._kind_ids[kind],
        )


def _row(want: Want, at: datetime) -> tuple[object, ...]:
    start, end, near = want.period.start, want.period.end, want.near
    return (
        want.value,
        None if start == ALWAYS.start else (start - at) // TICK,
        None if end == ALWAYS.end else (end - at) // TICK,
        near and (near - at) // TICK,
        None if want.group == want.value else want.group,
    )


def _want(
    key: str,
    at: int,
    value: str,
    start: int | None,
    end: int | None,
    near: int | None,
    group: str | None,
) -> Want:
    period = Period(
        ALWAYS.start if start is None else from_micros(at + start),
        ALWAYS.end if end is None else from_micros(at + end),
    )
    near_time = None if near is None else from_micros(at + near)
    return Want(key, value, period, near_time, value if group is None else group)
