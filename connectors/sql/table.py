"""The rows of one table or query, with only the columns that its mapping reads."""

from collections.abc import Collection, Generator
from datetime import tzinfo
from typing import Any

from sqlalchemy import ColumnElement, FromClause, column, func, quoted_name, select, table

from auditor.connectors.base.mapping import Mapper
from auditor.connectors.sql import SqlRecords, conditions
from auditor.connectors.sql.cells import decoded, plain_value
from auditor.connectors.sql.snapshot import Snapshot, as_subquery
from auditor.model.errors import ReadError, unknown_name
from auditor.model.time import ALWAYS, Period
from auditor.rows import first_step

Condition = ColumnElement[bool]


def _source(spec: SqlRecords) -> FromClause:
    if spec.query:
        return as_subquery(spec.query)
    schema, _, name = (spec.table or "").rpartition(".")
    return table(name, schema=schema or None)


class Table:
    def __init__(
        self, snapshot: Snapshot, spec: SqlRecords, mapper: Mapper, zone: tzinfo | None
    ) -> None:
        self._snapshot, self._mapper, self._zone = snapshot, mapper, zone
        self._source = _source(spec)
        names = snapshot.column_names(self._source)
        self._steps = {path: self._first_step(names, path) for path in mapper.paths}
        if mapper.each:
            self._steps[mapper.each.path] = self._first_step(names, mapper.each.path)
        self._columns: dict[str, ColumnElement[Any]] = {
            name: column(quoted_name(name, quote=True)) for name, _ in self._steps.values()
        }
        lists = [path for f in mapper.fields.values() if f.many for path in f.spec.paths]
        lists += [mapper.each.path] if mapper.each else []
        self._json_columns = {
            name for path, (name, rest) in self._steps.items() if rest or path in lists
        }
        self._examples: dict[str, Any] = {}

    @staticmethod
    def _first_step(names: list[str], path: str) -> tuple[str, str]:
        step = first_step(dict.fromkeys(names), path)
        if step is None:
            raise ReadError(unknown_name("column", path.partition(".")[0], names))
        if names.count(step[0]) > 1 or f"{step[0]}:1" in names:  # SQLite renames the second one.
            raise ReadError(f"it has two columns named {step[0]}; rename one with AS")
        return step

    def rows(
        self, *where: Condition | None, limit: int | None = None
    ) -> Generator[dict[str, Any], None, None]:
        statement = select(*self._columns.values()).select_from(self._source).limit(limit)
        statement = statement.where(*(each for each in where if each is not None))
        with self._snapshot.executing(statement) as result:
            for values in result:
                row = dict(zip(self._columns, map(plain_value, values), strict=True))
                for name in self._json_columns:
                    row[name] = decoded(row[name])
                yield row

    def can_search(self, key: str) -> bool:
        """Whether the database can find rows by this field. Otherwise every row must be read."""
        name = self._own_column(key)
        if name is None:
            return False
        if isinstance(example := self._example(name), bytes):
            raise ReadError(f"its column {name} is binary; use a query that turns it into text")
        return conditions.is_searchable(example)

    def having(self, key: str, values: Collection[str]) -> Condition:
        name = self._own_column(key)
        assert name is not None
        dialect = self._snapshot.dialect
        return conditions.one_of(self._columns[name], self._example(name), values, dialect)

    def during(self, period: Period) -> Condition | None:
        name = self._own_column("at")
        if name is None or period == ALWAYS or self._mapper.type.is_span():
            return None
        dialect, example = self._snapshot.dialect, self._example(name)
        return conditions.during(self._columns[name], example, period, self._zone, dialect)

    def repeated_ids(self, ids: Collection[str]) -> list[str]:
        """Those of these ids that are on more than one row."""
        id = self._columns[self._own_column("id") or ""]
        statement = select(id).select_from(self._source).where(self.having("id", ids))
        rows = self._snapshot.rows(statement.group_by(id).having(func.count() > 1))
        return [plain_value(value) for (value,) in rows]

    def _own_column(self, field_name: str) -> str | None:
        """The column whose value is the field's, with no translation or path in between."""
        field = self._mapper.fields.get(field_name)
        if field is None or field.many or len(field.spec.paths) != 1:
            return None
        spec = field.spec
        name, _ = self._steps[spec.paths[0]]
        if name in self._json_columns or spec.values is not None or spec.digest or spec.format:
            return None
        return name

    def _example(self, name: str) -> Any:
        """One value of the column, or None if it has none."""
        if name not in self._examples:
            wanted = self._columns[name]
            statement = select(wanted).select_from(self._source).where(wanted.is_not(None))
            rows = self._snapshot.rows(statement.limit(1))
            self._examples[name] = rows[0][0] if rows else None
        return self._examples[name]
