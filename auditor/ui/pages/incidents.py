"""The incidents, and one incident with its reports and the form to resolve it."""

from fastapi import Response

from auditor.guard.decisions import resolve_incident
from auditor.model.errors import UsageError
from auditor.store.filters import FindingFilter
from auditor.store.findings import Findings
from auditor.store.incidents import Incidents
from auditor.store.ledger import Ledger
from auditor.ui.visit import PAGE_SIZE, Notice, Visit


def show_all(visit: Visit) -> Response:
    paging = visit.paging(Incidents(visit.db).count())
    incidents = Incidents(visit.db).all(PAGE_SIZE, paging.offset)
    return visit.render("incidents.html", incidents=incidents, paging=paging)


def show(visit: Visit, status: int = 200) -> Response:
    if not (incident := Incidents(visit.db).get(visit.number("id"))):
        return visit.render("error.html", 404, problem="There is no such incident.")
    name = incident.action_id, incident.agent
    return visit.render(
        "incident.html",
        status,
        incident=incident,
        entries=Ledger(visit.db).of_action(*name),
        finding=next(Findings(visit.db).select(FindingFilter.of_id(*name)), None),
    )


def resolve(visit: Visit) -> Response:
    id, reason = visit.number("id"), visit.text("reason")
    try:
        resolve_incident(visit.db, id, visit.now, visit.signature, reason or None)
    except UsageError as error:
        visit.tell(Notice.not_recorded(error, reason))
        return show(visit, 409)
    return visit.redirect("/incidents", Notice([f"Incident {id} is resolved."]))
