"""Knowing a pruned action again, by its id or as the twin of one of its calls."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from auditor.claims.action_try import LATE
from auditor.model.claims import AgentReport
from auditor.model.time import Period
from auditor.store.ledger import Entry
from auditor.store.pruned import Pruned

# By the way in which a call was seen, the ways in which its twin may have been.
_TWINS = {
    "reported": ("span", "message"),
    "span": ("reported", "span", "message"),
    "message": ("reported", "span"),
}
_MAY_BE_PRUNED = "it may be a call that was reported under another id, and has been pruned"


class Incoming(NamedTuple):
    entry: Entry
    forms: Sequence[AgentReport]  # Its text may have been erased before pruning, or afterwards.


def remember_pruned(
    pruned: Pruned, reports: Callable[[], Iterable[AgentReport]], before: datetime
) -> None:
    """The server and an agent's own log may give one report different times."""
    pruned.remember_reports(
        (report, Period(report.at, report.at).widened(LATE).until(before)) for report in reports()
    )
    pruned.remember_calls(
        (report, _sighting(report), report.times.until(before))
        for report in reports()
        if not report.stated
    )


def without_pruned(pruned: Pruned, rows: Iterable[Incoming]) -> list[Entry]:
    """A call that surely is a pruned one is passed over too. One that may be gets a doubt."""
    unknown = [row for row in rows if not any(map(pruned.has_report, row.forms))]
    has_twin: dict[tuple[str, str], list[bool]] = defaultdict(list)  # for each row of an action
    for entry, forms in unknown:
        key = entry.report.agent, entry.report.action_id
        has_twin[key].append(any(_has_twin(pruned, form) for form in forms))
    kept = []
    for entry, _ in unknown:
        report, traced = entry.report, entry.report.traced
        twins = has_twin[report.agent, report.action_id]
        if all(twins) and (not traced or traced.timed):
            continue
        if (
            traced
            and not (traced.doubt or traced.stated)
            and (twins[0] or _names_taken(pruned, report))
        ):
            report = replace(report, traced=replace(traced, doubt=_MAY_BE_PRUNED))
        kept.append(entry._replace(report=report))
    return kept


def _has_twin(pruned: Pruned, report: AgentReport) -> bool:
    sightings = () if report.stated else _TWINS[_sighting(report)]
    return any(pruned.has_call(report, each, report.times) for each in sightings)


def _names_taken(pruned: Pruned, report: AgentReport) -> bool:
    """An agent's own log may have described the call with other parameters."""
    return pruned.claimed_any(report.params.values(), report.times)


def _sighting(report: AgentReport) -> str:
    if not report.traced:
        return "reported"
    return "span" if report.traced.is_exact else "message"
