"""Telling which findings have changed since a page showed them."""

from typing import NamedTuple

from auditor.store.database import Database
from auditor.store.filters import FindingFilter


class Revision(NamedTuple):
    """The last row of each of the append-only tables in which a change of a finding is kept."""

    history: int
    reviews: int
    comments: int


def current_revision(db: Database) -> Revision:
    sql = "SELECT coalesce(max(id), 0) FROM {}"
    return Revision(*(db.value(sql.format(table)) for table in Revision._fields))


def changed_since(seen: Revision, reviewer: str) -> FindingFilter:
    """The findings that a run has changed since, or that another person decided or assigned."""
    later = "action = actions.id AND id > ?"
    return FindingFilter(
        "EXISTS (SELECT 1 FROM actions WHERE action_id = findings.action_id"
        " AND agent = findings.agent AND (judgement > ?"
        f" OR EXISTS (SELECT 1 FROM reviews WHERE {later} AND by != ?)"
        f" OR EXISTS (SELECT 1 FROM comments WHERE {later} AND by != ? AND kind = 'assignment')))",
        (seen.history, seen.reviews, reviewer, seen.comments, reviewer),
    )
