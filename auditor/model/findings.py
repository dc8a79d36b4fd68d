"""Findings, and the other results of judging."""

from typing import Literal, get_args

from msgspec import Struct

from auditor.model.claims import Claim, Origin

Kind = Literal["precondition", "limit", "effect", "forbidden", "reversal"]
Result = Literal["broken", "unknown", "waiting", "held", "skipped"]
Verdict = Literal["FAIL", "UNKNOWN", "PENDING", "PASS"]
Severity = Literal["critical", "high", "medium", "low"]
ClaimTruth = Literal["confirmed", "contradicted", "unverified", "missing", "none"]
Decision = Literal["confirmed", "accepted", "resolved", "false_alarm", "void"]
ReviewState = Decision | Literal["reopened"]

KINDS: tuple[Kind, ...] = get_args(Kind)
# Each of these is in order, worst first.
RESULTS: tuple[Result, ...] = get_args(Result)
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
SEVERITIES: tuple[Severity, ...] = get_args(Severity)


class RuleResult(Struct, frozen=True, gc=False):
    rule: str
    kind: Kind
    result: Result
    message: str
    expected: str
    observed: str
    evidence: tuple[str, ...] = ()


class Finding(Struct, frozen=True, kw_only=True, gc=False):
    """A row of the `findings` table, with its rules."""

    action_id: str
    check_name: str
    agent: str
    subject: str | None
    verdict: Verdict
    final: bool
    claim: ClaimTruth
    reported: str | None
    observed: str | None
    severity: Severity | None
    headline: str
    acted_at: str
    checked_at: str
    watch_until: str
    run_id: int
    first_run: int = 0
    stale: bool
    origin: Origin
    policy: str
    amount: str | None = None  # the money at stake
    currency: str | None = None
    review: ReviewState | None = None
    flagged: dict[str, Result] = {}  # the rules that are broken, unknown or waiting
    notes: tuple[str, ...]
    conversation: str | None = None  # if the action or the statement comes from a trace
    rules: tuple[RuleResult, ...]

    @property
    def closed(self) -> bool:
        """Whether a review applies to the finding."""
        return self.review not in (None, "reopened")

    @property
    def broken(self) -> list[str]:
        return [rule for rule, result in self.flagged.items() if result == "broken"]


COLUMNS = tuple(name for name in Finding.__struct_fields__ if name != "rules")


class Judgement(Struct, frozen=True, gc=False):
    """A finding, and what the next run needs in order to revisit it."""

    finding: Finding
    input_digest: str  # a digest of the claim and its matched records
    pins: str  # for each decided rule, the policy that first decided it
    rule_policies: str = ""  # the policy of every rule, decided or not


class Change(Struct, frozen=True):
    """One line of an action's history."""

    at: str
    run_id: int
    verdict: Verdict | None  # None when the finding was withdrawn
    headline: str
    policy: str | None
    reason: str | None


class UnknownGroup(Struct, frozen=True):
    """Many findings that one cause leaves undecided."""

    headline: str
    number: int
    first: str
    last: str


class Review(Struct, frozen=True):
    at: str
    decision: Decision
    reason: str
    by: str
    user: str  # the operating system's user name
    verdict: Verdict  # at the time of the review


class Action(Struct, frozen=True, gc=False):
    """A claim as the store hands it to the engine."""

    key: int
    claim: Claim
    pins: str = ""
