from typing import Annotated

from typer import Argument

from auditor.cli import options
from auditor.cli.output import print_one, stored_summary
from auditor.review.lookup import find_action
from auditor.store.filters import FindingFilter


def show(
    action: Annotated[
        str, Argument(metavar="ACTION", help="An action's id, or any id in its claim or evidence.")
    ],
    agent: options.Agent = None,
    config: options.Config = None,
    db: options.Db = None,
    format: options.OutputFormat = "table",
) -> None:
    with options.open_database(config, db) as database:
        found = find_action(database, action, [agent] if agent else [], anywhere=True)
        summary = stored_summary(database, FindingFilter.of_action(found.claim))
        print_one(database, found, summary, format)
