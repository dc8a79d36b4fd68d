"""Converting between the plain digests that connectors use and the store's keyed ones."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import TypeVar

import msgspec

from auditor.model.digests import DigestKey, holds_keyed_digest, may_hold_digest
from auditor.model.reading import CachedReads, Coverage, Page, R, ReadContext, Want
from auditor.model.records import Record
from auditor.model.time import EPOCH, Period, Periods
from auditor.model.values import Unknown

S = TypeVar("S", bound=Record | Unknown)
Convert = Callable[[str], str]


def keyed_page(page: Page, key: DigestKey) -> Page:
    """The page as it is to be stored."""
    coverage = page.coverage
    if may_hold_digest(_text([(want.value, gap) for _, want, gap in coverage])):
        coverage = [
            Coverage(type, _with_value(want, key.keyed), gap and _converted(gap, key.keyed))
            for type, want, gap in coverage
        ]
    return replace(
        page,
        records=_all_converted(page.records, key.keyed),
        coverage=coverage,
        failure=page.failure and key.keyed(page.failure),
    )


class PlainDigestContext:
    """A `ReadContext` that gives and takes plain digests."""

    def __init__(self, request: ReadContext, key: DigestKey, key_since: datetime) -> None:
        """Records that were read before `key_since` may hold the digests of another key."""
        self._request, self._key, self._key_since = request, key, key_since
        self.now = request.now

    def wants(self, type: type[Record], key: str) -> Iterator[Want]:
        for want in self._request.wants(type, key):
            plain = _with_value(want, self._key.plain)
            # No source can find a lost key's digest, and that must not count as finding nothing.
            if plain is want or not holds_keyed_digest(plain.value):
                yield plain

    def uncovered(
        self, type: type[Record], key: str, values: Collection[str], since: datetime | None = None
    ) -> list[str]:
        found = self._request.uncovered(type, key, self._keyed(values), since)
        return list(map(self._key.plain, found))

    def recall(self, type: type[R], ids: Collection[str], fresh: bool = True) -> dict[str, R]:
        found = self._request.recall(type, self._keyed(ids), fresh)
        return {record.id: record for record in self._plain(list(found.values()))}

    def last_read(self, type: type[Record], ids: Collection[str]) -> dict[str, datetime]:
        found = self._request.last_read(type, self._keyed(ids))
        return {self._key.plain(id): at for id, at in found.items()}

    def recall_by(
        self, type: type[R], key: str, values: Collection[str], fresh: bool = False
    ) -> list[R]:
        return self._plain(self._request.recall_by(type, key, self._keyed(values), fresh))

    def recall_during(self, type: type[R], period: Period, fresh: bool) -> Iterator[list[R]]:
        return map(self._plain, self._request.recall_during(type, period, fresh))

    def settled(self, type: type[Record], after: timedelta) -> Periods:
        return self._request.settled(type, after)

    def cached_reads(self, type: type[Record], key: str, since: datetime) -> CachedReads | None:
        return self._request.cached_reads(type, key, max(since, self._key_since))

    def mark_unchanged(
        self, type: type[Record], key: str, since: datetime, changed: Collection[str], absence: bool
    ) -> None:
        self._request.mark_unchanged(type, key, since, self._keyed(changed), absence)

    def _keyed(self, values: Collection[str]) -> list[str]:
        return list(map(self._key.keyed, values))

    def _plain(self, records: Sequence[R]) -> list[R]:
        """A record with a lost key's digests is left out, so that the connector reads it anew."""
        plain = _all_converted(records, self._key.plain)
        if self._key_since == EPOCH:
            return plain
        return [each for each in plain if not holds_keyed_digest(_text(each))]


def _text(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _with_value(want: Want, convert: Convert) -> Want:
    if not may_hold_digest(want.value):
        return want
    return msgspec.structs.replace(want, value=convert(want.value))


def _all_converted(records: Sequence[S], convert: Convert) -> list[S]:
    if not may_hold_digest(_text(records)):
        return list(records)
    return [_converted(record, convert) for record in records]


def _converted(item: S, convert: Convert) -> S:
    """Going through JSON reaches every field, whatever the record's type."""
    text = _text(item)
    converted = convert(text)
    return item if converted == text else msgspec.json.decode(converted, type=type(item))
