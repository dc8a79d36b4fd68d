"""The sweep, which finds records in an agent's footprint that no claim accounts for."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import chain

from auditor.definition.check import Check
from auditor.definition.footprint import Footprint
from auditor.model.claims import UNREPORTED_PREFIX, Claim
from auditor.model.evidence import MatchKind
from auditor.model.findings import Action
from auditor.model.reading import Stream, Want
from auditor.model.records import Record
from auditor.model.time import Period, Periods
from auditor.model.values import Unknown, members
from auditor.run.session import Session
from auditor.store.actions import ActionKeys
from auditor.store.pruned import Pruned
from auditor.store.runs import SweepProgress

_DAY = timedelta(days=1)


@dataclass(frozen=True)
class Sweep:
    """Of one source, for one agent."""

    agent: str
    source: str
    footprint: Footprint
    checks: dict[Stream, Check]  # what to sweep, and the check that judges what is found
    period: Period
    earlier: SweepProgress


def plan_sweeps(session: Session, since: datetime | None) -> list[Sweep]:
    """It also queues their reads, so that those are made together with the actions' own."""
    sweeps = []
    for name, agent in sorted(session.settings.agents.items()):
        for source, raw in agent.footprint.items():
            usual = min(session.ledger.history_start(name, session.now), session.now - _DAY)
            earlier = session.runs.swept(name, source) or SweepProgress(since or usual, None)
            start = since or (earlier.end - _DAY if earlier.end else min(earlier.start, usual))
            # This is saved before reading, so that a sweep that fails starts here again next time.
            earlier = SweepProgress(min(earlier.start, start), earlier.end)
            session.runs.save_sweep(name, source, earlier)
            period = Period(start, session.now).until(session.now)
            checks = _sweeping_checks(session, name, source)
            sweeps.append(Sweep(name, source, Footprint.parse(raw), checks, period, earlier))
            for stream in checks:
                session.workspace.request(stream, Want(period=period))
    # A record goes to the agent whose footprint contains it most surely, and then by name.
    return sorted(sweeps, key=lambda sweep: sweep.footprint.precedence)


def _sweeping_checks(session: Session, agent: str, source: str) -> dict[Stream, Check]:
    vendor, checks = session.settings.sources[source][0], session.settings.catalogue.checks.values()
    # Where a source only mirrors another's records, those are swept at the other.
    mirrored = set(vendor.fallback_roles) - {
        role
        for check in checks
        for role in check.roles
        if source in session.settings.policy(agent, check).sources_of(role)
    }
    return {
        Stream(source, check.primary.type): check
        for check in checks
        if check.primary and check.unreported and check.primary.type in vendor.serves
        if check.primary_role not in mirrored
    }


def run_sweeps(
    session: Session, sweeps: list[Sweep], revisited: ActionKeys
) -> tuple[ActionKeys, list[str]]:
    """Add an action for each unreported record. Gives their keys, and what was not swept."""
    if not sweeps:
        return [], []
    # A record that a claim has just lost may be older than this run's period.
    disturbed = Periods(s.widened(session.policies.reach) for s in session.actions.spans(revisited))
    keys: list[int] = []
    with session.db.transaction():
        problems = [_run_sweep(session, sweep, disturbed, keys) for sweep in sweeps]
    return keys, list(filter(None, problems))


def _run_sweep(session: Session, sweep: Sweep, disturbed: Periods, keys: list[int]) -> str | None:
    """It adds its actions to `keys`, and says so if it was incomplete."""
    workspace, earlier = session.workspace, sweep.earlier
    incomplete = f"The sweep of {sweep.source} for {sweep.agent}'s unreported actions is incomplete"
    if sweep.source in workspace.coverage.doubts:
        return f"{incomplete}."
    disturbed = Periods([*disturbed, *_changed_before(session, sweep)])
    periods = Periods([sweep.period, *disturbed.within(Period(earlier.start, session.now))])
    gaps: list[Unknown | None] = []
    uncertain: set[Unknown] = set()  # such a record is swept again when its claim is revisited
    for stream, check in sweep.checks.items():
        for record in _unclaimed(session, sweep, stream, periods):
            if why := workspace.uncertain_match(stream, record):
                uncertain.add(why)
                # It is judged all the same, as it may break a limit whoever accounts for it.
                if why.cause not in ("failed", "lag") and sweep.footprint.surely_contains(record):
                    keys += _add_action(session, sweep, check, record)
            elif why := sweep.footprint.doubt(record):
                gaps.append(why)
            else:
                keys += _add_action(session, sweep, check, record)
        gaps.append(workspace.gap(stream, Want(period=sweep.period)))
    # What a source has yet to list is caught by the next sweep, which overlaps this one.
    gap = next((gap for gap in gaps if gap and gap.cause != "lag"), None)
    leaves_no_hole = sweep.period.start <= (earlier.end or earlier.start)
    if not gap and leaves_no_hole:
        progress = earlier._replace(end=workspace.as_of(sweep.source))
        session.runs.save_sweep(sweep.agent, sweep.source, progress)
    cause = gap or min(uncertain, key=lambda why: why.reason, default=None)
    if cause is None:
        return None
    is_said_elsewhere = sweep.source in workspace.coverage.failures
    return f"{incomplete}." if is_said_elsewhere else f"{incomplete}: {cause.reason}."


def _changed_before(session: Session, sweep: Sweep) -> Iterator[Period]:
    """The times of older, unclaimed records that have appeared or changed since the last run."""
    last, earliest = session.runs.last_nightly(), session.actions.earliest_active()
    if last and earliest:
        older = Period(earliest - session.policies.reach, sweep.period.start)
        for stream in sweep.checks:
            times = session.workspace.records.unclaimed_changes(stream, older, last.started_at)
            yield from (Period(time, time) for time in times)


def _unclaimed(session: Session, sweep: Sweep, stream: Stream, spans: Periods) -> Iterator[Record]:
    records = session.workspace.records
    for span in spans:
        for stored in chain.from_iterable(records.during(stream, span, MatchKind.EXCLUSIVE)):
            record = stored.record
            if record.needs_report() and not record.removal() and sweep.footprint.contains(record):
                yield record


def _add_action(session: Session, sweep: Sweep, check: Check, record: Record) -> ActionKeys:
    """Its claim stands in for the one that never came."""
    action_id = f"{UNREPORTED_PREFIX}{sweep.source}:{record.id}"
    if session.actions.find(action_id, withdrawn=False):
        return []
    stream = session.workspace.records.stream_id(Stream(sweep.source, type(record)))
    if Pruned(session.db).has_record(stream, record.id):
        return []
    values = {name: members(getattr(record, field)) for name, field in check.unreported.items()}
    claim = Claim(
        agent=sweep.agent,
        action_id=action_id,
        check=check.name,
        at=record.at,
        status=None,
        params={name: v[0] for name, v in values.items() if v and isinstance(v[0], str)},
        origin="sweep",
        source=sweep.source,
        record=record.id,
    )
    session.actions.put(claim)
    return [session.actions.key_of(claim)]


def withdraw_unreported(session: Session) -> None:
    """Withdraw the findings for records that have turned out not to be unreported actions."""
    with session.db.transaction():
        for action in chain.from_iterable(session.actions.batches(session.actions.unreported())):
            if why := _why_withdrawn(session, action):
                session.findings.withdraw(action, f"Withdrawn: {why}.", session.run_id, session.now)


def _why_withdrawn(session: Session, action: Action) -> str | None:
    policy, source = session.policies.rule_policies(action).base.policy, action.claim.source or ""
    primary, workspace = policy.check.primary, session.workspace
    assert primary
    stored = workspace.matched_record(action.key, primary.name, Stream(source, primary.type))
    if stored is None:
        return None
    record, footprint = stored.record, policy.footprint.get(source)
    if other := workspace.matched_action(stored.row, MatchKind.EXCLUSIVE):
        return f"the action {other} accounts for this record"
    if not footprint or not footprint.contains(record):
        return f"this record is outside the footprint of {action.claim.agent}"
    # A record in an unknown state may need its report after all.
    if not record.needs_report() and not isinstance(record.state, Unknown):
        return f"no report is due for the {record.describe()}"
    return None
