"""Whether agents are getting better: the failure rate by week, by period and by a field."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from msgspec import Struct

from auditor.model.findings import VERDICTS, Verdict
from auditor.model.time import iso
from auditor.reports.overview import without_mistyped_checks
from auditor.store import statistics
from auditor.store.database import Database
from auditor.store.filters import VOID, FindingFilter
from auditor.store.findings import Findings
from auditor.store.trends import verdicts_by_value

_WEEK = timedelta(weeks=1)
_USUAL_PERIOD = 4 * _WEEK
Days = Mapping[date, Mapping[Verdict, int]]


class Rate(Struct, kw_only=True):
    actions: int
    verdicts: dict[Verdict, int]
    failure_rate: float | None  # FAIL out of FAIL and PASS; None if there is neither


class Week(Rate, kw_only=True):
    start: date  # a Monday, in UTC


class PeriodRate(Rate, kw_only=True):
    since: str
    until: str


class ValueRate(Rate, kw_only=True):
    value: str  # empty for the actions whose reports lack the field
    first: date
    last: date


class Trends(Struct, kw_only=True):
    period: PeriodRate
    before: PeriodRate  # the period of the same length that ends where this one starts
    weeks: list[Week]
    by: str | None = None  # `agent`, `check`, or an extra field
    values: list[ValueRate] = []  # in the order in which they first appear


def trends(
    db: Database,
    chosen: FindingFilter,
    since: datetime | None,
    until: datetime | None,
    now: datetime,
    by: str | None = None,
) -> Trends:
    """`chosen` must not limit the time, as the period before is counted too.

    Without `since`, the last four weeks are compared, and the weeks and values cover all time.
    """
    chosen = without_mistyped_checks(db, chosen) & ~VOID
    covered = chosen & FindingFilter.acted(since, until)
    end = until or datetime.combine(now.date() + timedelta(days=1), time(), UTC)
    start = since or end - _USUAL_PERIOD
    earliest = datetime.min.replace(tzinfo=UTC)
    before = start - min(max(end - start, timedelta()), start - earliest)
    values = verdicts_by_value(db, covered, by) if by else {}
    rates = [
        ValueRate(value=value, first=min(days), last=max(days), **_figures(days.values()))
        for value, days in values.items()
    ]
    days = _merged(values.values()) if by else statistics.verdicts_by_day(db, covered)

    def rate_between(first: datetime, last: datetime) -> PeriodRate:
        counts: list[Mapping[Verdict, int]]
        # `days` has the counts from `since` to `until`, so no query is needed for those.
        if (first, last) == (since, until):
            counts = list(days.values())
        elif not until and (not since or first == since):  # It ends at midnight.
            counts = [each for day, each in days.items() if first.date() <= day < last.date()]
        else:
            counts = [Findings(db).count(chosen & FindingFilter.acted(first, last)).by_verdict]
        return PeriodRate(since=iso(first), until=iso(last), **_figures(counts))

    return Trends(
        period=rate_between(start, end),
        before=rate_between(before, start),
        weeks=_by_week(days),
        by=by,
        values=sorted(rates, key=lambda rate: (not rate.value, rate.first, rate.value)),
    )


def _merged(parts: Iterable[Days]) -> Days:
    days: dict[date, Counter[Verdict]] = defaultdict(Counter)
    for part in parts:
        for day, counts in part.items():
            days[day].update(counts)
    return days


def _by_week(days: Days) -> list[Week]:
    """The weeks that have actions, earliest first."""
    weeks = defaultdict(list)
    for day, counts in sorted(days.items()):
        weeks[day - timedelta(days=day.weekday())].append(counts)
    return [Week(start=start, **_figures(counts)) for start, counts in weeks.items()]


def _figures(counts: Iterable[Mapping[Verdict, int]]) -> dict[str, Any]:
    total: Counter[Verdict] = Counter()
    for each in counts:
        total.update(each)
    decided = total["FAIL"] + total["PASS"]
    return {
        "actions": total.total(),
        "verdicts": {verdict: total[verdict] for verdict in VERDICTS},
        "failure_rate": total["FAIL"] / decided if decided else None,
    }
