"""What was written to a database after some head of its chain."""

from collections import Counter, defaultdict
from itertools import starmap
from typing import Any

import msgspec

from auditor.store.chain import Changes, split_hashes
from auditor.store.database import Database
from auditor.store.links import Link
from auditor.store.sealed_tables import SealedTables, hashed_rows, table_named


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

        def ids_of(table: str, wanted: set[bytes]) -> list[int]:
            ids: list[Any] = []
            locators = self._locators[table] if trusts_locators else None
            for batch, hashes in hashed_rows(db, table_named(table), locators) if wanted else ():
                ids += [row[0] for row, hash in zip(batch, hashes, strict=True) if hash in wanted]
            return ids

        tables = SealedTables(db)
        verdicts = tables.changed_verdicts(ids_of("history", self._inserted["history"]))
        changed = [change for change in starmap(VerdictChange, verdicts) if change.was]
        reviews = tables.reviews(ids_of("reviews", self._inserted["reviews"]))
        rewritten = tables.verdicts(ids_of("history", self._rewritten["history"]))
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
                for kind, at, by, reason in tables.removal(id)
            ],
            rewritten=list(starmap(RewrittenFinding, rewritten)),
        )
