"""Actions as past runs knew them. What changes rows here is for a bundle's scratch database."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

import msgspec

from auditor.model.claims import AgentReport, Claim, Origin
from auditor.model.time import Period, iso, to_micros
from auditor.store.actions import ActionKeys
from auditor.store.database import Queries, json_list, to_json
from auditor.store.pruned import PRUNED_AGENT
from auditor.store.runs import Run


class PastActions(Queries):
    def last_processed(self) -> int:
        """The last row of the ledger that any run has judged on."""
        return int(self._db.value("SELECT coalesce(max(taken), 0) FROM runs"))

    def not_frozen(self) -> list[int]:
        return self._db.column("SELECT id FROM actions WHERE NOT frozen")

    def unmatched(self) -> set[int]:
        sql = "SELECT id FROM actions WHERE origin = 'agent' EXCEPT SELECT action FROM backing"
        return set(self._db.column(sql))

    def during(self, span: Period) -> Iterator[tuple[int, Origin]]:
        sql = (
            "SELECT id, origin FROM actions WHERE at >= ? AND began <= ? AND NOT frozen ORDER BY at"
        )
        return self._db.execute(sql, [*map(to_micros, span)])

    def nearest(self, keys: ActionKeys, target: int, limit: int) -> list[int]:
        """Those of the actions that are nearest in time to the target."""
        sql = (
            "SELECT id FROM actions WHERE id IN (SELECT value FROM json_each(?))"
            " ORDER BY abs(at - (SELECT at FROM actions WHERE id = ?)) LIMIT ?"
        )
        return self._db.column(sql, json_list(keys), target, limit)

    def terms(self, key: int) -> Any:
        return self._db.value("SELECT terms FROM full_actions WHERE id = ?", key)

    def set_terms(self, terms: Iterable[tuple[str, int]]) -> None:
        self._db.executemany("UPDATE actions SET terms = ? WHERE id = ?", terms)

    def earlier_judgements(self, key: int) -> Iterator[tuple[int, str, str, str]]:
        return self._db.execute(
            "SELECT run_id, policy, pins, rules FROM full_history"
            " WHERE action = ? AND verdict IS NOT NULL ORDER BY id DESC LIMIT -1 OFFSET 1",
            (key,),
        )

    def set_aside(self) -> None:
        """Copy the actions and their matches, from which the next two methods restore them."""
        db = self._db
        db.execute(
            "CREATE TEMP TABLE first_and_last AS SELECT a.id AS action, min(l.id) AS first,"
            " max(l.id) AS last FROM actions a JOIN ledger l ON l.action_id = a.action_id"
            " AND l.origin = iif(a.origin = 'said', 'agent', a.origin)"
            " AND (l.agent = a.agent OR a.origin = 'typed') GROUP BY a.id"
        )
        db.execute("CREATE TEMP TABLE every_action AS SELECT * FROM actions")
        db.execute("CREATE TEMP TABLE frozen_matches AS SELECT * FROM backing")

    def restore_frozen_matches(self) -> None:
        """Drop every match but those of frozen actions, which cannot be made again."""
        self._db.execute("DELETE FROM backing")
        frozen = "SELECT id FROM actions WHERE frozen"
        sql = f"INSERT INTO backing SELECT * FROM frozen_matches WHERE action IN ({frozen})"
        self._db.execute(sql)

    def keep_known_to(self, run: Run, judged: Collection[int]) -> list[int]:
        """Leave only the actions that the run knew of. Return those that were reported again."""
        db = self._db
        db.execute("DELETE FROM actions")
        db.execute(
            "INSERT INTO actions SELECT * FROM every_action a"
            " WHERE id IN (SELECT value FROM json_each(?))"
            f" OR agent = '{PRUNED_AGENT}'"
            " OR (id IN (SELECT action FROM first_and_last WHERE first <= ?)"
            " OR origin IN ('look', 'sweep') AND judgement IS NOT NULL)"
            " AND (SELECT decision FROM reviews WHERE action = a.id AND reviews.at < ?"
            " ORDER BY reviews.id DESC LIMIT 1) IS NOT 'void'",
            (json_list(judged), run.taken, iso(run.started_at)),
        )
        db.execute("UPDATE actions SET void = 0, open = 1")
        sql = "SELECT action FROM first_and_last JOIN actions ON id = action"
        sql += " WHERE last > ? AND NOT frozen"
        return db.column(sql, run.taken)

    def manual_reports(self, claim: Claim, last: int | None = None) -> list[AgentReport]:
        """The agent is not compared, because a later manual check may have named one."""
        rows = self._db.execute(
            "SELECT report FROM ledger WHERE action_id = ? AND origin = 'typed'"
            " AND id <= coalesce(?, id) ORDER BY id",
            (claim.action_id, last),
        )
        return [msgspec.json.decode(report, type=AgentReport) for (report,) in rows]

    def put_claim(self, key: int, claim: Claim | None) -> None:
        if claim is None:
            self._db.execute("DELETE FROM actions WHERE id = ?", (key,))
            return
        sql = "UPDATE actions SET claim = ?, began = ?, at = ? WHERE id = ?"
        self._db.execute(sql, (to_json(claim), *map(to_micros, claim.span), key))
