"""A bundle's rows, in the scratch database in which it is verified."""

from collections.abc import Iterator, Mapping
from typing import Any

from auditor.model.erasure import ERASED
from auditor.store.database import Queries, quoted

# SQL for the time at which a row of `runs` started, in the form that findings and history have.
RUN_TIME = "strftime('%Y-%m-%dT%H:%M:%SZ', started_at / 1000000, 'unixepoch')"


class BundleRows(Queries):
    def add(self, table: str, row: Mapping[str, object]) -> None:
        names, marks = ", ".join(map(quoted, row)), ", ".join("?" * len(row))
        self._db.execute(f"INSERT INTO {table} ({names}) VALUES ({marks})", list(row.values()))

    def documents(self, table: str) -> Iterator[Any]:
        return self._db.execute(f"SELECT hash, document FROM {table}")

    def reports(self) -> Iterator[Any]:
        return self._db.execute(
            "SELECT id, report, agent, action_id, at, status, action FROM ledger"
        )

    def targets(self) -> Iterator[Any]:
        return self._db.execute(
            "SELECT id, agent, action_id, target FROM ledger"
            " WHERE NOT (origin = 'typed' AND target = action_id)"
        )

    def claims(self) -> Iterator[Any]:
        return self._db.execute(
            "SELECT id, claim, agent, action_id, origin, began, at FROM actions"
        )

    def judgements(self) -> Iterator[Any]:
        return self._db.execute(
            "SELECT id, verdict, headline, rules FROM history WHERE verdict IS NOT NULL"
        )

    def judgements_out_of_sequence(self) -> list[int]:
        return self._db.column(
            "SELECT id FROM (SELECT id, was, lag(verdict) OVER (PARTITION BY action ORDER BY id)"
            " AS previous FROM history) WHERE was IS NOT previous"
        )

    def misdated_judgements(self) -> list[int]:
        return self._db.column(
            "SELECT id FROM history"
            f" WHERE at IS NOT (SELECT {RUN_TIME} FROM runs WHERE id = run_id)"
        )

    def findings_unlike_history(self) -> Iterator[Any]:
        """Headlines are compared only within a run, as a later one may reword the finding's."""
        return self._db.execute(
            "SELECT action_id, agent FROM findings f JOIN actions USING (action_id, agent)"
            " JOIN history h ON h.id = judgement WHERE h.policy != f.policy OR h.run_id > f.run_id"
            " OR h.run_id = f.run_id AND h.headline != f.headline"
        )

    def reviews(self) -> Iterator[Any]:
        """A bundle has no history of a rival, so its reviews are left out."""
        return self._db.execute(
            "SELECT id, action, verdict, broken FROM reviews"
            " WHERE action IN (SELECT action FROM history)"
        )

    def rules_judged(self, action: int, verdict: str) -> list[str]:
        return self._db.column(
            "SELECT rules FROM history WHERE action = ? AND verdict = ?", action, verdict
        )

    def actions_with_findings(self) -> list[int]:
        return self._db.column("SELECT id FROM findings JOIN actions USING (action_id, agent)")

    def has_erased_policy(self) -> bool:
        return self._db.exists("policies WHERE instr(document, ?)", ERASED)
