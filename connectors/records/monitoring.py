"""The `monitoring` role: whether a service was healthy."""

from datetime import datetime
from typing import ClassVar

from auditor.model.records import Record
from auditor.model.time import Period
from auditor.model.values import Unknown


def target(service: str, environment: str) -> str:
    """One key for both. No service's name holds a slash."""
    return f"{service}/{environment}"


class Health(Record, frozen=True, kw_only=True):
    """A target over exactly one window. Its time is that of the first bad reading, if any."""

    type_name: ClassVar[str] = "monitoring.health"
    keys: ClassVar[tuple[str, ...]] = ("target",)

    target: str
    start: datetime
    end: datetime
    healthy: bool | Unknown
    reading: str = ""  # the first bad one, in words
    settled_by: str = ""  # a digest of the definition of health, once no more samples are due

    def extent(self) -> Period:
        return Period(self.start, self.end)

    def overlaps(self, period: Period) -> bool:
        """Another window's verdict says nothing of this one, even where the two overlap."""
        return period == self.extent()

    def describe(self) -> str:
        return self.reading or f"health of {self.target}"
