"""The sweep: records in an agent's footprint that no claim accounts for."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import chain

from auditor.audit.gathering import ask
from auditor.audit.session import Audit
from auditor.definition.check import Check, Ref
from auditor.definition.footprint import Footprint
from auditor.model.claims import UNREPORTED_PREFIX, Claim
from auditor.model.evidence import HOLDS
from auditor.model.reading import Stream, Want
from auditor.model.records import Record
from auditor.model.time import Period, Periods
from auditor.store.actions import Keys
from auditor.store.records import unheld
from auditor.store.runs import Swept

_DAY = timedelta(days=1)


@dataclass(frozen=True)
class Sweep:
    agent: str
    source: str
    footprint: Footprint
    checks: dict[Stream, Check]  # what to sweep, and the check that judges what is found
    period: Period
    before: Swept


def plan_sweeps(audit: Audit, since: datetime | None) -> list[Sweep]:
    sweeps = []
    for name, agent in sorted(audit.settings.agents.items()):
        for source, raw in agent.footprint.items():
            reported = audit.ledger.span(name)
            usual = min(reported[0], audit.now - _DAY) if reported else audit.now - _DAY
            before = audit.runs.swept(name, source) or Swept(since or usual, None)
            start = since or (before.end - _DAY if before.end else min(before.start, usual))
            # Noted before reading, so that a sweep that fails tonight starts here tomorrow.
            before = Swept(min(before.start, start), before.end)
            audit.runs.save_sweep(name, source, before)
            period = Period(start, audit.now).until(audit.now)
            checks = _sweeping_checks(audit, source)
            sweeps.append(Sweep(name, source, Footprint.parse(raw), checks, period, before))
            for stream in checks:
                ask(audit, stream, Want(period=period))
    return sweeps


def _sweeping_checks(audit: Audit, source: str) -> dict[Stream, Check]:
    serves = audit.settings.sources[source][0].serves
    return {
        Stream(source, type): check
        for check in audit.settings.catalogue.checks.values()
        if check.unreported and (type := check.selections[check.unreported].type) in serves
    }


def sweep(audit: Audit, sweeps: list[Sweep], revisited: Keys) -> tuple[Keys, list[str]]:
    """Open an action for each unreported record. Gives their keys, and what was not swept."""
    if not sweeps:
        return [], []
    # A record that a claim has just lost may be older than tonight's period.
    disturbed = Periods(s.widened(audit.policies.reach) for s in audit.actions.spans(revisited))
    keys: list[int] = []
    unswept = []
    with audit.db.transaction():
        for plan in sweeps:
            spans = Periods([plan.period, *disturbed.within(Period(plan.before.start, audit.now))])
            gaps = []
            for stream, check in plan.checks.items():
                for record in _unclaimed(audit, plan, stream, spans):
                    claim = _stand_in(plan, check, record)
                    if not audit.actions.find(claim.action_id, withdrawn=False):
                        audit.actions.put(claim)
                        keys.append(audit.actions.key_of(claim))
                gaps.append(audit.evidence.gap(stream, Want(period=plan.period)))
                gaps.append(audit.evidence.contested(stream, plan.period))
            if gap := next(filter(None, gaps), None):
                why = "" if plan.source in audit.evidence.coverage.failures else f": {gap.reason}"
                unswept.append(
                    f"The sweep of {plan.source} for {plan.agent}'s unreported actions is"
                    f" incomplete{why}."
                )
            elif plan.period.start <= (plan.before.end or plan.before.start):  # leaving no hole
                audit.runs.save_sweep(plan.agent, plan.source, plan.before._replace(end=audit.now))
    return keys, unswept


def withdraw(audit: Audit) -> None:
    """Take out the findings for records that have been claimed, or are no longer the agent's."""
    evidence = audit.evidence
    with audit.db.transaction():
        for action in chain.from_iterable(audit.actions.batches(audit.actions.unreported())):
            policy, source = audit.policies.terms(action).base.policy, action.claim.source or ""
            selection = policy.check.selections[policy.check.unreported or ""]
            stored = evidence.backing(action.key, selection.name, Stream(source, selection.type))
            if stored is None:
                continue
            footprint = policy.footprint.get(source)
            if holder := evidence.holder(stored.row, HOLDS):
                why = f"the action {holder} accounts for this record"
            elif not footprint or not footprint.holds(stored.record):
                why = f"this record is outside the footprint of {action.claim.agent}"
            else:
                continue
            audit.findings.withdraw(action, f"Withdrawn: {why}.", audit.run_id, audit.now)


def _unclaimed(audit: Audit, plan: Sweep, stream: Stream, spans: Periods) -> Iterator[Record]:
    for span in spans:
        for batch in audit.evidence.records.during(stream, span, unheld(HOLDS)):
            for _, record, _ in batch:
                contested = audit.evidence.contested(stream, Period(record.at, record.at))
                if not record.parent and not contested and plan.footprint.holds(record):
                    yield record


def _stand_in(plan: Sweep, check: Check, record: Record) -> Claim:
    """In place of the claim that never came."""
    id_param = check.selections[check.unreported or ""].named[0][0].operand
    assert isinstance(id_param, Ref)
    return Claim(
        agent=plan.agent,
        action_id=f"{UNREPORTED_PREFIX}{plan.source}:{record.id}",
        check=check.name,
        at=record.at,
        status=None,
        params={id_param.field: record.id},
        origin="sweep",
        source=plan.source,
    )
