"""The time as one action's rules see it."""

from datetime import datetime

from auditor.model.time import ALWAYS


class Clock:
    """It remembers the nearest deadline that it was asked about.

    The engine can only compare times with it, so the same records give the same finding until
    `due`.
    """

    __slots__ = ("_now", "due")

    def __init__(self, now: datetime) -> None:
        self._now, self.due = now, ALWAYS.end

    def is_before(self, deadline: datetime) -> bool:
        if self._now >= deadline:
            return False
        if deadline < self.due:
            self.due = deadline
        return True
