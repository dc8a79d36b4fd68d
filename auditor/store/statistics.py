"""Counts, totals and changes over many findings, for summaries and period reports."""

from collections.abc import Callable, Sequence
from datetime import date
from typing import Generic, NamedTuple, TypeVar

from msgspec import Struct, field

from auditor.model.findings import VERDICTS, Decision, Verdict
from auditor.model.impact import AtRisk
from auditor.store.database import Database
from auditor.store.filters import NEEDS_ATTENTION, OPEN, FindingFilter

T = TypeVar("T")
KIND = "verdict, review, stale, agent, check_name, claim, first_run"  # as in findings_by_kind

# Each action's latest change from FAIL to something else. A withdrawn action has no row in
# `findings`, so the columns that a filter may use come from its claim.
_RECOVERED = """
SELECT a.action_id, a.agent, failed.at AS failed_at, failed.headline AS failure, changed.at,
    f.verdict, coalesce(f.headline, changed.headline) AS headline, changed.reason,
    f.review, f.unresolved, f.severity, f.assignee, f.rowid AS rowid, f.flagged,
    coalesce(f.claim, 'missing') AS claim, a.claimed_check AS check_name,
    coalesce(f.acted_at, strftime('%Y-%m-%dT%H:%M:%SZ', a.at / 1000000, 'unixepoch')) AS acted_at
FROM (SELECT max(id) AS id FROM history INDEXED BY history_turns
    WHERE was IS NOT NULL AND verdict IS NOT was AND was = 'FAIL' GROUP BY action) AS latest
JOIN full_history changed ON changed.id = latest.id
JOIN full_history failed ON failed.id = (SELECT max(id) FROM history
    WHERE action = changed.action AND verdict = 'FAIL' AND was IS NOT 'FAIL')
JOIN full_actions a ON a.id = changed.action
LEFT JOIN findings f USING (action_id, agent)
WHERE f.verdict IS NOT 'FAIL'
"""
# The findings whose verdict differs from the one that they had when a given run began.
_CHANGED = (
    "(SELECT action_id, agent, was, min(history.id) FROM history INDEXED BY history_turns"
    " JOIN actions ON actions.id = action WHERE was IS NOT NULL AND verdict IS NOT was"
    " AND run_id >= ? GROUP BY action) CROSS JOIN findings USING (action_id, agent)"
    " WHERE was != verdict AND first_run < ?"
)


class AgentFigures(Struct, kw_only=True):
    """One agent's findings under one check."""

    agent: str
    check: str
    verdicts: dict[Verdict, int]
    open: int = 0  # FAILs and UNKNOWNs that are not closed
    confirmed: int = 0  # claims that the records confirm
    decided: int = 0  # claims that are confirmed, contradicted or missing
    at_stake: dict[str, str] = {}  # the total of `at_risk`
    at_risk: AtRisk = field(default_factory=AtRisk)
    new: int = 0
    flipped: int = 0  # findings whose verdict has changed


class ChangedVerdict(Struct):
    action_id: str
    agent: str
    check: str
    was: Verdict
    verdict: Verdict
    headline: str


class Excerpt(NamedTuple, Generic[T]):
    """The first rows of a list, and the length of the whole."""

    rows: Sequence[T]
    total: int


class Recovery(NamedTuple):
    """A finding that was a FAIL, and is no longer."""

    action_id: str
    agent: str
    failed_at: str
    failure: str
    at: str
    verdict: Verdict | None  # None if it was withdrawn
    headline: str
    reason: str | None  # of a rejudge


class ReviewBatch(NamedTuple):
    """One use of `auditor review`, which may cover many findings."""

    at: str
    decision: Decision
    by: str
    user: str
    reason: str
    finding_count: int
    first_action_id: str


def by_agent(db: Database, chosen: FindingFilter, since_run: int) -> list[AgentFigures]:
    where, values = chosen.where, chosen.values
    figures: dict[tuple[str, str], AgentFigures] = {}
    for agent, check, verdict, claim, needs_attention, is_new, count in db.execute(
        f"SELECT agent, check_name, verdict, claim, {NEEDS_ATTENTION.where}, first_run >= ?,"
        f" count(*) FROM findings WHERE {where}"
        f" GROUP BY {KIND}",
        (since_run, *values),
    ):
        if (agent, check) not in figures:
            verdicts = dict.fromkeys(VERDICTS, 0)
            figures[agent, check] = AgentFigures(agent=agent, check=check, verdicts=verdicts)
        group = figures[agent, check]
        group.verdicts[verdict] += count
        group.open += count if needs_attention else 0
        group.new += count if is_new else 0
        group.confirmed += count if claim == "confirmed" else 0
        group.decided += count if claim in ("confirmed", "contradicted", "missing") else 0
    for agent, check, count in db.execute(
        "SELECT agent, check_name, count(*) FROM findings INDEXED BY findings_unresolved"
        f" WHERE unresolved AND {OPEN.where} AND ({where}) GROUP BY 1, 2",
        values,
    ):
        figures[agent, check].open += count
    for agent, check, count in db.execute(
        f"SELECT agent, check_name, count(*) FROM {_CHANGED} AND ({where}) GROUP BY 1, 2",
        (since_run, since_run, *values),
    ):
        figures[agent, check].flipped = count
    return [figures[key] for key in sorted(figures)]


def changed_verdicts(
    db: Database, chosen: FindingFilter, since_run: int, limit: int | None
) -> list[ChangedVerdict]:
    """Findings that have become FAIL come first."""
    rows = db.execute(
        f"SELECT action_id, agent, check_name, was, verdict, headline FROM {_CHANGED}"
        f" AND ({chosen.where}) ORDER BY verdict != 'FAIL', was != 'FAIL', acted_at DESC LIMIT ?",
        (since_run, since_run, *chosen.values, limit or -1),
    )
    return [ChangedVerdict(*row) for row in rows]


def verdicts_by_day(db: Database, chosen: FindingFilter) -> dict[date, dict[Verdict, int]]:
    days: dict[date, dict[Verdict, int]] = {}
    for day, verdict, number in db.execute(
        "SELECT substr(acted_at, 1, 10), verdict, count(*) FROM findings"
        f" WHERE {chosen.where} GROUP BY {KIND}, 1",
        chosen.values,
    ):
        counts = days.setdefault(date.fromisoformat(day), {})
        counts[verdict] = counts.get(verdict, 0) + number
    return days


def recoveries(db: Database, chosen: FindingFilter, limit: int) -> Excerpt[Recovery]:
    sql = (
        f"SELECT {', '.join(Recovery._fields)} FROM ({_RECOVERED}) AS findings WHERE {chosen.where}"
    )
    return _latest(db, Recovery, sql, chosen.values, limit)


def review_batches(db: Database, chosen: FindingFilter, limit: int) -> Excerpt[ReviewBatch]:
    sql = (
        "SELECT r.at, decision, by, user, r.reason, count(*), min(action_id) FROM reviews r"
        " CROSS JOIN actions a ON a.id = r.action WHERE EXISTS (SELECT 1 FROM findings"
        f" WHERE action_id = a.action_id AND agent = a.agent AND ({chosen.where}))"
        " GROUP BY 1, 2, 3, 4, 5"
    )
    return _latest(db, ReviewBatch, sql, chosen.values, limit)


def _latest(
    db: Database, row_type: Callable[..., T], sql: str, values: Sequence[object], limit: int
) -> Excerpt[T]:
    sql = f"SELECT *, count(*) OVER () FROM ({sql}) ORDER BY at DESC LIMIT ?"
    rows = db.execute(sql, (*values, limit)).fetchall()
    return Excerpt([row_type(*row[:-1]) for row in rows], total=rows[0][-1] if rows else 0)


def skipped_rules(db: Database, chosen: FindingFilter) -> list[tuple[str, str, str, int]]:
    """Each agent, check and rule that the settings turned off, with its number of findings."""
    # Reading every finding's rules is slow, so only checks that have ever skipped one are read.
    return db.execute(
        "SELECT agent, check_name, rule, count(*) FROM (SELECT action_id, agent, check_name"
        " FROM findings WHERE check_name IN (SELECT json_extract(document, '$.check.name')"
        f" FROM policies WHERE json_array_length(document, '$.skip')) AND ({chosen.where}))"
        " CROSS JOIN rule_results USING (action_id, agent) WHERE result = 'skipped'"
        " GROUP BY 1, 2, 3",
        chosen.values,
    ).fetchall()
