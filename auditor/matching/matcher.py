"""The loop that reads what actions need and matches them to records. Runs and bundles share it.

A check's selections form levels, each built on those before it: first the order, then its payments,
then their refunds. One pass has a round for each level, which queues the reads, fetches them, lists
the candidates and assigns them. Passes repeat until another would change nothing.
"""

import logging
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import timedelta
from typing import NamedTuple, Protocol

from auditor.definition.policy import Policy
from auditor.definition.rule_policies import RulePolicies
from auditor.engine.case import Case
from auditor.engine.prefetch import prefetch_for_reading
from auditor.evidence.workspace import Workspace
from auditor.matching.assign import Assigner
from auditor.matching.candidates import CandidateSet, find_candidates
from auditor.model.errors import BUGS
from auditor.model.evidence import UncertainMatch
from auditor.model.findings import Action
from auditor.model.match_order import Candidate
from auditor.model.reading import Stream
from auditor.model.values import Unknown, unknown_from_bug
from auditor.store.actions import ActionKeys, Actions

log = logging.getLogger(__name__)


class PolicySource(Protocol):
    @property
    def reach(self) -> timedelta:
        """How far apart two claims can be and still compete for a record."""

    def rule_policies(self, action: Action) -> RulePolicies: ...


class MatchContext(NamedTuple):
    workspace: Workspace
    policies: PolicySource
    fetch: Callable[[], None]  # makes the reads that are queued in the workspace
    progress: Callable[[str], None]


class Matcher:
    def __init__(
        self, context: MatchContext, keys: ActionKeys, only: int | None = None, reaches: int = 1
    ) -> None:
        """With `only`, the other actions are read just far enough to compete with that one.

        When a match changes, the final actions within this many `reaches` of it are reopened.
        """
        self._workspace, self._policies, self._fetch, self._progress = context
        self._actions, self._keys = Actions(self._workspace.db), keys
        self._only, self._reaches = only, reaches
        self._read_in_full = {only}  # with `only`: that action, and the rivals that won against it
        self._rounds = 1
        # By round and action: the hash of its candidates, where a later read might add to them.
        self._incomplete: dict[int, dict[int, int]] = defaultdict(dict)
        self.reopened = 0

    def match(self) -> None:
        self._workspace.uncertain_matches.clear()
        while self._needs_another_pass(self.match_once()):
            self._workspace.uncertain_matches.clear()

    def _needs_another_pass(self, assigner: Assigner) -> bool:
        # An action with an immutable record has read nothing, and must if it has lost that record.
        if assigner.any_displaced or self.candidates_changed():
            return True
        if self._only is None:
            return False
        # A rival that names a record seems to fit it until it is read, and may have won wrongly.
        unread = assigner.winners_against(self._only, self._keys) - self._read_in_full
        self._read_in_full |= unread
        return bool(unread)

    def candidates_changed(self) -> bool:
        """Whether a later read has brought a record that some action lacked in its round."""
        for round, hashes in self._incomplete.items():
            for batch in self._actions.batches(list(hashes)):
                with self._workspace.batch([action.key for action in batch]):
                    for case in self._cases(batch, round, with_candidates=True):
                        sets = find_candidates(case, case.level_in(round))
                        if _hash(sets) != hashes[case.action.key]:
                            return True
        return False

    def match_once(self) -> Assigner:
        """One pass, which is enough for unreported records, as they compete with nothing."""
        log.debug("Matching %s actions.", len(self._keys))
        self._incomplete.clear()
        assigner, round = Assigner(self._workspace), 0
        while round < self._rounds:  # which grows as the actions' checks are met
            self._read_round(round, assigner)
            if round in assigner.rounds:
                self._progress("Matching claims to records")
                with self._workspace.db.transaction():
                    changed = assigner.assign(round, self._policies.reach * self._reaches)
                    self.reopened += self._actions.reopen(changed)
            round += 1
        if assigner.reads_are_outdated:
            for round in range(self._rounds):
                self._read_round(round, None)
        return assigner

    def _read_round(self, round: int, assigner: Assigner | None) -> None:
        """Read one level of each action, and give the assigner its candidates."""
        waiting = self._keys
        while True:  # an answer can raise the next question, such as another way to read an id
            waiting = self._plan(waiting, round, assigner)
            self._fetch()
            if not waiting:
                return

    def _plan(self, keys: ActionKeys, round: int, assigner: Assigner | None) -> ActionKeys:
        """Gives the actions that must wait for a read."""
        workspace, waiting, done = self._workspace, array("q"), 0
        for batch in self._actions.batches(keys):
            batch_keys = [action.key for action in batch]
            candidates: list[Candidate] = []
            with workspace.db.transaction(), workspace.batch(batch_keys):
                for case in self._cases(batch, round, with_candidates=assigner is not None):
                    key = case.action.key
                    try:
                        self._queue_reads(case, round)
                        found = self._candidates(case, round) if assigner else []
                    except BUGS as error:
                        self._note_bug(case.action, unknown_from_bug(error))
                        continue
                    if found is None:
                        waiting.append(key)
                    else:
                        candidates += found
                if assigner:
                    assigner.add(candidates, round)
            done += len(batch)
            self._progress(f"Planning reads: {done:,} of {len(keys):,} actions")
        return waiting

    def _cases(self, actions: list[Action], round: int, *, with_candidates: bool) -> list[Case]:
        cases = []
        for action in actions:
            try:
                cases.append(Case(action, self._policies.rule_policies(action), self._workspace))
            except BUGS as error:
                self._note_bug(action, unknown_from_bug(error))
        prefetch_for_reading(cases, round, with_candidates)
        return cases

    def _queue_reads(self, case: Case, round: int) -> None:
        self._rounds = max(self._rounds, case.rule_policies.levels - case.level_in(0))
        if self._only is None or case.action.key in self._read_in_full:
            for stream, want in case.wants(case.level_in(round)):
                self._workspace.request(stream, want)

    def _candidates(self, case: Case, round: int) -> list[Candidate] | None:
        """None if it has queued a read that may bring more."""
        sets, queue = find_candidates(case, case.level_in(round)), self._workspace.read_queue
        if sum(queue.add(s.stream, want) for s in sets if s.stream for want in s.wants):
            return None
        candidates = []
        for each in sets:
            candidates += each.candidates
            if each.wants or not any(c.record or c.index_spec for c in each.candidates):
                self._incomplete[round][case.action.key] = _hash(sets)
            if each.stream and each.uncertain:
                self._note_uncertain(case.action, case.policy, each.stream, each.uncertain)
            if each.stream and each.unverified:
                unverified = self._workspace.uncertain_matches[each.stream].unverified
                unverified[case.action.claim.action_id] = each.unverified
        return candidates

    def _note_uncertain(
        self, action: Action, policy: Policy, stream: Stream, match: UncertainMatch
    ) -> None:
        """A claim that could not see its record may have made it in any of its agent's accounts."""
        noun, why = stream.type.noun(), match.why.reason
        log.debug("%s may have a %s that it cannot see: %s.", action.claim.action_id, noun, why)
        for each in (stream, *policy.other_streams(stream)):
            footprint = policy.footprint.get(each.source)
            self._workspace.uncertain_matches[each].add(match._replace(footprint=footprint))

    def _note_bug(self, action: Action, why: Unknown) -> None:
        """An action whose candidates could not be listed may account for any record near it."""
        base = self._policies.rule_policies(action).base
        match = UncertainMatch(action.claim.span.widened(self._policies.reach), why)
        for selection in base.selections:
            stream = base.policy.streams[selection]
            if selection.mode == "own" and isinstance(stream, Stream):
                self._note_uncertain(action, base.policy, stream, match)


def _hash(sets: Iterable[CandidateSet]) -> int:
    return hash(tuple((tuple(each.candidates), each.wants) for each in sets))
