from typer import Context

from auditor.cli import filters, options
from auditor.cli.terminal import tell
from auditor.render.trends import print_trends
from auditor.reports.trends import trends as trends_of
from auditor.review.misspelt_names import misspelt_names
from auditor.review.selection import selection
from auditor.rows import field_name


def trends(
    context: Context,
    by: filters.ByField = None,
    agent: filters.Agents = None,
    check: filters.Checks = None,
    field: filters.Fields = None,
    since: filters.Since = None,
    until: filters.Until = None,
    timezone: options.Timezone = None,
    config: options.Config = None,
    db: options.Db = None,
    format: options.OutputFormat = "table",
) -> None:
    chosen, period = selection(context.params), filters.period(context)
    with options.open_database(config, db) as database:
        now, by = options.host(context).clock(), by and field_name(by)
        print_trends(trends_of(database, chosen, *period, now, by), format)
        for note in misspelt_names(context.params, database, by):
            tell(note)
