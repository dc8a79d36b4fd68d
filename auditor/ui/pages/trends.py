"""The failure rate by week, against the period before, and by a field."""

from datetime import datetime, timedelta
from urllib.parse import urlencode

from fastapi import Response

from auditor.model.errors import UsageError
from auditor.model.time import iso
from auditor.model.typed_times import parse_period
from auditor.render.chart import rate_line
from auditor.reports.trends import trends
from auditor.review.misspelt_names import misspelt_names
from auditor.review.selection import selection
from auditor.rows import field_name
from auditor.ui.filters import choices, filter_values, start_of_reading
from auditor.ui.visit import Visit, sentence

_WEEK = timedelta(weeks=1)


def show(visit: Visit) -> Response:
    db, found, notes, start = visit.db, None, [], None
    by = field_name(visit.text("by")) if visit.text("by") else None
    try:
        given = filter_values(visit.given)
        values = {name: given[name] for name in ("agent", "check", "field")}
        since, until = parse_period(visit.given, visit.now)
        if values["field"] or by not in (None, "agent", "check"):
            start = start_of_reading(db, visit.given, visit.now)
        found = trends(db, selection(values), since or start, until, visit.now, by)
        if not found.weeks or (by and not any(rate.value for rate in found.values)):
            notes = list(misspelt_names(values, db, by))
    except UsageError as error:
        notes = [sentence(error)]
    return visit.render(
        "trends.html",
        200 if found else 400,
        trends=found,
        line=found and rate_line(found.weeks),
        notes=notes,
        start=start,
        choices=choices(db),
        fails_of_week=lambda week: _fails(visit, since=week.start, until=week.start + _WEEK),
        fails_with_value=lambda rate: _fails_with(visit, by or "", rate.value, start),
    )


def _fails_with(visit: Visit, by: str, value: str, start: datetime | None) -> str:
    if by in ("agent", "check"):
        return _fails(visit, **{by: value})
    fails = _fails(visit, since=iso(start)) if start else _fails(visit)
    return f"{fails}&{urlencode({'field': f'{by}={value}'})}"


def _fails(visit: Visit, **filters: object) -> str:
    """The address of the FAILs behind a rate."""
    return "/" + visit.with_query(by=None, all_time=None, review="all", verdict="FAIL", **filters)
