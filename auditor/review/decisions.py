"""Recording what a person decides, says or assigns about findings. None of it alters a verdict."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import datetime

from auditor.model.errors import UsageError
from auditor.model.findings import Comment, Decision, Finding, Review
from auditor.model.time import iso
from auditor.review.events import Events
from auditor.review.reviewers import Reviewer, person
from auditor.store.actions import Actions
from auditor.store.database import Database
from auditor.store.filters import FROM_SWEEP, OPEN, REVIEWED, VOID, FindingFilter
from auditor.store.findings import Findings
from auditor.store.impacts import ActionName
from auditor.store.reviews import Reviews

_BATCH = 500


@dataclass(frozen=True)
class ReviewRequest:
    """Any of a decision with its reason, an assignment and a comment."""

    decision: Decision | None = None
    reason: str = ""
    assignee: str | None = None  # empty for nobody
    comment: str | None = None


@dataclass
class Recorded:
    findings: int = 0
    related: int = 0  # of those, how many were not chosen, but are of a chosen finding's event
    # Other people's decisions that this one follows, by action id. They stay in the history.
    overruled: list[tuple[str, Review]] = field(default_factory=list)


def record_review(
    db: Database,
    chosen: FindingFilter,
    request: ReviewRequest,
    reviewer: Reviewer,
    now: datetime,
    *,
    only_open: bool = False,
    dry_run: bool = False,
    configured_agents: Collection[str] = (),
) -> Recorded:
    """Apply the request to the chosen findings and the rest of their events, or raise UsageError.

    It is one sealed transaction that only appends, so of two reviewers at once, both are kept.
    `only_open` is for filters that do not say which state of review they mean.
    """
    _validate(request)
    by = person(db, reviewer.name, configured_agents)
    assignee = request.assignee and person(db, request.assignee, configured_agents)
    actions, reviews, at, decision = Actions(db), Reviews(db), iso(now), request.decision
    with db.transaction():
        names = set(Findings(db).names(chosen & eligible(decision, only_open)))
        related = set() if decision == "void" else _related(db, names, decision)
        recorded = Recorded(len(names) + len(related), len(related))
        for finding in () if dry_run else _findings(db, sorted(names | related)):
            key = actions.key_of(finding)
            if decision:
                if finding.reviewed and (last := reviews.of(key)[-1]).by != by:
                    recorded.overruled.append((finding.action_id, last))
                review = Review(at, decision, request.reason, by, reviewer.user, finding.verdict)
                _decide(db, key, finding, review)
            if assignee is not None:
                reviews.assign(key, finding, Comment(at, "assignment", assignee, by, reviewer.user))
            if request.comment:
                reviews.comment(key, Comment(at, "comment", request.comment, by, reviewer.user))
    if not recorded.findings:
        state = "reviewed" if decision == "reopened" else "open"
        why = "; only a claim can be void" if decision == "void" else ""
        raise UsageError(f"no {state} finding fits, so nothing was recorded{why}")
    return recorded


def _validate(request: ReviewRequest) -> None:
    if request.decision and not request.reason.strip():
        raise UsageError("say why: a decision needs a reason")
    if request.reason and not request.decision:
        raise UsageError("a reason goes with a decision; for anything else, give a comment")
    if request.comment is not None and not request.comment.strip():
        raise UsageError("the comment is empty")
    if not request.decision and request.assignee is None and request.comment is None:
        raise UsageError("give a decision, an assignee or a comment")


def eligible(decision: Decision | None, only_open: bool) -> FindingFilter:
    if decision == "void":  # A claim can be void whatever its verdict, but a swept record has none.
        return ~FROM_SWEEP
    if decision == "reopened":  # A void claim is restored only if it is asked for.
        return REVIEWED & ~VOID if only_open else REVIEWED
    return OPEN if only_open else FindingFilter()


def _related(db: Database, names: set[ActionName], decision: Decision | None) -> set[ActionName]:
    """The rest of these findings' events. What is closed is left, unless it was chosen so."""
    events, findings, related = Events(db), Findings(db), set()
    closed = set(findings.names(FindingFilter.of_names(names) & ~OPEN))
    for some, state in ((closed, ~VOID), (names - closed, OPEN)):
        members = {event[0]: event for event in map(events.members, some)}.values()
        others = {name for event in members for name in event} - names
        wanted = REVIEWED & ~VOID if decision == "reopened" else state
        related.update(findings.names(FindingFilter.of_names(others) & wanted))
    return related


def _findings(db: Database, names: list[ActionName]) -> Iterator[Finding]:
    """Each batch is read in full before it is yielded, because the caller changes its rows."""
    for start in range(0, len(names), _BATCH):
        yield from list(Findings(db).select(FindingFilter.of_names(names[start : start + _BATCH])))


def _decide(db: Database, key: int, finding: Finding, review: Review) -> None:
    actions, is_void = Actions(db), review.decision == "void"
    Reviews(db).add(key, finding, review)
    # Any other decision restores a void claim. A void claim's records become free, and the next
    # run revisits the actions that could take them.
    if actions.set_void(key, is_void) and is_void:
        actions.release_matches(key)
    if review.decision == "reopened":
        actions.activate(key)
