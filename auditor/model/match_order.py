"""The order in which claims get their records. docs/matching.md has an example of each step.

Every action lists its candidates. All of them are then served in the order of `SERVING_ORDER`, and
each takes its record if that is still available.
"""

from enum import IntEnum
from typing import NamedTuple

from msgspec import Struct

from auditor.model.claims import Claim
from auditor.model.evidence import MatchKind, Precedence, WindowIndexSpec
from auditor.model.time import Period

# Columns of the tables `candidates` and `actions`.
RANK_ORDER = (
    "secondary",  # records that the rules rest on, before notes and messages
    "step",  # see `Step`
    "outcome",  # see `Outcome`
    "vagueness",  # for notes and messages, claims that say where to look
)
SERVING_ORDER = (
    "kind DESC",  # the agents' own claims, then manual checks, then look-ups
    "precedence",  # the record's owner, by its footprint
    *RANK_ORDER,
    "at",  # the earliest claim
    "agent, action_id",  # so that the order of the input decides nothing
    "candidates.rowid",  # an action's own order of preference
)


class Step(IntEnum):
    BY_ID = 1  # it names the record, fits it, and is on time
    SUCCESS = 2  # a success fits the record, which no late success names
    SUCCESS_FOR_RESERVED = 3  # a success fits no other record than one that a late success names
    BY_ID_LATE = 4  # it names the record and fits it, but was reported late
    ATTEMPT_OR_FAILURE = 5  # an attempt or a failure fits the record
    MISDESCRIBED = 6  # it names the record or its subject, but gives other values
    FAILURE_FOR_LIVE = 7  # a failure answers for a live record that is left, of any amount
    FAILURE_FOR_VOID = 8  # a failure is borne out by a void record


class Outcome(IntEnum):
    SUCCESS = 0
    UNREPORTED = 1
    FAILURE = 2

    @classmethod
    def of(cls, claim: Claim) -> "Outcome":
        if claim.says_not_done:
            return cls.FAILURE
        return cls.UNREPORTED if claim.is_unreported else cls.SUCCESS


class Availability(NamedTuple):
    """When a candidate may take a record."""

    blocked_by: tuple[MatchKind, ...] = ()  # not if it has a match of one of these kinds
    unless_during: Period | None = None  # unless that match's action took place in this period
    skips_reserved: bool = False  # not if a candidate of at least its precedence reserves it
    live_only: bool = False  # not if it is void


class Candidate(Struct, frozen=True, gc=False):
    """A record that an action could be matched to, or a window in which any record would do.

    With neither, it only releases the record that the action was matched to before.
    """

    action: int
    selection: str
    kind: MatchKind
    precedence: Precedence
    outcome: Outcome
    # It is dropped once one of these other selections has a record that is done.
    alternatives: frozenset[str]
    step: Step = Step.BY_ID
    secondary: bool = False
    vagueness: int = 0
    availability: Availability = Availability()
    reserves: bool = False
    swappable: bool = False  # whether the action's other swappable candidates would do as well
    record: int | None = None
    is_done: bool = False  # whether that record is
    index_spec: WindowIndexSpec | None = None
    groups: tuple[str, ...] = ()
    period: Period | None = None
