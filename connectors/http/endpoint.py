"""One list of a user's API: its pages, its filters and its look-up by id."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import quote

from auditor.connectors.base.malformed_rows import MalformedRows
from auditor.connectors.base.mapping import Mapper
from auditor.connectors.http import HttpRecords
from auditor.connectors.http.body import ANY_KEY, Body
from auditor.connectors.http.listing import Item, Listing
from auditor.connectors.transport.http import Http
from auditor.model.errors import ReadError
from auditor.model.records import Record
from auditor.model.time import ALWAYS, Period, iso
from auditor.model.values import Unknown
from auditor.rows import at_path
from auditor.rows.fields import MAP_KEY

_SECOND = timedelta(seconds=1)


def _read_paths(mapper: Mapper) -> list[str]:
    """The paths to keep of an item. A nested list may be a map, whose keys cannot be foreseen."""
    each = mapper.each
    if each is None:
        return mapper.paths
    steps = each.path.count(".") + 1
    inside = [path.split(".")[steps:] for path in mapper.paths if each.contains(path)]
    in_a_map = [".".join([each.path, ANY_KEY, *rest]) for rest in (*inside, [MAP_KEY])]
    return [*mapper.paths, *in_a_map]


class Endpoint:
    def __init__(
        self, http: Http, spec: HttpRecords, mapper: Mapper, malformed: MalformedRows
    ) -> None:
        self.spec, self.type, self._mapper, self._malformed = spec, mapper.type, mapper, malformed
        roots = (spec.items, spec.item)
        paths = [f"{root}.{path}".lstrip(".") for root in roots for path in _read_paths(mapper)]
        paths += filter(None, (spec.paging.path, spec.paging.total))
        self._http = replace(http, validation_context=paths)

    def can_look_up(self, key: str) -> bool:
        return key in self.spec.by or (key == "id" and self.spec.by_id is not None)

    def look_up(self, key: str, value: str, now: datetime) -> Iterator[list[Record]]:
        if key == "id":
            value = self._mapper.row_id(value)
        if key in self.spec.by:
            yield from self._list({self.spec.by[key]: value}, now)
        elif value.strip("."):  # "." and ".." would change the URL's path.
            path = (self.spec.by_id or "").replace("{id}", quote(value, safe=""))
            if body := self._http.find(path, {}, Body):
                yield self._mapper.records(at_path(body.root, self.spec.item), self._refuse)

    def doubt(self, key: str, value: str, found: list[Record]) -> Unknown | None:
        """A path such as /orders/{id} may also take a record's number, and answer with its id."""
        ids = [self._mapper.row_id(record.id) for record in found]
        if key in self.spec.by or not ids or self._mapper.row_id(value) in ids:
            return None
        return Unknown(
            f"the API was asked for the id {value}, and gave {ids[0]}, which may be the same;"
            " claims must give the field that is mapped to id"
        )

    def during(self, period: Period, now: datetime) -> Iterator[list[Record]]:
        """The bounds are a second wider than the period, in case the API's are exclusive."""
        spec, bounds = self.spec, {}
        if spec.since and period.start > ALWAYS.start:
            bounds[spec.since] = self._time(period.start - _SECOND)
        if spec.until and period.end < now:
            bounds[spec.until] = self._time(period.end + 2 * _SECOND)
        return self._list(bounds, now)

    def _time(self, time: datetime) -> str | int:
        scale = {"epoch": 1, "epoch_ms": 1000}.get(self.spec.time_format)
        return int(time.timestamp()) * scale if scale else iso(time)

    def _misfit(self, cause: str) -> str:
        return f"an item of {self.spec.path} does not fit ({cause})"

    def _refuse(self, fields: dict[str, Any], cause: str) -> None:
        raise ReadError(self._misfit(cause))

    def _set_aside(self, fields: dict[str, Any], cause: str) -> None:
        self._malformed.add(self.type, fields, self._misfit(cause))

    def _item(self, raw: Any) -> Item:
        records = self._mapper.records(raw, self._set_aside)
        if records:
            return Item(records[0].id, records[0].at, records)
        # An item that `where` leaves out may share its id with one that it chooses.
        return Item(repr(raw), self._mapper.identify(raw).get("at", ALWAYS.start), [])

    def _list(self, filters: Mapping[str, Any], now: datetime) -> Iterator[list[Record]]:
        for page in Listing(self._http, self.spec, self._item, filters).pages(now):
            yield [record for item in page for record in item.records]
