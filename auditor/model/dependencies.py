"""What the finding of a sleeping action rests on. The database stores these enums' numbers."""

from datetime import datetime
from enum import IntEnum
from typing import NamedTuple

from auditor.model.reading import Stream, Want


class Need(IntEnum):
    """What each run must have read for the action to sleep on."""

    NOTHING = 0  # only a change to the stored records wakes it
    COVERAGE = 1  # everything that answers the request
    COVERAGE_AND_MATCH = 2  # that, with the record that is matched to the action among it
    RECORD = 3  # the record that the claim names


class Answer(IntEnum):
    """What the request found, which decides whether a change feed can take the place of a read."""

    IN_FLIGHT = 0  # a record that is in flight or in an unknown state, or a whole window
    ABSENT = 1  # no record or, under a key that a retry would share, only void ones
    FOUND = 2


class DependencyKind(NamedTuple):
    stream: Stream
    key: str  # empty for a window
    level: int  # of the selection that made the request
    need: Need
    answer: Answer
    sees_matches: bool  # whether other actions' matches bear on it


class Sleeper(NamedTuple):
    """An active action that need not be judged until it is due, or a dependency changes."""

    action: int
    at: datetime
    due: datetime
    outdated: bool  # whether it keeps earlier settings
    dependencies: list[tuple[DependencyKind, Want]]
    claims_by: list[tuple[str, str]]  # the parameters and values by which it looked for claims
