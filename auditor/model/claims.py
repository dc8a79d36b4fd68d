"""What agents report, and the one claim that an action's reports add up to."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Literal, get_args

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from auditor.model.redaction import id_without_secrets, without_secrets
from auditor.model.time import ALWAYS, CLOCK_SKEW, Period, iso

Status = Literal[
    "succeeded",
    "precondition_failed",
    "execution_failed",
    "postcondition_failed",
    "deferred",
    "unsafe_input",
    "attempt",
    "declared",  # what the agent intended, from a log that never gives outcomes
]
STATUSES: tuple[Status, ...] = get_args(Status)
Rollback = Literal["succeeded", "failed"]
Origin = Literal[
    "agent",  # the agent's own report
    "typed",  # a manual check: a claim given to `auditor check`
    "look",  # a look-up: `auditor check` with an id alone
    "sweep",  # a record that nobody reported
    "said",  # a statement: the agent told the customer that it was done
]

# Action ids that the auditor makes up, and that no report may use.
UNREPORTED_PREFIX, MANUAL_PREFIX = "unreported:", "check:"
NO_CHECK = "unchecked"  # stands for the check of an action that names none
SAID = "said"  # the one rule by which a statement is judged
NO_AGENT = "unspecified"  # stands for the agent of a manual check that names none

# Reports under one id that are this close count as simultaneous. It equals the default of `settle`.
SAME_TIME = timedelta(minutes=15)
_MAX_CONFLICTING = 10  # how many conflicting reports a finding shows

# The statuses that are not outcomes. An outcome is judged, or else the lowest of these.
_INTERIM = {"attempt": 3, "declared": 2, "deferred": 1}

# A status code counts only where it is given as one, as an order may be numbered 503.
_OUTAGE = re.compile(
    r"(?i)time[ds]?[ _-]?out|deadline[ _]exceeded"
    r"|\be(conn(refused|reset|aborted)|notfound|ai_again)\b"
    r"|\be(host|net)unreach\b|connect(ion)?[ _]?(error|refused|reset|aborted|closed|failed)"
    r"|socket hang up|service[ _]?unavailable|temporarily unavailable|bad[ _]?gateway"
    r"|internal[ _]?server[ _]?error|name resolution|(host|network) (is )?unreachable"
    r"|(^|\b(http(/[\d.]+)?|status|code|error|returned|answered|got|with)\W{1,3})5(0[0-4]|2\d)(?![\w-])"
)


def digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="deterministic")).hexdigest()


class Stated(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """How a statement is to be judged. Its sentence is its report's `detail`."""

    kind: str  # its name under its check's `statements`
    since: datetime | None = None  # how far back a record is looked for, if not for all time
    new_since: datetime | None = None  # An earlier record is not the one that it speaks of.
    has_call: bool = False  # whether its subject is that of a tool call, and not from the text
    has_success: bool = False  # whether that call succeeded
    value_doubt: str | None = None  # why a record with other values does not make it false
    unconfirmed: str | None = None  # why no record makes it true


class Traced(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """What is known about a report that was taken from a trace."""

    conversation: str
    timed: bool = True  # If not, the report is dated when it was first read.
    during: Period | None = None  # when it took place, if only its conversation has a time
    doubt: str | None = None  # why a record that disagrees with it proves nothing
    stated: Stated | None = None  # if it is a statement, and not a tool call

    @property
    def is_exact(self) -> bool:
        """Whether the trace gives the report a time of its own."""
        return self.timed and self.during is None


class AgentReport(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """One row that an agent sends."""

    agent: str
    action_id: str
    at: datetime
    status: Status
    check: str | None = None
    action: str | None = None
    target: str | None = None
    detail: str | None = None
    rollback: Rollback | None = None
    unreadable: str | None = None  # why the report that this stands in for was refused
    params: dict[str, str] = {}
    traced: Traced | None = None
    twin_id: str | None = None  # its own id, if it is filed with another report of the same call

    @property
    def stated(self) -> Stated | None:
        return self.traced.stated if self.traced else None

    @property
    def times(self) -> Period:
        """When its call may have taken place."""
        if self.traced and not self.traced.timed:
            return ALWAYS
        if self.traced and self.traced.during:
            return self.traced.during
        return Period(self.at, self.at).widened(CLOCK_SKEW)

    @property
    def content(self) -> str:
        """A digest of what the action is to do."""
        return digest([self.check, self.action, self.target, self.params])

    def redacted(self) -> "AgentReport":
        """A copy with whatever looks like a credential removed from its text."""
        return replace(
            self,
            action=self.action and id_without_secrets(self.action),
            target=self.target and id_without_secrets(self.target),
            detail=self.detail and without_secrets(self.detail),
            unreadable=self.unreadable and without_secrets(self.unreadable),
            params={name: id_without_secrets(value) for name, value in self.params.items()},
        )

    @property
    def content_id(self) -> str:
        """The first part of the id that is derived for a report that gives none."""
        return digest(replace(self, action_id=""))[:16]

    @property
    def is_outcome(self) -> bool:
        return self.status not in _INTERIM

    @property
    def is_outage(self) -> bool:
        detail = (self.detail or "")[:2000]
        return self.status == "execution_failed" and bool(_OUTAGE.search(detail))

    @property
    def ran(self) -> bool:
        """Whether the report says that the work was started."""
        return self.status in ("succeeded", "execution_failed", "postcondition_failed")


class FieldUse(Struct, frozen=True, omit_defaults=True):
    """How the setting `fields` maps one field of a log. With no `param`, the field is ignored."""

    param: str | None = None
    currency: str | None = None


class ClaimSettings(Struct, frozen=True):
    """The settings that affect how a claim is built from its reports."""

    report_lag: timedelta
    fields: dict[str, FieldUse] = {}


class Claim(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """What one action is judged on."""

    agent: str
    action_id: str
    check: str
    at: datetime
    status: Status | None
    params: dict[str, str]
    origin: Origin = "agent"
    began: datetime | None = None  # its earliest report, if that came before `at`
    timed: bool = True  # If not, `at` is a placeholder and the record gives the time.
    source: str | None = None  # for a swept record, its source
    record: str | None = None  # for a swept record, its id
    traced: Traced | None = None
    detail: str | None = None
    rollback: Rollback | None = None
    held_until: datetime | None = None  # if it was escalated: its approval, or the end of time
    went_ahead: bool = False  # whether the agent says that it ran before `held_until`
    approved: bool = False  # whether it used a person's approval
    denied_at: datetime | None = None  # when a person denied its escalation
    denial_lifted_at: datetime | None = None  # when a person later approved the same thing
    unreadable: str | None = None
    undone_at: datetime | None = None  # when a report that is not judged mentioned a rollback
    retold: tuple[str, ...] = ()  # conflicting reports, which are shown but not judged
    made_with: ClaimSettings | None = None  # for bundles, if the settings changed the claim

    @property
    def stated(self) -> Stated | None:
        return self.traced.stated if self.traced else None

    @property
    def span(self) -> Period:
        if self.traced and self.traced.during:
            return self.traced.during
        return Period(self.began or self.at, self.at)

    def was_read_at(self, time: str) -> bool:
        """Whether `time` is only when its conversation, which has no times, was read."""
        return bool(self.traced) and not self.timed and time == iso(self.at)

    @property
    def says_not_done(self) -> bool:
        """Whether the agent says that nothing of this action is in effect."""
        if self.status is None or self.status == "attempt":
            return False
        return self.status != "succeeded" or self.rollback == "succeeded"

    @property
    def succeeded(self) -> bool:
        """Whether the agent says that the action was done and not rolled back."""
        return self.status == "succeeded" and not self.says_not_done

    @property
    def is_unreported(self) -> bool:
        """Whether no outcome has been reported."""
        return self.origin == "sweep" or self.status == "attempt"


def claim_from(reports: Sequence[AgentReport], default_check: str | None = None) -> Claim | None:
    """The claim of an action whose reports are given earliest first.

    If no report has a check and there is no `default_check`, there is no claim.
    """
    if reports[-1].stated:  # More of a conversation may show better what its sentence is about.
        reports = reports[-1:]
    check = next((report.check for report in reports if report.check), default_check)
    if check is None:
        return None
    if len(reports) == 1:
        return _claim_of_one(reports[0], check)
    judged = min(reports, key=lambda report: _INTERIM.get(report.status, 0))
    interim = [r for r in reports if not r.is_outcome and r is not judged]
    # An attempt that comes after its outcome cannot stretch the time in which the effect counts.
    attempts = [r for r in reports[: reports.index(judged)] if r.status in ("attempt", "declared")]
    params: dict[str, str] = {}
    for report in (*interim, judged):
        if report.check == check:
            params |= report.params
    params |= judged.params
    for report in reports:
        if _completes(report, judged) and not differ(params, report.params):
            params |= report.params
    starts = (report.at for report in attempts if report.twin_id == judged.twin_id)
    began = min(starts, default=judged.at)
    unjudged = (r for r in reports if r is not judged and not _is_twin(r, judged))
    others = [r for r in unjudged if r.is_outcome or differ(r.params, judged.params)]
    return replace(
        _claim_of_one(judged, check),
        params=params,
        began=began if began < judged.at else None,
        traced=_traced(judged, reports),
        unreadable=next((r.unreadable for r in (judged, *attempts) if r.unreadable), None),
        undone_at=next((r.at for r in others if r.rollback == "succeeded"), None),
        retold=tuple(_describe_conflict(report, judged) for report in others[:_MAX_CONFLICTING]),
    )


def _claim_of_one(report: AgentReport, check: str) -> Claim:
    return Claim(
        agent=report.agent,
        action_id=report.action_id,
        check=report.check or check,
        at=report.at,
        status=None if report.status == "declared" else report.status,
        params=dict(report.params),
        origin="said" if report.stated else "agent",
        timed=report.traced is None or report.traced.timed,
        traced=report.traced,
        detail=report.detail,
        rollback=report.rollback,
        unreadable=report.unreadable or None,
    )


def _is_twin(report: AgentReport, judged: AgentReport) -> bool:
    return report.twin_id != judged.twin_id and report.status == judged.status


def _traced(judged: AgentReport, reports: Sequence[AgentReport]) -> Traced | None:
    """A call keeps its own times. From other sightings it gains only its conversation."""
    for report in reversed(reports):
        if report.traced:
            return replace(
                judged.traced or Traced(conversation=""), conversation=report.traced.conversation
            )
    return None


def differ(values: Mapping[str, str], others: Mapping[str, str]) -> bool:
    """Whether the mappings disagree on a name that both have."""
    return any(others.get(name, value) != value for name, value in values.items())


def _completes(report: AgentReport, judged: AgentReport) -> bool:
    """Whether the report repeats the same success, so that any value it adds is judged too."""
    same = report.status == judged.status == "succeeded" and report.check == judged.check
    return same and (_is_twin(report, judged) or abs(report.at - judged.at) <= SAME_TIME)


def _describe_conflict(report: AgentReport, judged: AgentReport) -> str:
    differing = [f"{k} {v}" for k, v in report.params.items() if judged.params.get(k) != v]
    return ", ".join([f"{report.status} at {iso(report.at)}", *differing])
