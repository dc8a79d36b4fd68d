"""Prints a command's findings in the format that was asked for.

Some imports are inside the functions, so that JSON and CSV do not wait for rich to load.
"""

import sys
from collections.abc import Iterable

from auditor.cli.options import FailOn, Format
from auditor.cli.terminal import FAILED, INCOMPLETE, OK, Progress, tell
from auditor.model.findings import Action, Finding
from auditor.model.summary import Summary
from auditor.render.json_csv import write_csv, write_json
from auditor.store.actions import Actions
from auditor.store.database import Database
from auditor.store.filters import UNREVIEWED, FindingFilter
from auditor.store.findings import Findings

TABLE_ROWS = 30  # unless --limit asks for another number
_DETAIL_KEYS = (
    *("history", "timeline", "reviews", "comments"),
    *("fields", "related", "at_risk", "advice"),
)


def print_many(
    db: Database, chosen: FindingFilter, summary: Summary, format: Format, limit: int | None = None
) -> None:
    Progress.clear()
    if format != "table":
        _print_data(Findings(db).select(chosen, limit), summary, format)
        return
    from auditor.render.findings import print_findings, print_run_summary
    from auditor.reports.queue import queue_page

    groups = [] if limit else Findings(db).unknown_groups(chosen & UNREVIEWED)
    if groups:  # The UNKNOWNs of one outage share a line.
        headlines = FindingFilter.among("headline", [group.headline for group in groups])
        chosen &= ~(UNREVIEWED & FindingFilter.with_verdict("UNKNOWN") & headlines)
    print_findings(queue_page(db, chosen, limit or TABLE_ROWS), groups)
    print_run_summary(summary)


def print_one(db: Database, action: Action, summary: Summary, format: Format) -> None:
    from auditor.reports.action_detail import ActionDetailReader

    Progress.clear()
    detail = ActionDetailReader(db).read(action)
    if format != "table":
        keys = {name: getattr(detail, name) for name in _DETAIL_KEYS}
        findings = Findings(db).select(FindingFilter.of_action(action.claim))
        _print_data(findings, summary, format, **keys)
        return
    from auditor.render.action_detail import print_action_detail, print_withdrawn
    from auditor.render.console import labelled
    from auditor.render.findings import caveats

    if (finding := detail.finding) is None:
        print_withdrawn(detail)
        return
    print_action_detail(detail, finding)
    if finding.verdict != "UNKNOWN":  # An UNKNOWN's headline already gives the gaps.
        labelled(caveats(summary))


def print_conversation(db: Database, chosen: FindingFilter, format: Format) -> None:
    """Each of a conversation's findings in full, worst first."""
    summary, actions = stored_summary(db, chosen), Actions(db)
    if format != "table":
        _print_data(Findings(db).select(chosen), summary, format)
        return
    for index, finding in enumerate(Findings(db).select(chosen)):
        if index:
            print()
        print_one(db, actions.get(actions.key_of(finding)), summary, format)


def _print_data(found: Iterable[Finding], summary: Summary, format: Format, **keys: object) -> None:
    if format == "json":
        write_json(sys.stdout, found, {"summary": summary, **keys})
        return
    write_csv(sys.stdout, found)
    for line in (*summary.gaps, *summary.notes):
        tell(line)


def exit_code(summary: Summary, fail_on: FailOn = "any") -> int:
    failures = summary.new_failures if fail_on == "new" else summary.unreviewed["FAIL"]
    if failures:
        return FAILED
    return OK if summary.complete else INCOMPLETE


def stored_summary(db: Database, chosen: FindingFilter, unjudged: int = 0) -> Summary:
    """The summary of a command that only reads the database."""
    summary = Summary()
    if unjudged:
        summary.gaps.append(f"Actions not judged yet, as a run has not finished: {unjudged:,}.")
    summary.count(*Findings(db).count(chosen))
    return summary
