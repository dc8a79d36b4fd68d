"""Listing the records that an action could be matched to, and what must be read to know them."""

import logging
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import astuple, replace

from auditor.definition.check import Selection
from auditor.engine.by_id import IdLookup, find_by_id, ids_given, other_ids, why_ineligible
from auditor.engine.case import Case
from auditor.engine.compare import Criterion, meets
from auditor.engine.facts import Facts
from auditor.engine.parts import expects_parts, may_have_parts
from auditor.engine.query import MaybeQuery, Query, build_query
from auditor.engine.similar import matches_by_attributes
from auditor.matching.by_attributes import by_attributes, for_parts, with_record
from auditor.model.erasure import NOT_KEPT
from auditor.model.evidence import MatchKind, StoredRecord, UncertainMatch, precedence_of
from auditor.model.match_order import Availability, Candidate, Outcome, Step
from auditor.model.reading import Stream, Want
from auditor.model.records import Record
from auditor.model.time import Period
from auditor.model.values import Unknown

log = logging.getLogger(__name__)

_KINDS = {
    "agent": MatchKind.EXCLUSIVE,
    "typed": MatchKind.MANUAL,
    "look": MatchKind.LOOKUP,
    "sweep": MatchKind.LOOKUP,
    "said": MatchKind.LOOKUP,
}
_UNLESS_CLAIMED = Availability((MatchKind.EXCLUSIVE,))
_LOST_BY_ERASURE = Unknown("a claim of that time cannot be matched, as it holds erased text")


class CandidateSet(Struct, frozen=True, gc=False):
    """What one action has found for one `own` selection."""

    candidates: list[Candidate]  # with none at all, the action keeps its present match
    stream: Stream | None = None
    wants: tuple[Want, ...] = ()  # reads that may bring further candidates
    uncertain: UncertainMatch | None = None  # records that may be its own, though it cannot tell
    unverified: Unknown | None = None  # why it cannot check that the record it names fits


def find_candidates(case: Case, level: int) -> list[CandidateSet]:
    """One set for each of the action's `own` selections at this level."""
    return [_Search(case.action.key, *each).candidate_set() for each in case.own_queries(level)]


class _Search:
    __slots__ = ("_base", "_facts", "_ids", "_query", "_selection")

    def __init__(self, action: int, selection: Selection, query: MaybeQuery, facts: Facts) -> None:
        self._selection, self._query, self._facts = selection, query, facts
        self._ids = ids_given(selection, facts)
        source = facts.policy.sources.get(selection.type.role(), "")
        self._base = Candidate(
            action,
            selection.name,
            _match_kind(selection, facts),
            precedence_of(facts.policy.footprint.get(source)),
            Outcome.of(facts.claim),
            selection.alternatives,
        )

    def candidate_set(self) -> CandidateSet:
        stream, query = self._facts.policy.streams[self._selection], self._query
        if isinstance(stream, Unknown):
            return CandidateSet([self._base])
        unverified = query if self._ids and isinstance(query, Unknown) else None
        if _is_unread(query) and _present_match(self._base.action, self._selection, self._facts):
            return CandidateSet([], stream, unverified=unverified)

        period = query.period if isinstance(query, Query) else self._facts.on_time
        lookup = find_by_id(self._ids, stream, period, self._facts)
        candidates = self._by_id(lookup, stream, period) if lookup else []
        wants = [lookup.want] if lookup and lookup.gap else []
        uncertain = None
        if isinstance(query, Query):
            candidates, gaps = self._by_query(query, lookup, candidates)
            wants += [want for want in gaps if want not in wants]
            if gaps and query.by[0] and not self._ids:
                uncertain = UncertainMatch(query.period, next(iter(gaps.values())))
        elif isinstance(query, Unknown) and not self._ids:
            uncertain = self._uncertain_without_query(query)
        if not (uncertain or self._ids) and NOT_KEPT in (self._facts.claim.unreadable or ""):
            uncertain = self._uncertain_without_query(_LOST_BY_ERASURE)
        if wants and needs_no_read(self._base.action, self._selection, self._facts):
            wants, uncertain = [], None
        if self._base.kind != MatchKind.EXCLUSIVE:  # only an agent's claim accounts for a record
            uncertain = unverified = None
        return CandidateSet(self._finished(candidates), stream, tuple(wants), uncertain, unverified)

    def _by_id(self, lookup: IdLookup, stream: Stream, period: Period) -> list[Candidate]:
        facts, candidates = self._facts, []
        for stored in lookup.records:
            if why := why_ineligible(stored.record, period, stream, facts):
                cited = stream.cite(stored.record.id)
                log.debug("%s cannot have %s, which %s.", facts.claim.action_id, cited, why)
            else:
                candidates += self._for_named(stored, period)
        return candidates

    def _for_named(self, stored: StoredRecord, period: Period) -> list[Candidate]:
        base, record = self._base, stored.record
        is_late, is_exclusive = not period.contains(record.at), base.kind == MatchKind.EXCLUSIVE
        availability = Availability()
        if self._facts.claim.origin == "agent":
            availability = _UNLESS_CLAIMED
        elif is_late and not self._facts.claim.stated:
            # A manual check may repeat a claim, but not borrow an earlier one's record.
            availability = _UNLESS_CLAIMED._replace(unless_during=period)
        named = replace(with_record(base, stored), availability=availability)
        if base.outcome == Outcome.FAILURE and record.state == "void":
            return [replace(named, step=Step.FAILURE_FOR_VOID, reserves=is_exclusive)]
        if not _fits(record, self._ids, self._query):
            return [replace(named, step=Step.MISDESCRIBED)]
        if base.outcome == Outcome.SUCCESS and not is_late:
            return [named]
        if base.outcome == Outcome.SUCCESS:
            return [replace(named, step=Step.BY_ID_LATE, reserves=is_exclusive)]
        # If a late success names the record too, an attempt or a failure leaves it to that one.
        if_unreserved = replace(named, availability=availability._replace(skips_reserved=True))
        after_successes = replace(named, step=Step.BY_ID_LATE)
        return [after_successes] if is_late else [if_unreserved, after_successes]

    def _by_query(
        self, query: Query, lookup: IdLookup | None, named: list[Candidate]
    ) -> tuple[list[Candidate], dict[Want, Unknown]]:
        """All the candidates, and the reads that the search by attributes still lacks."""
        evidence, candidates = query.evidence, named
        searches, has_parts = matches_by_attributes(query, lookup), may_have_parts(query)
        if not searches and not has_parts:
            return candidates, {}
        if searches and query.by[0]:  # with no `by`, the claim is too vague to account for a record
            candidates = candidates + by_attributes(self._base, query)
        if has_parts:
            candidates = for_parts(self._base, query, lookup) + candidates
        gaps = {want: gap for want in query.wants if (gap := evidence.gap(query.stream, want))}
        return candidates, gaps

    def _uncertain_without_query(self, why: Unknown) -> UncertainMatch | None:
        facts = self._facts
        # What can only follow the end of the action's own record cannot have been made yet.
        own = (fact for fact in facts.own.values() if isinstance(fact, Record))
        if why.cause == "lag" and any(why in astuple(record) for record in own):
            return None
        any_amount = _is_unread(why) or expects_parts(self._selection, facts)
        fits = None if any_amount else _where_test(self._selection, facts)
        return UncertainMatch(facts.on_time, why, fits=fits)

    def _finished(self, candidates: list[Candidate]) -> list[Candidate]:
        """Adjust the candidates to the kind of claim and of selection, and release old matches."""
        base, selection, facts = self._base, self._selection, self._facts
        if _is_declared(facts):  # it is compared with a record that differs, but accounts for none
            candidates = [
                replace(each, kind=MatchKind.LOOKUP) if each.step == Step.MISDESCRIBED else each
                for each in candidates
            ]
        is_needed = selection.name in facts.policy.needed_selections
        if selection.incidental or not is_needed:
            candidates = [replace(each, secondary=True) for each in candidates]
        if not selection.incidental and not is_needed:  # its rules are skipped, so it may share
            candidates += [_shared(each) for each in candidates if each.record]
        parts = facts.evidence.part_names(base.action, selection.name) if selection.parts_by else ()
        return (candidates or [base]) + [replace(base, selection=name) for name in parts]


def needs_no_read(action: int, selection: Selection, facts: Facts) -> bool:
    """Whether no rule rests on the selection, or it or an alternative has a final record."""
    check = facts.policy.check
    if selection.name in check.only_accounted_for:
        return True
    for name in (selection.name, *selection.alternatives):
        each = check.selections[name]
        record = _present_match(action, each, facts)
        if not (record and record.is_immutable() and record.state == "done"):
            continue
        if name == selection.name or not _is_misdescribed(record, each, facts):
            return True
    return False


def _present_match(action: int, selection: Selection, facts: Facts) -> Record | None:
    stream = facts.policy.streams[selection]
    if isinstance(stream, Unknown):
        return None
    stored = facts.evidence.matched_record(action, selection.name, stream)
    return stored.record if stored else None


def _shared(candidate: Candidate) -> Candidate:
    availability = candidate.availability._replace(blocked_by=())
    return replace(candidate, kind=MatchKind.LOOKUP, availability=availability)


def _is_unread(query: MaybeQuery) -> bool:
    return isinstance(query, Unknown) and query.cause == "failed"


def _is_declared(facts: Facts) -> bool:
    return facts.claim.origin == "agent" and facts.claim.status is None


def _match_kind(selection: Selection, facts: Facts) -> MatchKind:
    """A declared intent accounts for a record only if it says something about that record."""
    if _is_declared(facts):
        compared = {condition.param for condition in selection.where if condition.param}
        if compared and compared.isdisjoint(facts.claim.params):
            return MatchKind.LOOKUP
    return _KINDS[facts.claim.origin]


def _where_test(selection: Selection, facts: Facts) -> Callable[[Record], bool] | None:
    where = facts.criteria(selection.where)
    if not isinstance(where, list) or not where:
        return None
    return lambda record: meets(record, where) is not False


def _fits(record: Record, ids: list[list[Criterion]], query: MaybeQuery) -> bool:
    """A named record counts as fitting for as long as that cannot be checked."""
    if isinstance(query, Query):
        return meets(record, (*other_ids(ids, record), *query.by[0], *query.where)) is not False
    return isinstance(query, Unknown)


def _is_misdescribed(record: Record, selection: Selection, facts: Facts) -> bool:
    """Whether the claim names the record and describes another."""
    ids = all(name in facts.found for name in selection.needs) and ids_given(selection, facts)
    return bool(ids and not _fits(record, ids, build_query(selection, facts)))
