"""Which of a period's records are claimed, unreported, or neither."""

from collections.abc import Iterator

from auditor.model.claims import UNREPORTED_PREFIX
from auditor.model.evidence import MatchKind
from auditor.model.reading import Stream
from auditor.model.time import Period, to_micros
from auditor.store.database import Queries

_IN_PERIOD = (
    "FROM records WHERE stream = (SELECT id FROM streams WHERE source = ?1 AND type = ?2)"
    " AND at BETWEEN ?3 AND ?4"
)
_UNMATCHED = (
    f"NOT EXISTS (SELECT 1 FROM backing WHERE record = row AND strength = {MatchKind.EXCLUSIVE})"
)
_UNREPORTED = (
    "EXISTS (SELECT 1 FROM findings WHERE origin = 'sweep'"
    f" AND action_id = '{UNREPORTED_PREFIX}' || ?1 || ':' || records.id)"
)


class ReconciliationQueries(Queries):
    def policies_by_agent(self) -> list[tuple[str, str]]:
        """Each agent with the hash of each policy under which its actions were judged."""
        return self._db.execute(
            "SELECT DISTINCT agent, policy FROM findings"
            " WHERE origin IN ('agent', 'sweep') AND review IS NOT 'void'"
        ).fetchall()

    def count(self, stream: Stream, period: Period) -> tuple[int, int, int]:
        """How many records there are, how many are claimed, and how many are unreported."""
        [(total, claimed, unreported)] = self._db.execute(
            f"SELECT count(*), count(*) FILTER (WHERE NOT {_UNMATCHED}),"
            f" count(*) FILTER (WHERE {_UNMATCHED} AND {_UNREPORTED}) {_IN_PERIOD}",
            _values(stream, period),
        )
        return total, claimed, unreported

    def unaccounted(self, stream: Stream, period: Period) -> Iterator[tuple[str, int]]:
        """The body and the last reading of each record that is neither."""
        sql = f"SELECT body, last_read {_IN_PERIOD} AND {_UNMATCHED} AND NOT {_UNREPORTED}"
        return self._db.execute(sql, _values(stream, period))


def _values(stream: Stream, period: Period) -> tuple[object, ...]:
    return stream.source, stream.type.type_name, *map(to_micros, period)
