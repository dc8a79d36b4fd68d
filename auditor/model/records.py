"""The base class of the records that are read from sources."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cache
from typing import Any, ClassVar, Literal, get_args, get_origin

from msgspec import Struct

from auditor.model.time import EPOCH, Period
from auditor.model.values import Unknown

State = Literal["done", "in_flight", "void"]


class Record(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """A vendor-neutral fact. Each type adds fields, any of which may be `Unknown`."""

    type_name: ClassVar[str]  # "role.noun"
    keys: ClassVar[tuple[str, ...]] = ()  # fields besides `id` that a source can be asked by
    declared: ClassVar[bool] = False  # whether a user's check file declares the type
    labels: ClassVar[dict[str, str]] = {}  # for fields whose names do not read well in a sentence

    id: str
    at: datetime  # when it was created, or EPOCH if the source does not say
    state: State | Unknown = "done"
    parent: str | None = None  # a record of the same type, whose action accounts for this one too

    @classmethod
    @cache
    def role(cls) -> str:
        return cls.type_name.partition(".")[0]

    @classmethod
    @cache
    def noun(cls) -> str:
        return cls.type_name.partition(".")[2].replace("_", " ")

    @classmethod
    def label(cls, field: str) -> str:
        return cls.labels.get(field) or ("time" if field == "at" else field.replace("_", " "))

    @classmethod
    @cache
    def is_span(cls) -> bool:
        """Whether a selection may see its records at other times than their `at`."""
        return (cls.extent, cls.overlaps) != (Record.extent, Record.overlaps)

    @classmethod
    def combined(cls, parts: Sequence[Any]) -> "Record | None":
        """Several records as one, or None if they cannot be added up. The first gives its id."""
        return None

    def parts(self) -> Sequence["Record"]:
        """The source's records that this record stands for: itself, unless it was `combined`."""
        return (self,)

    def extent(self) -> Period:
        """The period that the record occupies. Types that last a while override this."""
        return Period(self.at, self.at)

    def overlaps(self, period: Period) -> bool:
        """Whether a selection by key sees the record in `period`. Never true outside its extent."""
        extent = self.extent()
        return extent.start <= period.end and period.start <= extent.end

    def is_undated(self) -> bool:
        return self.at == EPOCH

    def changes_in_place(self) -> bool:
        """Whether it is a state that actions overwrite, and not an event."""
        return False

    def is_immutable(self) -> bool:
        """Whether the record can no longer change, so that it need not be read again."""
        return False

    def removal(self) -> Unknown | None:
        """If the source has removed the record, the reason why it proves nothing."""
        state = self.state
        return state if isinstance(state, Unknown) and state.cause == "gone" else None

    def needs_report(self) -> bool:
        """Whether the sweep expects a claim for the record. Either way it can be matched."""
        return not self.parent

    def describe(self) -> str:
        """The record in a few words, with its figures."""
        return f"{self.noun()} {self.id}"

    def progress(self) -> str:
        """The record's state, worded to follow "is"."""
        if isinstance(self.state, Unknown):
            return "in an unknown state"
        return self.state.replace("_", " ")


def plain_types(annotation: object) -> Iterator[object]:
    """The plain types and literal words that an annotation admits."""
    if get_args(annotation) and get_origin(annotation) is not Literal:
        for argument in get_args(annotation):
            yield from plain_types(argument)
    else:
        yield annotation
