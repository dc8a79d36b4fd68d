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
from auditor.ui.filters import choices, filter_values, queue_filter, start_of_passes
from auditor.ui.pages.finding import address_of
from auditor.ui.pages.review import form_values
from auditor.ui.visit import PAGE_SIZE, Notice, Paging, Visit, sentence

_NO_FILTERS = ("review", "page")


def show(visit: Visit) -> Response:
    db, number = visit.db, max(1, visit.number("page"))
    page, notes, start, status = QueuePage([], 0), [], None, 200
    try:
        chosen = queue_filter(db, visit.given, visit.now)
        start = start_of_passes(db, visit.given, visit.now)
        page = queue_page(db, chosen, PAGE_SIZE, Paging(number, 0).offset)
        if not page.total:
            notes = list(misspelt_names(filter_values(visit.given), db))
    except UsageError as error:
        notes, status = [sentence(error)], 400
    paging = visit.paging(page.total)
    if page.total and paging.number != number:
        return visit.redirect("/" + visit.with_query(page=paging.number))
    is_filtered = any(text for name, text in visit.given.multi_items() if name not in _NO_FILTERS)
    counted, last = without_mistyped_checks(db, FindingFilter()), Runs(db).last_nightly()
    return visit.render(
        "queue.html",
        status,
        items=page.items,
        key_of=Actions(db).key_of,
        paging=paging,
        notes=notes,
        start=start,
        is_refused=status != 200,
        choices=choices(db) | {"severity": SEVERITIES},
        form=form_values(visit),
        is_filtered=is_filtered,
        last_run=last,
        audit={"incomplete": [*why_incomplete(db, counted, last), *overdue(last, visit.now)]},
        # Beside a filtered list, they would be taken for that list's own.
        figures=None if is_filtered or number > 1 else _figures(visit, counted),
    )


def open_next(visit: Visit) -> Response:
    """Open what follows a finding, which may have left its place in the queue by now."""
    query, place = visit.given.get("queue", ""), visit.number("place")
    chosen = queue_filter(visit.db, QueryParams(query), visit.now)
    items = queue_page(visit.db, chosen, 2, place).items
    left = visit.given.get("id", ""), visit.given.get("agent", "")
    for step, item in enumerate(items):
        if left not in (finding.name for finding in (item.finding, *item.related)):
            return visit.redirect(address_of(item.finding, query, place + step))
    earlier = visit.site.notices.get(visit.reviewer, Notice([]))
    return visit.redirect(f"/?{query}", Notice([*earlier.lines, "That was the last of this list."]))


def _figures(visit: Visit, counted: FindingFilter) -> dict[str, Any]:
    """The figures of the whole queue."""
    findings = Findings(visit.db)
    return {
        "counts": findings.count(counted & OPEN),
        "mine": findings.total(OPEN & FindingFilter.assigned_to(visit.reviewer.name)),
        "at_risk": at_risk(visit.db, counted),
    }
