"""The failure rates that `auditor trends` prints."""

import sys
from collections.abc import Iterable

from rich.text import Text

from auditor.model.findings import VERDICTS
from auditor.render.console import display, labelled, minute, new_table, plain
from auditor.render.json_csv import to_json, write_rows
from auditor.reports.trends import PeriodRate, Rate, Trends

NO_VALUE = "(none, or unreported)"
_MOST_VALUES = 50  # in a table; JSON and CSV have all


def percent(rate: Rate) -> str:
    """A rate is never rounded to 0% or 100%."""
    share = rate.failure_rate
    if share is None:
        return "n/a"
    if 0 < share < 0.001:
        return "<0.1%"
    return ">99.9%" if 0.999 < share < 1 else f"{share:.1%}"


def comparison(trends: Trends) -> str:
    """The period's failure rate against the one before, in a sentence."""
    now, then = trends.period, trends.before
    if now.failure_rate is None:
        return "No action of this period has passed or failed."
    rate = f"The failure rate is {percent(now)}"
    if then.failure_rate is None:
        return f"{rate}. No action of the period before has passed or failed."
    if percent(now) == percent(then):
        return f"{rate}, as in the period before."
    direction = "down" if now.failure_rate < then.failure_rate else "up"
    return f"{rate}, {direction} from {percent(then)} in the period before."


def period_figures(rate: PeriodRate) -> str:
    since, until = (minute(time).removesuffix(" 00:00") for time in (rate.since, rate.until))
    decided = rate.verdicts["FAIL"] + rate.verdicts["PASS"]
    return f"{since} until {until}: {rate.verdicts['FAIL']:,} FAIL of {decided:,} decided"


def values_period(trends: Trends) -> str:
    """The rates by value may reach further back than the period."""
    first, last = min(v.first for v in trends.values), max(v.last for v in trends.values)
    return f"These rates are of the actions from {first} to {last}."


def print_trends(trends: Trends, format: str) -> None:
    if format == "json":
        print(to_json(trends))
        return
    weeks = [(str(week.start), week) for week in trends.weeks]
    values = [(each.value, each) for each in trends.values]
    if format == "csv":
        heading, rates = ("value", values) if trends.by else ("week", weeks)
        rows = ((name, r.actions, *r.verdicts.values(), r.failure_rate) for name, r in rates)
        write_rows(sys.stdout, (heading, "actions", *VERDICTS, "failure_rate"), rows)
        return
    display(Text(comparison(trends), "bold"))
    periods = (("Period", trends.period), ("Before", trends.before))
    labelled((label, Text(period_figures(rate))) for label, rate in periods)
    if weeks:
        _print_rates("Week of", weeks)
    if trends.by and values:
        _print_rates(trends.by, values[:_MOST_VALUES])
        display(Text(values_period(trends), "dim"))
        if more := len(values[_MOST_VALUES:]):
            display(Text(f"… and {more:,} more values: --format csv gives all.", "dim"))


def _print_rates(heading: str, rates: Iterable[tuple[str, Rate]]) -> None:
    table = new_table("", "Failure rate", "Actions", *VERDICTS, fixed=0)
    table.columns[0].header = plain(heading)
    for column in table.columns[1:]:
        column.justify = "right"
    for name, rate in rates:
        counts = (f"{number:,}" for number in (rate.actions, *rate.verdicts.values()))
        table.add_row(plain(name or NO_VALUE), Text(percent(rate), "bold"), *counts)
    print()
    display(table)
