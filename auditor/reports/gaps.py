"""What the audits of a period did not cover."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from auditor.model.time import TICK, Period, Periods
from auditor.model.values import format_value
from auditor.reports.reconciliation import holes
from auditor.store import statistics
from auditor.store.database import Database
from auditor.store.filters import FINAL, STALE, FindingFilter
from auditor.store.findings import Findings
from auditor.store.ledger import Ledger
from auditor.store.runs import Run, Runs

_DAY = timedelta(days=1)
_MEANINGS = {
    "Undecided": "some rules could not be decided",
    "Stale": "some findings rest on an earlier reading",
    "Skipped rule": "the settings turned off some rules",
    "Not final": "some actions are still watched, and may yet fail",
    "Not swept": "not every source was searched for unreported actions",
    "No verdict": "some reported actions have no verdict",
    "No run": "on some days no run finished",
    "Since last run": "nothing after the last run is audited",
    "Unfinished run": "a run did not finish",
    "Gap in a run": "a run could not do all of its work",
    "Rejected input": "some rows of claims were rejected",
}


class Gap(NamedTuple):
    kind: str
    text: str

    @property
    def meaning(self) -> str:
        """What gaps of this kind mean, for a reader who does not know the terms."""
        return _MEANINGS[self.kind]


def of_findings(db: Database, chosen: FindingFilter) -> Iterator[Gap]:
    def count(condition: FindingFilter) -> int:
        return sum(Findings(db).count(chosen & condition).by_verdict.values())

    groups = Findings(db).unknown_groups(chosen)
    for group in groups:
        yield Gap("Undecided", f"{group.number:,} findings: {group.headline}")
    if rest := count(FindingFilter.with_verdict("UNKNOWN")) - sum(group.number for group in groups):
        what = "Other findings" if groups else "Findings"
        yield Gap("Undecided", f"{what} that are UNKNOWN: {rest:,}.")
    if partly := count(FindingFilter.with_verdict("FAIL") & FindingFilter.with_result("unknown")):
        yield Gap("Undecided", f"FAILs with a further rule that is undecided: {partly:,}.")
    if stale := count(STALE):
        what = "Findings that rest on an earlier reading, as the latest failed"
        yield Gap("Stale", f"{what}: {stale:,}.")
    for agent, check, rule, number in statistics.skipped_rules(db, chosen):
        what = f"Findings of {agent} under {check} for which the settings turned off {rule}"
        yield Gap("Skipped rule", f"{what}: {number:,}.")
    if watched := count(FindingFilter.with_verdict("PASS", "PENDING") & ~FINAL):
        what = "PASS and PENDING findings that are still watched, and may yet change"
        yield Gap("Not final", f"{what}: {watched:,}.")


def of_agents(
    db: Database, agents: Iterable[tuple[str, str, bool]], period: Period, read: Period | None
) -> Iterator[Gap]:
    for agent, source, has_footprint in agents:
        swept = Runs(db).swept(agent, source)
        done = Periods([Period(swept.start, swept.end)] if swept and swept.end else [])
        what = f"Nobody looked in {source} for actions that {agent} did not report"
        if not has_footprint:
            yield Gap("Not swept", f"{what}, as it has no footprint there.")
            continue
        for hole in holes(done, read) if read else [period]:
            start, end = map(format_value, hole)
            yield Gap("Not swept", f"{what} from {start} to {end}.")
    for agent, number in Ledger(db).count_unjudged(period).items():
        what = f"Actions that {agent} reported, which name no check or are yet to be judged"
        yield Gap("No verdict", f"{what}: {number:,}.")


def of_runs(db: Database, period: Period, now: datetime) -> Iterator[Gap]:
    """Runs count up to the first that finished after the period, as it audits the last day."""
    runs: list[Run] = []
    for run in Runs(db).nightly_since(_midnight(period.start)):
        runs.append(run)
        if run.summary and run.started_at > period.end:
            break
    runs_by_gap: dict[Gap, list[Run]] = defaultdict(list)
    for run in runs:
        for gap in _gaps_in(run) if run.started_at >= period.start else ():
            runs_by_gap[gap].append(run)
    for gap, affected in runs_by_gap.items():
        first, last = (str(run.started_at.date()) for run in (affected[0], affected[-1]))
        if len(affected) == 1:
            yield Gap(gap.kind, f"Run {affected[0].id}, {last}: {gap.text}")
        else:
            yield Gap(gap.kind, f"{len(affected):,} runs, {first} to {last}: {gap.text}")
    days = (_midnight(run.started_at) for run in runs if run.summary)
    days_run = Periods(Period(day, day + _DAY - TICK) for day in days)
    first_midnight = _midnight(period.start + _DAY - TICK)
    whole_days = Period(first_midnight, min(period.end, _midnight(now) - TICK))
    for hole in days_run.holes(whole_days):
        first, last = (str(time.date()) for time in hole)
        when = f"on {first}" if first == last else f"from {first} to {last}"
        yield Gap("No run", f"No run finished {when}.")
    latest = Runs(db).last_nightly()
    if latest and latest.started_at < period.end:
        yield Gap("Since last run", f"No run has finished since {format_value(latest.started_at)}.")


def _gaps_in(run: Run) -> Iterator[Gap]:
    if run.summary is None:
        yield Gap("Unfinished run", "It did not finish.")
        return
    yield from (Gap("Gap in a run", gap) for gap in run.summary.gaps)
    if rejected := run.summary.rejected_rows:
        what = f"Input rows rejected: {rejected:,}, first {run.summary.rejected[0]}"
        yield Gap("Rejected input", what)


def _midnight(time: datetime) -> datetime:
    return time.replace(hour=0, minute=0, second=0, microsecond=0)
