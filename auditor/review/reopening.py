"""Whether a review still applies after its action has been judged again."""

from collections.abc import Mapping

from msgspec.structs import replace

from auditor.model.findings import Decision, Finding, Judgement
from auditor.review.new_evidence import has_new_evidence
from auditor.store.reviews import Reviews


def carry_over_reviews(
    reviews: Reviews, judgements: Mapping[int, Judgement], earlier: Mapping[int, Judgement]
) -> dict[int, Judgement]:
    """Give each new finding its assignee and the state of its review.

    The mappings are keyed by action.
    """
    carried = dict(judgements)
    for key in judgements.keys() & earlier.keys():
        finding, before = judgements[key].finding, earlier[key].finding
        if before.review or before.assignee:
            state = _next_state(reviews, key, finding, before.review)
            unresolved = before.unresolved and state == "confirmed"
            finding = replace(
                finding, review=state, unresolved=unresolved, assignee=before.assignee
            )
            carried[key] = replace(judgements[key], finding=finding)
    return carried


def _next_state(
    reviews: Reviews, key: int, finding: Finding, state: Decision | None
) -> Decision | None:
    if state in (None, "void"):
        return state
    if finding.verdict == "PASS":  # The reviewed fault is over, so a later one starts unreviewed.
        return None
    if state == "reopened" or _has_unreviewed_fault(reviews, key, finding):
        return "reopened"
    return state


def _has_unreviewed_fault(reviews: Reviews, key: int, finding: Finding) -> bool:
    reviewed = reviews.broken_when_reviewed(key)
    return any(
        rule.rule not in reviewed or has_new_evidence(rule, reviewed[rule.rule])
        for rule in finding.rules
        if rule.result == "broken"
    )
