"""What becomes of an action that has been judged and is not final: it sleeps, or it retires."""

from auditor.engine.case import Case
from auditor.guard.incidents import rollback_due
from auditor.matching.candidates import find_candidates
from auditor.matching.dependencies import dependencies_of
from auditor.model.dependencies import Sleeper
from auditor.model.errors import BUGS
from auditor.model.findings import Finding
from auditor.run.session import Session


def as_sleeper(session: Session, case: Case, finding: Finding) -> Sleeper | None:
    """None if the next run must judge the action whatever changes."""
    if finding.final or not _rests_on_its_reads(case, finding):
        return None
    if due := rollback_due(case.action.claim):
        case.clock.is_before(due)
    try:
        dependencies = dependencies_of(case, session.workspace)
    except BUGS:  # which its finding reports, if a rule needs that selection
        return None
    if dependencies is None:
        return None
    claim, outdated = case.action.claim, case.rule_policies.outdated
    claims_by = list(session.workspace.claims_consulted.intersection(claim.params.items()))
    return Sleeper(case.action.key, claim.at, case.clock.due, outdated, dependencies, claims_by)


def _rests_on_its_reads(case: Case, finding: Finding) -> bool:
    """Whether the finding can change only with the time or with its dependencies."""
    policy, evidence = case.policy, case.evidence
    if finding.stale or "unknown" in finding.flagged.values():
        return False
    if finding.watch_until <= finding.checked_at:  # each read may be its last
        return False
    facts = case.facts()[0]
    if policy.other_accounts and not facts.live_effects():  # it may turn up in another account
        return False
    as_of = evidence.as_of(*policy.sources.values())
    return as_of == evidence.now or as_of >= facts.on_time.end


def retires(session: Session, case: Case, finding: Finding) -> bool:
    """Whether it is undecided after its watch has ended, and a person has reviewed it as such."""
    results = finding.flagged.values()
    if not finding.reviewed or finding.watch_until > finding.checked_at or "unknown" not in results:
        return False
    if finding.verdict == "FAIL" and (finding.stale or "waiting" in results):
        return False
    # Once it is no longer matched, the records that it may account for would count against others.
    levels = range(case.rule_policies.levels)
    if any(s.uncertain or s.unverified for level in levels for s in find_candidates(case, level)):
        reach = session.policies.reach + session.policies.duplicate_reach
        period = case.action.claim.span.widened(reach)
        return not session.actions.any_unsettled(period, session.now)
    return True
