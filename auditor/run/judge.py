"""Judging actions in bounded batches, each committed as a whole."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from auditor.connectors.base.batching import chunked
from auditor.engine.case import Case
from auditor.engine.judge import judge
from auditor.engine.prefetch import prefetch_for_judging
from auditor.guard.denied_records import load_denials
from auditor.guard.incidents import note_finding
from auditor.model.findings import Action, Finding
from auditor.review.assessor import Assessor
from auditor.review.reopening import carry_over_reviews
from auditor.run.session import Session
from auditor.run.sleep import as_sleeper, retires
from auditor.store.actions import ActionKeys
from auditor.store.reviews import Reviews

_PER_COMMIT = 500  # The server has to wait for each transaction to end.


@dataclass
class Judged:
    agents: set[str] = field(default_factory=set)  # that have reported actions among them
    outdated: int = 0  # under settings that have changed since
    outdated_since: str = "~"  # which sorts after every time

    def note_outdated(self, count: int, since: str) -> None:
        self.outdated += count
        self.outdated_since = min(self.outdated_since, since)


def judge_actions(session: Session, keys: ActionKeys, *, may_sleep: bool = True) -> Judged:
    """Without `may_sleep`, the actions stay awake for the next run."""
    judged, done, workspace = Judged(), 0, session.workspace
    # A bundle's findings are derived again from what each source was like in their run.
    session.runs.save_sources(session.run_id, session.describe_sources())
    workspace.denied = load_denials(session.db, workspace, session.policies.rule_policies)
    assessor = Assessor(session.db, session.settings.catalogue)
    assessor.store_missing()
    for chunk in chunked(keys, _PER_COMMIT):
        with session.db.transaction():
            for batch in session.actions.batches(chunk):
                with workspace.batch([action.key for action in batch]):
                    _follow_up(session, _judge_batch(session, batch), judged, may_sleep)
            assessor.store_missing()
        done += len(chunk)
        session.progress(f"Judging: {done:,} of {len(keys):,} actions")
    return judged


def _follow_up(
    session: Session, saved: list[tuple[Case, Finding]], judged: Judged, may_sleep: bool
) -> None:
    """Put the judged actions to sleep, open their incidents, and count them in `judged`."""
    if may_sleep:
        sleepers = (as_sleeper(session, case, finding) for case, finding in saved)
        session.dependencies.put_to_sleep(filter(None, sleepers))
    for case, finding in saved:
        claim = case.action.claim
        if claim.origin == "agent":
            judged.agents.add(claim.agent)
            note_finding(session.incidents, claim, finding)
        if case.rule_policies.outdated and not finding.final:
            judged.note_outdated(1, finding.acted_at)


def _judge_batch(session: Session, batch: list[Action]) -> list[tuple[Case, Finding]]:
    """Gives the findings that it has saved."""
    keys = [action.key for action in batch]
    earlier, digests = session.findings.previous(keys), session.actions.input_digests(keys)
    cases = {a.key: Case(a, session.policies.rule_policies(a), session.workspace) for a in batch}
    prefetch_for_judging(cases.values())
    judgements, suspected = {}, []
    for key, case in cases.items():
        judgement = judge(case, digests[key], earlier.get(key), session.run_id, session.now)
        if key not in earlier and _is_only_suspected(case, judgement.finding):
            suspected.append(key)
        else:
            judgements[key] = judgement
    session.actions.drop_unjudged(suspected)
    judgements = carry_over_reviews(Reviews(session.db), judgements, earlier)
    for key, judgement in judgements.items():
        if retires(session, cases[key], judgement.finding):
            judgements[key] = replace(judgement, finding=replace(judgement.finding, final=True))
    session.findings.save(judgements, earlier)
    return [(cases[key], judgement.finding) for key, judgement in judgements.items()]


def _is_only_suspected(case: Case, finding: Finding) -> bool:
    """Whether it is a swept record that some claim may account for, and that breaks no limit."""
    if case.action.claim.origin != "sweep" or not case.facts()[0].uncertainty:
        return False
    rules = case.policy.check.rules
    return not any(rules[name].is_constraint for name in finding.broken if name in rules)
