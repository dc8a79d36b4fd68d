"""Listing the read requests that the finding of a judged action rests on."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from auditor.definition.check import Selection
from auditor.engine.by_id import find_by_id, ids_given, want_for
from auditor.engine.case import Case
from auditor.engine.facts import Facts
from auditor.engine.parts import may_have_parts
from auditor.engine.query import MaybeQuery, Query
from auditor.engine.similar import matches_by_attributes
from auditor.evidence.workspace import Workspace
from auditor.matching.candidates import needs_no_read
from auditor.model.dependencies import Answer, DependencyKind, Need
from auditor.model.evidence import BUSY, StoredRecord
from auditor.model.reading import Stream, Want
from auditor.model.time import ALWAYS
from auditor.model.values import Unknown

_Read = tuple[Stream, Want, Need]


def dependencies_of(case: Case, workspace: Workspace) -> list[tuple[DependencyKind, Want]] | None:
    """None if a read was incomplete, so that the finding could change although no record does."""
    dependencies: list[tuple[DependencyKind, Want]] = []
    own_rows = workspace.matched_rows(case.action.key)
    is_swept = case.action.claim.origin == "sweep"  # any claim may yet account for its record
    for level in range(case.rule_policies.levels):
        reads = [(stream, want, Need.COVERAGE) for stream, want in case.wants(level)]
        for selection, query, facts in case.own_queries(level):
            own_reads = _own_reads(case.action.key, selection, query, facts)
            if own_reads is None:
                return None
            reads += own_reads
        for stream, want, need in reads:
            if need == Need.COVERAGE and _is_among(stream, want, dependencies):
                continue
            if need in (Need.COVERAGE, Need.COVERAGE_AND_MATCH):
                gap = workspace.gap(stream, want)
                if gap and gap.cause == "unbound":  # only the settings can change that
                    continue
                if gap:
                    return None
            answer, has_others = _examine(stream, want, own_rows, workspace)
            kind = DependencyKind(stream, want.key, level, need, answer, has_others or is_swept)
            dependencies.append((kind, want))
    return dependencies


def _own_reads(
    action: int, selection: Selection, query: MaybeQuery, facts: Facts
) -> list[_Read] | None:
    """The reads by which `matching.candidates` finds the record. None if it is in doubt."""
    stream = facts.policy.streams[selection]
    if isinstance(stream, Unknown):
        return []
    if isinstance(query, Unknown):  # it may put other actions' records in doubt
        return None
    ids, period = (
        ids_given(selection, facts),
        query.period if type(query) is Query else facts.on_time,
    )
    lookup, reads = find_by_id(ids, stream, period, facts), list[_Read]()
    for given in ids:
        want = want_for(given, period, facts)
        if lookup and lookup.records and not lookup.gap and want == lookup.want:
            is_immutable = all(stored.record.is_immutable() for stored in lookup.records)
            is_by_id = want.key == "id"
            reads.append(
                (stream, want if is_by_id else _at_any_time(want), Need.NOTHING)
                if is_immutable
                else (stream, want, Need.RECORD)
            )
            break
        reads += _searches(stream, [want], Need.COVERAGE, is_matched=want.key == "id")
    if type(query) is Query and (matches_by_attributes(query, lookup) or may_have_parts(query)):
        is_matched = facts.evidence.matched_record(action, selection.name, stream) is not None
        reads += _searches(stream, query.wants, Need.COVERAGE_AND_MATCH, is_matched=is_matched)
    if needs_no_read(action, selection, facts):
        return [(stream, _at_any_time(want), Need.NOTHING) for stream, want, _ in reads]
    return None if lookup and lookup.gap else reads


def _searches(stream: Stream, wants: Sequence[Want], need: Need, is_matched: bool) -> list[_Read]:
    """A finding with no record mentions the nearest one under the same key, whenever that was."""
    reads = [(stream, want, need) for want in wants]
    if not is_matched:
        reads += [(stream, _at_any_time(want), Need.NOTHING) for want in wants if want.key]
    return reads


def _at_any_time(want: Want) -> Want:
    return replace(want, period=ALWAYS) if want.key else want


def _is_among(stream: Stream, want: Want, earlier: list[tuple[DependencyKind, Want]]) -> bool:
    for kind, other in earlier:
        if other.value == want.value and kind.key == want.key and kind.stream == stream:
            is_covered = kind.need in (Need.COVERAGE, Need.COVERAGE_AND_MATCH)
            if is_covered and other.period.includes(want.period):
                return True
    return False


def _examine(
    stream: Stream, want: Want, own_rows: Collection[int], workspace: Workspace
) -> tuple[Answer, bool]:
    """What is stored under the request's key, and whether any of it is not the action's own."""
    if not want.key:
        return Answer.IN_FLIGHT, True
    stored = workspace.lookup(stream, want.key, want.value)
    if len(stored) > BUSY:
        cache_key = Answer, stream, want.key, want.value
        return workspace.remember(cache_key, lambda: _answer(stored, want.key)), True
    return _answer(stored, want.key), any(each.row not in own_rows for each in stored)


def _answer(stored: list[StoredRecord], key: str) -> Answer:
    answer = Answer.ABSENT
    for each in stored:
        state = each.record.state
        if state not in ("done", "void"):
            return Answer.IN_FLIGHT
        if state == "done" or key == "id":
            answer = Answer.FOUND
    return answer
