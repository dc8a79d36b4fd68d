"""Paging through a list of a user's API, with checks that no item was missed."""

from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from itertools import count
from typing import Any, NamedTuple

from auditor.connectors.base.list_limits import ListLimits
from auditor.connectors.http import HttpRecords
from auditor.connectors.http.body import Body
from auditor.connectors.transport.http import Http, RefusedError, next_link, paged
from auditor.model.errors import ReadError
from auditor.model.records import Record
from auditor.model.values import format_value
from auditor.rows import at_path, has_path

_ATTEMPTS = 3
_NO_SUCH_PAGE = (400, 404, 416, 422)


class Item(NamedTuple):
    """A member of the list. Offsets and totals count these, whatever records each one gives."""

    id: str
    at: datetime
    records: list[Record]


class _Reply(NamedTuple):
    items: list[Item]
    body: Body
    link: str | None  # the Link header's next
    resolve: Callable[[str], object]  # makes a relative link absolute


class Listing:
    def __init__(
        self,
        http: Http,
        spec: HttpRecords,
        item: Callable[[Any], Item],
        filters: Mapping[str, Any],
    ) -> None:
        self._http, self._spec, self._paging, self._item = http, spec, spec.paging, item
        self._params = {**spec.params, **filters}
        self._ids: set[str] = set()
        self._total: Any = None

    def pages(self, now: datetime) -> Iterator[list[Item]]:
        if self._paging.by in ("page", "offset"):
            yield from self._by_position(now)
        else:
            yield from paged(self._linked_page, self._spec.path)
        path, found, total = self._spec.path, len(self._ids), self._total
        stated = self._paging.total or total is not None
        if stated and not (str(total).isdecimal() and found >= int(str(total))):
            raise ReadError(f"{path} gave {found} items, and its total is {format_value(total)}")

    def _get(self, position: object = None, url: str | None = None) -> _Reply:
        spec, param = self._spec, self._paging.param
        params = {**self._params, **({param: position} if param else {})}
        request = self._http.request(url) if url else self._http.request(spec.path, params)
        body, response = self._http.exchange(request, Body)
        items = at_path(body.root, spec.items)
        if not isinstance(items, list):
            raise ReadError(f"the reply to {spec.path} has no list where items says")
        total = self._paging.total
        self._total = at_path(body.root, total) if total else response.headers.get("x-total-count")
        return _Reply(list(map(self._item, items)), body, next_link(response), request.url.join)

    def _remember_ids(self, items: list[Item]) -> None:
        if items and self._ids.issuperset(item.id for item in items):
            raise ReadError(f"{self._spec.path} gave the same page again; check its paging")
        self._ids.update(item.id for item in items)

    def _linked_page(self, cursor: str | None) -> tuple[list[Item], str | None]:
        paging, path = self._paging, self._spec.path
        reply = self._get(cursor) if paging.by == "cursor" else self._get(url=cursor)
        self._remember_ids(reply.items)
        body = reply.body
        next_page = at_path(body.root, paging.path) if paging.path else None
        if paging.by == "link_header":
            next_page = reply.link
        if next_page and paging.by == "cursor":
            return reply.items, str(next_page)
        if next_page:
            return reply.items, str(reply.resolve(str(next_page)))
        # A setting that has led to a second page is right, and a total is checked at the end.
        unproved = cursor is None and not paging.total
        if reply.link or (unproved and body.more):
            hint = "its Link header" if reply.link else body.more
            raise ReadError(f"{path} has more pages than were found, by {hint}; check its paging")
        if unproved and paging.path and not (paging.optional or has_path(body.root, paging.path)):
            raise ReadError(
                f"the reply to {path} has no {paging.path}; check its paging or, if the last page"
                " leaves that out, give it a total or optional = true"
            )
        return reply.items, None

    def _by_position(self, now: datetime) -> Iterator[list[Item]]:
        """Read the pages twice, since a deleted row shifts another onto a page already read."""
        for _ in range(_ATTEMPTS):
            self._ids, positions, missed = set(), [], False
            for position, items in self._walk():
                positions.append((position, bool(items)))
                if items:
                    yield items
            total = self._total
            for position in (position for position, filled in positions[:-1] if filled):
                new = [item for item in self._get(position).items if item.id not in self._ids]
                missed = missed or any(item.at < now for item in new)
                self._ids.update(item.id for item in new)
                yield new
            if not missed:
                self._total = total
                return
        raise ReadError(f"{self._spec.path} kept changing while its pages were read")

    def _walk(self) -> Iterator[tuple[int, list[Item]]]:
        """Read up to the total or to an empty page, since a short page need not be the last."""
        paging, offset, limits = self._paging, 0, ListLimits(self._spec.path)
        unsure = paging.by == "page" and paging.first is None  # whether pages count from 0 or 1
        for number in count(paging.first or 0):
            position = number if paging.by == "page" else offset
            items = self._page_zero() if unsure and number == 0 else self._get(position).items
            if unsure and number == 0 and not items:
                continue
            if unsure and number == 1 and items and self._ids >= {item.id for item in items}:
                continue  # The API treated page 0 as page 1.
            self._remember_ids(items)
            yield position, items
            offset += len(items)
            if not items or str(len(self._ids)) == self._total:
                return
            limits.count(items)

    def _page_zero(self) -> list[Item]:
        try:
            return self._get(0).items
        except RefusedError as error:
            if error.status in _NO_SUCH_PAGE:
                return []
            advice = "; if its pages count from 1, set first = 1" if error.status == 500 else ""
            raise ReadError(f"{error}{advice}") from None
