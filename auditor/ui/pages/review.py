"""The form that decides, assigns or comments: on one finding, a selection, or a whole list."""

from typing import Any, cast

from fastapi import HTTPException, Response
from starlette.datastructures import QueryParams

from auditor.model.errors import UsageError
from auditor.model.findings import DECISIONS, Decision
from auditor.render.reviews import describe_recorded
from auditor.reports.action_detail import ActionDetailReader
from auditor.review.conflicts import as_comment, changed_unseen
from auditor.review.decisions import ReviewRequest, eligible, record_review
from auditor.review.selection import assignee_of, parse_words
from auditor.store.actions import Actions
from auditor.store.filters import FindingFilter
from auditor.store.findings import Findings
from auditor.store.reviews import Reviews
from auditor.store.revisions import Revision, current_revision
from auditor.ui.filters import queue_filter, queue_values
from auditor.ui.visit import PAGE_SIZE, Notice, Visit, whole_number

_HELD_BACK = (
    "What is listed below changed after your page was loaded, so your choice was not applied to"
    " it. Read the change, and save again if your choice stands."
)


def form_values(visit: Visit) -> dict[str, Any]:
    """An empty form, which remembers the state of the findings that its page shows."""
    people = {visit.reviewer.name, *visit.site.settings.reviewers, *Reviews(visit.db).assignees()}
    seen = "-".join(map(str, current_revision(visit.db)))
    return {"decision": "", "text": "", "assign": "", "seen": seen, "people": sorted(people)}


def record(visit: Visit) -> Response:
    try:
        return (
            _record_for_list(visit) if "whole_list" in visit.given else _record_for_selection(visit)
        )
    except UsageError as error:
        return _ask_again(visit, 400, Notice.not_recorded(error), _selected(visit))


def _record_for_selection(visit: Visit) -> Response:
    request, chosen = _request(visit), _selected(visit)
    with visit.db.transaction():
        if not (names := set(Findings(visit.db).names(chosen))):
            raise UsageError("no finding is selected, or those that were are withdrawn")
        changed = changed_unseen(visit.db, chosen, _seen(visit), visit.reviewer.name)
        if not request.decision and request.assignee is None:  # A comment overrules nobody.
            lines = _apply(visit, chosen, request)
            if changed:
                lines.append("Something you commented on changed after your page was loaded.")
            return _done(visit, lines)
        held_back, lines = FindingFilter.of_names(changed), []
        _apply(visit, chosen, request, dry_run=True)  # This refuses a faulty request.
        if names - changed:
            lines = _apply(visit, chosen & ~held_back, request)
        if not changed:
            return _done(visit, lines)
        lines.append(_HELD_BACK)
        if comment := as_comment(request):
            _apply(visit, held_back, comment)
            lines.append("Your words are kept there as a comment.")
        return _ask_again(visit, 409, Notice(lines, is_warning=True), held_back, has_changed=True)


def _record_for_list(visit: Visit) -> Response:
    """Every finding that fits the queue's filters, once the reviewer has seen their number."""
    request, query = _request(visit), QueryParams(visit.given.get("queue", ""))
    only_open = not queue_values(query)["review"]
    chosen = queue_filter(visit.db, query, visit.now) & eligible(request.decision, only_open)
    is_confirmed = "confirmed" in visit.given
    with visit.db.transaction():
        changed = changed_unseen(visit.db, chosen, _seen(visit), visit.reviewer.name)
        chosen &= ~FindingFilter.of_names(changed)
        lines = _apply(visit, chosen, request, only_open=only_open, dry_run=not is_confirmed)
    if changed:
        lines.append(f"Left out, as they changed after your page was loaded: {len(changed):,}.")
    if is_confirmed:
        return _done(visit, lines)
    return _ask_again(visit, 200, Notice(lines, is_warning=True), _selected(visit), confirming=True)


def _request(visit: Visit) -> ReviewRequest:
    """The form's one text is a decision's reason, and otherwise a comment."""
    text, assignee = visit.text("text"), visit.text("assign")
    decision = None
    if word := visit.text("decision").replace(",", " "):
        decision = cast(Decision, parse_words("decision", [word], DECISIONS)[0])
    return ReviewRequest(
        decision,
        reason=text if decision else "",
        assignee=assignee_of(assignee) if assignee else None,
        comment=text if text and not decision else None,
    )


def _selected(visit: Visit) -> FindingFilter:
    keys = [] if "whole_list" in visit.given else visit.given.getlist("finding")
    return FindingFilter.of_keys(map(whole_number, keys))


def _seen(visit: Visit) -> Revision:
    numbers = visit.given.get("seen", "").split("-")
    if len(numbers) != len(Revision._fields):
        raise HTTPException(400, "The form does not say when its page was loaded. Reload the page.")
    return Revision(*map(whole_number, numbers))


def _apply(
    visit: Visit,
    chosen: FindingFilter,
    request: ReviewRequest,
    *,
    only_open: bool = False,
    dry_run: bool = False,
) -> list[str]:
    recorded = record_review(
        visit.db,
        chosen,
        request,
        visit.reviewer,
        visit.now,
        only_open=only_open,
        dry_run=dry_run,
        configured_agents=visit.site.settings.agents,
    )
    return describe_recorded(request, recorded, dry_run)


def _done(visit: Visit, lines: list[str]) -> Response:
    return visit.redirect(visit.given.get("then") or visit.way_back, Notice(lines))


def _ask_again(
    visit: Visit,
    status: int,
    notice: Notice,
    chosen: FindingFilter,
    *,
    has_changed: bool = False,
    confirming: bool = False,
) -> Response:
    """Give the form back with everything that was typed into it."""
    typed = {name: visit.text(name) for name in ("decision", "text", "assign")}
    if not has_changed:  # The reviewer has still seen only what the first page showed.
        typed["seen"] = visit.text("seen")
    actions, reader = Actions(visit.db), ActionDetailReader(visit.db, with_command=False)
    keys = map(actions.key_of, list(Findings(visit.db).select(chosen, PAGE_SIZE)))
    return visit.render(
        "review.html",
        status,
        notice=notice,
        details={key: reader.read(actions.get(key)) for key in keys},
        has_changed=has_changed,
        confirming=confirming,
        form=form_values(visit) | typed,
    )
