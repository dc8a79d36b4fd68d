"""One finding's whole story, with the form to decide on it."""

from fastapi import Response

from auditor.model.errors import UsageError
from auditor.model.findings import Action, Finding
from auditor.reports.action_detail import ActionDetailReader
from auditor.reports.queue import MOST_RELATED
from auditor.review.lookup import NoFindingError, find_action
from auditor.store.admissions import Admissions
from auditor.store.filters import FindingFilter
from auditor.store.findings import Findings
from auditor.ui.pages.review import form_values
from auditor.ui.visit import Visit, address, sentence


def address_of(finding: Finding, queue: str = "", place: int | None = None) -> str:
    """`queue` is the query of the list that it was opened from, and `place` is its index there."""
    return address("/finding", id=finding.action_id, agent=finding.agent, queue=queue, place=place)


def show(visit: Visit) -> Response:
    name = visit.given.get("id", "")
    try:
        action = find_action(visit.db, name, visit.given.getlist("agent"))
    except NoFindingError:
        problem = f"There is no finding for {name!r}. Search for it in the queue."
        return visit.render("error.html", 404, problem=problem)
    except UsageError as error:
        return visit.render("error.html", 404, problem=sentence(error))
    detail = ActionDetailReader(visit.db, with_command=False).read(action)
    return visit.render(
        "finding.html",
        detail=detail,
        key=action.key,
        in_conversation=_in_conversation(visit, action, detail.finding),
        admission=Admissions(visit.db).get(action.claim.agent, action.claim.action_id),
        form=form_values(visit),
    )


def _in_conversation(visit: Visit, action: Action, finding: Finding | None) -> list[Finding]:
    """The first few other findings of its conversation."""
    if not finding or not finding.conversation:
        return []
    same = FindingFilter.among("conversation", [finding.conversation])
    same &= FindingFilter.among("agent", [finding.agent])
    others = Findings(visit.db).select(same & ~FindingFilter.of_action(action.claim), MOST_RELATED)
    return sorted(others, key=lambda other: other.acted_at)
