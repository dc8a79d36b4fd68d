"""Choosing the sleeping actions that this run must judge. docs/architecture.md gives the reasons.

Skipping work must never change a verdict, so an action is woken whenever there is doubt.
"""

import logging
from functools import partial

from auditor.evidence.rereads import RereadContext, Rereads
from auditor.guard.denied_records import load_denials
from auditor.model.time import ALWAYS, Period
from auditor.run.session import Session
from auditor.store.runs import Run

log = logging.getLogger(__name__)


def wake_at_start(session: Session) -> None:
    """Wake the actions that are due. Read again for the others, and wake those that differ."""
    schedule, last = session.schedule, session.runs.last_revisit(session.run_id)
    if schedule.is_empty() or last is None or not _follows_on(session, last):
        log.debug("Every active action is to be judged.")
        schedule.wake_all()
        return
    schedule.wake_due(session.now)
    with session.db.transaction():
        schedule.wake(session.dependencies.take_affected())
    rereads = Rereads(session.workspace, session.dependencies, last.started_at)
    for _ in rereads.levels():
        context = partial(RereadContext, rereads=rereads)
        session.sources.fetch(session.workspace, session.progress, context)
    schedule.wake(rereads.unanswered())
    wake_affected(session)
    log.debug("%s actions sleep on, unless matching wakes them.", schedule.count())


def _follows_on(session: Session, last: Run) -> bool:
    """Whether the last run confirmed the sleeping actions, with today's settings and sources."""
    unchanged_since = max(session.runs.settings_stable_since(session.run_id), session.key_since)
    sources = [
        {name: (source.type, source.address, source.serves) for name, source in each.items()}
        for each in (last.sources, session.describe_sources())
    ]
    is_same = unchanged_since <= last.started_at and sources[0] == sources[1]
    return last.summary is not None and last.started_at <= session.now and is_same


def wake_affected(session: Session) -> None:
    """Wake the actions that something this run has read or matched may bear on."""
    schedule, workspace = session.schedule, session.workspace
    if schedule.is_empty() or workspace.coverage.doubts or _any_source_went_back(session):
        schedule.wake_all()
        return
    with session.db.transaction():
        schedule.wake(session.dependencies.take_affected())
    wake_doubted(session)
    # A denial that is new or has changed bears on every action that came after it was asked for.
    if asked_at := session.actions.earliest_awake_denial():
        schedule.wake_during(Period(asked_at - session.policies.reach, ALWAYS.end))


def _any_source_went_back(session: Session) -> bool:
    """Whether an export goes up to an earlier time than it did, so that rules may wait again."""
    last = session.runs.last_revisit(session.run_id)
    assert last
    earlier = {name: source.as_of or last.started_at for name, source in last.sources.items()}
    return any(as_of < earlier[name] for name, as_of in session.workspace.coverage.as_of.items())


def wake_doubted(session: Session) -> None:
    """Wake the actions that rest on something that is worked out anew in each run.

    That is a match that a failed read left in doubt, or a record that is part of a denied action.
    It is called after judging too, so that they are judged again when the doubt is gone.
    """
    schedule, workspace = session.schedule, session.workspace
    for stream, uncertain in workspace.uncertain_matches.items():
        periods = [ALWAYS] if uncertain.unverified else list(uncertain.periods())
        if periods:
            schedule.wake(session.dependencies.seeing_matches_during(stream, periods))
    workspace.denied = load_denials(session.db, workspace, session.policies.rule_policies)
    for stream, denials in workspace.denied.items():
        ids = [id for denial in denials for id in denial.parts]
        schedule.wake_matched_to(each.row for each in workspace.records.lookup(stream, "id", ids))
