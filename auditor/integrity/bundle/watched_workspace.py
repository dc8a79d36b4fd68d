"""Judging stored actions from stored records, to learn what each of them looks at."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from auditor.definition.rule_policies import RulePolicies
from auditor.engine.case import Case
from auditor.engine.judge import judge
from auditor.evidence.workspace import Workspace
from auditor.guard.denied_records import load_denials
from auditor.integrity.bundle.history import earlier_judgements
from auditor.integrity.bundle.past_policies import PastPolicies
from auditor.matching.candidates import find_candidates
from auditor.model.claims import Claim
from auditor.model.evidence import Denial, StoredRecord, WindowIndexSpec, WindowTotal
from auditor.model.findings import Action, Finding
from auditor.model.reading import Stream, Want
from auditor.model.records import Record
from auditor.model.time import ALWAYS, Period, Periods, to_micros
from auditor.model.values import Unknown
from auditor.store.actions import ActionKeys, Actions
from auditor.store.database import Database
from auditor.store.seen_rows import SeenRows, noting_seen_rows


class WatchedWorkspace(Workspace):
    """It notes what is looked at. All that is stored counts as read, so judging goes furthest."""

    def __init__(self, db: Database) -> None:
        super().__init__(db, ALWAYS.end, {})
        self._seen_rows = SeenRows(db)
        self.windows: dict[Stream, Periods] = defaultdict(Periods)  # in which all has been seen
        self.expiring: set[int] = set()  # streams in which a look-up sees all of its period
        self.names: set[str] = set()  # the values that were looked up, and the ids that were seen
        # These three have yet to be saved.
        self._windows: dict[Stream, Periods] = defaultdict(Periods)
        self._seen: set[int] = set()
        self._consulted: set[tuple[int, str, str]] = set()
        self._earliest: dict[tuple[Stream, Callable[[Record], bool]], StoredRecord | None] = {}
        self.claims: set[tuple[str, str]] = set()  # the ids and agents of those that were consulted

    def gap(self, stream: Stream, want: Want) -> Unknown | None:
        self._note_key(stream, want.key, want.value)
        may_expire = self.records.stream_id(stream) in self.expiring
        if not want.key or (may_expire and want.period.start > ALWAYS.start):
            self._windows[stream].add(want.period)
        return None

    def lookup(
        self, stream: Stream, key: str, value: str, period: Period = ALWAYS
    ) -> list[StoredRecord]:
        self._note_key(stream, key, value)
        return [self._see(stored) for stored in super().lookup(stream, key, value)]

    def matched_record(self, action: int, selection: str, stream: Stream) -> StoredRecord | None:
        stored = super().matched_record(action, selection, stream)
        return stored and self._see(stored)

    def window_total(self, spec: WindowIndexSpec, group: str, period: Period) -> WindowTotal:
        self._windows[spec.stream].add(period)
        return super().window_total(spec, group, period)

    def first_match(self, stream: Stream, test: Callable[[Record], bool]) -> StoredRecord | None:
        """The match that was stored first, as every run that knew of one knew of that."""
        if (stream, test) not in self._earliest:
            rows = self._seen_rows.records_as_stored(self.records.stream_id(stream))
            stored = (self.records.stored(stream, *row) for row in rows)
            self._earliest[stream, test] = next((s for s in stored if test(s.record)), None)
        match = self._earliest[stream, test]
        return match and self._see(match)

    def denials(self, stream: Stream) -> Sequence[Denial]:
        return [each._replace(describes=self._watch(each)) for each in super().denials(stream)]

    def _watch(self, denial: Denial) -> Callable[[Record], bool]:
        def describes(record: Record) -> bool:
            if described := denial.describes(record):
                self.claims.add((denial.claim.action_id, denial.claim.agent))
            return described

        return describes

    def successes(self, check: str | None, param: str, value: str) -> Sequence[Claim]:
        claims = super().successes(check, param, value)
        self.claims.update((claim.action_id, claim.agent) for claim in claims)
        return claims

    def _note_key(self, stream: Stream, key: str, value: str) -> None:
        self._consulted.add((self.records.stream_id(stream), key, value))
        self.names.add(value)

    def _see(self, stored: StoredRecord) -> StoredRecord:
        self._seen.add(stored.row)
        self.names.add(stored.record.id)
        return StoredRecord(stored.row, stored.record, fresh=True)

    def save(self) -> None:
        """Add what has been looked at to the tables `seen` and `consulted`."""
        windows = []
        for stream, periods in self._windows.items():
            unseen = [hole for period in periods for hole in self.windows[stream].holes(period)]
            for period in unseen:
                self.windows[stream].add(period)
                windows.append((self.records.stream_id(stream), *map(to_micros, period)))
        self._seen_rows.add(windows, self._seen, self._consulted)
        self._forget_unsaved()

    def forget_all(self) -> None:
        self._forget_unsaved()
        self.windows.clear()
        self.claims.clear()
        self._seen_rows.clear()

    def _forget_unsaved(self) -> None:
        self._windows.clear()
        self._seen.clear()
        self._consulted.clear()
        self.names.clear()


@contextmanager
def watching(db: Database, policies: PastPolicies) -> Iterator[WatchedWorkspace]:
    """In the block, the temporary table `seen` has the records that have been looked at, and
    `consulted` has the keys that have been looked up.
    """
    with noting_seen_rows(db), WatchedWorkspace(db) as evidence:
        evidence.denied = load_denials(db, evidence, policies.rule_policies)
        evidence.forget_all()  # Only the denials that bear on the judged actions are wanted.
        yield evidence


def judge_as_stored(
    evidence: WatchedWorkspace, policies: PastPolicies, keys: ActionKeys
) -> Iterator[tuple[int, list[Finding]]]:
    """Each action's finding, under each set of policies on which its stored one rests."""
    db = evidence.db
    for batch in Actions(db).batches(keys):
        with evidence.batch([action.key for action in batch]):
            cases = {
                action.key: [
                    Case(action, each, evidence)
                    for each in _all_rule_policies(db, policies, action)
                ]
                for action in batch
            }
            for key, own in cases.items():
                judgements = [
                    judge(with_candidates(case), "", None, 0, evidence.now) for case in own
                ]
                yield key, [judgement.finding for judgement in judgements]
        evidence.save()


def _all_rule_policies(db: Database, policies: PastPolicies, action: Action) -> set[RulePolicies]:
    """A stale finding may keep results that were reached under other policies than its own."""
    is_stale = SeenRows(db).is_stale(action.claim)
    earlier = earlier_judgements(db, action.key) if is_stale else []
    serialized = map(policies.of_judgement, earlier)
    return {policies.rule_policies(action), *map(policies.parse, serialized)}


def with_candidates(case: Case) -> Case:
    """Have the case look at its candidate records."""
    for level in range(case.rule_policies.levels):
        find_candidates(case, level)
    return case
