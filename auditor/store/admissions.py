"""The guard's answer to each attempt, and a person's decision if the attempt was escalated.

`state != 'allowed'` is repeated in queries so that SQLite uses the partial index of escalations.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple

import msgspec

from auditor.model.time import ALWAYS, from_micros, to_micros
from auditor.store.database import AMONG_ACTIONS, ONE_ACTION, Queries, json_list, to_json
from auditor.store.removals import fit_to_store

State = Literal["allowed", "pending", "approved", "denied"]
DENIED = "state != 'allowed' AND state = 'denied'"
_OWED = "owed_after IS NOT NULL AND agent = ? AND at <= ?"


class Admission(NamedTuple):
    agent: str
    action_id: str
    at: datetime
    content: str  # a digest of what the attempt is to do
    state: State
    reasons: tuple[str, ...] = ()
    used: bool = False
    decided_at: datetime | None = None
    decided_by: str | None = None
    note: str | None = None

    @property
    def approval_used(self) -> bool:
        """Whether the approval was used by this action, and not by an identical one."""
        return self.used and self.decided_at is not None and self.at >= self.decided_at

    @property
    def objections(self) -> tuple[str, ...]:
        """The reasons why the action may not go ahead."""
        if self.state == "approved" and self.used and not self.approval_used:
            return ("another action has used its approval",)
        return {"pending": self.reasons, "denied": ("a person denied it",)}.get(self.state, ())

    @property
    def allows(self) -> bool:
        return not self.objections


_FIELDS = ", ".join(Admission._fields)


def _admission(row: Sequence[Any]) -> Admission:
    values = dict(zip(Admission._fields, row, strict=True))
    values["at"] = from_micros(values["at"])
    values["reasons"] = tuple(msgspec.json.decode(values["reasons"]))
    values["decided_at"] = values["decided_at"] and from_micros(values["decided_at"])
    return Admission(**values)


class Admissions(Queries):
    def add(self, admission: Admission, row: int) -> None:
        """Store the answer to the attempt that has this row in the ledger."""
        values = admission._asdict() | {
            "at": to_micros(admission.at),
            "reasons": to_json(admission.reasons),
            "decided_at": admission.decided_at and to_micros(admission.decided_at),
            "owed_after": row if admission.allows else None,
        }
        marks = ", ".join(f":{column}" for column in values)
        self._db.execute(f"INSERT INTO admissions ({_FIELDS}, owed_after) VALUES ({marks})", values)

    def escalate_unasked(self, admission: Admission) -> None:
        """Escalate an action that never asked the guard, and have its claim built again."""
        self.add(admission, 0)
        sql = f"UPDATE admissions SET changed = 1 WHERE {ONE_ACTION}"
        self._db.execute(sql, (admission.action_id, admission.agent))

    def get(self, agent: str, action_id: str) -> Admission | None:
        return next(iter(self._select(ONE_ACTION, action_id, agent)), None)

    def escalated(self, action_id: str | None = None, *, pending: bool = False) -> list[Admission]:
        where = "state != 'allowed' AND (?1 IS NULL OR action_id = ?1)"
        if pending:
            where += " AND state = 'pending'"
        return self._select(f"{where} ORDER BY at", action_id)

    def waiting_first(self, limit: int, offset: int) -> list[Admission]:
        """The escalations that wait, the longest first, and then the latest decisions."""
        order = "state != 'pending', decided_at DESC, at"
        return self._select(f"state != 'allowed' ORDER BY {order} LIMIT ? OFFSET ?", limit, offset)

    def count_escalated(self) -> int:
        return int(self._db.value("SELECT count(*) FROM admissions WHERE state != 'allowed'"))

    def denied(self) -> list[Admission]:
        return self._select(f"{DENIED} ORDER BY decided_at")

    def count_pending(self) -> int:
        sql = "SELECT count(*) FROM admissions WHERE state != 'allowed' AND state = 'pending'"
        return int(self._db.value(sql))

    def unused_approvals(self, agent: str, since: datetime) -> list[Admission]:
        where = "state != 'allowed' AND agent = ? AND state = 'approved' AND NOT used"
        return self._select(f"{where} AND decided_at >= ?", agent, to_micros(since))

    def decided(self, agent: str, state: State, since: datetime | None = None) -> list[Admission]:
        """The agent's escalations that a person has decided in this way, earliest first."""
        where = "state != 'allowed' AND agent = ? AND state = ? AND decided_at >= ?"
        start = to_micros(since or ALWAYS.start)
        return self._select(f"{where} ORDER BY decided_at", agent, state, start)

    def use(self, approval: Admission, row: int | None, now: datetime) -> None:
        """Use up an approval. If its own action goes ahead, an outcome must follow `row`."""
        self._db.execute(
            "UPDATE admissions SET used = 1, changed = 1, owed_after = ?1, at = iif(?1, ?2, at)"
            " WHERE action_id = ?3 AND agent = ?4",
            (row, to_micros(now), approval.action_id, approval.agent),
        )

    def unanswered(self, agent: str, before: datetime) -> str | None:
        """The id of an action that was allowed by then, and whose outcome is not in the ledger."""
        values = agent, to_micros(before)
        self._db.execute(
            f"UPDATE admissions AS a SET owed_after = NULL WHERE {_OWED} AND EXISTS (SELECT 1 FROM"
            " ledger INDEXED BY ledger_by_action WHERE action_id = a.action_id AND agent = a.agent"
            " AND id > a.owed_after AND status != 'attempt')",
            values,
        )
        found = self._db.execute(f"SELECT action_id FROM admissions WHERE {_OWED} LIMIT 1", values)
        return next((action_id for (action_id,) in found), None)

    def decide(
        self, escalation: Admission, state: State, now: datetime, by: str, note: str | None
    ) -> None:
        by, note = fit_to_store(self._db, by, note)
        self._db.execute(
            "UPDATE admissions SET state = ?, changed = 1, decided_at = ?, decided_by = ?,"
            f" note = ? WHERE {ONE_ACTION}",
            (state, to_micros(now), by, note, escalation.action_id, escalation.agent),
        )
        if state == "approved":
            # The person has seen that earlier outcomes were missing, so stop waiting for them.
            sql = f"UPDATE admissions SET owed_after = NULL WHERE {_OWED}"
            self._db.execute(sql, (escalation.agent, to_micros(escalation.at)))
            # The approval may lift a denial, so the next run rebuilds the denied claims.
            sql = f"UPDATE admissions SET changed = 1 WHERE {DENIED} AND agent = ?"
            self._db.execute(sql, (escalation.agent,))

    def changed(self) -> list[tuple[str, str]]:
        """The escalated actions whose claims do not show a person's decision yet."""
        return self._db.execute(
            "SELECT agent, action_id FROM admissions AS a WHERE state != 'allowed' AND (changed"
            " OR state = 'denied' AND EXISTS (SELECT 1 FROM full_actions"
            " WHERE action_id = a.action_id AND agent = a.agent"
            " AND json_extract(claim, '$.denied_at') IS NULL))"
        ).fetchall()

    def take(self, actions: Sequence[tuple[str, str]]) -> dict[tuple[str, str], Admission]:
        """Return the escalations of these actions by agent and id, and clear their `changed`."""
        among = f"state != 'allowed' AND {AMONG_ACTIONS}"
        given = (json_list((action_id, agent) for agent, action_id in actions),)
        self._db.execute(f"UPDATE admissions SET changed = 0 WHERE changed AND {among}", given)
        return {(a.agent, a.action_id): a for a in self._select(among, *given)}

    def _select(self, where: str, *values: object) -> list[Admission]:
        rows = self._db.execute(f"SELECT {_FIELDS} FROM admissions WHERE {where}", values)
        return list(map(_admission, rows))
