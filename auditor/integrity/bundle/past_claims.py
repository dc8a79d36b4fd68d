"""Putting a bundle's claims back as they were at the time of a run."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain

import msgspec
from msgspec.structs import replace

from auditor.claims.builder import claim_of, under_settings
from auditor.integrity.bundle.past_policies import PastPolicies
from auditor.model.claims import AgentReport, Claim
from auditor.model.findings import Action
from auditor.model.time import iso, to_micros
from auditor.store.actions import Actions
from auditor.store.admissions import Admissions
from auditor.store.database import Database, json_list, to_json
from auditor.store.ledger import Entry, Ledger
from auditor.store.pruned import PRUNED_AGENT
from auditor.store.runs import Run


class PastClaims:
    """It rewrites the bundle's scratch database, with which its temporary tables go too."""

    def __init__(self, db: Database, policies: PastPolicies) -> None:
        self._db, self._policies = db, policies
        self._actions, self._ledger = Actions(db), Ledger(db)
        self._last_processed = db.value("SELECT coalesce(max(taken), 0) FROM runs")
        stored = chain.from_iterable(
            self._actions.batches(db.column("SELECT id FROM actions WHERE NOT frozen"))
        )
        self.problems = [problem for action in stored for problem in self._check(action)]
        db.execute(
            "CREATE TEMP TABLE first_and_last AS SELECT a.id AS action, min(l.id) AS first,"
            " max(l.id) AS last FROM actions a JOIN ledger l ON l.action_id = a.action_id"
            " AND l.origin = iif(a.origin = 'said', 'agent', a.origin)"
            " AND (l.agent = a.agent OR a.origin = 'typed') GROUP BY a.id"
        )
        db.execute("CREATE TEMP TABLE every_action AS SELECT * FROM actions")
        db.execute("CREATE TEMP TABLE frozen_matches AS SELECT * FROM backing")

    def restore_frozen_matches(self) -> None:
        """Drop every match but those of frozen actions, which cannot be made again."""
        self._db.execute("DELETE FROM backing")
        frozen = "SELECT id FROM actions WHERE frozen"
        sql = f"INSERT INTO backing SELECT * FROM frozen_matches WHERE action IN ({frozen})"
        self._db.execute(sql)

    def _check(self, action: Action) -> Iterator[str]:
        """A reader sees both the stored claim and the reports that it was made from."""
        claim = action.claim
        if claim.origin in ("agent", "said"):
            entries = self._ledger.of_action(claim.action_id, claim.agent)
            # Only the reports that came after the bundle's last run may have been left out.
            ids = sorted({max(entry.id, self._last_processed) for entry in entries}, reverse=True)
            built = (self._build(action, [e for e in entries if e.id <= last]) for last in ids)
            agrees = any(each and _content(each) == _content(claim) for each in built)
        elif claim.origin == "typed" and claim.status:
            reports = self._manual_reports(claim)
            agrees = any((r.status, r.params) == (claim.status, claim.params) for r in reports)
        else:
            agrees = claim.status is None
        if not agrees:
            yield f"The claim {claim.action_id} is not what its reports say."

    def as_known_to(self, run: Run, judged: Collection[int]) -> None:
        """Leave only the actions that the run knew of, each with the claim that it had then."""
        db = self._db
        db.execute("DELETE FROM actions")
        db.execute(
            "INSERT INTO actions SELECT * FROM every_action a"
            " WHERE id IN (SELECT value FROM json_each(?))"
            f" OR agent = '{PRUNED_AGENT}'"
            " OR (id IN (SELECT action FROM first_and_last WHERE first <= ?)"
            " OR origin IN ('look', 'sweep') AND judgement IS NOT NULL)"
            " AND (SELECT decision FROM reviews WHERE action = a.id AND reviews.at < ?"
            " ORDER BY reviews.id DESC LIMIT 1) IS NOT 'void'",
            (json_list(judged), run.taken, iso(run.started_at)),
        )
        db.execute("UPDATE actions SET void = 0, open = 1")
        sql = "SELECT action FROM first_and_last JOIN actions ON id = action"
        sql += " WHERE last > ? AND NOT frozen"
        reported_again = db.column(sql, run.taken)
        for action in chain.from_iterable(self._actions.batches(reported_again)):
            if action.claim.origin in ("agent", "said") or action.key not in judged:
                self._put(action.key, self._claim_as_of(action, run))

    def _claim_as_of(self, action: Action, run: Run) -> Claim | None:
        stored = action.claim
        if stored.origin == "typed":
            report = self._manual_reports(stored, run.taken)[-1]
            return replace(stored, at=report.at, status=report.status, params=report.params)
        entries = self._ledger.of_action(stored.action_id, stored.agent)
        return self._build(action, [entry for entry in entries if entry.id <= run.taken])

    def _build(self, action: Action, entries: Sequence[Entry]) -> Claim | None:
        """Build a claim from these reports, under the settings that built the stored claim."""
        stored = action.claim
        admission = Admissions(self._db).get(stored.agent, stored.action_id)
        escalation = admission if admission and admission.state != "allowed" else None
        claim = claim_of(entries, escalation) if entries else None
        if claim is None:
            return None
        if stored.made_with:
            check = self._policies.rule_policies(action).base.policy.check
            claim = under_settings(claim, entries, escalation, check, stored.made_with)
        return replace(claim, denial_lifted_at=stored.denial_lifted_at)

    def _manual_reports(self, claim: Claim, last: int | None = None) -> list[AgentReport]:
        """The agent is not compared, because a later manual check may have named one."""
        rows = self._db.execute(
            "SELECT report FROM ledger WHERE action_id = ? AND origin = 'typed'"
            " AND id <= coalesce(?, id) ORDER BY id",
            (claim.action_id, last),
        )
        return [msgspec.json.decode(report, type=AgentReport) for (report,) in rows]

    def _put(self, key: int, claim: Claim | None) -> None:
        if claim is None:
            self._db.execute("DELETE FROM actions WHERE id = ?", (key,))
            return
        sql = "UPDATE actions SET claim = ?, began = ?, at = ? WHERE id = ?"
        self._db.execute(sql, (to_json(claim), *map(to_micros, claim.span), key))


def _content(claim: Claim) -> tuple[object, ...]:
    return claim.check, claim.at, claim.status, claim.params, claim.rollback
