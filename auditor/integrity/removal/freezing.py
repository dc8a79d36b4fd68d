"""Keeping the verdicts that could no longer be reached, once their evidence has been erased."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from auditor.integrity.bundle.past_policies import PastPolicies
from auditor.integrity.bundle.watched_workspace import judge_as_stored, watching
from auditor.model.erasure import ERASED, without_marked_params
from auditor.store.actions import Actions
from auditor.store.database import Database, json_list
from auditor.store.removals import Erase

_JUDGED = "NOT frozen AND judgement IS NOT NULL"
_WITH_MARKED_PARAMS = "id IN (SELECT id FROM full_actions WHERE instr(claimed_params, ?))"
# An erasure in other tables than these changes nothing that a rule looks at.
_EVIDENCE = {"records", "record_versions", "policies", "admissions"}


@contextmanager
def keeping_verdicts(
    db: Database, config: Path | None, tables: set[str], erase: Erase
) -> Iterator[list[int]]:
    """The block erases text from these tables. The list then has the actions to be frozen."""
    actions, to_freeze = Actions(db), list[int]()
    judged = db.column(f"SELECT id FROM actions WHERE {_JUDGED} ORDER BY at")
    before = _results(db, config, judged, erase) if tables & _EVIDENCE else {}
    # A finding keeps its results through a failed read only while its claim has the same digest.
    active = actions.active()
    digests = actions.input_digests(active)
    yield to_freeze
    for key, digest in actions.input_digests(active).items():
        if digest != digests[key]:
            sql = "UPDATE actions SET basis = ? WHERE id = ? AND basis = ?"
            db.execute(sql, (digest, key, digests[key]))
    _set_aside_marked_params(db)
    marked = db.column(f"SELECT id FROM actions WHERE {_JUDGED} AND {_WITH_MARKED_PARAMS}", ERASED)
    after = _results(db, config, list(before), erase)
    differing = (key for key in before if after[key] is None or after[key] != before[key])
    to_freeze += sorted({*marked, *differing})


def _results(
    db: Database, config: Path | None, keys: list[int], erase: Erase
) -> dict[int, int | None]:
    """A hash of each action's results, or None if its records can no longer be asked for."""
    results: dict[int, int | None] = {}
    if keys:
        with watching(db) as evidence:
            for key, findings in judge_as_stored(evidence, PastPolicies(db, config), keys):
                outcome = frozenset((r.rule, r.result) for each in findings for r in each.rules)
                is_lost = any(ERASED in erase(name) for name in evidence.names)
                results[key] = None if is_lost else hash(outcome)
                evidence.names.clear()
    return results


def _set_aside_marked_params(db: Database) -> None:
    """A claim that has yet to be judged becomes what it would be if it were reported now."""
    unjudged = f"open AND judgement IS NULL AND {_WITH_MARKED_PARAMS}"
    actions = Actions(db)
    keys = db.column(f"SELECT id FROM actions WHERE {unjudged}", ERASED)
    for action in chain.from_iterable(actions.batches(keys)):
        params, problem = without_marked_params(action.claim.params)
        actions.put(replace(action.claim, params=params, unreadable=problem))


def freeze(db: Database, keys: list[int]) -> int:
    """Return how many of the actions were still being watched."""
    chosen, given = "id IN (SELECT value FROM json_each(?))", json_list(keys)
    watched = db.value(f"SELECT count(*) FROM actions WHERE open AND {chosen}", given)
    db.execute(
        "UPDATE findings SET final = 1 WHERE (action_id, agent) IN"
        f" (SELECT action_id, agent FROM actions WHERE {chosen})",
        (given,),
    )
    db.execute(f"UPDATE actions SET frozen = 1, open = 0 WHERE {chosen}", (given,))
    return int(watched)
