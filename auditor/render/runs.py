"""The list of runs."""

from collections.abc import Sequence

from auditor.model.time import iso
from auditor.model.values import counted
from auditor.render.console import minute
from auditor.render.listings import Row, print_sections
from auditor.store.runs import Run


def print_runs(runs: Sequence[Run], format: str) -> None:
    rows = [_table_row(run) if format == "table" else _data_row(run) for run in runs]
    print_sections({"runs": rows}, format)


def run_state(run: Run) -> str:
    if run.summary is None:
        return "unfinished"
    return "complete" if run.summary.complete else "incomplete"


def _data_row(run: Run) -> Row:
    summary = run.summary
    return {
        "run_id": run.id,
        "command": run.command,
        "started_at": iso(run.started_at),
        "version": run.version,
        "state": run_state(run),
        "verdicts": summary and summary.verdicts,
        "new_failures": summary and summary.new_failures,
        "reports": summary and summary.reports,
        "requests": summary and summary.requests,
        "gaps": tuple(summary.gaps if summary else ()),
        "rejected": tuple(summary.rejected if summary else ()),
        "head": run.head,
    }


def _table_row(run: Run) -> Row:
    lines = [f"{run.command} at {minute(run.started_at)} UTC"]
    if summary := run.summary:
        lines += [" · ".join(f"{n:,} {verdict}" for verdict, n in summary.verdicts.items())]
        lines += summary.gaps
        if unknown := summary.unreviewed.get("UNKNOWN"):
            lines.append(f"{counted(unknown, 'action')} could not be checked (UNKNOWN).")
        if summary.stale:
            lines.append(f"Stale findings: {summary.stale:,}.")
        if summary.rejected:
            lines.append(f"Rejected {summary.rejected_rows:,}, first {summary.rejected[0]}")
    return {"run": run.id, "state": run_state(run), "what it found": tuple(lines)}
