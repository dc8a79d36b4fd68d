"""Judging a bundle's actions as one past run did, with a run's own code for matching."""

from collections.abc import Iterator, Mapping

from auditor.engine.case import Case
from auditor.engine.judge import judge
from auditor.engine.prefetch import prefetch_for_judging
from auditor.evidence.workspace import Workspace
from auditor.guard.denied_records import load_denials
from auditor.integrity.bundle.past_policies import PastPolicies
from auditor.matching.matcher import MatchContext, Matcher
from auditor.model.claims import Origin
from auditor.model.findings import Finding, Judgement
from auditor.model.time import Period, Periods
from auditor.store.actions import ActionKeys, Actions
from auditor.store.database import Database
from auditor.store.past_actions import PastActions
from auditor.store.past_records import PastRecords
from auditor.store.runs import Run


class PastRun(Workspace):
    """Its caller rewrites the stored records between calls, so each call clears the caches."""

    def __init__(self, db: Database, run: Run, policies: PastPolicies) -> None:
        super().__init__(db, run.started_at, {n: each.serves for n, each in run.sources.items()})
        self.coverage.as_of = {n: each.as_of for n, each in run.sources.items() if each.as_of}
        self.run, self._policies, self._actions = run, policies, Actions(db)
        self._past = PastActions(db)

    def _fetch_nothing(self) -> None:
        """Whatever the bundle does not hold stays unread."""
        list(self.read_queue.sources())

    def rivals_of(self, keys: ActionKeys, records: PastRecords) -> dict[int, Origin]:
        """The other actions that are near these, or near a record that one of these names."""
        times = [Period(at, at) for at in records.times_of_named(keys)]
        reach = self._policies.rival_reach
        spans = Periods(span.widened(reach) for span in (*self._actions.spans(keys), *times))
        near = (row for span in spans for row in self._past.during(span))
        judged = set(keys)
        return {key: origin for key, origin in near if key not in judged}

    def compete(self, keys: ActionKeys, rivals: ActionKeys) -> None:
        """Match these again, with the rivals that have no match. The others keep their records."""
        unmatched = self._past.unmatched()
        only = keys[0] if self.run.command == "check" else None
        self.match([*(key for key in rivals if key in unmatched), *keys], only)

    def match(self, keys: ActionKeys, only: int | None = None) -> None:
        self.clear_caches()
        self.coverage.doubts.clear()
        context = MatchContext(self, self._policies, self._fetch_nothing, lambda _: None)
        Matcher(context, keys, only).match()

    def judge(
        self, keys: ActionKeys, earlier: Mapping[int, Judgement]
    ) -> Iterator[tuple[int, Finding]]:
        """`earlier` has, for a stale finding, the judgement whose results it may keep."""
        self.clear_caches()
        for name, source in self.run.sources.items():
            if source.doubt:
                self.coverage.distrust(name, source.doubt)
        self.denied = load_denials(self.db, self, self._policies.rule_policies)
        for batch in self._actions.batches(keys):
            with self.batch([action.key for action in batch]):
                cases = [
                    Case(action, self._policies.rule_policies(action), self) for action in batch
                ]
                prefetch_for_judging(cases)
                for case in cases:
                    key = case.action.key
                    yield key, judge(case, "", earlier.get(key), self.run.id, self.now).finding
