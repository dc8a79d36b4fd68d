"""A notification as one short Slack message, in which other people's words can do nothing."""

import re
from collections.abc import Iterator, Mapping
from html import escape

from auditor.model.findings import Verdict
from auditor.model.summary import Summary
from auditor.model.values import counted, join_words
from auditor.render.escaping import inert
from auditor.store.notifications import Notification
from auditor.store.runs import Run

_MAX_LISTED = 3
# What chat clients act on even with markup off: a mention, a URL, a bare domain and an emoji.
_ACTIVE_IN_CHAT = re.compile(r"@(?=\w)|:(?=//)|(?<=\w)\.(?=[^\W\d_]{2})|(?<!\w):(?=[\w+-]+:)")


def message(unsent: Notification, footer: list[str]) -> dict[str, object]:
    lines = [f"auditor: {_title(unsent)}"]
    lines += [*_failures(unsent), *_incidents(unsent), *_runs(unsent), *footer]
    return {
        "text": escape("\n".join(lines), quote=False),
        "mrkdwn": False,
        "parse": "none",
        "link_names": False,
        "unfurl_links": False,
        "unfurl_media": False,
    }


def footer(summary: Summary, unreviewed: Mapping[Verdict, int], incidents: int) -> list[str]:
    """Say what still waits for a person, so that a quiet night does not read as a clean one."""
    counts = [f"{unreviewed.get(v, 0):,} {v}" for v in ("FAIL", "UNKNOWN")]
    return [
        f"Open after run {summary.run_id}: {', '.join(counts)}, {counted(incidents, 'incident')}.",
        f"Chain head: {summary.head}",
    ]


def _title(unsent: Notification) -> str:
    counts = {
        "new FAIL": unsent.failures,
        "cleared FAIL": unsent.cleared,
        "new incident": len(unsent.incidents),
        "incomplete run": len(unsent.runs),
    }
    parts = [counted(number, what) for what, number in counts.items() if number]
    return join_words(parts) if parts else "heartbeat, nothing new"


def _failures(unsent: Notification) -> Iterator[str]:
    for finding in unsent.worst:
        who = f"{_defused(finding.action_id, 80)} by {_defused(finding.agent, 40)}"
        reopened = ", reopened" if finding.review == "reopened" else ""
        yield f"• FAIL ({finding.severity}{reopened}) {who}: {_defused(finding.headline)}"
    yield from _more(unsent.failures - len(unsent.worst), "findings --verdict FAIL --review open")
    if unsent.cleared:
        yield f"• {counted(unsent.cleared, 'FAIL')} came and went before a message could be sent."


def _incidents(unsent: Notification) -> Iterator[str]:
    for incident in unsent.incidents[:_MAX_LISTED]:
        over = ", now over" if incident.resolved_at else ""
        title = f"Incident {incident.id} ({incident.severity}{over}) {incident.kind}"
        yield f"• {title}, {_defused(incident.agent, 40)}: {_defused(incident.summary)}"
    yield from _more(len(unsent.incidents) - _MAX_LISTED, "incidents")


def _runs(unsent: Notification) -> Iterator[str]:
    for run in unsent.runs[:_MAX_LISTED]:
        yield f"• Run {run.id} of {run.started_at:%Y-%m-%d %H:%M} UTC {_describe_run(run)}"
    yield from _more(len(unsent.runs) - _MAX_LISTED, "runs")


def _describe_run(run: Run) -> str:
    if (summary := run.summary) is None:
        return "did not finish: it was killed, or it crashed."
    unknown = (summary.unreviewed or summary.open)["UNKNOWN"]  # 0.1.0 stored only `open`
    counts = {
        f"{unknown:,} UNKNOWN": unknown,
        f"{summary.stale:,} stale": summary.stale,
        counted(summary.rejected_rows, "rejected row"): summary.rejected_rows,
        counted(len(summary.gaps), "gap"): len(summary.gaps),
    }
    causes = join_words([words for words, number in counts.items() if number])
    return f"was incomplete, with {causes}. {_defused(' '.join(summary.gaps), 300)}".strip()


def _more(number: int, command: str) -> list[str]:
    return [f"… and {number:,} more: auditor {command}"] if number > 0 else []


def _defused(text: str, max_length: int = 200) -> str:
    text = _ACTIVE_IN_CHAT.sub(r"[\g<0>]", inert(text[: max_length + 1]))
    return text if len(text) <= max_length else f"{text[: max_length - 1]}…"
