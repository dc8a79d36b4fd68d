from typing import Annotated, cast

from typer import Context, Option

from auditor.cli import filters, options
from auditor.cli.completion import word_option
from auditor.cli.terminal import tell
from auditor.model.errors import UsageError
from auditor.model.findings import DECISIONS, Decision
from auditor.render.escaping import inert
from auditor.render.reviews import describe_recorded
from auditor.review.decisions import ReviewRequest, record_review
from auditor.review.reviewers import Reviewer
from auditor.review.selection import FILTERS, NOBODY, assignee_of, parse_words

_DECISIONS = "confirmed, accepted, resolved, false_alarm, void or reopened."


def review(
    context: Context,
    actions: filters.ActionIds = None,
    decision: Annotated[str | None, word_option(DECISIONS, _DECISIONS)] = None,
    reason: options.Reason = None,
    assign: Annotated[
        str | None, Option(metavar="NAME", help=f"Who is to deal with it, or {NOBODY}.")
    ] = None,
    comment: Annotated[str | None, Option(metavar="TEXT", help="It decides nothing.")] = None,
    by: options.By = None,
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
    dry_run: Annotated[bool, Option("--dry-run", help="Only count the findings.")] = False,
    timezone: options.Timezone = None,
    config: options.Config = None,
    db: options.Db = None,
) -> None:
    word = None
    if decision is not None:
        [word] = parse_words("decision", [decision.replace(",", " ")], DECISIONS)
        if not (reason or "").strip():
            raise UsageError("--reason: say why")
    elif assign is None and comment is None:
        raise UsageError("give --decision with --reason, or --assign, or --comment")
    given = [value for name in FILTERS for value in context.params[name] or () if value.strip()]
    if not (actions or given or since or until):
        raise UsageError("say which findings: by their action ids, or with filters")
    request = ReviewRequest(
        cast(Decision | None, word), reason or "", assign and assignee_of(assign), comment
    )
    user = options.system_user()
    with options.open_database(config, db, writing=True) as database:
        recorded = record_review(
            database,
            filters.from_actions_and_options(context, database, actions or []),
            request,
            Reviewer(by or user, user),
            options.host(context).clock(),
            only_open=not actions and not review,
            dry_run=dry_run,
            configured_agents=options.configured_agents(config),
        )
    result, *remarks = describe_recorded(request, recorded, dry_run)
    print(inert(result))
    for remark in remarks:
        tell(remark)
