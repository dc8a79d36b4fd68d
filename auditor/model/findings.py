"""Findings, and the other results of judging."""

from typing import Literal, get_args

from msgspec import Struct

from auditor.model.claims import Claim, Origin

Kind = Literal["precondition", "limit", "effect", "forbidden", "reversal"]
Result = Literal["broken", "unknown", "waiting", "held", "skipped"]
Verdict = Literal["FAIL", "UNKNOWN", "PENDING", "PASS"]
Severity = Literal["critical", "high", "medium", "low"]
ClaimTruth = Literal["confirmed", "contradicted", "unverified", "missing", "none"]
Decision = Literal["confirmed", "accepted", "resolved", "false_alarm", "void", "reopened"]

KINDS: tuple[Kind, ...] = get_args(Kind)
DECISIONS: tuple[Decision, ...] = get_args(Decision)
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

    def conditions(self) -> list[tuple[str, str]]:
        """What each of the rule's tests expects, with what was observed."""
        expected, observed = self.expected.split("; "), self.observed.split("; ")
        if len(expected) != len(observed):  # Some other text has a semicolon in it.
            return [(self.expected, self.observed)]
        return list(zip(expected, observed, strict=True))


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
    amount: str | None = None  # the money that the action is about
    currency: str | None = None
    review: Decision | None = None
    flagged: dict[str, Result] = {}  # the rules that are broken, unknown or waiting
    notes: tuple[str, ...]
    conversation: str | None = None  # if the action or the statement comes from a trace
    assignee: str | None = None
    unresolved: bool = False  # whether it is confirmed, and still to be resolved
    rules: tuple[RuleResult, ...]

    @property
    def name(self) -> tuple[str, str]:
        return self.action_id, self.agent

    @property
    def reviewed(self) -> bool:
        """Whether a decision applies to the finding, so that it fails no run."""
        return self.review not in (None, "reopened")

    @property
    def closed(self) -> bool:
        return self.reviewed and not self.unresolved

    @property
    def open(self) -> bool:
        """Whether the finding is in the review queue."""
        return self.verdict in ("FAIL", "UNKNOWN") and not self.closed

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
    user: str  # the operating system's user name, or how the reviewer signed in
    verdict: Verdict  # at the time of the review


class Comment(Struct, frozen=True):
    """A remark or an assignment, which decides nothing."""

    at: str
    kind: Literal["comment", "assignment"]
    text: str  # of an assignment, the assignee; empty for nobody
    by: str
    user: str


class Action(Struct, frozen=True, gc=False):
    """A claim as the store hands it to the engine."""

    key: int
    claim: Claim
    pins: str = ""
