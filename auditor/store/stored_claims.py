"""Finding the claims that must be rebuilt from the ledger, though they have no new reports."""

import msgspec

from auditor.model.claims import Claim
from auditor.store.database import Queries, json_list, to_json
from auditor.store.ledger import may_be_noisy

# The runs from the last finished run to a given run, each with its settings.
_RECENT_RUNS = (
    "FROM runs JOIN settings ON hash = settings WHERE runs.id BETWEEN"
    " (SELECT coalesce(max(id), 0) FROM runs WHERE summary IS NOT NULL) AND ?"
)


class StoredClaims(Queries):
    def remapped(self, run_id: int) -> list[tuple[str, str]]:
        """The actions with extra fields, of each check whose setting `fields` has changed since a
        run last finished.
        """
        checks = "coalesce(json_extract(document, '$.file.checks'), '{}')"
        documents = self._db.column(f"SELECT DISTINCT {checks} {_RECENT_RUNS}", run_id)
        versions = [msgspec.json.decode(tables) for tables in documents]
        changed = [
            check
            for check in set().union(*versions)
            if len({to_json(tables.get(check, {}).get("fields")) for tables in versions}) > 1
        ]
        if not changed:
            return []
        return self._db.execute(
            "SELECT agent, action_id FROM ledger WHERE extra IS NOT NULL AND origin = 'agent'"
            " AND json_extract(report, '$.check') IN (SELECT value FROM json_each(?))",
            (json_list(changed),),
        ).fetchall()

    def outdated(self, run_id: int) -> list[tuple[str, str]]:
        """The active actions whose claims may now be built differently, if the auditor or a check
        has changed since a run last finished. Only actions with several rows, extra fields
        or float noise can differ.
        """
        sql = f"SELECT count(DISTINCT version || json_extract(document, '$.checks')) {_RECENT_RUNS}"
        if self._db.value(sql, run_id) < 2:
            return []
        return self._db.execute(
            "SELECT agent, action_id FROM full_actions a WHERE open AND origin = 'agent' AND"
            f" ({may_be_noisy('claim')} OR (SELECT count(*) > 1 OR count(extra) FROM ledger"
            " INDEXED BY ledger_by_action WHERE action_id = a.action_id AND agent = a.agent))"
        ).fetchall()

    def has(self, claim: Claim) -> bool:
        """Whether exactly this claim is already stored for its action."""
        rows = "full_actions WHERE action_id = ? AND agent = ? AND claim = ?"
        return self._db.exists(rows, claim.action_id, claim.agent, to_json(claim))
