"""Choosing the rows that go into a bundle, by watching what judging the actions looks at."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain

from auditor.engine.case import Case
from auditor.integrity.bundle.past_policies import PastPolicies
from auditor.integrity.bundle.watched_workspace import (
    WatchedWorkspace,
    judge_as_stored,
    watching,
    with_candidates,
)
from auditor.model.time import Periods, to_micros
from auditor.store.actions import ActionKeys, Actions
from auditor.store.database import AMONG_ACTIONS, Database, json_list


@contextmanager
def chosen_rows(db: Database, policies: PastPolicies, exported: ActionKeys) -> Iterator[None]:
    """Add the exported actions' rivals to the caller's temporary table `included`.

    For the length of the block, the table `seen` has the records that any of these actions looks
    at, and `consulted` has the keys that they look up.
    """
    with watching(db, policies) as evidence:
        with db.temporary_table("neighbours", "(id INTEGER PRIMARY KEY)"):
            _choose_rows(evidence, policies, exported)
        yield


def _choose_rows(evidence: WatchedWorkspace, policies: PastPolicies, exported: ActionKeys) -> None:
    db, actions = evidence.db, Actions(evidence.db)
    db.execute(
        "INSERT OR IGNORE INTO seen SELECT record FROM included CROSS JOIN actions USING (id)"
        " CROSS JOIN backing ON action = id WHERE frozen"
    )
    for _ in judge_as_stored(evidence, policies, actions.not_frozen(exported)):
        pass
    _note_neighbours(db, policies, exported)
    while rivals := _new_rivals(db, evidence):
        for action in chain.from_iterable(actions.batches(actions.not_frozen(rivals))):
            with_candidates(Case(action, policies.rule_policies(action), evidence)).primary_query()


def _note_neighbours(db: Database, policies: PastPolicies, keys: ActionKeys) -> None:
    """List the other claims of the same hours in the temporary table `neighbours`."""
    spans = Periods(span.widened(policies.rival_reach) for span in Actions(db).spans(keys))
    db.executemany(
        "INSERT OR IGNORE INTO neighbours SELECT id FROM actions WHERE at >= ? AND began <= ?"
        " AND origin != 'sweep' AND id NOT IN (SELECT id FROM included)",
        [tuple(map(to_micros, span)) for span in spans],
    )


_NEIGHBOURS = "neighbours CROSS JOIN actions USING (id)"
_UNDECIDED = "(stale OR instr(flagged, ':\"unknown\"'))"
_RIVALS = (
    # Actions that are matched to a record that was seen.
    "SELECT action FROM seen CROSS JOIN backing ON record = row",
    # Actions whose claims the engine consulted.
    f"SELECT id FROM actions WHERE {AMONG_ACTIONS}",
    # Actions that may have had such a match before they were made void, or but for a failed read.
    f"SELECT id FROM {_NEIGHBOURS} JOIN findings USING (action_id, agent)"
    f" WHERE void OR {_UNDECIDED}",
    # Actions, since judged again, whose failed read may have left an exported finding undecided.
    f"SELECT id FROM {_NEIGHBOURS} JOIN findings USING (action_id, agent) WHERE checked_at >"
    " (SELECT min(checked_at) FROM included CROSS JOIN actions USING (id)"
    f" JOIN findings USING (action_id, agent) WHERE exported AND {_UNDECIDED})",
    # Actions that name such a record or its parent, and so may have kept others from matching it.
    "SELECT a.id FROM neighbours CROSS JOIN full_actions a USING (id),"
    " json_each(claimed_params) WHERE value IN"
    " (SELECT id FROM seen CROSS JOIN records USING (row) UNION SELECT value FROM consulted)",
)


def _new_rivals(db: Database, evidence: WatchedWorkspace) -> list[int]:
    """Include the actions that bear on what has been looked at so far, and return the new ones."""
    evidence.save()
    sql = f"INSERT OR IGNORE INTO included SELECT *, 0 FROM ({' UNION '.join(_RIVALS)})"
    return db.column(f"{sql} RETURNING id", json_list(evidence.claims))
