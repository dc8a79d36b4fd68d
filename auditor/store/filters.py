"""Filters that choose some of the findings."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from auditor.model.claims import MANUAL_PREFIX, Claim
from auditor.model.findings import COLUMNS, Finding, Result, Verdict
from auditor.model.time import iso
from auditor.store.database import AMONG_ACTIONS, ONE_ACTION, json_list

# In a subquery on another table, the rows of the finding that the outer query is at.
OF_FINDING = "action_id = findings.action_id AND agent = findings.agent"


@dataclass(frozen=True)
class FindingFilter:
    """A condition on the `findings` table. `FindingFilter()` chooses every finding.

    Code outside this package uses the named constructors and constants, with `&`, `|` and `~`.
    """

    where: str = "1"
    values: tuple[object, ...] = ()
    costly: bool = False  # It reads other tables for each finding: see `Findings.listed`.

    def __and__(self, other: "FindingFilter") -> "FindingFilter":
        return self._joined("AND", other)

    def __or__(self, other: "FindingFilter") -> "FindingFilter":
        return self._joined("OR", other)

    def __invert__(self) -> "FindingFilter":
        return FindingFilter(f"NOT ({self.where})", self.values, self.costly)

    def _joined(self, word: str, other: "FindingFilter") -> "FindingFilter":
        where = f"({self.where}) {word} ({other.where})"
        return FindingFilter(where, self.values + other.values, self.costly or other.costly)

    @classmethod
    def among(cls, field: str, values: Sequence[str]) -> "FindingFilter":
        """The findings whose field has one of these values, or all findings if none is given."""
        assert field in COLUMNS
        marks = ", ".join("?" * len(values))
        return cls(f"{field} IN ({marks})", tuple(values)) if values else cls()

    @classmethod
    def with_verdict(cls, verdict: Verdict, *others: Verdict) -> "FindingFilter":
        return cls.among("verdict", (verdict, *others))

    @classmethod
    def with_result(cls, result: Result) -> "FindingFilter":
        """The findings in which some rule has this result: broken, unknown or waiting."""
        return cls("instr(flagged, ?)", (f':"{result}"',))

    @classmethod
    def flagging(cls, rules: Sequence[str]) -> "FindingFilter":
        """The findings in which one of these rules is broken, unknown or waiting."""
        terms = " OR ".join("instr(flagged, ?)" for _ in rules)
        where = f"{NOT_PASS.where} AND ({terms})"
        return cls(where, tuple(f'"{rule}":' for rule in rules)) if rules else cls()

    @classmethod
    def acted(cls, since: datetime | None, until: datetime | None) -> "FindingFilter":
        bounds = iso(since) if since else "", iso(until) if until else "~"  # "~" sorts last
        return cls("acted_at >= ? AND acted_at < ?", bounds) if since or until else cls()

    @classmethod
    def of_id(cls, action_id: str, agent: str) -> "FindingFilter":
        return cls(ONE_ACTION, (action_id, agent))

    @classmethod
    def of_action(cls, claim: Claim | Finding) -> "FindingFilter":
        return cls.of_id(claim.action_id, claim.agent)

    @classmethod
    def of_actions(cls, claims: Sequence[Claim]) -> "FindingFilter":
        return cls.of_names((claim.action_id, claim.agent) for claim in claims)

    @classmethod
    def of_names(cls, names: Iterable[tuple[str, str]]) -> "FindingFilter":
        """Each name is an action's id and its agent."""
        # SQLite negates a list of rowids at once, but goes through a list of pairs for every row.
        rows = f"SELECT rowid FROM findings WHERE {AMONG_ACTIONS}"
        return cls(f"findings.rowid IN ({rows})", (json_list(names),))

    @classmethod
    def in_conversation(cls, name: str | None, agent: str, check: str) -> "FindingFilter":
        rows = "SELECT rowid FROM findings WHERE conversation = ?"
        where = f"findings.rowid IN ({rows}) AND +agent = ? AND +check_name = ?"
        return cls(where, (name, agent, check))

    @classmethod
    def assigned_to(cls, name: str) -> "FindingFilter":
        """An empty name chooses the findings that are assigned to nobody."""
        if not name:
            return cls("assignee IS NULL")
        assigned = "findings INDEXED BY findings_assigned WHERE assignee IS NOT NULL"
        rows = f"SELECT rowid FROM {assigned} AND assignee = ? COLLATE NOCASE"
        return cls(f"findings.rowid IN ({rows})", (name,))

    @classmethod
    def of_rows(cls, rowids: Iterable[int]) -> "FindingFilter":
        return cls("findings.rowid IN (SELECT value FROM json_each(?))", (json_list(rowids),))

    @classmethod
    def of_keys(cls, keys: Iterable[int]) -> "FindingFilter":
        """The findings of the actions that have these keys."""
        names = "SELECT action_id, agent FROM actions WHERE id IN (SELECT value FROM json_each(?))"
        return cls(f"(action_id, agent) IN ({names})", (json_list(keys),))

    @classmethod
    def judged_in(cls, run_id: int) -> "FindingFilter":
        return cls("run_id = ?", (run_id,))


NOT_PASS = FindingFilter("verdict IN ('FAIL', 'UNKNOWN', 'PENDING')")
UNREVIEWED = FindingFilter("(review IS NULL OR review = 'reopened')")
REVIEWED = ~UNREVIEWED
NEEDS_ATTENTION = UNREVIEWED & FindingFilter("verdict IN ('FAIL', 'UNKNOWN')")
# A confirmed finding is reviewed, and so fails no run, but it is open until it is resolved.
NOT_CLOSED = FindingFilter("(review IS NULL OR review = 'reopened' OR unresolved)")
OPEN = NOT_CLOSED & FindingFilter("verdict IN ('FAIL', 'UNKNOWN')")
CLOSED = FindingFilter("review IS NOT NULL") & ~NOT_CLOSED
VOID = FindingFilter("review IS 'void'")
STALE = FindingFilter("stale")
FINAL = FindingFilter("final")
WATCHED = ~FINAL & ~VOID
FROM_SWEEP = FindingFilter("origin = 'sweep'")

# A manual check that did not pass and found no record, as when an id is mistyped. That says
# nothing about an agent, so only the `auditor check` command itself counts such a finding.
FOUND_NOTHING = FindingFilter(
    "(action_id, agent) IN (SELECT action_id, agent FROM actions a"
    " JOIN findings manual USING (action_id, agent) JOIN full_history h ON h.id = a.judgement"
    " WHERE a.action_id > ? AND a.action_id < ? AND manual.verdict != 'PASS'"
    " AND NOT EXISTS (SELECT 1 FROM backing WHERE action = a.id)"
    " AND NOT EXISTS (SELECT 1 FROM streams s CROSS JOIN records r"
    " ON r.stream = s.id AND r.id = manual.subject)"
    " AND NOT EXISTS (SELECT 1 FROM json_each(h.rules) WHERE"
    " json_extract(value, '$.kind') = 'effect' AND json_array_length(value, '$.evidence')))",
    (MANUAL_PREFIX, MANUAL_PREFIX + chr(sys.maxunicode)),
)
