"""What the engine may ask about the records that a run has read."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from enum import IntEnum
from typing import NamedTuple, Protocol, TypeVar

from msgspec import Struct

from auditor.model.claims import Claim
from auditor.model.reading import Stream, Want
from auditor.model.records import Record
from auditor.model.time import ALWAYS, Period
from auditor.model.values import Unknown

T = TypeVar("T")

BUSY = 64  # records under one key and in one window, beyond which they are worth indexing
PART = "#"  # the further parts of the selection NAME are matched as NAME#1, NAME#2 and so on
DOUBTFUL = "?"  # the group of records that might belong to any group


class StoredRecord(Struct, frozen=True, gc=False):
    row: int
    record: Record
    fresh: bool  # whether this run has read it, or need not


class Version(NamedTuple):
    """A record as it was read from one run to another."""

    record: Record
    first_read: datetime
    last_read: datetime | None  # None for the present version


def in_order(stored: list[StoredRecord]) -> list[StoredRecord]:
    """The records without repeats, earliest first."""
    if len(stored) < 2:
        return stored
    return sorted({s.row: s for s in stored}.values(), key=lambda s: (s.record.at, s.record.id))


class WindowIndexSpec(Hashable, Protocol):
    """Which of a stream's records go into the window index, and in which groups."""

    @property
    def stream(self) -> Stream: ...

    @property
    def without(self) -> int | None:
        """Leave out the records that have a match of at least this kind."""

    @property
    def fresh_only(self) -> bool: ...

    @property
    def for_matching(self) -> bool:
        """Whether records are picked from it, in which case the void ones are kept apart."""

    def place(self, record: Record) -> Iterable[tuple[str, Decimal]]:
        """The groups that the record is in, and what it adds to their totals."""


class WindowTotal(NamedTuple):
    number: int
    total: Decimal
    first: list[int]  # the rows of the earliest few


class MatchKind(IntEnum):
    """How exclusive an action's match with a record is. The database stores these numbers."""

    LOOKUP = 0  # a one-off look-up or an unreported record, which accounts for nothing
    MANUAL = 1  # a claim given to `auditor check`, which only excludes other such claims
    EXCLUSIVE = 2  # the agent's own claim, so no other claim can match the record


class Precedence(IntEnum):
    """How surely an agent's footprint shows that a record is its own. The surest comes first."""

    MARKED = 0  # the record meets the footprint's conditions
    WHOLE_SOURCE = 1  # the footprint is everything in the source
    NO_FOOTPRINT = 2


class RecordFilter(Hashable, Protocol):
    """A footprint, or something that takes the place of one."""

    @property
    def precedence(self) -> Precedence: ...

    def contains(self, record: Record) -> bool: ...


def precedence_of(footprint: RecordFilter | None) -> Precedence:
    return footprint.precedence if footprint else Precedence.NO_FOOTPRINT


class UncertainMatch(NamedTuple):
    """A claim that could not see its records may account for any in the period that `fits`."""

    period: Period
    why: Unknown
    footprint: RecordFilter | None = None  # of its agent
    fits: Callable[[Record], bool] | None = None


class Denial(NamedTuple):
    """An action that a person denied, and the test of whether a record is that action, done."""

    claim: Claim
    asked_at: datetime  # by the server's clock
    footprint: RecordFilter | None  # of its agent
    describes: Callable[[Record], bool]
    parts: Collection[str]  # the ids of the records that add up to it
    came_too_late_for: Callable[[Claim], bool]  # whether the server had allowed that one by then


class Evidence(Protocol):
    """What has been read, as the engine sees it."""

    @property
    def now(self) -> datetime: ...

    def as_of(self, *sources: str) -> datetime:
        """The time up to which all these sources are current: now, unless one is an export."""

    def expect(self, stream: Stream, want: Want) -> None:
        """A hint that this is about to be asked about, so that many can be fetched at once."""

    def gap(self, stream: Stream, want: Want) -> Unknown | None:
        """Why this run cannot vouch for having all that answers `want`; None if it can."""

    def expired(self, stream: Stream, time: datetime) -> bool:
        """Whether the source says that it no longer keeps records of this time."""

    def lookup(
        self, stream: Stream, key: str, value: str, period: Period = ALWAYS
    ) -> list[StoredRecord]:
        """Earliest first. It may leave out those that do not overlap `period`."""

    def count(self, stream: Stream, want: Want) -> int:
        """How many records `lookup` would give."""

    def remember(self, key: Hashable, work_out: Callable[[], T]) -> T:
        """The result of `work_out`, kept until a record or a match changes."""

    def window_total(self, spec: WindowIndexSpec, group: str, period: Period) -> WindowTotal: ...

    def doubtful(self, spec: WindowIndexSpec, period: Period) -> Iterator[Record]: ...

    def record(self, stream: Stream, row: int) -> Record: ...

    def versions(self, stream: Stream, id: str) -> list[Version]:
        """Each state in which the record was read, earliest first."""

    def matched_record(
        self, action: int, selection: str, stream: Stream
    ) -> StoredRecord | None: ...

    def part_names(self, action: int, selection: str) -> Sequence[str]:
        """The names under which the further parts of the action's record are matched."""

    def matched_action(self, row: int, match_kind: int) -> str | None:
        """The id of an action whose match with this record is of at least this kind."""

    def uncertain_match(self, stream: Stream, record: Record) -> Unknown | None:
        """Why it is not certain which claim accounts for this record."""

    def uncertain_during(
        self, stream: Stream, period: Period, footprint: RecordFilter | None
    ) -> Unknown | None:
        """Why it is not certain which claims account for this footprint's records of the period."""

    def first_match(self, stream: Stream, test: Callable[[Record], bool]) -> StoredRecord | None:
        """The first record that any run has read and that passes the test."""

    def denials(self, stream: Stream) -> Sequence[Denial]:
        """The denied actions that would have made a record of this stream."""

    def successes(self, check: str | None, param: str, value: str) -> Sequence[Claim]:
        """The agents' successes, under this check or any, that give the parameter this value."""

    def unverified_matches(self, stream: Stream) -> Mapping[str, Unknown]:
        """By action, why it could not check that the record that it names fits its claim."""
