"""The period report, which `auditor report` writes as HTML."""

from collections import Counter, defaultdict
from datetime import date, datetime

from msgspec import Struct

from auditor.config.catalogue import Catalogue
from auditor.model.findings import VERDICTS, Verdict
from auditor.model.time import TICK, Period
from auditor.reports import gaps
from auditor.reports.action_detail import ActionDetail, ActionDetailReader
from auditor.reports.overview import Overview, overview, without_mistyped_checks
from auditor.reports.reconciliation import Reconciler, RecordCounts
from auditor.reports.trends import Trends
from auditor.store import chain, statistics
from auditor.store.actions import Actions
from auditor.store.database import Database
from auditor.store.filters import VOID, FindingFilter
from auditor.store.findings import Findings
from auditor.store.impacts import ActionName
from auditor.store.incidents import Incident, Incidents
from auditor.store.runs import Runs
from auditor.store.statistics import Excerpt, Recovery, ReviewBatch


class PeriodReport(Struct, kw_only=True):
    made_at: datetime
    period: Period
    filters: str  # the command's options, other than those for the period
    head: str
    overview: Overview
    days: dict[date, dict[Verdict, int]]
    trends: Trends
    incidents: Excerpt[Incident]
    details: list[ActionDetail]
    followers: set[ActionName]  # the details that follow another of their event
    left_out: dict[Verdict, int]  # the findings that are not among the details
    void: int
    recoveries: Excerpt[Recovery]
    reviews: Excerpt[ReviewBatch]
    records: list[RecordCounts]
    gaps: list[gaps.Gap]


def period_of(db: Database, start: datetime | None, end: datetime | None, now: datetime) -> Period:
    """Where an end is not given, the period contains every finding, and the time up to now."""
    acted = Findings(db).first_and_last_times()
    last = end - TICK if end else max([now, *acted, start or now])
    return Period(start or min([last, *acted]), last)


def build_period_report(
    db: Database,
    catalogue: Catalogue,
    chosen: FindingFilter,
    period: Period,
    filters: str,
    now: datetime,
    limit: int,
    trends: Trends,
) -> PeriodReport:
    """`limit` shortens each list of findings, but changes no figure and hides no gap."""
    recoveries = statistics.recoveries(db, chosen, limit)  # Some are withdrawn, and have no row.
    chosen = Findings(db).listed(chosen)
    counted = without_mistyped_checks(db, chosen) & ~VOID
    last = Runs(db).last_nightly()
    read = period.until(last.started_at) if last and last.started_at >= period.start else None
    reconciler = Reconciler(db, catalogue)
    details, followers = _details(db, chosen, limit)
    incidents = [
        incident
        for incident in Incidents(db).all()
        if not incident.resolved_at or period.start <= incident.opened_at <= period.end
    ]
    listed = Counter(detail.finding.verdict for detail in details if detail.finding)
    left_out = Counter(Findings(db).count(chosen).by_verdict) - listed
    return PeriodReport(
        made_at=now,
        period=period,
        filters=filters,
        head=chain.head(db),
        overview=overview(db, chosen, now, limit=1),
        days=statistics.verdicts_by_day(db, counted),
        trends=trends,
        incidents=Excerpt(incidents[:limit], len(incidents)),
        details=details,
        followers=followers,
        left_out={verdict: left_out[verdict] for verdict in VERDICTS if left_out[verdict]},
        void=sum(Findings(db).count(chosen & VOID).by_verdict.values()),
        recoveries=recoveries,
        reviews=statistics.review_batches(db, chosen, limit),
        records=reconciler.reconcile(period, read),
        gaps=[
            *gaps.of_findings(db, counted),
            *gaps.of_agents(db, reconciler.agents(), period, read),
            *gaps.of_runs(db, period, now),
        ],
    )


def _details(
    db: Database, chosen: FindingFilter, limit: int
) -> tuple[list[ActionDetail], set[ActionName]]:
    """The worst come first, and even a reviewed FAIL comes before any PASS.

    An event's findings are together, where the worst of them would be.
    """
    passed = FindingFilter.with_verdict("PASS")
    findings = list(Findings(db).select(chosen & ~passed, limit))
    findings += Findings(db).select(chosen & passed, limit - len(findings))
    actions, reader = Actions(db), ActionDetailReader(db)
    followers = set(reader.events.followers_among(finding.name for finding in findings))
    events = defaultdict(list)
    for finding in findings:
        events[reader.events.members(finding.name)[0]].append(finding)
    details = [
        reader.read(actions.get(actions.key_of(finding)))
        for event in events.values()
        for finding in sorted(event, key=lambda finding: finding.name in followers)
    ]
    return details, followers
