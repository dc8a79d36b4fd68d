"""The records in one export file. Rows that have the same id are one record."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from auditor.connectors.base.malformed_rows import MalformedRows
from auditor.connectors.base.mapping import Mapper
from auditor.model.errors import ReadError
from auditor.model.records import Record
from auditor.rows import read_rows
from auditor.rows.json_wrappers import ExportLayout


class _Row(NamedTuple):
    place: str
    fields: Any
    id: str | None
    # Whether `where` chooses it, or None if it leaves some of those cells blank. Such a row goes
    # with the others of its id, as an order's further line items go with its first.
    is_chosen: bool | None
    problem: str | None = None


class ExportFile:
    def __init__(self, path: Path, items: str | None, mapper: Mapper) -> None:
        self._path, self._mapper = path, mapper
        self._layout = ExportLayout(mapper.fields["id"].spec.paths, items)
        each = mapper.each
        self._columns = [each.path if each and each.contains(p) else p for p in mapper.paths]

    def records(self, malformed: MalformedRows) -> Iterator[Record]:
        """The file is read twice, so that only the rows of unfinished records are in memory."""
        remaining = Counter(row.id for row in self._rows())
        groups: dict[str | None, list[_Row]] = defaultdict(list)
        for row in self._rows():
            groups[row.id].append(row)
            remaining[row.id] -= 1
            if row.id is None or remaining[row.id] == 0:
                yield from self._record(groups.pop(row.id), malformed)
        if any(remaining.values()):
            raise ReadError(f"{self._path.name} changed while it was being read")

    def _record(self, rows: list[_Row], malformed: MalformedRows) -> Iterator[Record]:
        if not (rows := self._chosen(rows)):
            return
        first, fields = rows[0], [row.fields for row in rows]
        problem = first.problem
        if problem is None:
            try:
                yield self._mapper.record(*fields)
            except ValueError as error:
                problem = str(error)
        if problem:
            identity = self._mapper.identify(*fields)
            malformed.add(self._mapper.type, identity, f"{first.place}: {problem}")

    def _chosen(self, rows: list[_Row]) -> list[_Row]:
        """The rows of one id that `where` chooses."""
        if any(row.is_chosen for row in rows):
            return [row for row in rows if row.is_chosen is not False]
        blank = [row for row in rows if row.is_chosen is None]
        if blank and len(blank) < len(rows):
            # A row with a time of its own is no further line of one that is left out.
            times = {None, *(self._time(row) for row in rows if row.is_chosen is False)}
            blank = [row for row in blank if self._time(row) not in times]
        try:
            return [row for row in blank if self._mapper.filter.chooses(row.fields)]
        except ValueError as error:
            if not any(self._mapper.identify(blank[0].fields).values()):
                return []  # It has no id, time or key, like a row of totals.
            return [row._replace(problem=str(error)) for row in blank]

    def _time(self, row: _Row) -> datetime | None:
        return self._mapper.identify(row.fields).get("at")

    def _rows(self) -> Iterator[_Row]:
        """A file that is damaged cannot be trusted in any part."""
        mapper, name = self._mapper, self._path.name
        never_seen: set[str] | None = None  # the paths of `where` that no row has had so far
        with self._path.open("rb") as file:
            for line, fields, problem in read_rows(file, name, self._columns, export=self._layout):
                place = f"{name}:{line}"
                if problem:
                    raise ReadError(f"{place}: {problem}")
                try:
                    for row in mapper.rows(fields):
                        missing = set(mapper.filter.missing_paths(row))
                        never_seen = missing if never_seen is None else never_seen & missing
                        yield _Row(place, row, self._id(row), mapper.filter.decision(row))
                except ValueError as error:
                    yield _Row(place, fields, None, True, str(error))
        if never_seen:
            raise ReadError(f"no row of {name} has a value for {min(never_seen)}; check where")

    def _id(self, row: Any) -> str | None:
        try:
            return str(self._mapper.value("id", row))
        except ValueError:
            return None
