import shlex
from pathlib import Path
from typing import Annotated

from typer import Context

from auditor.cli import filters, options
from auditor.cli.new_file import new_file
from auditor.cli.terminal import tell
from auditor.config.catalogue import catalogue_for
from auditor.config.settings_file import SettingsFile
from auditor.integrity import copies
from auditor.render.escaping import inert
from auditor.render.period_report import write_html
from auditor.reports.free_text import without_free_text
from auditor.reports.period import build_period_report, period_of
from auditor.reports.trends import trends
from auditor.review.misspelt_names import misspelt_names
from auditor.review.selection import FILTERS, selection
from auditor.rows import field_name


def report(
    context: Context,
    out: options.Out = Path("report.html"),
    since: filters.Since = None,
    until: filters.Until = None,
    verdict: filters.Verdicts = None,
    claim: filters.Claims = None,
    agent: filters.Agents = None,
    check: filters.Checks = None,
    rule: filters.Rules = None,
    review: filters.Reviews = None,
    severity: filters.Severities = None,
    assignee: filters.Assignees = None,
    field: filters.Fields = None,
    search: filters.Search = None,
    by: filters.ByField = None,
    limit: Annotated[int, options.limit("Rows in each list; figures count all.")] = 2000,
    no_free_text: options.NoFreeText = False,
    timezone: options.Timezone = None,
    config: options.Config = None,
    db: options.Db = None,
) -> None:
    with options.open_database(config, db) as database:
        finding_filter, now = filters.from_options(context), options.host(context).clock()
        start, end = filters.period(context)
        filter_text = " ".join(
            f"--{name} {shlex.quote(word)}"
            for name in FILTERS
            for word in context.params[name] or ()
        )
        catalogue = catalogue_for(SettingsFile.read(config))
        by = by and field_name(by)
        # A rate means nothing among findings that are chosen by their verdict or their review.
        rated = selection({name: context.params[name] for name in ("agent", "check", "field")})
        rates = trends(database, rated, start, end, now, by)
        with new_file(out) as file:
            period = period_of(database, start, end, now)
            contents = build_period_report(
                database, catalogue, finding_filter, period, filter_text, now, limit, rates
            )
            write_html(file, without_free_text(contents) if no_free_text else contents)
        copies.note(database.path, "report", out, now)
        listed = len(contents.details)
        total = listed + sum(contents.left_out.values())
        findings = "finding" if total == 1 else "findings"
        print(f"Wrote a report on {total:,} {findings} to {inert(str(out))}.")
        if contents.overview.incomplete:
            tell(f"Incomplete. {contents.overview.incomplete[0]}")
        for note in misspelt_names(context.params, database, by):
            tell(note)
        if total > listed:
            tell(f"It counts them all and lists the worst {listed:,}; for more, raise --limit.")
        elif not total:
            tell("No finding fits the period and the filters; see `auditor summary`.")
