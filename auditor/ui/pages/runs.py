"""The runs, each with what it could not do."""

from fastapi import Response

from auditor.model.time import Period
from auditor.reports import gaps
from auditor.store.runs import Runs
from auditor.ui.visit import PAGE_SIZE, Visit


def show(visit: Visit) -> Response:
    paging = visit.paging(Runs(visit.db).count())
    runs = Runs(visit.db).latest(PAGE_SIZE, paging.offset)
    missed = []
    if runs:
        end = visit.now if paging.number == 1 else runs[0].started_at
        found = gaps.of_runs(visit.db, Period(runs[-1].started_at, end), visit.now)
        missed = [gap.text for gap in found if gap.kind == "No run"]
    return visit.render("runs.html", runs=runs, paging=paging, missed=missed)
