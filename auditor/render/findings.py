"""A list of findings and a run's summary, for the terminal."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from auditor.model.findings import UnknownGroup
from auditor.model.summary import Summary
from auditor.model.values import join_words
from auditor.render.console import STYLES, display, labelled, minute, new_table, plain, word
from auditor.reports.queue import QueueItem, QueuePage

_WIDE = 110  # columns of the terminal, from which the time gets a column of its own
_MOST_RELATED = 3  # other findings of an event that are named


def print_findings(page: QueuePage, groups: Sequence[UnknownGroup]) -> None:
    if not page.items and not groups:
        display("No findings.")
        return
    wide = Console().width >= _WIDE
    columns = ["Verdict", "Claim", "Acted (UTC)"] if wide else ["Verdict", "Claim"]
    table = new_table(*columns, "Finding", fixed=len(columns))
    rows = [_finding_row(item, wide) for item in page.items]
    fails = sum(item.finding.verdict == "FAIL" and item.finding.open for item in page.items)
    for *cells, description in [*rows[:fails], *map(_group_row, groups), *rows[fails:]]:
        table.add_row(*cells[: len(columns)], description)
    table.leading = 1
    display(table)
    if (more := page.total - len(page.items)) > 0:
        hint = f"\n… and {more:,} more: `auditor findings` has filters and --limit."
        display(Text(hint, "dim"))


def _finding_row(item: QueueItem, wide: bool) -> list[Text]:
    finding = item.finding
    verdict = plain(finding.verdict, "dim") if finding.closed else word(finding.verdict)
    time = minute(finding.acted_at)
    if item.is_dated_when_read:
        time += "\n(when read)" if wide else " (when read)"
    state = "closed" if finding.closed else "still open" if finding.unresolved else None
    for remark in (finding.severity, "stale" if finding.stale else None, finding.review, state):
        if remark:
            verdict.append(f"\n{remark}", "not bold dim")
    about = finding.agent if wide else f"{finding.agent} · {time}"
    if finding.assignee:
        about += f" · assigned to {finding.assignee}"
    description = _description(finding.action_id, about, finding.headline)
    if item.related:
        names = [other.action_id for other in item.related[:_MOST_RELATED]]
        if more := item.related_count - len(names):
            names.append(f"{more:,} more")
        description.append(Text("\n") + plain(f"Same event: {join_words(names)}", "dim"))
    return [verdict, word(finding.claim), Text(time), description]


def _group_row(group: UnknownGroup) -> list[Text]:
    span = f"{minute(group.first)} to {minute(group.last)}"
    description = _description(f"{group.number:,} actions", span, group.headline)
    return [word("UNKNOWN"), Text(), Text(), description]


def _description(title: str, about: str, headline: str) -> Text:
    return Text.assemble(plain(title, "bold"), plain(f"  {about}", "dim"), "\n", plain(headline))


def print_run_summary(summary: Summary) -> None:
    counts = [Text(f"{n:,} {v}", STYLES[v] if n else "dim") for v, n in summary.verdicts.items()]
    if summary.run_id is not None and summary.new_failures != summary.unreviewed["FAIL"]:
        counts[0].append(f" ({summary.new_failures:,} new)")
    if confirmed := sum(summary.open.values()) - sum(summary.unreviewed.values()):
        counts.append(Text(f"{confirmed:,} confirmed and still open"))
    if closed := sum(summary.verdicts[v] - n for v, n in summary.open.items()):
        counts.append(Text(f"{closed:,} closed by review", "dim"))
    if summary.stale:
        counts.append(Text(f"{summary.stale:,} stale", "yellow"))
    lines = [("Findings", Text(" · ").join(counts))]
    if summary.run_id is not None:
        work = f"requests: {summary.requests:,}"
        if summary.reports:
            work = f"claims read: {summary.reports:,} ({summary.new_reports:,} new) · {work}"
        lines.append((f"Run {summary.run_id}", Text(work)))
    if summary.head:
        lines.append(("Chain", Text(summary.head, "dim")))
    print()
    labelled([*lines, *caveats(summary)])


def caveats(summary: Summary) -> list[tuple[str, Text]]:
    gaps = list(summary.gaps)
    if summary.rejected_rows:
        gaps.append(f"Input rows rejected: {summary.rejected_rows:,}, first {summary.rejected[0]}")
    waiting = {"incidents": summary.open_incidents, "escalations": summary.pending_escalations}
    calls = [f"{n:,} waiting for a person: auditor {what}" for what, n in waiting.items() if n]
    return (
        [("Open", plain(call, "bold red")) for call in calls]
        + [("Gap", plain(gap, "yellow")) for gap in gaps]
        + [("Note", plain(note)) for note in summary.notes]
    )
