"""The sentences that tell a reviewer why no record is matched to an action."""

from bisect import bisect_left

from auditor.engine.by_id import IdLookup, describe_time_gap, why_ineligible
from auditor.engine.compare import meets
from auditor.engine.query import Query
from auditor.engine.select import describe_claimed_values, keyed_records, unverified_match_doubt
from auditor.engine.similar import is_searched_by_window
from auditor.model.evidence import BUSY, MatchKind, StoredRecord
from auditor.model.time import ALWAYS
from auditor.model.values import Nothing, Unknown, format_value


def not_matched_yet(query: Query) -> Unknown:
    """A free record fits, so it was read after matching. That is only lag while it is young."""
    reason = f"a fitting {query.selection.title} was not matched in this run; the next will retry"
    return Unknown(reason, "lag" if query.is_ongoing() else "doubt")


def explain_absence(lookup: IdLookup | None, query: Query) -> str:
    """It also mentions the nearest record under the same key, and why that one will not do."""
    source, title, at = query.stream.source, query.selection.title, query.facts.claim.at
    if lookup:
        key = query.stream.type.label(lookup.want.key)
        return f"{source} has no {title} with the {key} {lookup.want.value}"
    when = f" around {format_value(at)}" if query.facts.claim.timed else ""
    wanted = title + when + describe_claimed_values(query)
    if is_searched_by_window(query):
        return f"{source} has no unclaimed {wanted}"
    stored = keyed_records(query, ALWAYS)
    middle = bisect_left(stored, at, key=lambda each: each.record.at)
    near = stored[max(0, middle - BUSY) : middle + BUSY]
    related = [each for each in near if meets(each.record, query.by[0]) is True]
    nearest = min(related, key=lambda each: abs(each.record.at - at), default=None)
    if nearest and (why := _obstacle(nearest, query, is_named=False)):
        return f"{source} has no {wanted}; the {nearest.record.describe()} {why}"
    return f"{source} has no {wanted}"


def explain_refusal(named: list[StoredRecord], query: Query) -> Nothing | Unknown:
    """Why none of the records that the claim names is matched to it."""
    reasons = []
    for stored in sorted(named, key=lambda each: abs(each.record.at - query.facts.claim.at)):
        if not (why := _obstacle(stored, query, is_named=True)):
            return not_matched_yet(query)
        is_eligible = not why_ineligible(stored.record, query.period, query.stream, query.facts)
        if is_eligible and (doubt := unverified_match_doubt(stored, query)):
            return doubt
        reasons.append(f"the {query.selection.title} {stored.record.id} {why}")
    return Nothing(reasons[0])


def _obstacle(stored: StoredRecord, query: Query, *, is_named: bool) -> str | None:
    record = stored.record
    if why := why_ineligible(record, query.period, query.stream, query.facts):
        return why
    late = None if query.period.contains(record.at) else describe_time_gap(record, query.facts)
    if other := query.evidence.matched_action(stored.row, MatchKind.EXCLUSIVE):
        taken = f"is already matched to the action {other}"
        return f"{late} and {taken}" if late else taken
    return None if is_named else late
