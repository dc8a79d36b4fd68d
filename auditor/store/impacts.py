"""The impact of each FAIL, which is stored with its finding until that finding changes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import msgspec

from auditor.model.findings import Finding
from auditor.model.impact import Impact, Share
from auditor.store.database import ONE_ACTION, Queries, json_list, to_json
from auditor.store.filters import OPEN, VOID, FindingFilter

ActionName = tuple[str, str]  # the action's id, and its agent
_SHARES = msgspec.json.Decoder(tuple[Share, ...])
_IS_FAULT = "+verdict IN ('FAIL', 'UNKNOWN')"
_UNASSESSED = "findings INDEXED BY findings_unassessed WHERE verdict = 'FAIL' AND at_risk IS NULL"


class FindingShares(NamedTuple):
    agent: str
    check: str
    shares: tuple[Share, ...]


class Impacts(Queries):
    def unassessed(self) -> list[int]:
        """The rows of the FAILs that have no stored impact."""
        return self._db.column(f"SELECT rowid FROM {_UNASSESSED}")

    def forget_outdated_statements(self) -> None:
        """A statement's impact rests on the other FAILs of its conversation, which may be new."""
        self._db.execute(
            "UPDATE findings SET at_risk = NULL WHERE +origin = 'said' AND +verdict = 'FAIL'"
            f" AND conversation IN (SELECT conversation FROM {_UNASSESSED})"
        )

    def save(self, finding: Finding, impact: Impact) -> None:
        related = to_json(impact.related) if impact.related else None
        self._db.execute(
            f"UPDATE findings SET at_risk = ?, related = ? WHERE {ONE_ACTION}",
            (to_json(impact.shares), related, finding.action_id, finding.agent),
        )

    def shares(self, chosen: FindingFilter) -> Iterator[FindingShares]:
        # Unless it is told that FAILs are many, SQLite goes through them all for a few named ones.
        rows = self._db.execute(
            "SELECT agent, check_name, at_risk FROM findings"
            f" WHERE likelihood(verdict = 'FAIL', 0.02) AND at_risk != '[]' AND ({chosen.where})",
            chosen.values,
        )
        return (FindingShares(agent, check, _SHARES.decode(text)) for agent, check, text in rows)

    def related(self) -> dict[ActionName, Sequence[int | str]]:
        rows = self._db.execute(
            "SELECT action_id, agent, related FROM findings INDEXED BY findings_related"
            " WHERE related IS NOT NULL AND review IS NOT 'void'"
        )
        return {(action_id, agent): msgspec.json.decode(text) for action_id, agent, text in rows}

    def faults_among(self, names: Iterable[ActionName]) -> list[ActionName]:
        chosen = FindingFilter.of_names(names) & ~VOID
        sql = f"SELECT action_id, agent FROM findings WHERE {chosen.where} AND {_IS_FAULT}"
        return self._db.execute(sql, chosen.values).fetchall()

    def leading_first(self, chosen: FindingFilter) -> list[ActionName]:
        """Open before closed, then the worst first. A reported action tells an event best."""
        return self._db.execute(
            f"SELECT action_id, agent FROM findings WHERE {chosen.where}"
            f" ORDER BY NOT ({OPEN.where}), verdict != 'FAIL',"
            " instr('critical high medium low', severity),"
            " instr('agent said typed look sweep', origin), action_id, agent",
            chosen.values,
        ).fetchall()

    def faults_of(self, records: Sequence[int]) -> Mapping[int, list[ActionName]]:
        """For each of these records, the FAILs and UNKNOWNs that it is matched to."""
        found: dict[int, list[ActionName]] = {}
        for record, action_id, agent in self._db.execute(
            "SELECT record, action_id, agent FROM json_each(?) CROSS JOIN backing ON record = value"
            " CROSS JOIN actions ON actions.id = action CROSS JOIN findings"
            f" USING (action_id, agent) WHERE {_IS_FAULT}",
            (json_list(records),),
        ):
            found.setdefault(record, []).append((action_id, agent))
        return found
