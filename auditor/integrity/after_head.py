"""What was written to a database after some head of its chain."""

from collections import Counter, defaultdict
from itertools import starmap
from typing import Any

import msgspec

from auditor.integrity.sealed_rows import hashed_rows, table_named
from auditor.store.chain import Changes, split_hashes
from auditor.store.database import Database, json_list
from auditor.store.links import Link

_CHANGED_VERDICTS = """
WITH later_history AS (SELECT value FROM json_each(?))
SELECT action_id, agent,
    (SELECT verdict FROM history WHERE action = a.id AND id NOT IN later_history
        ORDER BY id DESC LIMIT 1) AS was,
    (SELECT verdict FROM history WHERE action = a.id ORDER BY id DESC LIMIT 1) AS now
FROM actions a WHERE id IN (SELECT action FROM history WHERE id IN later_history)
AND was IS NOT now ORDER BY was IS NOT 'FAIL', id
"""
_REVIEWS = """
SELECT action_id, agent, decision, by FROM reviews r JOIN actions a ON a.id = action
WHERE r.id IN (SELECT value FROM json_each(?)) ORDER BY r.id
"""
_REWRITTEN = """
SELECT action_id, agent, (SELECT verdict FROM history WHERE id = judgement) FROM actions
WHERE id IN (SELECT action FROM history WHERE id IN (SELECT value FROM json_each(?))) ORDER BY id
"""
_REMOVAL = "SELECT kind, at, by, reason FROM removals WHERE id = ?"


class VerdictChange(msgspec.Struct):
    action_id: str
    agent: str
    was: str
    now: str | None  # None if the finding was withdrawn


class LaterReview(msgspec.Struct):
    action_id: str
    agent: str
    decision: str
    by: str


class LaterRemoval(msgspec.Struct):
    kind: str  # erase or prune
    at: str
    by: str
    reason: str
    removed_judgements: int


class RewrittenFinding(msgspec.Struct):
    """An erasure has rewritten a judgement of it, so the head no longer vouches for that."""

    action_id: str
    agent: str
    verdict: str | None


class AfterHead(msgspec.Struct, omit_defaults=True):
    links: int
    runs: int  # finished runs only
    reports: int
    new_findings: int
    changed_verdicts: list[VerdictChange]
    reviews: list[LaterReview]
    removals: list[LaterRemoval] = []
    rewritten: list[RewrittenFinding] = []


class LaterLinks:
    """A row is dated by the link that sealed it, because a forger can choose its id and time."""

    def __init__(self) -> None:
        self._links = self._runs = self._reports = 0
        self._removed_judgements: Counter[int] = Counter()  # by removal
        self._inserted: dict[str, set[bytes]] = defaultdict(set)
        self._rewritten: dict[str, set[bytes]] = defaultdict(set)
        self._locators: dict[str, set[int]] = defaultdict(set)

    def note(self, link: Link, changes: Changes) -> None:
        self._links += 1
        self._runs += link.run_id is not None
        if ledger := changes.tables.get("ledger"):
            self._reports += len(ledger.steps) - ledger.updated
        if changes.removal is not None:
            history = changes.tables.get("history")
            self._removed_judgements[changes.removal] += history.deleted if history else 0
        for name in changes.tables.keys() & {"history", "reviews"}:
            own, inserted = changes.tables[name], self._inserted[name]
            before, after = split_hashes(own.before), split_hashes(own.after)
            self._locators[name].update(own.locators)
            inserted.update(after[own.updated :])
            for old, new in zip(before, after[: own.updated], strict=False):
                if old in inserted:
                    inserted.add(new)
                elif changes.removal is not None:
                    self._rewritten[name].add(new)

    def summary(self, db: Database, trusts_locators: bool) -> AfterHead:
        """The locators can be trusted only if every later row has been found by them."""

        def rows(sql: str, table: str, wanted: set[bytes]) -> list[Any]:
            ids = []
            locators = self._locators[table] if trusts_locators else None
            for batch, hashes in hashed_rows(db, table_named(table), locators) if wanted else ():
                ids += [row[0] for row, hash in zip(batch, hashes, strict=True) if hash in wanted]
            return db.execute(sql, (json_list(ids),)).fetchall()

        verdicts = rows(_CHANGED_VERDICTS, "history", self._inserted["history"])
        changed = [change for change in starmap(VerdictChange, verdicts) if change.was]
        reviews = rows(_REVIEWS, "reviews", self._inserted["reviews"])
        rewritten = rows(_REWRITTEN, "history", self._rewritten["history"])
        return AfterHead(
            links=self._links,
            runs=self._runs,
            reports=self._reports,
            new_findings=len(verdicts) - len(changed),
            changed_verdicts=changed,
            reviews=list(starmap(LaterReview, reviews)),
            removals=[
                LaterRemoval(kind, at, by, reason, removed)
                for id, removed in self._removed_judgements.items()
                for kind, at, by, reason in db.execute(_REMOVAL, (id,))
            ],
            rewritten=list(starmap(RewrittenFinding, rewritten)),
        )
