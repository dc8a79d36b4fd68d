"""Turning the ledger's new rows, from files and from the server, into actions and incidents."""

from functools import cache

from msgspec.structs import replace

from auditor.claims.builder import claim_of, under_settings
from auditor.guard.denials import Denials
from auditor.guard.incidents import IncidentDetector, is_notable
from auditor.model.claims import Claim, ClaimSettings
from auditor.model.time import Period, Periods
from auditor.run.session import Session
from auditor.store.admissions import Admission
from auditor.store.ledger import Entry
from auditor.store.stored_claims import StoredClaims


def build_actions(session: Session) -> None:
    """If the run is killed part-way, the next run repeats all of this with the same result."""
    rows, reach = session.ledger.unprocessed(), session.policies.reach
    detector = IncidentDetector(session.ledger, session.incidents, session.settings.guard)
    field_map, stored = session.settings.field_map, StoredClaims(session.db)
    denials = Denials(session.admissions, session.ledger, field_map)
    to_rebuild = session.admissions.changed()
    to_rebuild += stored.remapped(session.run_id) + stored.outdated(session.run_id)
    affected = Periods()

    @cache
    def settings_for(agent: str, check: str) -> ClaimSettings:
        policy = session.settings.policy(agent, field_map.checks[check])
        return ClaimSettings(policy.report_lag, field_map.uses(check))

    def build_claim(entries: list[Entry], escalation: Admission | None) -> Claim | None:
        claim = claim_of(entries, escalation)
        if claim and (check := field_map.checks.get(claim.check)):
            settings = settings_for(claim.agent, claim.check)
            claim = under_settings(claim, entries, escalation, check, settings)
        if claim and claim.denied_at and escalation:
            claim = replace(claim, denial_lifted_at=denials.lifted_at(escalation))
        return claim

    for batch in session.ledger.changed_actions(rows, to_rebuild):
        with session.db.transaction():
            actions = [(entries[0].report.agent, entries[0].report.action_id) for entries in batch]
            escalations, claims = session.admissions.take(actions), []
            for action, entries in zip(actions, batch, strict=True):
                claim = build_claim(entries, escalations.get(action))
                new_entries = [entry for entry in entries if entry.id in rows]
                if claim and (new_entries or not stored.has(claim)):
                    claims.append((claim, entries))
                    times = [entry.report.at for entry in entries]
                    affected.add(Period(min(times), max(times)).widened(reach))
                for entry in new_entries:  # The server has already examined the rows it received.
                    if entry.place and is_notable(entry.report):
                        detector.examine(entry)
            session.actions.put_reported(claims)
            session.schedule.wake_consulting(claim for claim, _ in claims)
    with session.db.transaction():
        # A new claim may outrank a neighbour for its record, or account for its duplicate.
        session.actions.reopen(affected)
        # A duplicate may be further off. A new claim can only clear that FAIL, while a claim that
        # was made void can bring the FAIL back.
        further = session.policies.duplicate_reach
        session.actions.reopen(Periods(p.widened(further) for p in affected), only_failed=True)
        voided = Periods(span.widened(reach + further) for span in session.actions.take_voided())
        session.actions.reopen(voided)
        for period in voided:
            session.schedule.wake_during(period)
        session.ledger.mark_processed(rows)
