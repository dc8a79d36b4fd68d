"""What a review recorded, in words."""

from auditor.review.decisions import Recorded, ReviewRequest
from auditor.review.selection import NOBODY

_MOST_OVERRULED = 5  # earlier decisions that are told


def describe_recorded(request: ReviewRequest, recorded: Recorded, dry_run: bool) -> list[str]:
    """The result, and then any remarks on it."""
    done = []
    if request.decision:
        done.append(f"marked {request.decision}")
    if request.assignee is not None:
        done.append(f"assigned to {request.assignee or NOBODY}")
    if request.comment:
        done.append("commented on")
    findings = "Findings that would be" if dry_run else "Findings"
    lines = [f"{findings} {' and '.join(done)}: {recorded.findings:,}."]
    if recorded.related:
        lines.append(f"That includes {recorded.related:,} of the same event.")
    for action_id, earlier in recorded.overruled[:_MOST_OVERRULED]:
        lines.append(
            f"{earlier.by} had marked {action_id} {earlier.decision}; both decisions are kept."
        )
    return lines
