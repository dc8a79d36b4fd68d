"""The candidates that a claim does not name, but describes."""

from msgspec.structs import replace

from auditor.engine.by_id import IdLookup, ids_given
from auditor.engine.compare import meets
from auditor.engine.facts import Facts
from auditor.engine.parts import choose_parts, whole_of
from auditor.engine.query import Query
from auditor.engine.select import Hit
from auditor.engine.similar import is_searched_by_window, similar_records
from auditor.model.evidence import PART, MatchKind, StoredRecord
from auditor.model.match_order import Availability, Candidate, Outcome, Step

_CLAIMS, _CLAIMS_AND_CHECKS = (MatchKind.EXCLUSIVE,), (MatchKind.EXCLUSIVE, MatchKind.MANUAL)


def with_record(candidate: Candidate, found: StoredRecord) -> Candidate:
    return replace(candidate, record=found.row, is_done=found.record.state == "done")


def by_attributes(base: Candidate, query: Query) -> list[Candidate]:
    """In the action's order of preference. A search that is `loose` ignores the query's `where`."""
    at, facts = _Similar(base, query).at, query.facts
    free = Availability(_CLAIMS if facts.claim.origin == "agent" else _CLAIMS_AND_CHECKS)
    # With nothing to tie a statement to a record, another action's record does not bear it out.
    if (stated := facts.claim.stated) and (query.keyed or stated.has_success):
        free = Availability()
    live, unreserved = free._replace(live_only=True), free._replace(skips_reserved=True)
    # Only a key, such as a payment, ties a record to the claim closely enough for it to differ.
    may_differ = query.keyed and bool(query.where)

    if base.outcome == Outcome.FAILURE:
        of_any_amount = at(Step.FAILURE_FOR_LIVE, live, loose=True)
        if ids_given(query.selection, facts):  # its id is bogus, or it was retried under another
            return at(Step.FAILURE_FOR_LIVE, live) + of_any_amount
        void = at(Step.FAILURE_FOR_VOID, unreserved)
        return at(Step.ATTEMPT_OR_FAILURE, live) + of_any_amount + void

    step = Step.SUCCESS if base.outcome == Outcome.SUCCESS else Step.ATTEMPT_OR_FAILURE
    if query.selection.incidental and may_differ:  # its `where` only says which record is best
        return at(step, free) + at(step, free, loose=True)
    misdescribed = at(Step.MISDESCRIBED, live, loose=True) if may_differ else []
    if base.outcome == Outcome.UNREPORTED:
        return at(step, free) + misdescribed
    if stated:
        return at(step, free) + misdescribed
    reserved = at(Step.SUCCESS_FOR_RESERVED, _among_its_kind(base, facts))
    return at(step, unreserved) + reserved + misdescribed


def for_parts(base: Candidate, query: Query, lookup: IdLookup | None) -> list[Candidate]:
    """The parts of one action, which are served as a single record of their total would be."""
    named = [stored.row for stored in lookup.records] if lookup else []
    if lookup and not named:
        return []
    parts = choose_parts(query, similar_records(query, loose=True), named)
    if not parts or (whole := whole_of(parts)) is None:
        return []
    step = Step.SUCCESS if base.outcome == Outcome.SUCCESS else Step.ATTEMPT_OR_FAILURE
    if not meets(whole, query.where):
        step = Step.MISDESCRIBED
    candidates, among_its_kind = [], _among_its_kind(base, query.facts)
    for number, part in enumerate(parts):
        name = f"{base.selection}{PART}{number}" if number else base.selection
        availability = among_its_kind._replace(skips_reserved=part.row not in named)
        candidate = replace(base, selection=name, step=step, availability=availability)
        candidates.append(with_record(candidate, part))
    return candidates


def _among_its_kind(base: Candidate, facts: Facts) -> Availability:
    """A manual check may describe a record that an agent has also reported."""
    if facts.claim.stated:
        return Availability()
    return Availability(_CLAIMS if facts.claim.origin == "agent" else (base.kind,))


class _Similar:
    """The records that fit a query, as candidates for any step."""

    def __init__(self, base: Candidate, query: Query) -> None:
        is_success = base.kind == MatchKind.EXCLUSIVE and base.outcome == Outcome.SUCCESS
        self._base = replace(base, swappable=query.selection.incidental and is_success)
        self._query, self._by_window = query, is_searched_by_window(query)
        self._found: dict[bool, list[Hit]] = {}

    def at(self, step: Step, availability: Availability, *, loose: bool = False) -> list[Candidate]:
        query, vagueness = self._query, self._vagueness(loose)
        candidate = replace(self._base, step=step, availability=availability, vagueness=vagueness)
        if self._by_window:
            criteria = query.criteria(loose=loose)
            without = MatchKind.EXCLUSIVE if candidate.kind == MatchKind.EXCLUSIVE else None
            spec, groups = query.index_spec(criteria, without=without, for_matching=True)
            return [replace(candidate, index_spec=spec, groups=groups, period=query.period)]
        if loose not in self._found:
            self._found[loose] = similar_records(query, loose=loose)
        return [
            with_record(candidate, hit)
            for hit in self._found[loose]
            if hit.answer is True and not (availability.live_only and hit.record.state == "void")
        ]

    def _vagueness(self, loose: bool) -> int:
        """Several actions may each have left a note, so those that say where come first."""
        selection, claim = self._query.selection, self._query.facts.claim
        if not selection.incidental:
            return 0
        says_where = any(each.param in claim.params for each in selection.by[0])
        return (0 if says_where else 2) + (1 if loose else 0)
