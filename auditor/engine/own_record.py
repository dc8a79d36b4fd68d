"""Answering an `own` selection: the record that is matched to the action, or why there is none."""

from msgspec.structs import replace

from auditor.engine import by_id
from auditor.engine.by_id import IdLookup
from auditor.engine.compare import Criterion, meets
from auditor.engine.facts import Fact
from auditor.engine.no_match import explain_absence, explain_refusal, not_matched_yet
from auditor.engine.parts import may_have_parts
from auditor.engine.query import Query
from auditor.engine.select import read_gap, unverified_match_doubt, window_doubt
from auditor.engine.similar import is_searched_by_window, matches_by_attributes, similar_records
from auditor.model.evidence import MatchKind, StoredRecord
from auditor.model.reading import Stream
from auditor.model.records import Record
from auditor.model.values import Nothing, Unknown

_LIVE = Criterion("state", "not", "void")


def select_own(match: StoredRecord | None, query: Query) -> Fact:
    if match and _is_conclusive(match, query):
        fact: Fact = match.record
    else:
        fact = _after_full_read(match, query)
    if isinstance(fact, Record):
        if removal := fact.removal():
            return removal
        if fact.at < query.facts.on_time.start:
            return by_id.why_time_is_unknown(query.selection, query.facts) or fact
    return fact


def _is_conclusive(match: StoredRecord, query: Query) -> bool:
    """Whether no record that is still unread could take the place of this one, or add to it."""
    record, is_named = match.record, bool(by_id.ids_given(query.selection, query.facts))
    if not match.fresh:
        return False
    if record.state == "void" and (query.facts.claim.says_not_done or not is_named):
        return False
    if may_have_parts(query) and not (query.where and meets(record, query.where)):
        return False
    return is_named or record.is_immutable()


def _after_full_read(match: StoredRecord | None, query: Query) -> Fact:
    claim, lookup = query.facts.claim, query.look_up_ids()
    if doubt := _doubt(match, lookup, query):
        return doubt
    may_still_come = claim.timed and query.is_ongoing()
    if match:
        # A record that differs is compared with the claim only once no better one can come.
        differs = not claim.says_not_done and meets(match.record, query.where) is False
        if not (differs and may_still_come):
            return match.record
        if may_have_parts(query):
            return Nothing(f"the {match.record.describe()} is not all that is claimed", True)
    if lookup and lookup.records:
        return explain_refusal(lookup.records, query)
    return Nothing(explain_absence(lookup, query), may_still_come)


def _doubt(match: StoredRecord | None, lookup: IdLookup | None, query: Query) -> Unknown | None:
    """Why the action may have another record than its match, or one although it has no match."""
    if lookup and lookup.gap:
        return lookup.gap
    by_attributes = matches_by_attributes(query, lookup)
    is_void = match is not None and match.record.state == "void"
    must_have_read_all = by_attributes or (match and may_have_parts(query))
    doubt = read_gap(query) if must_have_read_all else None
    if by_attributes and (is_void or not match):
        doubt = doubt or _similar_record_doubt(query, match)
    if match and not match.fresh and not (lookup and match in lookup.records):
        doubt = doubt or by_id.why_vanished(query.stream, match.record, query.evidence)
    if not match or (is_void and query.facts.claim.says_not_done):
        doubt = doubt or _distant_record_doubt(lookup, query)
        doubt = doubt or _unproven_footprint_doubt(lookup, query)
    return doubt


def _similar_record_doubt(query: Query, void_match: StoredRecord | None) -> Unknown | None:
    """Why a claim that has no live record may have one after all."""
    # Only a list of the records shows which of them have an unverified match.
    must_list = query.keyed and query.evidence.unverified_matches(query.stream)
    in_window = not must_list and is_searched_by_window(query)
    if doubt := (_doubt_in_window if in_window else _doubt_in_list)(query):
        return doubt
    if void_match and not query.facts.claim.says_not_done and query.is_ongoing():
        what = f"{void_match.record.describe()} is {void_match.record.progress()}"
        return Unknown(f"so far only one {query.selection.title} fits, and that {what}", "lag")
    return None


def _doubt_in_list(query: Query) -> Unknown | None:
    for hit in similar_records(query, loose=query.facts.claim.says_not_done):
        if hit.record.state == "void":
            continue
        if not query.evidence.matched_action(hit.row, query.match_kind):
            return hit.answer if isinstance(hit.answer, Unknown) else not_matched_yet(query)
        if doubt := unverified_match_doubt(hit, query):
            return doubt
    return None


def _doubt_in_window(query: Query) -> Unknown | None:
    criteria = [*query.criteria(loose=query.facts.claim.says_not_done), _LIVE]
    spec, groups = query.index_spec(criteria, without=query.match_kind)
    if doubt := window_doubt(query, spec, criteria):
        return doubt
    if not any(query.evidence.window_total(spec, group, query.period).number for group in groups):
        return None
    if not query.by[0]:
        return Unknown(f"the claim says too little to tell which {query.selection.title} it means")
    return not_matched_yet(query)


def _distant_record_doubt(lookup: IdLookup | None, query: Query) -> Unknown | None:
    """A failure names a live record that no claim accounts for, but is dated far from it."""
    if not lookup or not query.facts.claim.says_not_done:
        return None
    facts, period = query.facts, by_id.period_for_ids(query.period, query.facts)
    for stored in lookup.records:
        record = stored.record
        if not period.contains(record.at) and not record.parent and _is_unclaimed(stored, query):
            return Unknown(
                f"the claim names the {record.describe()}, which is {record.progress()} but"
                f" {by_id.describe_time_gap(record, facts)}; find out whether this action made it"
            )
    return None


def _is_unclaimed(stored: StoredRecord, query: Query) -> bool:
    """Whether it is a live record in the query's footprint that no claim accounts for."""
    if stored.record.state == "void":
        return False
    in_footprint = not query.footprint or query.footprint.contains(stored.record)
    return in_footprint and not query.evidence.matched_action(stored.row, MatchKind.EXCLUSIVE)


def _unproven_footprint_doubt(lookup: IdLookup | None, query: Query) -> Unknown | None:
    """A footprint that has never matched a record may be wrong, so it rules none out."""
    source, policy, agent = query.stream.source, query.facts.policy, query.facts.claim.agent
    footprint = policy.footprint.get(source)
    if not footprint or not footprint.applies_to(query.stream.type):
        return None
    for stream in dict.fromkeys([query.stream, *policy.streams.values()]):
        if isinstance(stream, Stream) and stream.source == source:
            can_match = footprint.applies_to(stream.type)
            if can_match and query.evidence.first_match(stream, footprint.surely_contains):
                return None
    without_footprint = replace(query, footprint=policy.not_others.get(source))
    if not _has_unclaimed_record(lookup, without_footprint):
        return None
    return Unknown(
        f"a {query.selection.title} fits the claim, but is outside the footprint of {agent},"
        f" which has never matched a record in {source}; have the agent's tool mark its records,"
        f" or correct [agents.{agent}.footprint]"
    )


def _has_unclaimed_record(lookup: IdLookup | None, query: Query) -> bool:
    """Whether the claim names or describes a live record that no claim accounts for."""
    period = by_id.period_for_ids(query.period, query.facts)
    for stored in lookup.records if lookup else ():
        in_time = query.facts.claim.says_not_done or period.contains(stored.record.at)
        if in_time and _is_unclaimed(stored, query):
            return True
    if not matches_by_attributes(query, lookup):
        return False
    return _similar_record_doubt(query, None) is not None
