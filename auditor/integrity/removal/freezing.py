"""Keeping the verdicts that could no longer be reached, once their evidence has been erased."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from auditor.integrity.bundle.past_policies import PastPolicies
from auditor.integrity.bundle.watched_workspace import judge_as_stored, watching
from auditor.integrity.removal.noting_uses import bring_up_to_date
from auditor.model.erasure import ERASED, without_marked_params
from auditor.store.actions import Actions
from auditor.store.database import Database
from auditor.store.freezing import (
    TouchedActions,
    all_judged,
    judged_among,
    replace_basis,
    unjudged_among,
)
from auditor.store.removals import Erase
from auditor.store.rewriting import Rewriting
from auditor.store.schedule import Schedule
from auditor.store.uses import EARLIEST_DAY

EVIDENCE = ("records", "record_versions", "coverage")  # Only runs write to these tables.


@contextmanager
def keeping_verdicts(
    db: Database, config: Path | None, rewriting: Rewriting
) -> Iterator[list[int]]:
    """The block rewrites the tables. The list then has the actions to be frozen."""
    actions, to_freeze = Actions(db), list[int]()
    touched = TouchedActions(db, rewriting)
    claims = touched.in_claims()
    marked = touched.in_params(claims)
    exposed = _exposed(db, config, rewriting, claims=marked)
    changed = [*claims, *exposed]
    Schedule(db).wake([*changed, *touched.in_dependencies()])
    before = _results(db, config, exposed, rewriting.erased)
    digests = actions.input_digests(changed)
    yield to_freeze
    # A finding keeps its results through a failed read only while its claim has the same digest.
    for key, digest in actions.input_digests(changed).items():
        replace_basis(db, key, digests[key], digest)
    _set_aside_marked_params(db, marked)
    after = _results(db, config, exposed, rewriting.erased)
    differing = (key for key in exposed if after[key] is None or after[key] != before[key])
    to_freeze += sorted({*judged_among(db, marked), *differing})


def _exposed(
    db: Database, config: Path | None, rewriting: Rewriting, claims: list[int]
) -> list[int]:
    """The actions whose results the erasure may change, given the claims that it changes."""
    if rewriting.count("policies") or rewriting.count("admissions"):
        return all_judged(db)
    if not claims and not any(map(rewriting.count, EVIDENCE)):
        return []
    bring_up_to_date(db, PastPolicies(db, config), EARLIEST_DAY)
    return TouchedActions(db, rewriting).in_evidence(claims)


def _results(
    db: Database, config: Path | None, keys: list[int], erase: Erase
) -> dict[int, int | None]:
    """A hash of each action's results, or None if its records can no longer be asked for."""
    results: dict[int, int | None] = {}
    if keys:
        policies = PastPolicies(db, config)
        with watching(db, policies) as evidence:
            for key, findings in judge_as_stored(evidence, policies, keys):
                outcome = frozenset((r.rule, r.result) for each in findings for r in each.rules)
                is_lost = any(ERASED in erase(name) for name in evidence.names)
                results[key] = None if is_lost else hash(outcome)
                evidence.names.clear()
    return results


def _set_aside_marked_params(db: Database, marked: list[int]) -> None:
    """A claim that has yet to be judged becomes what it would be if it were reported now."""
    actions = Actions(db)
    for action in chain.from_iterable(actions.batches(unjudged_among(db, marked))):
        params, problem = without_marked_params(action.claim.params)
        actions.put(replace(action.claim, params=params, unreadable=problem))
