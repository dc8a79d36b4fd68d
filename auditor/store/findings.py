"""The findings table, and the history of each finding."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from auditor.model.findings import (
    COLUMNS,
    SEVERITIES,
    VERDICTS,
    Action,
    Change,
    Finding,
    Judgement,
    UnknownGroup,
    Verdict,
)
from auditor.model.time import iso
from auditor.store import wordings
from auditor.store.database import ONE_ACTION, Database, Queries, json_list, to_json
from auditor.store.filters import NOT_CLOSED, OF_FINDING, UNREVIEWED, FindingFilter
from auditor.store.shared_texts import SharedTexts

_MOST_SORTED = 20_000
_JSON_COLUMNS = ("flagged", "notes")
_PLAIN_COLUMNS = tuple(column for column in COLUMNS if column not in _JSON_COLUMNS)
_VALUES = attrgetter(*_PLAIN_COLUMNS)
_WORDING = "(SELECT text FROM shared_texts WHERE id = wording_id)"
_FIELDS = ", ".join(f"f.{column}" for column in COLUMNS) + f", {_WORDING}, h.rules"
_JOINS = "JOIN actions a USING (action_id, agent) JOIN worded_history h ON h.id = a.judgement"


def _rank(column: str, words: Sequence[str]) -> str:
    return f"instr('{' '.join(words)}', {column})"


# SQLite uses the index findings_worst_first only while these expressions are the same as its own.
_WORST_FIRST = (
    f"NOT {NOT_CLOSED.where}, {_rank('verdict', VERDICTS)}, {_rank('severity', SEVERITIES)},"
    " acted_at DESC, agent, action_id"
)


class FindingCounts(NamedTuple):
    by_verdict: dict[Verdict, int]
    unreviewed: dict[Verdict, int]
    stale: int  # of the unreviewed findings
    unresolved: dict[Verdict, int]  # confirmed, and still open


class Findings(Queries):
    def __init__(self, db: Database) -> None:
        super().__init__(db)
        self._splitter = wordings.Splitter()

    def select(
        self, chosen: FindingFilter, limit: int | None = None, offset: int = 0
    ) -> Iterator[Finding]:
        """Yield the findings worst first. Only rowids are sorted, so that a long list streams."""
        return self._worst_first("", chosen, -1 if limit is None else limit, offset)

    def page(self, chosen: FindingFilter, limit: int, offset: int, total: int) -> Iterator[Finding]:
        """Like `select`, for findings that have been counted, as SQLite guesses their number badly.

        A few are quickest to sort, and many are quickest to pick from the index that is in order.
        """
        if total > _MOST_SORTED:
            return self._worst_first("INDEXED BY findings_worst_first", chosen, limit, offset)
        rows = f"rowid IN (SELECT rowid FROM findings WHERE {chosen.where})"
        return self._worst_first("NOT INDEXED", FindingFilter(rows, chosen.values), limit, offset)

    def _worst_first(
        self, index: str, chosen: FindingFilter, limit: int, offset: int
    ) -> Iterator[Finding]:
        rows = self._db.execute(
            f"SELECT rowid FROM findings {index} WHERE {chosen.where} ORDER BY {_WORST_FIRST}"
            " LIMIT ? OFFSET ?",
            (*chosen.values, limit, offset),
        )
        while batch := rows.fetchmany(500):
            found = self._db.execute(
                f"SELECT {_FIELDS} FROM json_each(?) CROSS JOIN findings f ON f.rowid = value"
                f" {_JOINS} ORDER BY json_each.key",
                (json_list(row for (row,) in batch),),
            )
            yield from map(_finding, found)

    def listed(self, chosen: FindingFilter) -> FindingFilter:
        """The same findings, for several queries to share the work of choosing them.

        It holds only while the connection sees one state, because a changed finding is a new row.
        """
        if not chosen.costly:
            return chosen
        sql = f"SELECT rowid FROM findings WHERE {chosen.where}"
        return FindingFilter.of_rows(self._db.column(sql, *chosen.values))

    def names(self, chosen: FindingFilter) -> list[tuple[str, str]]:
        sql = f"SELECT action_id, agent FROM findings WHERE {chosen.where}"
        return self._db.execute(sql, chosen.values).fetchall()

    def chosen_among(
        self, names: Iterable[tuple[str, str]], chosen: FindingFilter
    ) -> list[tuple[str, str]]:
        """It looks up each of a few names, where SQLite might go through an index of them all."""
        both = FindingFilter.of_names(names) & chosen
        sql = f"SELECT action_id, agent FROM findings NOT INDEXED WHERE {both.where}"
        return self._db.execute(sql, both.values).fetchall()

    def total(self, chosen: FindingFilter) -> int:
        sql = f"SELECT count(*) FROM findings WHERE {chosen.where}"
        return int(self._db.value(sql, *chosen.values))

    def action_keys(self, finding_filter: FindingFilter) -> list[int]:
        rows = self._db.execute(
            "SELECT id FROM actions WHERE (action_id, agent) IN"
            f" (SELECT action_id, agent FROM findings WHERE {finding_filter.where}) ORDER BY id",
            finding_filter.values,
        )
        return [key for (key,) in rows]

    def count(self, chosen: FindingFilter) -> FindingCounts:
        rows = self._db.execute(
            f"SELECT verdict, sum(n), sum(n * {UNREVIEWED.where}),"
            f" sum(n * (stale AND {UNREVIEWED.where}))"
            " FROM (SELECT verdict, review, stale, count(*) AS n FROM findings"
            f" WHERE {chosen.where} GROUP BY 1, 2, 3) GROUP BY 1",
            chosen.values,
        ).fetchall()
        unresolved = self._db.execute(
            "SELECT verdict, count(*) FROM findings INDEXED BY findings_unresolved"
            f" WHERE unresolved AND ({chosen.where}) GROUP BY 1",
            chosen.values,
        )
        return FindingCounts(
            by_verdict={verdict: total for verdict, total, _, _ in rows},
            unreviewed={verdict: unreviewed for verdict, _, unreviewed, _ in rows},
            stale=sum(stale for *_, stale in rows),
            unresolved=dict(unresolved),
        )

    def unknown_groups(self, chosen: FindingFilter) -> list[UnknownGroup]:
        rows = self._db.execute(
            "SELECT headline, count(*), min(acted_at), max(acted_at) FROM findings"
            f" WHERE verdict = 'UNKNOWN' AND ({chosen.where}) GROUP BY 1 HAVING count(*) > 3"
            " ORDER BY 2 DESC LIMIT 10",
            chosen.values,
        )
        return [UnknownGroup(*row) for row in rows]

    def commonest_headline(self, chosen: FindingFilter) -> str:
        sql = f"SELECT headline FROM findings WHERE {chosen.where} GROUP BY 1"
        return str(self._db.value(f"{sql} ORDER BY count(*) DESC LIMIT 1", *chosen.values))

    def first_and_last_times(self) -> list[datetime]:
        times = self._db.execute("SELECT min(acted_at), max(acted_at) FROM findings").fetchone()
        return [datetime.fromisoformat(time) for time in times if time]

    def agents_and_checks(self) -> set[tuple[str, str]]:
        return set(self._db.execute("SELECT DISTINCT agent, check_name FROM findings"))

    def distinct(self, column: str, chosen: FindingFilter) -> list[str]:
        assert column in COLUMNS
        sql = f"SELECT DISTINCT {column} FROM findings WHERE {chosen.where} ORDER BY 1"
        return self._db.column(sql, *chosen.values)

    def failed_after(self, run_id: int, chosen: FindingFilter) -> int:
        """Count the unreviewed findings that turned to FAIL in a later run than this."""
        run = f"SELECT failed_run FROM actions WHERE {OF_FINDING}"
        failed = FindingFilter(f"verdict = 'FAIL' AND ({run}) > ?", (run_id,)) & chosen & UNREVIEWED
        return self.total(failed)

    def forget_failures(self, chosen: FindingFilter) -> None:
        """Forget that these findings turned to FAIL, so that no notification is sent."""
        self._db.execute(
            "UPDATE actions SET failed_run = NULL WHERE failed_run IS NOT NULL AND"
            f" (action_id, agent) IN (SELECT action_id, agent FROM findings WHERE {chosen.where})",
            chosen.values,
        )

    def final_policies(self) -> list[tuple[str, str, str, int, str]]:
        """Final findings grouped by agent, check and pins, with their count and earliest time."""
        return self._db.execute(
            "SELECT agent, check_name, pins, count(*), min(acted_at)"
            " FROM findings JOIN full_actions USING (action_id, agent)"
            " WHERE NOT open AND findings.origin != 'said' GROUP BY 1, 2, 3"
        ).fetchall()

    def previous(self, keys: Sequence[int]) -> dict[int, Judgement]:
        rows = self._db.execute(
            f"SELECT {_FIELDS}, a.id, a.basis, a.pins, a.terms FROM json_each(?)"
            " CROSS JOIN full_actions a ON a.id = value JOIN findings f USING (action_id, agent)"
            " JOIN worded_history h ON h.id = a.judgement",
            (json_list(keys),),
        )
        return {row[-4]: Judgement(_finding(row), *row[-3:]) for row in rows}

    def save(self, judgements: Mapping[int, Judgement], earlier: Mapping[int, Judgement]) -> None:
        """Store new judgements. Both mappings are keyed by action."""
        db, texts = self._db, SharedTexts(self._db)
        last_entry = db.value("SELECT coalesce(max(id), 0) FROM history")
        unchanged, changed, history, actions = [], [], [], []
        holders = self._holders(earlier)
        for key, judgement in judgements.items():
            before = earlier[key].finding if key in earlier else None
            first_run = before.first_run if before else judgement.finding.run_id
            f = replace(judgement.finding, first_run=first_run)
            reopened = f.review == "reopened" and bool(before and before.reviewed)
            if before and _is_unchanged(f, before):  # This usual case updates no index.
                unchanged.append((f.checked_at, f.run_id, int(f.final), f.action_id, f.agent))
            else:
                changed.append((*_VALUES(f), to_json(f.flagged), to_json(f.notes)))
            entry, was = None, before and before.verdict
            pins_id = texts.id_of(judgement.pins)
            if not before or (before.rules, before.policy) != (f.rules, f.policy):
                entry = last_entry = last_entry + 1
                wording, values = self._splitter.split(f.rules)
                shared = pins_id, texts.id_of(f.policy), texts.id_of(wording)
                holder = holders.get((key, f.headline, values))
                own = ("", "[]") if holder else (f.headline, values)
                history.append((key, entry, f.run_id, f.verdict, was, *shared, holder, *own))
            actions.append(
                {
                    "key": key,
                    "final": int(f.final),
                    "stale": int(f.stale),
                    "entry": entry,
                    "pins": pins_id,
                    "terms": texts.id_of(judgement.rule_policies),
                    "basis": judgement.input_digest,
                    "failed_run": f.run_id if f.verdict == "FAIL" else None,
                    "is_new": reopened or was != "FAIL",
                }
            )
        columns = "checked_at = ?, run_id = ?, final = ?"
        db.executemany(f"UPDATE findings SET {columns} WHERE {ONE_ACTION}", unchanged)
        # Replacing a row also drops its impact, which is then worked out again.
        names, marks = ", ".join(_PLAIN_COLUMNS + _JSON_COLUMNS), ", ".join("?" * len(COLUMNS))
        db.executemany(f"INSERT OR REPLACE INTO findings ({names}) VALUES ({marks})", changed)
        db.executemany(
            "INSERT INTO history (action, id, run_id, verdict, was, pins_id, policy_id,"
            " wording_id, earlier_id, headline, rules, at, reason)"
            " VALUES (?1, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, '',"
            " (SELECT reason FROM actions WHERE id = ?1))",
            history,
        )
        db.executemany(
            "UPDATE actions SET open = NOT (:final OR void),"
            " pins = '', pins_id = :pins, terms = NULL, terms_id = :terms,"
            " basis = :basis, judgement = coalesce(:entry, judgement),"
            " failed_run = coalesce(iif(:is_new, :failed_run, NULL), failed_run, :failed_run),"
            " reason = iif(:stale, reason, NULL) WHERE id = :key",
            actions,
        )

    def _holders(self, keys: Iterable[int]) -> dict[tuple[object, ...], int]:
        """The rows of `history` that hold these actions' latest headlines and values."""
        rows = self._db.execute(
            "SELECT action, headline, rules, holder_id FROM json_each(?)"
            " CROSS JOIN actions a ON a.id = value CROSS JOIN worded_history h ON h.id = judgement",
            (json_list(keys),),
        )
        return {row[:-1]: row[-1] for row in rows}

    def withdraw(self, action: Action, headline: str, run_id: int, now: datetime) -> None:
        """Delete the finding and its matches, and keep its history."""
        db, key, chosen = self._db, action.key, FindingFilter.of_action(action.claim)
        db.execute(
            "INSERT INTO history (action, run_id, at, was, headline, reason, rules) SELECT"
            " id, ?, ?, (SELECT verdict FROM history WHERE id = judgement), ?, reason, '[]'"
            " FROM actions WHERE id = ?",
            (run_id, iso(now), headline, key),
        )
        db.execute(f"DELETE FROM findings WHERE {chosen.where}", chosen.values)
        db.execute("DELETE FROM backing WHERE action = ?", (key,))
        db.execute("UPDATE actions SET open = 0, judgement = NULL WHERE id = ?", (key,))

    def history(self, key: int) -> list[Change]:
        columns = "at, run_id, verdict, headline, policy, reason"
        sql = f"SELECT {columns} FROM full_history WHERE action = ? ORDER BY id"
        return [Change(*row) for row in self._db.execute(sql, (key,))]


def _is_unchanged(new: Finding, old: Finding) -> bool:
    return new == replace(old, checked_at=new.checked_at, run_id=new.run_id, final=new.final)


def _finding(row: Sequence[Any]) -> Finding:
    values = dict(zip(COLUMNS, row, strict=False))
    values["final"], values["stale"] = bool(values["final"]), bool(values["stale"])
    values["unresolved"] = bool(values["unresolved"])
    values["notes"] = tuple(msgspec.json.decode(values["notes"]))
    values["flagged"] = msgspec.json.decode(values["flagged"])
    return Finding(**values, rules=wordings.filled(row[len(COLUMNS)], row[len(COLUMNS) + 1]))
