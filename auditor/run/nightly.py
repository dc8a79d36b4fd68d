"""`auditor run` and `auditor rejudge`."""

from datetime import datetime

from auditor.matching.matcher import Matcher
from auditor.model.time import format_duration, iso
from auditor.model.values import join_some
from auditor.run.fold import build_actions
from auditor.run.ingest import ClaimFiles, import_claims
from auditor.run.judge import Judged, judge_actions
from auditor.run.match import match_awake
from auditor.run.retention import apply_retention
from auditor.run.session import Session
from auditor.run.summary import finish_run
from auditor.run.sweep import Sweep, plan_sweeps, run_sweeps, withdraw_unreported
from auditor.run.unchecked_repeats import flag_unchecked_repeats
from auditor.run.wake import wake_affected, wake_at_start, wake_doubted
from auditor.store.filters import OPEN, WATCHED, FindingFilter


def run(session: Session, files: ClaimFiles, since: datetime | None = None) -> FindingFilter:
    """Take in claims, revisit all that is not final, and sweep. Gives the findings to show."""
    apply_retention(session)
    import_claims(session, files)
    flag_unchecked_repeats(session)
    build_actions(session)
    sweeps = plan_sweeps(session, since)
    if session.full:
        session.schedule.wake_all()
    wake_at_start(session)
    judged = _revisit(session, sweeps)
    _note_outdated(session, judged)
    _note_unswept(session, judged)
    _note_silence(session)
    session.summary.open_incidents = session.incidents.count_open()
    session.summary.pending_escalations = session.admissions.count_pending()
    shown = FindingFilter.judged_in(session.run_id) | WATCHED | OPEN
    return finish_run(session, shown | session.mentioned.filter)


def rejudge(session: Session, since: datetime, reason: str) -> FindingFilter:
    build_actions(session)
    with session.db.transaction():
        keys = session.actions.since(since)
        session.actions.unpin(keys, reason)
    session.schedule.wake_all()
    _revisit(session, [])
    note = f"Actions rejudged under today's checks and settings: {len(keys):,}."
    session.summary.notes.append(note)
    return finish_run(session, FindingFilter.judged_in(session.run_id))


def _revisit(session: Session, sweeps: list[Sweep]) -> Judged:
    """Match, sweep and judge the actions that are awake, waking others as need be."""
    while True:
        matcher = match_awake(session)
        withdraw_unreported(session)
        asleep = session.schedule.count()
        unreported, gaps = run_sweeps(session, sweeps, session.actions.awake())
        if unreported:
            Matcher(session.match_context, unreported).match_once()
        wake_affected(session)
        # What was read for an unreported record may be a record that some claim lacked.
        if session.schedule.count() == asleep and not (unreported and matcher.candidates_changed()):
            break
    session.summary.gaps += gaps
    session.unswept = bool(gaps)
    outdated, since = session.schedule.outdated()
    judged = judge_actions(session, session.actions.awake())
    wake_doubted(session)
    if since:
        judged.note_outdated(outdated, since)
    return judged


def _note_outdated(session: Session, judged: Judged) -> None:
    # Final findings are mentioned once, on the night that the settings change.
    if session.runs.changed_settings(session.runs.last_nightly(), session.run_id):
        for agent, check, pins, count, since in session.findings.final_policies():
            if session.policies.rule_policies_of(agent, check, pins).outdated:
                judged.note_outdated(count, since)
    if judged.outdated:
        session.summary.notes.append(
            f"Findings that keep earlier settings: {judged.outdated:,}. To apply today's, run:"
            f" auditor rejudge --since {judged.outdated_since} --reason TEXT"
        )


def _note_unswept(session: Session, judged: Judged) -> None:
    agents = session.settings.agents
    swept = {name for name, agent in agents.items() if agent.footprint}
    if unswept := {*judged.agents, *session.schedule.agents(), *agents} - swept:
        names = join_some(sorted(unswept), 5)
        session.summary.notes.append(
            f"No footprint is set for {names}, so there was no sweep for unreported actions, and"
            " everyone's records count towards duplicates and totals."
        )


def _note_silence(session: Session) -> None:
    for name, agent in session.settings.agents.items():
        if agent.expect_every is None:
            continue
        reported = session.ledger.span(name)
        if not reported or session.now - reported[1] > agent.expect_every:
            silence = f"since {iso(reported[1])}" if reported else "yet"
            session.summary.gaps.append(
                f"The agent {name} has reported nothing {silence}, and a report is expected"
                f" every {format_duration(agent.expect_every)}."
            )
