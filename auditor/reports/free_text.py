"""Leaving agents' free text out of a period report."""

from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from auditor.model.quotes import without_quotes
from auditor.reports.period import PeriodReport


def without_free_text(report: PeriodReport) -> PeriodReport:
    details = [replace(d, claim=replace(d.claim, detail=None), fields={}) for d in report.details]
    bare: PeriodReport = _without_quotes(replace(report, details=details))
    return bare


def _without_quotes(value: Any) -> Any:
    """A headline or an incident's summary may be repeated in any part of the report."""
    if type(value) is str:
        return without_quotes(value)
    if isinstance(value, Struct):
        return replace(value, **_without_quotes(asdict(value)))
    if isinstance(value, dict):
        changed = value.copy()  # of the same type, which may be a Counter
        for key, member in value.items():
            changed[key] = _without_quotes(member)
        return changed
    if isinstance(value, list | tuple):
        return getattr(value, "_make", type(value))(map(_without_quotes, value))
    return value
