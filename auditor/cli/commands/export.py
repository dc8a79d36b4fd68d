from pathlib import Path

from typer import Context

from auditor.cli import filters, options
from auditor.cli.bundle_out import refuse_to_overwrite, write_bundle


def export(
    context: Context,
    actions: filters.ActionIds = None,
    out: options.Out = Path("bundle.jsonl"),
    verdict: filters.Verdicts = None,
    agent: filters.Agents = None,
    check: filters.Checks = None,
    since: filters.Since = None,
    until: filters.Until = None,
    no_free_text: options.NoFreeText = False,
    timezone: options.Timezone = None,
    config: options.Config = None,
    db: options.Db = None,
) -> None:
    with options.open_database(config, db) as database:
        refuse_to_overwrite(out)
        finding_filter = filters.from_actions_and_options(context, database, actions or [])
        write_bundle(context, database, finding_filter, out, config, free_text=not no_free_text)
