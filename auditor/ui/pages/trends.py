"""The failure rate by week, against the period before, and by a field."""

from fastapi import Response

from auditor.model.errors import UsageError
from auditor.model.typed_times import parse_period
from auditor.reports.trends import trends
from auditor.review.misspelt_names import misspelt_names
from auditor.review.selection import selection
from auditor.rows import field_name
from auditor.ui.filters import choices, filter_values
from auditor.ui.visit import Visit, sentence


def show(visit: Visit) -> Response:
    db, found, notes = visit.db, None, []
    by = field_name(visit.text("by")) if visit.text("by") else None
    try:
        given = filter_values(visit.given)
        values = {name: given[name] for name in ("agent", "check", "field")}
        period = parse_period(visit.given, visit.now)
        found = trends(db, selection(values), *period, visit.now, by)
        if not found.weeks:
            notes = list(misspelt_names(values, db, by))
    except UsageError as error:
        notes = [sentence(error)]
    status = 200 if found else 400
    return visit.render("trends.html", status, trends=found, notes=notes, choices=choices(db))
