"""Reading a source's change feed, so that a cached record is read again only if it has changed."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import TypeVar

from auditor.model.errors import ReadError
from auditor.model.reading import CachedReads, Page, ReadContext
from auditor.model.records import Record

T = TypeVar("T")
LookupKey = tuple[type[Record], str]  # a record type, and a key that it is requested by


class FeedUnusableError(ReadError):
    """The feed cannot be trusted in this run, or reading every record again is cheaper."""


class ChangeFeed(ABC):
    """A feed is read at most once in a run. Records that it does not cover are read as usual."""

    def __init__(
        self, keys: Sequence[LookupKey], min_reads: int, max_age: timedelta = timedelta(days=28)
    ) -> None:
        """The feed is used if one of `keys` has `min_reads` cached reads newer than `max_age`."""
        self._keys, self._min_reads, self._max_age = keys, min_reads, max_age
        self._tried = False
        self.since: datetime | None = None  # set once `changed` is known to be complete
        self.changed: set[str] = set()  # ids and key values

    @abstractmethod
    def _read(self, request: ReadContext, key: LookupKey, cached: CachedReads, /) -> Iterable[Page]:
        """Fill `changed`, or raise `ReadError`. Yield any records that are read along the way."""

    def revalidate(self, request: ReadContext) -> Iterator[Page]:
        if self._tried:
            return
        cached = {key: reads for key in self._keys if (reads := self._cached_reads(request, key))}
        if not cached:
            return
        self._tried = True
        busiest = max(cached, key=lambda key: cached[key].number)
        try:
            yield from self._read(request, busiest, cached[busiest])
        except ReadError:  # For example, the credentials may not read the feed.
            return
        self.since = cached[busiest].since

    def _cached_reads(self, request: ReadContext, key: LookupKey) -> CachedReads | None:
        cached = request.cached_reads(*key, request.now - self._max_age)
        return cached if cached and cached.number >= self._min_reads else None


def limit_pages(max_pages: float, pages: Iterable[T]) -> Iterator[T]:
    for count, page in enumerate(pages, 1):
        if count > max_pages:
            raise FeedUnusableError
        yield page
