"""Deriving a bundle's findings again: each from the claims and records that its run had."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from auditor import __version__
from auditor.integrity.bundle import comparison
from auditor.integrity.bundle.history import PastJudgement, earlier_judgements, origin_of
from auditor.integrity.bundle.past_claims import PastClaims
from auditor.integrity.bundle.past_policies import PastPolicies
from auditor.integrity.bundle.past_run import PastRun
from auditor.model.claims import Origin
from auditor.model.findings import Finding, Judgement, RuleResult
from auditor.store.actions import Actions
from auditor.store.bundle_rows import BundleRows
from auditor.store.database import Database
from auditor.store.findings import Findings
from auditor.store.past_actions import PastActions
from auditor.store.past_records import PastRecords, possible_readings
from auditor.store.runs import Run, Runs

_MAX_VARIED_RIVALS = 5  # every subset of this many rivals may be tried
_FIRST_RELEASE = "0.1.0"  # it did not store the records that a void claim released


class _KeptResults(NamedTuple):
    """Results that a stale finding has kept, and the judgement that reached them."""

    origin: PastJudgement
    results: list[RuleResult]


class Derivation:
    """Deriving rewrites the tables of the scratch database that holds the bundle.

    A rival is another action that is near enough in time to compete for a finding's records.
    """

    def __init__(self, db: Database, config: Path | None) -> None:
        self._db, self._policies = db, PastPolicies(db, config)
        self._claims = PastClaims(db, self._policies)
        self._records = PastRecords(db, self._policies.streams)
        self.other_versions: set[str] = set()  # other versions that judged some findings
        self.not_derived: list[str] = []  # action ids
        self.frozen: list[str] = []  # action ids, which are not derived either
        self.unworded: set[str] = set()  # action ids, of findings whose words were not compared
        self._has_erased_policy = BundleRows(db).has_erased_policy()
        self._kept: dict[int, dict[int, _KeptResults]] = defaultdict(dict)  # by run, then by action

    def problems(self, keys: Sequence[int]) -> Iterator[str]:
        yield from self._claims.problems
        yield from self._records.problems
        stored = {key: each.finding for key, each in Findings(self._db).previous(keys).items()}
        by_run: dict[int, dict[int, Finding]] = defaultdict(dict)
        derivable = set(Actions(self._db).not_frozen(keys))
        for key in keys:
            run = Runs(self._db).of_finding(stored[key])
            if key not in derivable:
                self.frozen.append(stored[key].action_id)
            elif stored[key].review == "void" and run.version == _FIRST_RELEASE:
                self.not_derived.append(stored[key].action_id)
            else:
                by_run[run.id][key] = stored[key]
        for run_id, findings in sorted(by_run.items()):
            yield from self._check_findings(self._enter_run(run_id), findings)
        for run_id, kept in sorted(self._kept.items()):
            yield from self._check_kept_results(self._enter_run(run_id), kept, stored)

    def _enter_run(self, run_id: int) -> Run:
        run = Runs(self._db).get(run_id)
        if run.version != __version__:
            self.other_versions.add(run.version)
        self._policies.restore_unbound(run)
        return run

    def _check_findings(self, run: Run, stored: dict[int, Finding]) -> list[str]:
        """A finding is sound if any state that the run may have been in gives it."""
        self._claims.as_known_to(run, stored)
        earlier = self._previous_judgements(stored)
        problems = dict.fromkeys(stored, "")
        with PastRun(self._db, run, self._policies) as past:
            for _ in self._possible_states(past, stored, problems):
                stale = {}
                for key, derived in past.judge(list(problems), earlier):
                    if differences := self._compare(run, stored[key], derived):
                        mismatch = comparison.describe_mismatch(stored[key], derived, differences)
                        problems[key] = problems[key] or mismatch  # that of the likeliest state
                        continue
                    del problems[key]
                    if derived.stale:
                        stale[key] = derived
                self._note_kept_results(past, stale)
                if not problems:
                    break
        return list(problems.values())

    def _compare(self, run: Run, stored: Finding, derived: Finding) -> list[str]:
        is_same_version = run.version == __version__
        compare = comparison.differences if is_same_version else comparison.differences_in_meaning
        differences = compare(stored, derived)
        is_excused = self._has_erased_policy or comparison.mentions_removed(stored, derived)
        if differences and is_excused and not comparison.differences_in_results(stored, derived):
            self.unworded.add(stored.action_id)
            return []
        return differences

    def _note_kept_results(self, past: PastRun, stale: dict[int, Finding]) -> None:
        """A result that this run could not reach is derived later, as of the run that did."""
        for key, fresh in past.judge(list(stale), {}) if stale else ():
            earlier = earlier_judgements(self._db, key)
            for result in stale[key].rules:
                if result not in fresh.rules:
                    origin = origin_of(result, earlier)
                    by_action = self._kept[origin.run_id]
                    by_action.setdefault(key, _KeptResults(origin, [])).results.append(result)

    def _check_kept_results(
        self, run: Run, kept: dict[int, _KeptResults], findings: dict[int, Finding]
    ) -> Iterator[str]:
        """The history lacks the policy of an undecided rule, so the present one is tried too."""
        same_version = run.version == __version__
        for uses_present_policies in (False, True):
            self._claims.as_known_to(run, kept)
            if not uses_present_policies:
                terms = [(self._policies.of_judgement(k.origin), key) for key, k in kept.items()]
                PastActions(self._db).set_terms(terms)
            with PastRun(self._db, run, self._policies) as past:
                for _ in self._possible_states(past, {k: findings[k] for k in kept}, kept):
                    for key, derived in past.judge(list(kept), {}):
                        if comparison.has_results(derived, kept[key].results, same_version):
                            del kept[key]
                    if not kept:
                        return
        for key, (_, results) in kept.items():
            yield (
                f"{findings[key].action_id} keeps results from run {run.id} that the evidence does"
                f" not give, among those of {', '.join(result.rule for result in results)}."
            )

    def _possible_states(
        self, past: PastRun, stored: dict[int, Finding], unexplained: Collection[int]
    ) -> Iterator[None]:
        """Put the database in each state that the run may have been in, the likeliest first.

        A bundle does not say which rivals the run matched again, and which only kept their earlier
        matches. So the rivals are first matched as if every record had been read.
        """
        keys = list(stored)
        near = past.rivals_of(keys, self._records)
        for rivals in _possible_rivals(past, near, stored, unexplained):
            for readings in possible_readings(past.run):
                self._match_as_if_read(past, [*keys, *rivals])
                self._records.as_read_by(past.run, readings)
                yield
                self._match_as_if_read(past, rivals)
                self._records.as_read_by(past.run, readings)
                past.compete(keys, rivals)
                yield
                # A matched rival whose read failed may have made other matches uncertain too.
                past.match([*rivals, *keys])
                yield

    def _match_as_if_read(self, past: PastRun, keys: list[int]) -> None:
        self._records.as_if_all_read(past.run)
        self._claims.restore_frozen_matches()
        past.match(keys)

    def _previous_judgements(self, findings: dict[int, Finding]) -> dict[int, Judgement]:
        """A stale finding may keep results from the entry before its own in its history."""
        previous = {}
        for key, finding in findings.items():
            earlier = earlier_judgements(self._db, key) if finding.stale else []
            # A run that keeps every result writes no entry, so equal entries show nothing kept.
            if earlier and earlier[0].rules != finding.rules:
                previous[key] = Judgement(replace(finding, rules=earlier[0].rules), "", "")
        return previous


def _possible_rivals(
    past: PastRun,
    rivals: dict[int, Origin],
    stored: dict[int, Finding],
    unexplained: Collection[int],
) -> Iterator[list[int]]:
    """Each set of rivals that may have had matches in the run. Agents' claims are in every set.

    A manual check, a look-up or an unreported record competes only with its own kind. It may have
    had no match at the time, because its last read had failed or came before the record existed.
    """
    claims = [key for key, origin in rivals.items() if origin == "agent"]
    manual = [key for key, origin in rivals.items() if origin == "typed"]
    others = [key for key, origin in rivals.items() if origin != "agent"]
    yield claims + manual
    if manual != others:
        yield claims + others
    for key in list(unexplained):
        if stored[key].origin == "agent":
            continue
        varied = PastActions(past.db).nearest(others, key, _MAX_VARIED_RIVALS)
        fixed = [each for each in manual if each not in varied]
        for size in range(len(varied)):
            for chosen in combinations(varied, size):
                if key in unexplained:
                    yield [*claims, *fixed, *chosen]
