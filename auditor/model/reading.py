"""The contract between a run and its connectors."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple, Protocol, TypeVar

from msgspec import Struct

from auditor.model.errors import ReadError
from auditor.model.records import Record
from auditor.model.time import ALWAYS, Period, Periods, iso
from auditor.model.values import Unknown

R = TypeVar("R", bound=Record)

# How far back to search for an id that a source cannot look up, when the claim has no time.
UNTIMED_SEARCH = timedelta(days=30)
UNDATED = Unknown("there is no time to search around; give --at")


class Stream(NamedTuple):
    """The records of one type in one source."""

    source: str
    type: type[Record]

    def cite(self, record_id: str) -> str:
        return f"{self.source}:{self.type.noun()}:{record_id}"


class Want(Struct, frozen=True, array_like=True, gc=False):
    """A read request: the records whose `key` is `value`, created in `period`.

    With no key, it is for all records of the period. With the key `id`, the record is wanted
    whenever it was created, and the period only hints at where it should be.
    """

    key: str = ""
    value: str = ""
    period: Period = ALWAYS
    near: datetime | None = None  # when the action that needs it took place
    group: str = ""  # the same for the values of one list, such as an order's several names

    def describe(self, type: type[Record]) -> str:
        which = f" whose {self.key} is {self.value}" if self.key else ""
        is_timed = self.key != "id" and self.period != ALWAYS
        when = f" from {iso(self.period.start)} to {iso(self.period.end)}" if is_timed else ""
        return f"{type.type_name} records{which}{when}"


class Coverage(NamedTuple):
    """Every record that answers `want` has been delivered, unless `gap` says why not."""

    type: type[Record]
    want: Want
    gap: Unknown | None = None


@dataclass(frozen=True, slots=True)
class Page:
    """Stored whole or not at all. Coverage never comes before the records that it vouches for."""

    records: Sequence[Record] = ()
    coverage: Sequence[Coverage] = ()
    failure: str | None = None  # why some want will be left without coverage
    as_of: datetime | None = None  # of an export: it shows the world as it was then
    account: str | None = None  # whose records these are; to be given before the first record
    missing: Sequence[str] = ()  # ids that it says that it does not have, as by a 404
    # True of the requests by key that the source must be asked for, although a period covers them.
    needs_asking: Callable[[type[Record], Want], bool] | None = None

    @classmethod
    def failed(cls, error: ReadError) -> "Page":
        return cls(failure=str(error))


class CachedReads(NamedTuple):
    """Stored records that are requested again only in case they have changed."""

    number: int
    since: datetime  # when they were last known to be as they are stored
    example: str  # the id of one


class ReadContext(Protocol):
    """What one source is asked for, and what it has delivered before. Backed by the store."""

    @property
    def now(self) -> datetime: ...

    def wants(self, type: type[Record], key: str) -> Iterator[Want]:
        """In the order of their actions in time. May be iterated again."""

    def uncovered(
        self, type: type[Record], key: str, values: Collection[str], since: datetime | None = None
    ) -> list[str]:
        """Those of these values that this run has not read by, nor any in full after `since`."""

    def recall(self, type: type[R], ids: Collection[str], fresh: bool = True) -> dict[str, R]:
        """Those of these records that this run has read or, unless `fresh`, that any has."""

    def last_read(self, type: type[Record], ids: Collection[str]) -> dict[str, datetime]:
        """When each of these stored records was last delivered."""

    def recall_by(
        self, type: type[R], key: str, values: Collection[str], fresh: bool = False
    ) -> list[R]:
        """The stored records with one of these values: if `fresh`, only those this run has read."""

    def recall_during(self, type: type[R], period: Period, fresh: bool) -> Iterator[list[R]]:
        """In batches, the stored records of `period` that this run has read, or else has not."""

    def settled(self, type: type[Record], after: timedelta) -> Periods:
        """The periods that some run read in full, at least `after` they had ended."""

    def cached_reads(self, type: type[Record], key: str, since: datetime) -> CachedReads | None:
        """The records requested by this key, and read since then, that a feed could revalidate."""

    def mark_unchanged(
        self, type: type[Record], key: str, since: datetime, changed: Collection[str], absence: bool
    ) -> None:
        """Say that only these ids and key values have changed since then.

        The other requests of sleeping actions are then dropped. That never applies to a record in
        flight, or to an action that is to be judged. It applies to a read that found nothing only
        if `absence` is true.
        """


class Connector(Protocol):
    def read(self, request: ReadContext) -> Iterator[Page]:
        """Deliver what is wanted, or more. A want that nothing covers counts as unread."""
