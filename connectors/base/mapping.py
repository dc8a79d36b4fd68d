"""Turning the rows of a user's own system into records, by a mapping from the settings."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any, get_type_hints

import msgspec
from pydantic import BeforeValidator

from auditor.connectors.base.mapped_field import FieldSpec, MappedField, MappedOptions
from auditor.connectors.base.nested_lists import POSITION, NestedList
from auditor.connectors.base.row_filter import RowFilter, Where
from auditor.connectors.vendor import Vendor
from auditor.model.errors import unknown_name
from auditor.model.records import Record
from auditor.model.time import EPOCH
from auditor.model.validation import StrictModel
from auditor.model.values import Unknown
from auditor.rows import texts_at

# Is given what `Mapper.identify` could read of a malformed row, and the cause.
Reject = Callable[[dict[str, Any], str], None]


def _expand_shorthand(raw: Any) -> Any:
    return raw if isinstance(raw, dict) else {"from": raw}


class RecordsSpec(StrictModel):
    fields: dict[str, Annotated[FieldSpec, BeforeValidator(_expand_shorthand)]]
    where: Where = {}
    each: Annotated[NestedList, BeforeValidator(_expand_shorthand)] | None = None

    @property
    def paths(self) -> list[str]:
        """Every column or JSON path that is read."""
        found = (p for spec in self.fields.values() for p in (*spec.paths, spec.currency_from))
        read = filter(None, (*found, *self.where))
        return list(dict.fromkeys(path for path in read if not (self.each and path == POSITION)))


class Mapper:
    """The constructor raises `ValueError` for an invalid mapping, and `record` for a bad row."""

    def __init__(self, type: type[Record], spec: RecordsSpec, options: MappedOptions) -> None:
        self.type, self.paths, self.each = type, spec.paths, spec.each
        self.filter = RowFilter(spec.where)
        fields = spec.fields
        known, hints = msgspec.structs.fields(type), get_type_hints(type)
        for name in fields.keys() - {field.name for field in known}:
            raise ValueError(f"fields: {unknown_name('field', name, type.__struct_fields__)}")
        required = [f.name for f in known if f.required or f.name in type.keys]
        if not type.declared:  # Shipped checks test the state, so "done" is no safe default.
            required.append("state")
        self.is_undated = type.declared and "at" not in fields
        if self.is_undated:
            required.remove("at")
        if missing := [name for name in required if name not in fields]:
            raise ValueError(f"fields: {type.type_name} also needs {', '.join(missing)}")
        self.fields = {
            name: MappedField(name, hints[name], field, options) for name, field in fields.items()
        }
        self._identifying = {"id", "at", *type.keys}
        # Members of a nested list that have no id of their own are numbered: A1/1, A1/2.
        self.is_numbered = self.each is not None and not self.is_nested("id")

    @property
    def text_fields(self) -> list[str]:
        return [f.name for f in self.fields.values() if f.kind is str and not f.many]

    def is_nested(self, name: str) -> bool:
        """Whether the field is read from the members of the nested list."""
        each, field = self.each, self.fields.get(name)
        return bool(each and field and any(map(each.contains, field.spec.paths)))

    def rows(self, row: Any) -> list[Any]:
        """Return one row for each member of the nested list, or else the row itself."""
        if self.each is None:
            return [row]
        if self.filter.rules_out(row, ignoring=self.each.contains):
            return []
        return self.each.rows(row)

    def row_id(self, record_id: str) -> str:
        """The id of the source's row that holds this record."""
        if self.is_numbered:
            return record_id.rpartition("/")[0] or record_id
        return record_id

    def value(self, name: str, *rows: Any) -> Any:
        field = self.fields[name]
        is_counted = self.type.declared and name not in self._identifying
        if is_counted and field.has_repeated_member(rows):
            raise ValueError("a row is there twice, which may be two members or one exported twice")
        value = field.read(rows)
        if name == "id" and self.is_numbered:
            return f"{value}/{rows[0][POSITION]}"
        return value

    def record(self, *rows: Any) -> Record:
        """Make one record of rows that have the same id."""
        values: dict[str, Any] = {"at": EPOCH}
        for name, field in self.fields.items():
            try:
                values[name] = self.value(name, *rows)
            except ValueError as error:
                cause = f"{', '.join(field.spec.paths) or name}: {error}"
                if name in self._identifying or Unknown not in field.kinds:
                    raise ValueError(cause) from None
                id = "".join(texts_at(rows[0], self.fields["id"].spec.paths))
                values[name] = Unknown(f"in the {self.type.noun()} {id}, {cause}")
        return self.type(**values)

    def identify(self, *rows: Any) -> dict[str, Any]:
        """Return as much of the id, time and keys as can be read from malformed rows."""
        names = [name for name in self.fields if name in self._identifying]
        if self.each and POSITION not in rows[0]:  # The nested list itself is malformed.
            names = [name for name in names if name != "id" and not self.is_nested(name)]
        values = {}
        for name in names:
            with suppress(ValueError):
                values[name] = self.value(name, *rows)
        return values

    def records(self, source_row: Any, reject: Reject) -> list[Record]:
        """Return the records of one item of an API, or of one row of a database."""
        try:
            rows = self.rows(source_row)
        except ValueError as error:
            reject(self.identify(source_row), str(error))
            return []
        records = []
        for row in rows:
            try:
                if self.filter.chooses(row):
                    records.append(self.record(row))
            except ValueError as error:
                reject(self.identify(row), str(error))
        return records


def build_mappers(
    specs: Mapping[str, RecordsSpec], types: Mapping[str, type[Record]], options: MappedOptions
) -> dict[str, Mapper]:
    mappers = {}
    for name, spec in specs.items():
        if name not in types:
            remedy = "declare your own under types, in a check that check_files lists"
            raise ValueError(f"records: {unknown_name('record type', name, types)}; {remedy}")
        try:
            mappers[name] = Mapper(types[name], spec, options)
        except ValueError as error:
            raise ValueError(f'records."{name}".{error}') from None
    return mappers


def with_mappers(vendor: Vendor, mappers: Mapping[str, Mapper], **changes: Any) -> Vendor:
    """Return the vendor that serves the mapped types. A footprint may use any text field."""
    serves = tuple(mapper.type for mapper in mappers.values())
    fields = {name: ".+" for mapper in mappers.values() for name in mapper.text_fields}
    undated = tuple(mapper.type for mapper in mappers.values() if mapper.is_undated)
    return replace(vendor, serves=serves, footprint_fields=fields, undated=undated, **changes)
