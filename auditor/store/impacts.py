"""The impact of each FAIL, which is stored with its finding until that finding changes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import msgspec

from auditor.model.findings import Finding
from auditor.model.impact import Impact, Share
from auditor.store.database import ONE_ACTION, Queries, json_list, to_json
from auditor.store.filters import FindingFilter

ActionName = tuple[str, str]  # the action's id, and its agent
_SHARES = msgspec.json.Decoder(tuple[Share, ...])
_UNASSESSED = "findings INDEXED BY findings_unassessed WHERE verdict = 'FAIL' AND at_risk IS NULL"


class FindingShares(NamedTuple):
    agent: str
    check: str
    shares: tuple[Share, ...]


class Impacts(Queries):
    def unassessed(self) -> list[int]:
        """The rows of the FAILs that have no stored impact."""
        return self._db.column(f"SELECT rowid FROM {_UNASSESSED}")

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

    def related_records(self) -> dict[ActionName, Sequence[int]]:
        rows = self._db.execute(
            "SELECT action_id, agent, related FROM findings INDEXED BY findings_related"
            " WHERE related IS NOT NULL AND review IS NOT 'void'"
        )
        return {(action_id, agent): msgspec.json.decode(text) for action_id, agent, text in rows}

    def faults_of(self, records: Sequence[int]) -> Mapping[int, list[ActionName]]:
        """For each of these records, the FAILs and UNKNOWNs that it is matched to."""
        found: dict[int, list[ActionName]] = {}
        for record, action_id, agent in self._db.execute(
            "SELECT record, action_id, agent FROM json_each(?) CROSS JOIN backing ON record = value"
            " CROSS JOIN actions ON actions.id = action CROSS JOIN findings"
            " USING (action_id, agent) WHERE +verdict IN ('FAIL', 'UNKNOWN')",
            (json_list(records),),
        ):
            found.setdefault(record, []).append((action_id, agent))
        return found
