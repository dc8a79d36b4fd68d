from typing import Annotated

from typer import Context

from auditor.cli import filters, options
from auditor.cli.output import print_many, stored_summary
from auditor.review.misspelt_names import misspelt_names
from auditor.store.actions import Actions
from auditor.store.findings import Findings


def findings(
    context: Context,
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
    since: filters.Since = None,
    until: filters.Until = None,
    limit: Annotated[int | None, options.limit("At most N; a table shows 30 by default.")] = None,
    timezone: options.Timezone = None,
    config: options.Config = None,
    db: options.Db = None,
    format: options.OutputFormat = "table",
) -> None:
    finding_filter = filters.from_options(context)
    with options.open_database(config, db) as database:
        finding_filter = Findings(database).listed(finding_filter)
        summary = stored_summary(database, finding_filter, Actions(database).unjudged())
        summary.notes += misspelt_names(context.params, database)
        print_many(database, finding_filter, summary, format, limit)
