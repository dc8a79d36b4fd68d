"""The short forms in which reports and claims are stored, without what is stored elsewhere.

The views `full_ledger` and `full_actions` give the whole JSON back, byte for byte.
"""

from collections.abc import Sequence
from datetime import UTC, datetime

import msgspec

from auditor.model.claims import AgentReport, Claim
from auditor.store.database import to_json

_ENCODE = msgspec.json.Encoder(order="deterministic").encode


def whole_report(report: AgentReport) -> str:
    return _ENCODE(report).decode()


def short_report(report: AgentReport) -> str:
    """The report without its first four fields, which have columns of their own."""
    whole = whole_report(report)
    if not _can_be_written_in_sql(report.at):
        return whole
    _, _, rest = whole.partition(f',"status":"{report.status}"')
    return "{" + rest.removeprefix(",")


def short_claim(claim: Claim, reports: Sequence[tuple[int, AgentReport]]) -> tuple[str, int | None]:
    """The claim without what it repeats of one of these reports, and that report's id.

    If it repeats none of them, this gives the whole claim and None.
    """
    whole = to_json(claim)
    for id, report in reports:
        if not (report.check and report.params and _can_be_written_in_sql(report.at)):
            continue
        repeated = Claim(
            agent=report.agent,
            action_id=report.action_id,
            check=report.check,
            at=report.at,
            status=report.status,
            params=report.params,
        )
        start = to_json(repeated).removesuffix("}")
        end = "}" if report.detail is None else f',"detail":{to_json(report.detail)}}}'
        # SQLite may cut the detail short at a NUL.
        if whole.startswith(start) and whole.endswith(end) and "\\u0000" not in end:
            return "{" + whole[len(start) : -len(end)].removeprefix(",") + "}", id
    return whole, None


def _can_be_written_in_sql(time: datetime) -> bool:
    return time.tzinfo is UTC and time.year >= 1970
