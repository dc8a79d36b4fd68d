"""Reading one of Stripe's lists by window, in concurrent time slices."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from typing import Any, Generic

from auditor.connectors.base.batching import WORKERS, concurrently, dense_ranges, split_period
from auditor.connectors.base.list_limits import EndlessListError, ListLimits
from auditor.connectors.stripe.api import Api
from auditor.connectors.stripe.replies import Item, Listing, Malformed
from auditor.model.errors import ReadError
from auditor.model.time import ALWAYS, EPOCH, TICK, Period, Periods

MARGIN = timedelta(minutes=35)  # around a claim, to include its refund and any duplicate
_SECOND = timedelta(seconds=1)
_FEW = 3  # Up to this many records are looked up by id without trying the list.
_MAX_PAGES_PER_SECOND = 200
_PAGES_PER_SLICE = 6  # A slice should hold several pages, since its last is only partly full.

Pages = Iterator[list[Item] | ReadError]


class _HintCounts:
    """How many look-ups the list of a period would help to save, counted in steps of `MARGIN`."""

    def __init__(self) -> None:
        self._starts, self._ends = Counter[int](), Counter[int]()

    def counting(self, hints: Iterable[Period]) -> Iterator[Period]:
        for hint in hints:
            if hint != ALWAYS:
                self._starts[(hint.start - EPOCH) // MARGIN] += 1
                self._ends[(hint.end - EPOCH) // MARGIN] += 1
            yield hint

    def near(self, period: Period) -> int:
        first, last = ((time - EPOCH) // MARGIN for time in period.widened(MARGIN))
        begun = sum(count for step, count in self._starts.items() if step <= last)
        return begun - sum(count for step, count in self._ends.items() if step < first)


class Lister(Generic[Item]):
    def __init__(self, api: Api, kind: str, params: dict[str, Any], item: type[Item]) -> None:
        self._api, self._kind, self._params, self._item = api, kind, params, item
        self.listed = Periods()  # in this run
        self.malformed_periods: dict[Period, str] = {}  # around each malformed item, with why
        self._malformed_charges: set[str | None] = set()  # of those items; None if unknown
        self._page_span: timedelta | None = None  # the time that a page covers
        self._first_page_span: timedelta | None = None  # between its items, if it was full
        self._hints = _HintCounts()  # of the ranges that are being listed to save look-ups
        self._resume: dict[int, str] = {}  # by second: the last id read, if a page ended in it

    def has_all(self, charge: str, period: Period) -> bool:
        """Whether this run's lists gave every item that this charge has in `period`."""
        return self._malformed_charges.isdisjoint((charge, None)) and self.listed.covers(period)

    def read(self, periods: Iterable[Period], now: datetime) -> Pages[Item]:
        for period in periods:
            yield from self._measure_page_span(period, now)
            # The first claims of a busy period need this margin. Reading it now saves a request.
            start = period.start - MARGIN if self._first_page_span else period.start
            yield from self._read([(Period(start, period.end), math.inf)], now)

    def read_if_cheaper(
        self, hints: Callable[[], Iterable[Period]], now: datetime
    ) -> Iterator[list[Item]]:
        """List the ranges that are dense with hints. Each hint that is listed saves a look-up.

        Errors are dropped, because whatever the lists miss can still be looked up by id.
        """

        def unlisted() -> Iterator[Period]:
            return (h for h in hints() if not self.listed.covers(h.widened(MARGIN).until(now)))

        def pages() -> Pages[Item]:
            if self._page_span is None:
                for everything in dense_ranges(unlisted(), _FEW, timedelta.max):
                    yield from self._measure_page_span(everything.period.widened(MARGIN), now)
            if page_span := self._page_span:
                self._hints = _HintCounts()
                left = self._hints.counting(unlisted())
                ranges = list(dense_ranges(left, 1, max(page_span, MARGIN), page_span))
                yield from self._read([(r.period.widened(MARGIN), r.size) for r in ranges], now)

        return (page for page in pages() if isinstance(page, list))

    def _measure_page_span(self, period: Period, now: datetime) -> Pages[Item]:
        """The first page of a run shows how busy the account is."""
        if self._page_span is None:
            period = period.until(now)
            yield from self._read_concurrently([(period, 1)])
            if self.listed.overlaps(period):
                rest = next(self.listed.holes(period), None)
                self._page_span = max(_SECOND, period.end - (rest.end if rest else period.start))
            elif self._resume:  # one second holds more than a page
                self._page_span = _SECOND

    def _read(self, budgets: Iterable[tuple[Period, float]], now: datetime) -> Pages[Item]:
        """Read each period in slices. A slice stops once it has used its share of the pages."""
        # `_page_span` includes any quiet time after the newest item, so it would give few slices.
        page_span, parts = self._first_page_span or self._page_span or timedelta(days=1), []
        for period, budget in budgets:
            for hole in self.listed.holes(period.until(now)):
                workers = WORKERS if hole.end - hole.start > 100 * page_span else WORKERS // 2
                max_slices = int(min(workers, 1 + budget / 10))
                slices = list(split_period(hole, _PAGES_PER_SLICE * page_span, max_slices))
                parts += [(part, budget / len(slices)) for part in slices]
        return self._read_concurrently(parts)

    def _read_concurrently(self, parts: list[tuple[Period, float]]) -> Pages[Item]:
        for _, page in concurrently((None, self._walk(*part)) for part in parts):
            if isinstance(page, tuple):
                listing, covered = page
                items = listing.valid_items()
                if len(items) < len(listing.data):
                    self._note_malformed(listing, covered)
                if self._page_span is None and listing.has_more and items:
                    self._first_page_span = (items[0].created - items[-1].created + 1) * _SECOND
                yield items
                if covered.start <= covered.end:
                    self.listed.add(covered)
            elif page:
                yield page

    def _note_malformed(self, listing: Listing[Item], covered: Period) -> None:
        """An item's own time cannot be trusted, but it lies between those of its neighbours."""
        for index, item in enumerate(listing.data):
            if isinstance(item, Malformed):
                newer, older = _times(listing.data[:index]), _times(listing.data[index:])
                earliest = ALWAYS.start if listing.has_more else covered.start
                start, end = older[0] if older else earliest, newer[-1] if newer else covered.end
                self.malformed_periods[Period(start, end)] = item.reason
                self._malformed_charges.add(item.charge)

    def _walk(self, period: Period, budget: float) -> Iterator[tuple[Listing[Item], Period]]:
        """Yield each page, with the period that it and the pages before it cover in full."""
        first, last = ((time - EPOCH) // _SECOND for time in period)
        params = {"created": {"gte": first, "lte": last}, **self._params}
        after, cursors = self._resume.get(last), set[str | None]()
        start, limits = last + 1, ListLimits(self._kind)
        pages_in_second = 0
        while len(cursors) < budget:
            cursors.add(after)
            page = self._api.page(self._kind, params, self._item, after)
            oldest = page.data[-1] if page.data and page.has_more else None
            if page.has_more and (not oldest or oldest.id in cursors):
                raise ReadError(f"its list of {self._kind} led nowhere")
            if not oldest:
                start = first
            elif readable := page.valid_items():
                pages_in_second = pages_in_second + 1 if start == readable[-1].created + 1 else 0
                start = readable[-1].created + 1
                if not first < start <= last + 1 or pages_in_second >= _MAX_PAGES_PER_SECOND:
                    raise EndlessListError(f"its list of {self._kind} led nowhere")
                if len(cursors) >= budget:
                    self._resume[readable[-1].created] = readable[-1].id
            covered = Period(EPOCH + start * _SECOND, EPOCH + (last + 1) * _SECOND - TICK)
            yield page, covered
            if not oldest:
                return
            limits.count(page.data)
            if budget < math.inf and len(cursors) > _FEW + self._hints.near(covered):
                # The account was busier then than the first page showed, so look-ups are cheaper.
                self._page_span = max(_SECOND, (covered.end - covered.start) / len(cursors))
                return
            after = oldest.id


def _times(items: list[Item | Malformed]) -> list[datetime]:
    return [EPOCH + item.created * _SECOND for item in items if not isinstance(item, Malformed)]
