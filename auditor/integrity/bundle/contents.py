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
from auditor.model.time import Periods
from auditor.store.actions import ActionKeys, Actions
from auditor.store.database import Database
from auditor.store.export_rows import ExportRows, export_rows


@contextmanager
def chosen_rows(db: Database, policies: PastPolicies, exported: ActionKeys) -> Iterator[ExportRows]:
    """The exported actions, their rivals, and all that any of these looks at."""
    actions = Actions(db)
    with export_rows(db, exported) as rows, watching(db, policies) as evidence:
        rows.see_frozen_matches()
        for _ in judge_as_stored(evidence, policies, actions.not_frozen(exported)):
            pass
        spans = actions.spans(exported)
        rows.note_neighbours(Periods(span.widened(policies.rival_reach) for span in spans))
        while rivals := _new_rivals(rows, evidence):
            for action in chain.from_iterable(actions.batches(actions.not_frozen(rivals))):
                case = Case(action, policies.rule_policies(action), evidence)
                with_candidates(case).primary_query()
        yield rows


def _new_rivals(rows: ExportRows, evidence: WatchedWorkspace) -> list[int]:
    evidence.save()
    return rows.include_rivals(evidence.claims)
