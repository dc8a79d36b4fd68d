"""The actions that an erasure bears on, and freezing those that can no longer be judged."""

from auditor.store.database import Database, json_list
from auditor.store.rewriting import Rewriting
from auditor.store.uses import JUDGED, Uses

_WITH_KEYS = "id IN (SELECT value FROM json_each(?))"


class TouchedActions:
    """Ask before the tables are rewritten."""

    def __init__(self, db: Database, rewriting: Rewriting) -> None:
        self._db, self._select = db, rewriting.select

    def in_claims(self) -> list[int]:
        reported = self._select("ledger", "action_id, agent")
        return self._db.column(
            f"{self._select('actions', 'id')}"
            f" UNION SELECT id FROM actions WHERE (action_id, agent) IN ({reported})"
        )

    def in_params(self, among: list[int]) -> list[int]:
        sql = f"SELECT id FROM full_actions WHERE {_WITH_KEYS} AND holds_erased(claimed_params)"
        return self._db.column(sql, json_list(among))

    def in_dependencies(self) -> list[int]:
        return self._db.column(self._select("dependencies", "action"))

    def in_evidence(self, claims: list[int]) -> list[int]:
        """Those that may rest on these claims, or on a record or a key that holds a text."""
        records = self._select("records", "row"), self._select("record_versions", "record")
        keys = (self._select(table, "stream, key, value") for table in ("coverage", "used_keys"))
        return Uses(self._db).actions_using(" UNION ".join(records), " UNION ".join(keys), claims)


def all_judged(db: Database) -> list[int]:
    return db.column(f"SELECT id FROM actions WHERE {JUDGED} ORDER BY at")


def judged_among(db: Database, keys: list[int]) -> list[int]:
    return db.column(f"SELECT id FROM actions WHERE {JUDGED} AND {_WITH_KEYS}", json_list(keys))


def unjudged_among(db: Database, keys: list[int]) -> list[int]:
    sql = f"SELECT id FROM actions WHERE open AND judgement IS NULL AND {_WITH_KEYS}"
    return db.column(sql, json_list(keys))


def replace_basis(db: Database, key: int, old: object, new: object) -> None:
    db.execute("UPDATE actions SET basis = ? WHERE id = ? AND basis = ?", (new, key, old))


def freeze(db: Database, keys: list[int]) -> int:
    """Return how many of the actions were still being watched."""
    given = json_list(keys)
    watched = db.value(f"SELECT count(*) FROM actions WHERE open AND {_WITH_KEYS}", given)
    db.execute(
        "UPDATE findings SET final = 1 WHERE (action_id, agent) IN"
        f" (SELECT action_id, agent FROM actions WHERE {_WITH_KEYS})",
        (given,),
    )
    db.execute(f"UPDATE actions SET frozen = 1, open = 0 WHERE {_WITH_KEYS}", (given,))
    return int(watched)
