"""Each candidate's `Availability`, as SQL about the row `entry` with a `record` and a `void`."""

from auditor.model.evidence import Precedence
from auditor.model.match_order import Availability, Candidate
from auditor.model.time import to_micros


class AvailabilityTests:
    """Many candidates have the same test, so the table of candidates holds only its number."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[Availability, Precedence], int] = {}
        self._sql: list[str] = []

    def number_of(self, candidate: Candidate) -> int:
        key = candidate.availability, candidate.precedence
        if key not in self._numbers:
            self._numbers[key] = len(self._sql)
            self._sql.append(_as_sql(*key))
        return self._numbers[key]

    def sql(self, number: int) -> str:
        return self._sql[number]

    def select_if_available(self, number: int) -> str:
        """A query that takes a record, and gives it back if it is available."""
        return f"SELECT record FROM (SELECT ? AS record, 0 AS void) entry WHERE {self._sql[number]}"


def _as_sql(availability: Availability, precedence: Precedence) -> str:
    kinds = ", ".join(f"{kind:d}" for kind in availability.blocked_by)
    blocking = f"SELECT 1 FROM backing WHERE record = entry.record AND strength IN ({kinds})"
    if availability.unless_during:
        start, end = map(to_micros, availability.unless_during)
        blocking += f" AND (SELECT at FROM actions WHERE id = action) NOT BETWEEN {start} AND {end}"
    conditions = [f"NOT EXISTS ({blocking})"]
    if availability.skips_reserved:
        reserving = f"record = entry.record AND reserves AND precedence <= {precedence:d}"
        conditions.append(f"NOT EXISTS (SELECT 1 FROM candidates WHERE {reserving})")
    if availability.live_only:
        conditions.append("NOT void")
    return " AND ".join(conditions)
