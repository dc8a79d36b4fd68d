from typing import Annotated

from typer import Argument

from auditor.cli import options
from auditor.cli.output import print_conversation, print_one, stored_summary
from auditor.review.lookup import find_action
from auditor.store.actions import Actions
from auditor.store.filters import FindingFilter
from auditor.store.findings import Findings


def show(
    action: Annotated[
        str,
        Argument(
            metavar="ACTION",
            help="An action's or a conversation's id, or any id in a claim or evidence.",
        ),
    ],
    agent: options.Agent = None,
    config: options.Config = None,
    db: options.Db = None,
    format: options.OutputFormat = "table",
) -> None:
    with options.open_database(config, db) as database:
        in_conversation = FindingFilter.among("conversation", [action])
        in_conversation &= FindingFilter.among("agent", [agent] if agent else [])
        is_action = Actions(database).find(action, withdrawn=True)
        if not is_action and any(Findings(database).select(in_conversation, 1)):
            print_conversation(database, in_conversation, format)
            return
        found = find_action(database, action, [agent] if agent else [], anywhere=True)
        summary = stored_summary(database, FindingFilter.of_action(found.claim))
        print_one(database, found, summary, format)
