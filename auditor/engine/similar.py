"""Finding the records that a claim describes by their attributes, and does not name."""

from auditor.engine.by_id import IdLookup
from auditor.engine.query import Query
from auditor.engine.select import Hit, count_under_keys, is_busy, keyed_hits
from auditor.model.time import ALWAYS


def matches_by_attributes(query: Query, lookup: IdLookup | None) -> bool:
    """Whether a record can be this action's although the claim does not name it.

    A success that gives an id is matched by that alone. A failure's id may be bogus, or that of
    one try among several, so a similar record contradicts it too.
    """
    if lookup is None:
        return True
    claim, is_bogus = query.facts.claim, not lookup.records and not lookup.gap
    return claim.says_not_done and claim.timed and (bool(query.by[0]) or is_bogus)


def is_searched_by_window(query: Query) -> bool:
    """Whether the similar records are found in the window index, in place of being listed."""
    if not query.keyed:
        return True
    selection = query.selection
    if selection.incidental or selection.alternatives or query.period == ALWAYS:
        return False
    return is_busy(query, count_under_keys(query))


def similar_records(query: Query, *, loose: bool) -> list[Hit]:
    """The records of a keyed query, best first. If `loose`, its `where` is ignored.

    Done comes before in flight, and that before void. Then the earliest comes first or, if the
    claim has no time or is a statement, the latest.
    """
    hits = [hit for hit in keyed_hits(query, loose=loose) if not hit.record.parent]
    claim = query.facts.claim
    by_time = hits if claim.timed and not claim.stated else reversed(hits)
    return sorted(by_time, key=lambda hit: (hit.record.state == "void", hit.record.state != "done"))
