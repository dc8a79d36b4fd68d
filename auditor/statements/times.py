"""The day and time to which a sentence says that something was moved."""

import re
from datetime import UTC, datetime, timedelta

from msgspec import Struct

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_MONTH = rf"(?:{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b\.?"
_ORDINAL = r"(?:st|nd|rd|th)"
_DATES = [
    re.compile(rf"(?i)\b{pattern}")
    for pattern in (
        r"\d{4}-(?P<month>\d\d)-(?P<day>\d\d)",
        rf"(?P<month>{_MONTH}) (?:the )?(?P<day>\d{{1,2}}){_ORDINAL}?\b(?![:.]\d| ?[ap]\.?m\b)",
        rf"(?<!:)(?P<day>\d{{1,2}}){_ORDINAL}? (?:of )?(?P<month>{_MONTH})",
        rf"the (?P<day>\d{{1,2}}){_ORDINAL}\b(?P<month>)",
    )
]
_WEEKDAY = re.compile(r"(?i)\b(mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?\b")
_CLOCK = re.compile(
    r"(?i)(?<![\d:+-])(?P<hour>\d{1,2})"
    r"(?:(?:[:.](?P<minute>\d\d))? ?(?P<half>[ap])\.?m\b|:(?P<minutes>\d\d))|\bnoon\b"
)
_OLD_TIME = re.compile(r"(?i)\b(from|instead of|rather than|was|originally)\b.*?(?= to |$)")
_UTC = re.compile(r"\b(UTC|GMT)\b(?![+-])")
_ZONE = re.compile(
    r"\b([ECMP][SD]?T|[BIJS][SG]T|[CEW]ES?T|A[ECW][SD]T|(UTC|GMT)(?=[+-])|(America|Europe|Asia)(?=/)"
    r"|(?i:eastern|central|pacific|mountain|convert\w*|(your|their|my) (local )?time(?! ?slot)))\b"
)
_SOME_ZONE = re.compile(r"(?i)\b(time ?zones?|local times?)\b")
OTHER_ZONE, SOME_ZONE = "other", "some"
_INTRODUCES_TIME = [re.compile(r"(?i)\bto |→"), re.compile(r"(?i)\b(for|now|is|on|at) |[:!,] ")]


class SaidTime(Struct, frozen=True, omit_defaults=True, gc=False):
    """As much of a time as the sentence gives."""

    month: int | None = None
    day: int | None = None
    weekday: int | None = None
    is_tomorrow: bool = False
    clock: str | None = None  # such as 14:30
    zone: str | None = None  # "UTC", or `OTHER_ZONE`

    def applied_to(self, time: datetime, said_at: datetime | None) -> datetime:
        """`time` with the parts that were said. Raises `ValueError` if there is no such day."""
        if self.zone == "UTC":
            time = time.astimezone(UTC)
        if self.day:
            time = time.replace(month=self.month or time.month, day=self.day)
        elif self.weekday is not None:
            time += timedelta(days=(self.weekday - time.weekday() + 3) % 7 - 3)
        elif self.is_tomorrow and said_at:
            tomorrow = said_at.astimezone(time.tzinfo).date() + timedelta(days=1)
            time = datetime.combine(tomorrow, time.timetz())
        if self.clock:
            hour, minute = map(int, self.clock.split(":"))
            time = time.replace(hour=hour, minute=minute, second=0, microsecond=0)
        return time


def new_time_in(text: str) -> SaidTime | None:
    """In "moved your Tuesday visit to Thursday", it is Thursday."""
    text = re.sub(r"(?i)\b(your|the) ((?:\S+ ){1,4})(appointment|visit|slot)", r"\3", text)
    starts = (marker.search(text) for marker in _INTRODUCES_TIME)
    return next(filter(None, (time_in(text[start.end() :]) for start in starts if start)), None)


def time_in(text: str) -> SaidTime | None:
    text = _OLD_TIME.sub("", text)
    date = next(filter(None, (pattern.search(text) for pattern in _DATES)), None)
    weekday, clocks = _WEEKDAY.search(text), clocks_in(text)
    is_tomorrow = "tomorrow" in text.lower()
    if not (date or weekday or clocks or is_tomorrow):
        return None
    zones = zones_in(text)
    return SaidTime(
        month=_month(date["month"]) if date else None,
        day=int(date["day"]) if date else None,
        weekday=_WEEKDAYS.index(weekday[1][:3].lower()) if weekday else None,
        is_tomorrow=is_tomorrow,
        clock=clocks[0] if clocks else None,
        zone=zones[0] if zones else None,
    )


def zones_in(text: str) -> list[str]:
    zones = {OTHER_ZONE: _ZONE, "UTC": _UTC, SOME_ZONE: _SOME_ZONE}
    return [zone for zone, words in zones.items() if words.search(text)]


def _month(text: str) -> int | None:
    if not text:
        return None
    return int(text) if text.isdigit() else _MONTHS.index(text[:3].lower()) + 1


def clocks_in(text: str) -> list[str]:
    """Each time of day, on the 24-hour clock."""
    clocks = []
    for match in _CLOCK.finditer(text):
        hour = int(match["hour"] or 12)
        if match["half"]:
            hour = hour % 12 + (12 if match["half"].lower() == "p" else 0)
        elif len(match["hour"] or "") == 1 and hour < 7:  # Nobody means the night by "3:00".
            hour += 12
        clocks.append(f"{hour:02d}:{match['minute'] or match['minutes'] or '00'}")
    return clocks
