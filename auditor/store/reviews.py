"""The table of people's decisions about findings."""

import msgspec

from auditor.model.findings import Finding, Review, RuleResult
from auditor.model.redaction import without_secrets
from auditor.store.database import ONE_ACTION, Queries, to_json

_BROKEN = msgspec.json.Decoder(dict[str, RuleResult] | list[str])


class Reviews(Queries):
    def add(self, key: int, finding: Finding, review: Review) -> None:
        reason, by = without_secrets([review.reason, review.by])
        broken = to_json({rule.rule: rule for rule in finding.rules if rule.result == "broken"})
        self._db.execute(
            "INSERT INTO reviews VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
            (key, review.at, review.decision, reason, by, review.user, review.verdict, broken),
        )
        sql = f"UPDATE findings SET review = ? WHERE {ONE_ACTION}"
        self._db.execute(sql, (review.decision, finding.action_id, finding.agent))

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
