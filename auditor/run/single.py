"""`auditor check`: one action, now."""

from dataclasses import dataclass
from datetime import datetime

from msgspec.structs import replace

from auditor.definition.check import Check
from auditor.engine.case import Case
from auditor.model.claims import MANUAL_PREFIX, NO_AGENT, AgentReport, Claim, Status, digest
from auditor.model.errors import UsageError
from auditor.model.evidence import StoredRecord
from auditor.model.findings import Action
from auditor.model.records import Record
from auditor.run.fold import build_actions
from auditor.run.judge import judge_actions
from auditor.run.match import match_one
from auditor.run.session import Session
from auditor.run.summary import finish_run
from auditor.store.actions import ActionKeys
from auditor.store.filters import FindingFilter
from auditor.store.ledger import Entry
from auditor.store.removals import stored_eraser


@dataclass(frozen=True)
class ManualCheck:
    check: Check
    params: dict[str, str]
    agent: str | None = None
    at: datetime | None = None
    status: Status | None = None

    @property
    def ids(self) -> list[tuple[str, str]]:
        return [(n, self.params[n]) for n in self.check.id_params if n in self.params]

    @property
    def is_claim(self) -> bool:
        """Whether it says anything about the action, beyond which one it is."""
        return bool(self.status or self.at) or len(self.ids) < len(self.params)


def check_one(session: Session, manual: ManualCheck) -> Action:
    erase = stored_eraser(session.db)
    if erase and any(erase(text) != text for text in (*manual.params.values(), manual.agent or "")):
        raise UsageError("that holds text that was erased, so check it with --no-store")
    build_actions(session)
    claim = _as_claim(manual, session.now)
    key = None if manual.is_claim else _reported_action(session, manual)
    if key is None:
        source, found = _find_record(session, claim)
        if found and not manual.is_claim:
            key = _first_agreeing(session, manual, session.actions.matched_to(found.row))
        if found and not claim.timed:
            claim = replace(claim, at=found.record.at, timed=True)
        if found and not manual.agent:
            claim = replace(claim, agent=_owner(session, manual.check, source, found.record))
    with session.db.transaction():
        if key is None:
            key = _store(session, claim)
        session.actions.unpin([key], "auditor check")
    claim = session.actions.get(key).claim
    policy = session.policies.rule_policies(Action(key, claim)).base.policy
    reach = session.policies.reach + policy.duplicate_reach
    match_one(session, key, session.actions.rivals(claim.span.widened(reach)))
    judge_actions(session, [key], may_sleep=False)
    finding_filter = FindingFilter.of_action(claim)
    [finding] = session.findings.select(finding_filter)
    if not finding.stale and all(rule.result != "unknown" for rule in finding.rules):
        session.workspace.coverage.failures.clear()  # they only concerned other actions
    finish_run(session, finding_filter)
    return Action(key, claim)


def _as_claim(manual: ManualCheck, now: datetime) -> Claim:
    ids = manual.ids
    identity = ids[0][1] if ids else digest([manual.params, manual.at])[:16]
    return Claim(
        agent=manual.agent or NO_AGENT,
        action_id=f"{MANUAL_PREFIX}{manual.check.name}:{identity}",
        check=manual.check.name,
        at=manual.at or now,
        timed=manual.at is not None or not ids,
        status=manual.status or ("succeeded" if manual.is_claim else None),
        params=manual.params,
        origin="typed" if manual.is_claim else "look",
    )


def _reported_action(session: Session, manual: ManualCheck) -> int | None:
    """The agent's own claim for this id. Of several, the one that is matched to the record."""
    keys = session.actions.with_param(*manual.ids[0])
    matched_first = sorted(keys, key=lambda key: not session.actions.is_matched(key))
    return _first_agreeing(session, manual, matched_first)


def _first_agreeing(session: Session, manual: ManualCheck, keys: ActionKeys) -> int | None:
    for key in keys:
        claim = session.actions.get(key).claim
        if session.actions.state(claim.agent, claim.action_id).is_frozen:
            continue
        agrees = all(claim.params.get(name, value) == value for name, value in manual.ids[1:])
        if agrees and claim.check == manual.check.name and manual.agent in (None, claim.agent):
            return key
    return None


def _find_record(session: Session, claim: Claim) -> tuple[str, StoredRecord | None]:
    """The record that the claim is about, and its source: the first account that has one."""
    action = Action(0, claim)
    policy = session.policies.rule_policies(action).base.policy
    for source in policy.sources_of(policy.check.primary_role):
        rule_policies = session.policies.rule_policies(action, source)
        while True:
            wants, likeliest = Case(action, rule_policies, session.workspace).find_primary_record()
            if not sum(session.workspace.request(stream, want) for stream, want in wants):
                break
            session.fetch()
        if likeliest:
            return source, likeliest
    return "", None


def _owner(session: Session, check: Check, source: str, record: Record) -> str:
    """The one agent whose footprint contains the record, so that its limits and totals apply."""
    settings = session.settings
    footprints = ((name, settings.policy(name, check).footprint) for name in settings.agents)
    owners = [name for name, of in footprints if source in of and of[source].contains(record)]
    return owners[0] if len(owners) == 1 else NO_AGENT


def _store(session: Session, claim: Claim) -> int:
    if claim.status:
        report = AgentReport(
            agent=claim.agent,
            action_id=claim.action_id,
            at=claim.at,
            status=claim.status,
            check=claim.check,
            params=claim.params,
        )
        session.ledger.append(Entry(report, claim.action_id, session.now, origin="typed"))
    session.actions.reassign(claim.action_id, NO_AGENT, claim.agent)
    session.actions.put(claim)
    return session.actions.key_of(claim)
