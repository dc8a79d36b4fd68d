"""Running a connector's reads side by side, and choosing between reading by id and by window."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import timedelta
from itertools import chain, islice
from typing import TypeVar

from auditor.model.errors import ReadError
from auditor.model.time import ALWAYS, Period

T = TypeVar("T")
Tag = TypeVar("Tag")
WORKERS = 8


def chunked(items: Iterable[T], size: int) -> Iterator[list[T]]:
    iterator = iter(items)
    while chunk := list(islice(iterator, size)):
        yield chunk


def concurrently(
    jobs: Iterable[tuple[Tag, Iterator[T]]],
) -> Iterator[tuple[Tag, T | ReadError | None]]:
    """Advance several page iterators in threads, each at most one page ahead of the caller.

    Yields each job's pages, then None when it is complete, or else the error that ended it.
    `jobs` itself is consumed in the caller's thread, and the order of results is repeatable.
    """
    waiting = iter(jobs)
    running: deque[tuple[Tag, Iterator[T], Future[T | None]]] = deque()
    pool = ThreadPoolExecutor(WORKERS)
    try:
        while True:
            for tag, pages in islice(waiting, WORKERS - len(running)):
                running.append((tag, pages, pool.submit(_next_page, pages)))
            if not running:
                return
            tag, pages, future = running.popleft()
            try:
                page = future.result()
            except ReadError as error:
                yield tag, error
                continue
            if page is not None:
                running.append((tag, pages, pool.submit(_next_page, pages)))
            yield tag, page
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _next_page(pages: Iterator[T]) -> T | None:
    return next(pages, None)


def sliced(period: Period, least: timedelta) -> Iterator[Period]:
    """`period` in parts to read side by side, which share their ends."""
    length = period.end - period.start
    count = max(1, min(WORKERS // 2, length // least))
    for index in range(count):
        yield Period(
            period.start + length * index / count, period.start + length * (index + 1) / count
        )


def crowded(hints: Iterable[Period], per_request: int, bridge: timedelta) -> Iterator[Period]:
    """Where wanted ids, given by their hints in time order, would take several requests by id.

    A window over them is then likely to be cheaper, and its neighbours are usually wanted too.
    """
    span, count = None, 0
    for hint in chain((hint for hint in hints if hint != ALWAYS), [None]):
        if span and hint and hint.start <= span.end + bridge:
            span, count = Period(min(span.start, hint.start), max(span.end, hint.end)), count + 1
            continue
        if span and count > per_request:
            yield span
        span, count = hint, 1
