"""Reading amounts and times as people and their systems write them."""

import json
import re
from datetime import UTC, datetime, timedelta, tzinfo
from decimal import Decimal

from auditor.model.notation import UNSTATED, AmbiguousPoint, Notation, Numeral
from auditor.model.time import EPOCH

_NUMBER = re.compile(r"\+?(\d{1,30}\.?\d{0,30}|\.\d{1,30})([eE][-+]?\d{1,2})?", re.ASCII)
_AMBIGUOUS = re.compile(r"\+?[1-9]\d{0,2}[.,]\d{3}")
# By decimal mark: what an amount may look like, and how it becomes a plain number.
_FORMS = {
    "point": (
        re.compile(r"[^,]*|\+?[1-9]\d{0,2}(,\d{3})+(\.\d*)?|[1-9]\d?(,\d\d)+,\d{3}(\.\d*)?"),
        str.maketrans("", "", ","),
    ),
    "comma": (
        re.compile(r"[^.]*\d|\+?[1-9]\d{0,2}(\.\d{3})+(,\d+)?"),
        str.maketrans(",", ".", "."),
    ),
}
_SPACED = re.compile(r"\d{1,3}([\s'\u2019]\d{3})+([.,]\d+)?")
# An accountant's brackets, or a minus after the last digit. 12.- is not negative.
_NEGATIVE = re.compile(r"([^\d(]*)(?:\(([^()]+)\)|(\d(?:[\d.,\s'\u2019]*\d)?)-)(\D*)")
_ROUNDED = re.compile(r"\d[.,]\d+[eE]\+\d+")
_EPOCH_TIME = re.compile(r"(\d{10}|\d{13}|\d{16}|\d{19})([.,]\d+)?", re.ASCII)


def parse_number(text: str, notation: Notation = UNSTATED) -> Decimal:
    stated = "point" if isinstance(text, Numeral) else notation.decimal_mark
    if stated != "comma" and not isinstance(text, AmbiguousPoint) and _NUMBER.fullmatch(text):
        return Decimal(text)
    joined = re.sub(r"[\s'\u2019]", "", text) if _SPACED.fullmatch(text) else text
    readings = {
        mark: Decimal(number)
        for mark, (form, plain) in _FORMS.items()
        if form.fullmatch(joined) and _NUMBER.fullmatch(number := joined.translate(plain))
    }
    if not readings:
        unsigned = ", with no minus sign" if text.startswith("-") else ""
        raise ValueError(f"{text!r} is not an amount; write it like 12.50{unsigned}")
    if stated and stated not in readings:
        [other] = readings
        remedy = notation.remedy(f"write it with a {stated}", "decimal_mark", other)
        raise ValueError(f"{text!r} does not have a decimal {stated}; {remedy}")
    if not stated and _AMBIGUOUS.fullmatch(text):
        whole, fraction = max(readings.values()), min(readings.values())
        rewrite = f"write {whole} or {fraction}0" if "." in text else f"write {whole} or {fraction}"
        remedy = notation.remedy(rewrite, "decimal_mark", "point or comma")
        raise ValueError(f"{text!r} is ambiguous; {remedy}")
    return readings[stated] if stated else next(iter(readings.values()))


def with_leading_minus(text: str) -> str:
    """Rewrite a negative amount, such as ($12.50) or 12,50-, to begin with a plain minus."""
    if found := _NEGATIVE.fullmatch(text):
        return "-" + "".join(filter(None, found.groups()))
    return text.replace("\u2212", "-") if "\u2212" in text else text  # A Numeral must stay one.


def refuse_rounded(id: str) -> None:
    if "+" in id and _ROUNDED.fullmatch(id):
        raise ValueError(f"{id!r} is an id that a spreadsheet rounded; format its column as text")


def parse_time(text: str, zone: tzinfo | None = None, notation: Notation = UNSTATED) -> datetime:
    """ISO 8601, a date in another format, or seconds down to nanoseconds since 1970."""
    if epoch := _EPOCH_TIME.fullmatch(text):
        microseconds = Decimal(text.replace(",", ".")).scaleb(16 - len(epoch[1]))
        return EPOCH + timedelta(microseconds=int(microseconds))
    try:
        time = datetime.fromisoformat(text.upper().replace(" UTC", "Z"))
    except ValueError:
        from auditor.model.dates import parse_written_date

        time = parse_written_date(text, zone, notation)
    else:
        # Python would take the offset in 2027-01-31+01:00 for the time of day.
        if len(text) <= len("2027-01-31") or (text[10] in "+-" and not time.tzinfo):
            raise ValueError(f"{text!r} has no time of day; write it like 2027-01-31T10:00:00Z")
    return in_utc(time, text, zone, notation)


def in_utc(time: datetime, text: str, zone: tzinfo | None, notation: Notation) -> datetime:
    """Convert a plausible time to UTC. `text` is the time as it was written, for errors."""
    if not 1970 <= time.year < 3000:
        raise ValueError(f"{text!r} is not a plausible time")
    if time.tzinfo is None:
        if zone is None:
            remedy = notation.how_to_set("timezone")
            raise ValueError(f"{text!r} has no time zone; add one, or {remedy}")
        time = time.replace(tzinfo=zone)
        if time.utcoffset() != time.replace(fold=1).utcoffset():
            raise ValueError(f"{text!r} falls in a clock change in {zone}; add its UTC offset")
    return time.astimezone(UTC)


def parse_list(text: str) -> list[str]:
    """A JSON array, or values with commas or semicolons between them."""
    if not text.startswith(("[", "{")):
        members = re.split("[,;]", text)
    else:
        try:
            members = json.loads(text, parse_int=str, parse_float=str)
        except (ValueError, RecursionError):
            members = [None]
        if not isinstance(members, list) or not all(isinstance(each, str) for each in members):
            raise ValueError('give a list of plain values, such as ["a", "b"] or a, b')
    for member in members:
        refuse_rounded(member.strip())
    return [member.strip() for member in members if member.strip()]
