"""The queue: findings worst first, with filters, search and paging."""

from typing import Any

from fastapi import Response
from starlette.datastructures import QueryParams

from auditor.model.errors import UsageError
from auditor.model.findings import SEVERITIES
from auditor.reports.at_risk import at_risk
from auditor.reports.overview import overdue, why_incomplete, without_mistyped_checks
from auditor.reports.queue import QueuePage, queue_page
from auditor.review.misspelt_names import misspelt_names
from auditor.store.actions import Actions
from auditor.store.filters import OPEN, FindingFilter
from auditor.store.findings import Findings
from auditor.store.runs import Runs
from auditor.ui.filters import choices, filter_values, queue_filter
from auditor.ui.pages.finding import address_of
from auditor.ui.pages.review import form_values
from auditor.ui.visit import PAGE_SIZE, Notice, Paging, Visit, sentence


def show(visit: Visit) -> Response:
    db, number = visit.db, max(1, visit.number("page"))
    page, notes, status = QueuePage([], 0), [], 200
    try:
        chosen = queue_filter(visit.given, visit.now)
        page = queue_page(db, chosen, PAGE_SIZE, Paging(number, 0).offset)
        if not page.total:
            notes = list(misspelt_names(filter_values(visit.given), db))
    except UsageError as error:
        notes, status = [sentence(error)], 400
    paging = visit.paging(page.total)
    if page.total and paging.number != number:
        return visit.redirect("/" + visit.with_query(page=paging.number))
    return visit.render(
        "queue.html",
        status,
        items=page.items,
        key_of=Actions(db).key_of,
        paging=paging,
        notes=notes,
        is_refused=status != 200,
        choices=choices(db) | {"severity": SEVERITIES},
        form=form_values(visit),
        **_state_of_audit(visit),
    )


def open_next(visit: Visit) -> Response:
    """Open what follows a finding, which may have left its place in the queue by now."""
    query, place = visit.given.get("queue", ""), visit.number("place")
    items = queue_page(visit.db, queue_filter(QueryParams(query), visit.now), 2, place).items
    left = visit.given.get("id"), visit.given.get("agent")
    for step, item in enumerate(items):
        if left not in (finding.name for finding in (item.finding, *item.related)):
            return visit.redirect(address_of(item.finding, query, place + step))
    earlier = visit.site.notices.get(visit.reviewer, Notice([]))
    return visit.redirect(f"/?{query}", Notice([*earlier.lines, "That was the last of this list."]))


def _state_of_audit(visit: Visit) -> dict[str, Any]:
    """The figures above the queue, to which its filters do not apply."""
    db, last = visit.db, Runs(visit.db).last_nightly()
    counted = without_mistyped_checks(db, FindingFilter())
    return {
        "counts": Findings(db).count(counted & OPEN),
        "mine": Findings(db).total(OPEN & FindingFilter.assigned_to(visit.reviewer.name)),
        "at_risk": at_risk(db, counted),
        "last_run": last,
        "audit": {"incomplete": [*why_incomplete(db, counted, last), *overdue(last, visit.now)]},
    }
