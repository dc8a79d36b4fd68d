"""The overview: figures for each agent and check, changed verdicts, and warnings."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from msgspec import Struct

from auditor.model.impact import AtRisk
from auditor.model.time import format_duration, iso
from auditor.model.values import counted
from auditor.reports.at_risk import added, at_risk_by_agent
from auditor.store import statistics
from auditor.store.actions import Actions
from auditor.store.admissions import Admissions
from auditor.store.database import Database
from auditor.store.filters import FOUND_NOTHING, STALE, UNREVIEWED, VOID, FindingFilter
from auditor.store.findings import Findings
from auditor.store.incidents import Incidents
from auditor.store.runs import Run, Runs
from auditor.store.statistics import AgentFigures, ChangedVerdict

_OVERDUE = timedelta(hours=26)  # for a nightly run
_MOST_TOLD = 3  # open incidents


class Overview(Struct, kw_only=True):
    complete: bool
    incomplete: list[str]  # the causes, which are also the first warnings
    last_run: str | None
    warnings: list[str]
    at_risk: AtRisk
    groups: list[AgentFigures]
    flipped: list[ChangedVerdict]


def without_mistyped_checks(db: Database, chosen: FindingFilter) -> FindingFilter:
    """Leave out the manual checks that found no record."""
    if any(Findings(db).select(FOUND_NOTHING, 1)):
        return chosen & ~FOUND_NOTHING
    return chosen  # the usual case, in which figures come from an index alone


def overview(db: Database, chosen: FindingFilter, now: datetime, limit: int | None) -> Overview:
    """New findings and changed verdicts are counted from the end of the last run but one."""
    chosen = without_mistyped_checks(db, Findings(db).listed(chosen))
    runs = Runs(db).finished_nightly(2)
    last = runs[0] if runs else None
    since_run = runs[1].id + 1 if len(runs) > 1 else 0
    groups = statistics.by_agent(db, chosen & ~VOID, since_run)
    money = at_risk_by_agent(db, chosen)
    for group in groups:
        group.at_risk = money.get((group.agent, group.check), group.at_risk)
        group.at_stake = group.at_risk.total
    incomplete = list(why_incomplete(db, chosen, last))
    return Overview(
        complete=not incomplete,
        incomplete=incomplete,
        at_risk=added(money.values()),
        groups=groups,
        flipped=statistics.changed_verdicts(db, chosen, since_run, limit),
        last_run=last and iso(last.started_at),
        warnings=[*incomplete, *_warnings(db, last, now)],
    )


def why_incomplete(db: Database, chosen: FindingFilter, last: Run | None) -> Iterator[str]:
    findings, unreviewed = Findings(db), chosen & UNREVIEWED
    unknown = unreviewed & FindingFilter.with_verdict("UNKNOWN")
    if number := findings.total(unknown):
        cause = findings.commonest_headline(unknown)
        why = cause if number == 1 else f"Most often: {cause}"
        yield f"{counted(number, 'action')} could not be checked (UNKNOWN). {why}"
    if stale := findings.total(unreviewed & STALE):
        yield f"Findings that rest on an earlier reading, as the latest failed: {stale:,}."
    if last is None or last.summary is None:
        yield "No run has finished, so nothing here is complete."
    else:
        yield from (f"The last run was incomplete: {gap}" for gap in last.summary.gaps)
        if rejected := last.summary.rejected_rows:
            yield f"Rows that the last run rejected: {rejected:,}; see `auditor runs`."
    if unjudged := Actions(db).unjudged():
        yield f"Actions not judged yet, as a run has not finished: {unjudged:,}."


def overdue(last: Run | None, now: datetime) -> Iterator[str]:
    if last and (age := now - last.started_at) > _OVERDUE:
        yield f"The last run was {format_duration(age)} ago, so nothing since has been audited."


def _warnings(db: Database, last: Run | None, now: datetime) -> Iterator[str]:
    yield from overdue(last, now)
    for each in Incidents(db).worst_open(_MOST_TOLD):
        yield f"Open {each.severity} incident {each.id}, of {each.agent}: {each.summary}"
    if (more := Incidents(db).count_open() - _MOST_TOLD) > 0:
        yield f"Further open incidents: {more:,}; see `auditor incidents`."
    if escalations := Admissions(db).count_pending():
        yield f"Actions waiting for approval: {escalations:,}; see `auditor escalations`."
