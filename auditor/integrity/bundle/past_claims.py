"""Putting a bundle's claims back as they were at the time of a run."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain

from msgspec.structs import replace

from auditor.claims.builder import claim_of, under_settings
from auditor.integrity.bundle.past_policies import PastPolicies
from auditor.model.claims import Claim
from auditor.model.findings import Action
from auditor.store.actions import Actions
from auditor.store.admissions import Admissions
from auditor.store.database import Database
from auditor.store.ledger import Entry, Ledger
from auditor.store.past_actions import PastActions
from auditor.store.runs import Run


class PastClaims:
    """It rewrites the bundle's scratch database, with which its temporary tables go too."""

    def __init__(self, db: Database, policies: PastPolicies) -> None:
        self._db, self._policies = db, policies
        self._actions, self._ledger = Actions(db), Ledger(db)
        self._past = PastActions(db)
        self._last_processed = self._past.last_processed()
        stored = chain.from_iterable(self._actions.batches(self._past.not_frozen()))
        self.problems = [problem for action in stored for problem in self._check(action)]
        self._past.set_aside()

    def restore_frozen_matches(self) -> None:
        self._past.restore_frozen_matches()

    def _check(self, action: Action) -> Iterator[str]:
        """A reader sees both the stored claim and the reports that it was made from."""
        claim = action.claim
        if claim.origin in ("agent", "said"):
            entries = self._ledger.of_action(claim.action_id, claim.agent)
            # Only the reports that came after the bundle's last run may have been left out.
            ids = sorted({max(entry.id, self._last_processed) for entry in entries}, reverse=True)
            built = (self._build(action, [e for e in entries if e.id <= last]) for last in ids)
            agrees = any(each and _content(each) == _content(claim) for each in built)
        elif claim.origin == "typed" and claim.status:
            reports = self._past.manual_reports(claim)
            agrees = any((r.status, r.params) == (claim.status, claim.params) for r in reports)
        else:
            agrees = claim.status is None
        if not agrees:
            yield f"The claim {claim.action_id} is not what its reports say."

    def as_known_to(self, run: Run, judged: Collection[int]) -> None:
        """Leave only the actions that the run knew of, each with the claim that it had then."""
        reported_again = self._past.keep_known_to(run, judged)
        for action in chain.from_iterable(self._actions.batches(reported_again)):
            if action.claim.origin in ("agent", "said") or action.key not in judged:
                self._past.put_claim(action.key, self._claim_as_of(action, run))

    def _claim_as_of(self, action: Action, run: Run) -> Claim | None:
        stored = action.claim
        if stored.origin == "typed":
            report = self._past.manual_reports(stored, run.taken)[-1]
            return replace(stored, at=report.at, status=report.status, params=report.params)
        entries = self._ledger.of_action(stored.action_id, stored.agent)
        return self._build(action, [entry for entry in entries if entry.id <= run.taken])

    def _build(self, action: Action, entries: Sequence[Entry]) -> Claim | None:
        """Build a claim from these reports, under the settings that built the stored claim."""
        stored = action.claim
        admission = Admissions(self._db).get(stored.agent, stored.action_id)
        escalation = admission if admission and admission.state != "allowed" else None
        claim = claim_of(entries, escalation) if entries else None
        if claim is None:
            return None
        if stored.made_with:
            check = self._policies.rule_policies(action).base.policy.check
            claim = under_settings(claim, entries, escalation, check, stored.made_with)
        return replace(claim, denial_lifted_at=stored.denial_lifted_at)


def _content(claim: Claim) -> tuple[object, ...]:
    return claim.check, claim.at, claim.status, claim.params, claim.rollback
