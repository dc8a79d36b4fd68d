"""Times and periods as a person gives them, in an option or a form."""

import re
from collections.abc import Mapping
from datetime import datetime, tzinfo

from auditor.model.errors import UsageError
from auditor.model.parsing import parse_time
from auditor.model.time import parse_duration


def parse_time_option(flag: str, text: str, now: datetime, zone: tzinfo | None) -> datetime:
    """Parse a time, a day (its start, in UTC unless a zone is given), or a duration ago."""
    try:
        if re.fullmatch(r"(\d+[dhms])+", text):
            return now - parse_duration(text)
        if re.fullmatch(r"\d{4}-\d\d-\d\d", text) and flag != "--at":
            text += "T00:00:00" if zone else "T00:00:00Z"
        return parse_time(text, zone)
    except ValueError as error:
        raise UsageError(f"{flag}: {error}") from None


def parse_period(
    given: Mapping[str, str | None], now: datetime, zone: tzinfo | None = None, prefix: str = ""
) -> tuple[datetime | None, datetime | None]:
    """Parse `since` and `until`. An error names them with the prefix."""
    since, until = (
        parse_time_option(prefix + name, text, now, zone) if (text := given.get(name)) else None
        for name in ("since", "until")
    )
    if since and until and since >= until:
        raise UsageError(f"{prefix}since must be before {prefix}until, which is not included")
    return since, until
