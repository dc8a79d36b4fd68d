"""Keeping the verdicts that could no longer be reached, once their evidence has been erased."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from auditor.integrity.bundle.past_policies import PastPolicies
from auditor.integrity.bundle.watched_workspace import judge_as_stored, watching
from auditor.integrity.removal.noting_uses import bring_up_to_date
from auditor.integrity.removal.rewriting import Rewriting
from auditor.model.erasure import ERASED, without_marked_params
from auditor.store.actions import Actions
from auditor.store.database import Database, json_list
from auditor.store.removals import Erase
from auditor.store.schedule import Schedule
from auditor.store.uses import EARLIEST_DAY, JUDGED, Uses

EVIDENCE = ("records", "record_versions", "coverage")  # Only runs write to these tables.
_WITH_KEYS = "id IN (SELECT value FROM json_each(?))"


@contextmanager
def keeping_verdicts(
    db: Database, config: Path | None, rewriting: Rewriting
) -> Iterator[list[int]]:
    """The block rewrites the tables. The list then has the actions to be frozen."""
    actions, to_freeze = Actions(db), list[int]()
    reported = rewriting.select("ledger", "action_id, agent")
    claims = db.column(
        f"{rewriting.select('actions', 'id')}"
        f" UNION SELECT id FROM actions WHERE (action_id, agent) IN ({reported})"
    )
    sql = f"SELECT id FROM full_actions WHERE {_WITH_KEYS} AND holds_erased(claimed_params)"
    marked = db.column(sql, json_list(claims))
    exposed = _exposed(db, config, rewriting, marked)
    changed = [*claims, *exposed]
    Schedule(db).wake([*changed, *db.column(rewriting.select("dependencies", "action"))])
    before = _results(db, config, exposed, rewriting.erased)
    digests = actions.input_digests(changed)
    yield to_freeze
    # A finding keeps its results through a failed read only while its claim has the same digest.
    for key, digest in actions.input_digests(changed).items():
        sql = "UPDATE actions SET basis = ? WHERE id = ? AND basis = ?"
        db.execute(sql, (digest, key, digests[key]))
    _set_aside_marked_params(db, marked)
    after = _results(db, config, exposed, rewriting.erased)
    differing = (key for key in exposed if after[key] is None or after[key] != before[key])
    judged = db.column(f"SELECT id FROM actions WHERE {JUDGED} AND {_WITH_KEYS}", json_list(marked))
    to_freeze += sorted({*judged, *differing})


def _exposed(
    db: Database, config: Path | None, rewriting: Rewriting, claims: list[int]
) -> list[int]:
    """The actions whose results the erasure may change, given the claims that it changes."""
    if rewriting.count("policies") or rewriting.count("admissions"):
        return db.column(f"SELECT id FROM actions WHERE {JUDGED} ORDER BY at")
    if not claims and not any(map(rewriting.count, EVIDENCE)):
        return []
    bring_up_to_date(db, PastPolicies(db, config), EARLIEST_DAY)
    records = rewriting.select("records", "row"), rewriting.select("record_versions", "record")
    keys = (rewriting.select(table, "stream, key, value") for table in ("coverage", "used_keys"))
    return Uses(db).actions_using(" UNION ".join(records), " UNION ".join(keys), claims)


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
    sql = f"SELECT id FROM actions WHERE open AND judgement IS NULL AND {_WITH_KEYS}"
    actions = Actions(db)
    for action in chain.from_iterable(actions.batches(db.column(sql, json_list(marked)))):
        params, problem = without_marked_params(action.claim.params)
        actions.put(replace(action.claim, params=params, unreadable=problem))


def freeze(db: Database, keys: list[int]) -> int:
    """Return how many of the actions were still being watched."""
    given = json_list(keys)
    watched = db.value(f"SELECT count(*) FROM actions WHERE open AND {_WITH_KEYS}", given)
    db.execute(
        "UPDATE findings SET final = 1 WHERE (action_id, agent) IN"
        f" (SELECT action_id, agent FROM actions WHERE {_WITH_KEYS})",
        (given,),
    )
    db.execute(f"UPDATE actions SET frozen = 1, open = 0 WHERE {_WITH_KEYS}", (given,))
    return int(watched)
