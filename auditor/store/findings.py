"""The findings table, and the history of each finding."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from operator import attrgetter
from typing import Any

import msgspec

from auditor.model.claims import Claim
from auditor.model.findings import (
    COLUMNS,
    SEVERITIES,
    VERDICTS,
    Action,
    Change,
    Finding,
    Judgement,
    RuleResult,
    Verdict,
)
from auditor.model.time import iso
from auditor.store.database import Database, json_list, to_json

_RULES = msgspec.json.Decoder(tuple[RuleResult, ...])
_VALUES = attrgetter(*COLUMNS[:-1])  # all but the notes
_FIELDS = ", ".join(f"f.{column}" for column in COLUMNS) + ", h.rules"
_JOINS = "JOIN actions a USING (action_id, agent) JOIN history h ON h.id = a.judgement"


def _rank(column: str, words: Sequence[str]) -> str:
    return f"instr('{' '.join(words)}', {column})"


_WORST_FIRST = (
    f"{_rank('verdict', VERDICTS)}, {_rank('severity', SEVERITIES)},"
    " acted_at DESC, agent, action_id"
)


@dataclass(frozen=True)
class Scope:
    """Some of the findings, as SQL over the table's columns."""

    where: str = "1"
    values: tuple[object, ...] = ()

    def __and__(self, other: "Scope") -> "Scope":
        return Scope(f"({self.where}) AND ({other.where})", self.values + other.values)

    @classmethod
    def among(cls, column: str, values: Sequence[str]) -> "Scope":
        assert column in COLUMNS
        marks = ", ".join("?" * len(values))
        return cls(f"{column} IN ({marks})", tuple(values)) if values else cls()

    @classmethod
    def acted(cls, since: datetime | None, until: datetime | None) -> "Scope":
        bounds = iso(since) if since else "", iso(until) if until else "~"
        return cls("acted_at >= ? AND acted_at < ?", bounds) if since or until else cls()

    @classmethod
    def of_action(cls, claim: Claim) -> "Scope":
        return cls("action_id = ? AND agent = ?", (claim.action_id, claim.agent))

    @classmethod
    def of_run(cls, run_id: int) -> "Scope":
        """What the run judged or was given, and everything that still needs attention."""
        given = "(action_id, agent) IN (SELECT action_id, agent FROM mentioned)"
        return cls(f"run_id = ? OR verdict IN ('FAIL', 'UNKNOWN') OR {given}", (run_id,))


class Findings:
    def __init__(self, db: Database) -> None:
        self._db = db

    def select(self, scope: Scope, limit: int | None = None) -> Iterator[Finding]:
        """Worst first. Only keys are sorted, so that a long list streams."""
        rows = self._db.execute(
            f"SELECT rowid FROM findings WHERE {scope.where} ORDER BY {_WORST_FIRST} LIMIT ?",
            (*scope.values, -1 if limit is None else limit),
        )
        while batch := rows.fetchmany(500):
            found = self._db.execute(
                f"SELECT {_FIELDS} FROM json_each(?) CROSS JOIN findings f ON f.rowid = value"
                f" {_JOINS} ORDER BY json_each.key",
                (json_list(row for (row,) in batch),),
            )
            yield from map(_finding, found)

    def count(self, scope: Scope) -> tuple[dict[Verdict, int], int]:
        """How many have each verdict, and how many are stale."""
        rows = self._db.execute(
            f"SELECT verdict, count(*), sum(stale) FROM findings WHERE {scope.where} GROUP BY 1",
            scope.values,
        ).fetchall()
        return {verdict: count for verdict, count, _ in rows}, sum(row[2] for row in rows)

    def distinct(self, column: str) -> list[str]:
        assert column in COLUMNS
        rows = self._db.execute(f"SELECT DISTINCT {column} FROM findings ORDER BY 1")
        return [value for (value,) in rows]

    def failed_after(self, run_id: int, scope: Scope) -> int:
        [(count,)] = self._db.execute(
            "SELECT count(*) FROM findings f WHERE verdict = 'FAIL' AND (SELECT failed_run FROM"
            f" actions WHERE action_id = f.action_id AND agent = f.agent) > ? AND ({scope.where})",
            (run_id, *scope.values),
        )
        return int(count)

    def final_policies(self) -> list[tuple[str, str, str, int, str]]:
        """For final findings: agent, check, pins, how many, and the earliest time."""
        return self._db.execute(
            "SELECT agent, check_name, pins, count(*), min(acted_at)"
            " FROM findings JOIN actions USING (action_id, agent) WHERE NOT open GROUP BY 1, 2, 3"
        ).fetchall()

    def previous(self, keys: Sequence[int]) -> dict[int, Judgement]:
        rows = self._db.execute(
            f"SELECT {_FIELDS}, a.id, a.basis, a.pins FROM json_each(?)"
            " CROSS JOIN actions a ON a.id = value JOIN findings f USING (action_id, agent)"
            " JOIN history h ON h.id = a.judgement",
            (json_list(keys),),
        )
        return {row[-3]: Judgement(_finding(row), row[-2], row[-1]) for row in rows}

    def save(self, key: int, judgement: Judgement, previous: Judgement | None) -> None:
        finding, db = judgement.finding, self._db
        before = previous.finding if previous else None
        db.execute(
            f"INSERT OR REPLACE INTO findings VALUES ({', '.join('?' * len(COLUMNS))})",
            (*_VALUES(finding), to_json(finding.notes)),
        )
        entry = None
        if not before or (before.rules, before.policy) != (finding.rules, finding.policy):
            entry = db.execute(
                "INSERT INTO history SELECT NULL, id, ?, ?, ?, ?, ?, ?, reason, ?"
                " FROM actions WHERE id = ?",
                (
                    finding.run_id,
                    finding.checked_at,
                    finding.verdict,
                    finding.headline,
                    finding.policy,
                    judgement.pins,
                    to_json(finding.rules),
                    key,
                ),
            ).lastrowid
        newly_failed = finding.verdict == "FAIL" and not (before and before.verdict == "FAIL")
        db.execute(
            "UPDATE actions SET open = ?, pins = ?, basis = ?, judgement = coalesce(?, judgement),"
            " failed_run = coalesce(?, failed_run), reason = iif(?, reason, NULL) WHERE id = ?",
            (
                not finding.final,
                judgement.pins,
                judgement.basis,
                entry,
                finding.run_id if newly_failed else None,
                finding.stale,
                key,
            ),
        )

    def withdraw(self, action: Action, headline: str, run_id: int, now: datetime) -> None:
        """The finding leaves the table, and its history stays."""
        db, key, scope = self._db, action.key, Scope.of_action(action.claim)
        db.execute(
            "INSERT INTO history SELECT NULL, id, ?, ?, NULL, ?, NULL, NULL, reason, '[]'"
            " FROM actions WHERE id = ?",
            (run_id, iso(now), headline, key),
        )
        db.execute(f"DELETE FROM findings WHERE {scope.where}", scope.values)
        db.execute("DELETE FROM backing WHERE action = ?", (key,))
        db.execute("UPDATE actions SET open = 0, judgement = NULL WHERE id = ?", (key,))

    def history(self, key: int) -> list[Change]:
        rows = self._db.execute(
            "SELECT at, run_id, verdict, headline, policy, reason FROM history"
            " WHERE action = ? ORDER BY id",
            (key,),
        )
        return [Change(*row) for row in rows]


def _finding(row: Sequence[Any]) -> Finding:
    values = dict(zip(COLUMNS, row, strict=False))
    values["final"], values["stale"] = bool(values["final"]), bool(values["stale"])
    values["notes"] = tuple(msgspec.json.decode(values["notes"]))
    return Finding(**values, rules=_RULES.decode(row[len(COLUMNS)]))
