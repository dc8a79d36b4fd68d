from typer import Context

from auditor.cli import filters, options
from auditor.cli.terminal import tell
from auditor.render.overview import print_overview
from auditor.reports.overview import overview
from auditor.review.misspelt_names import misspelt_names


def summary(
    context: Context,
    agent: filters.Agents = None,
    check: filters.Checks = None,
    severity: filters.Severities = None,
    assignee: filters.Assignees = None,
    field: filters.Fields = None,
    since: filters.Since = None,
    until: filters.Until = None,
    timezone: options.Timezone = None,
    config: options.Config = None,
    db: options.Db = None,
    format: options.OutputFormat = "table",
) -> None:
    with options.open_database(config, db) as database:
        now = options.host(context).clock()
        limit = 10 if format == "table" else None
        found = overview(database, filters.from_options(context), now, limit)
        found.warnings.extend(misspelt_names(context.params, database))
        print_overview(found, format)
        if format == "csv":  # CSV has no place for warnings.
            if not found.complete:
                tell("Incomplete.")
            for warning in found.warnings:
                tell(warning)
