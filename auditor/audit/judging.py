"""Judging actions in bounded batches, each committed as a whole."""

from dataclasses import dataclass, field

from auditor.audit.session import Audit
from auditor.engine.case import Case
from auditor.engine.judge import judge
from auditor.engine.together import prepare_to_judge
from auditor.guard.patterns import note_finding
from auditor.store.actions import Keys
from auditor.store.runs import Source


@dataclass
class Judged:
    agents: set[str] = field(default_factory=set)  # that have reported actions among them
    outdated: int = 0  # under settings that have changed since
    outdated_since: str = "~"

    def note_outdated(self, count: int, since: str) -> None:
        self.outdated += count
        self.outdated_since = min(self.outdated_since, since)


def judge_actions(audit: Audit, keys: Keys) -> Judged:
    judged, done, behind = Judged(), 0, audit.evidence.coverage.as_of
    sources = {
        name: Source(o.type, o.base_url, tuple(t.type_name for t in v.serves), behind.get(name))
        for name, (v, o) in audit.settings.sources.items()
    }
    audit.runs.know(audit.run_id, sources)
    for batch in audit.actions.batches(keys):
        batch_keys = [action.key for action in batch]
        with audit.db.transaction(), audit.evidence.batch(batch_keys):
            earlier, bases = audit.findings.previous(batch_keys), audit.actions.bases(batch_keys)
            cases = [Case(a, audit.policies.terms(a), audit.evidence) for a in batch]
            prepare_to_judge(cases)
            judgements = {
                key: judge(case, bases[key], earlier.get(key), audit.run_id, audit.now)
                for key, case in zip(batch_keys, cases, strict=True)
            }
            audit.findings.save(judgements, earlier)
            for case, judgement in zip(cases, judgements.values(), strict=True):
                claim, finding = case.action.claim, judgement.finding
                if claim.origin == "agent":
                    judged.agents.add(claim.agent)
                    note_finding(audit.incidents, claim, finding)
                if case.terms.outdated and not finding.final:
                    judged.note_outdated(1, finding.acted_at)
        done += len(batch)
        audit.progress(f"Judging: {done:,} of {len(keys):,} actions")
    return judged
