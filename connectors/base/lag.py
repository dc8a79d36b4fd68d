"""The gap that is left by a copy of a system, such as an export or a replica."""

from datetime import datetime, timedelta

from auditor.model.reading import Want
from auditor.model.values import Unknown, format_value


def lag_gap(
    want: Want, now: datetime, end: datetime, max_age: timedelta, copy: str, remedy: str
) -> Unknown | None:
    """What comes after the copy's `end` is waited for, until the copy is `max_age` old."""
    if want.period.end > end and now - end > max_age:
        return Unknown(f"{copy} ends at {format_value(end)}; {remedy}")
    if want.near and want.near > end:
        return Unknown(f"{copy} ends at {format_value(end)}", "lag")
    return None
