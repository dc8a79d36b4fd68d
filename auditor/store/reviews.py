"""The tables of people's decisions about findings, and of their comments and assignments."""

import msgspec

from auditor.model.findings import Comment, Finding, Review, RuleResult
from auditor.store.database import ONE_ACTION, Queries, to_json
from auditor.store.removals import fit_to_store

_BROKEN = msgspec.json.Decoder(dict[str, RuleResult] | list[str])


class Reviews(Queries):
    def add(self, key: int, finding: Finding, review: Review) -> None:
        reason, by, user = fit_to_store(self._db, review.reason, review.by, review.user)
        broken = to_json({rule.rule: rule for rule in finding.rules if rule.result == "broken"})
        self._db.execute(
            "INSERT INTO reviews VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
            (key, review.at, review.decision, reason, by, user, review.verdict, broken),
        )
        unresolved = review.decision == "confirmed" and finding.verdict != "PASS"
        sql = f"UPDATE findings SET review = ?, unresolved = ? WHERE {ONE_ACTION}"
        self._db.execute(sql, (review.decision, unresolved, *finding.name))

    def comment(self, key: int, comment: Comment) -> None:
        typed = fit_to_store(self._db, comment.text, comment.by, comment.user)
        values = key, comment.at, comment.kind, *typed
        self._db.execute("INSERT INTO comments VALUES (NULL, ?, ?, ?, ?, ?, ?)", values)

    def assign(self, key: int, finding: Finding, assignment: Comment) -> None:
        self.comment(key, assignment)
        sql = f"UPDATE findings SET assignee = ? WHERE {ONE_ACTION}"
        [assignee] = fit_to_store(self._db, assignment.text)
        self._db.execute(sql, (assignee or None, *finding.name))

    def comments(self, key: int) -> list[Comment]:
        sql = "SELECT at, kind, text, by, user FROM comments WHERE action = ? ORDER BY id"
        return [Comment(*row) for row in self._db.execute(sql, (key,))]

    def assignees(self) -> list[str]:
        sql = "SELECT DISTINCT assignee FROM findings WHERE assignee IS NOT NULL ORDER BY 1"
        return self._db.column(sql)

    def agents(self) -> list[str]:
        """Every agent that has reported or been swept. The ledger is read once for each."""
        reported = "SELECT min(agent) FROM ledger INDEXED BY ledger_by_agent WHERE origin = 'agent'"
        return self._db.column(
            f"WITH RECURSIVE agents (name) AS ({reported} UNION ALL"
            f" SELECT ({reported} AND agent > name) FROM agents WHERE name IS NOT NULL)"
            " SELECT name FROM agents WHERE name IS NOT NULL UNION SELECT agent FROM sweeps"
        )

    def broken_when_reviewed(self, key: int) -> dict[str, RuleResult]:
        """The action's broken rules, by name, as its latest review saw them."""
        sql = "SELECT at, broken FROM reviews WHERE action = ? ORDER BY id DESC LIMIT 1"
        [(at, stored)] = self._db.execute(sql, (key,))
        broken = _BROKEN.decode(stored)
        if isinstance(broken, list):  # The first release stored only the rules' names.
            return {rule.rule: rule for rule in self._rules_at(key, at) if rule.rule in broken}
        return broken

    def _rules_at(self, key: int, at: str) -> list[RuleResult]:
        """The results of the last judgement up to that time, or else of the first judgement."""
        sql = "SELECT rules FROM full_history WHERE action = ? AND verdict IS NOT NULL"
        rules = self._db.value(f"{sql} ORDER BY iif(at <= ?, -id, id) LIMIT 1", key, at)
        return msgspec.json.decode(rules, type=list[RuleResult])

    def of(self, key: int) -> list[Review]:
        columns = "at, decision, reason, by, user, verdict"
        sql = f"SELECT {columns} FROM reviews WHERE action = ? ORDER BY id"
        return [Review(*row) for row in self._db.execute(sql, (key,))]
