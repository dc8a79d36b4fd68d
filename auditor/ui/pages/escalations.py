"""The actions that the guard holds, with approve and deny."""

from typing import Literal

from fastapi import Response
from starlette.datastructures import QueryParams

from auditor.guard.decisions import decide_escalation
from auditor.model.errors import UsageError
from auditor.store.admissions import Admissions
from auditor.store.ledger import Ledger
from auditor.ui.visit import PAGE_SIZE, Notice, Visit

_STATES: dict[str, Literal["approved", "denied"]] = {"approve": "approved", "deny": "denied"}


def show(visit: Visit, status: int = 200) -> Response:
    admissions, ledger = Admissions(visit.db), Ledger(visit.db)
    paging = visit.paging(admissions.count_escalated())
    escalations = [
        (each, ledger.of_action(each.action_id, each.agent)[0])
        for each in admissions.waiting_first(PAGE_SIZE, paging.offset)
    ]
    return visit.render("escalations.html", status, escalations=escalations, paging=paging)


def decide(visit: Visit) -> Response:
    """The action is named in one encoded value, as a form would alter line breaks in an id."""
    if not (state := _STATES.get(visit.text("decision"))):
        raise UsageError("choose approve or deny")
    name, reason = QueryParams(visit.given.get("action", "")), visit.text("reason")
    id, agent = name.get("id", ""), name.get("agent", "")
    try:
        decide_escalation(visit.db, id, agent, state, visit.now, visit.signature, reason or None)
    except UsageError as error:
        visit.tell(Notice.not_recorded(error, reason))
        return show(visit, 409)
    return visit.redirect("/escalations", Notice([f"The action {id} is {state}."]))
