"""Answering `all` and `one` selections. A record is absent only under full coverage."""

from collections import defaultdict
from collections.abc import Hashable
from decimal import Decimal
from functools import reduce

from msgspec.structs import replace

from auditor.definition.check import First, Ref, Selection
from auditor.engine.compare import Criterion, group_name, meets
from auditor.engine.facts import Fact, Facts, FoundRecords
from auditor.engine.query import Query, WindowFilter, in_other_accounts
from auditor.engine.timeline import Timeline, total_of
from auditor.model.evidence import BUSY, DOUBTFUL, MatchKind, StoredRecord, in_order
from auditor.model.records import Record
from auditor.model.time import ALWAYS, Period
from auditor.model.values import EXACT, Nothing, Unknown, format_value, join_words, members

_ZERO = Decimal(0)


class Hit(StoredRecord, frozen=True, gc=False):
    """A stored record that meets a query, or may."""

    answer: bool | Unknown


def select(query: Query) -> Fact:
    selection, source = query.selection, query.stream.source
    found = (_by_key if selection.keyed else _by_window)(query)
    for other in in_other_accounts(query):
        more = _by_window(other)
        number, total = found.number + more.number, EXACT.add(found.total, more.total)
        found = replace(found, number=number, total=total, gap=found.gap or more.gap)
    if found.gap:
        return _stale_record(query, found.gap) if selection.mode == "one" else found
    if selection.mode == "one" and found.number == 1:
        return found.records[0]
    if selection.mode == "one" and found.number:
        return _with_hint(f"{source} has {found.number} {selection.title} to match", selection)
    if found.number and (count := unmet_count(selection, found, query.facts)):
        reason = f"{source} has only {found.number} of {count} to match as a {selection.title}"
        return replace(found, gap=_with_hint(reason, selection))
    if not found.number and query.facts.flag(selection.expected) is not False:
        return _with_hint(f"{source} has no {selection.title} to match", selection)
    if selection.mode == "one":
        return Nothing(f"{source} has no {selection.title}{describe_claimed_values(query)}")
    return found


def _with_hint(reason: str, selection: Selection) -> Unknown:
    return Unknown(f"{reason}; {selection.hint}" if selection.hint else reason)


def _stale_record(query: Query, gap: Unknown) -> Fact:
    """After a failed read, the record that an earlier run stored can still lead to others."""
    stored = keyed_hits(query) if gap.cause == "failed" else []
    if len(stored) != 1 or stored[0].answer is not True:
        return gap
    query.facts.stale[query.selection.name] = gap
    return stored[0].record


def unmet_count(selection: Selection, found: FoundRecords, facts: Facts) -> Decimal | None:
    """The selection's `expected_count`, if fewer records than that were found."""
    count = facts.value(selection.expected_count)
    return count if isinstance(count, Decimal) and found.number < count else None


def describe_claimed_values(query: Query) -> str:
    """What the claim says of the record, worded to follow its title."""
    selection, label = query.selection, query.stream.type.label
    values = [
        f"{label(c.field)} {format_value(query.facts.params[c.param])}"
        for c in (*selection.by[0], *selection.where)
        if c.param and c.param in query.facts.claim.params and c.comparison in ("is", "starts_with")
    ]
    ids = (_describe_indirect_id(c.operand, query.facts) for c in selection.by[0])
    values = [*filter(None, ids), *values]
    return f" with {join_words(values)}" if values else ""


def _describe_indirect_id(key: object, facts: Facts) -> str | None:
    """The claim's id from which a key was found by way of another selection, such as "order 7".

    This applies to `{first: [...]}`, where a reader cannot otherwise tell which option was used.
    """
    if not isinstance(key, First):
        return None
    used = next((option for option in key.options if facts.flag(option) is True), None)
    other = facts.policy.check.selections.get(used.name) if isinstance(used, Ref) else None
    param = other.by[0][0].param if other and other.by[0] else None
    return f"{param} {facts.claim.params[param]}" if param in facts.claim.params else None


def keyed_records(query: Query, period: Period) -> list[StoredRecord]:
    """The records under the query's keys, earliest first. Some may be outside `period`."""
    lookup = query.evidence.lookup
    found: list[StoredRecord] = []
    for want in query.wants:
        found += lookup(query.stream, want.key, want.value, period)
    return found if len(query.wants) == 1 else in_order(found)


def keyed_hits(query: Query, *, loose: bool = False) -> list[Hit]:
    """The stored records that meet the query, or may. `loose` ignores its `where`."""
    return _hits(keyed_records(query, query.period), query, loose)


def _hits(candidates: list[StoredRecord], query: Query, loose: bool) -> list[Hit]:
    hits, footprint = [], query.footprint
    for stored in candidates:
        record = stored.record
        if not record.overlaps(query.period) or (footprint and not footprint.contains(record)):
            continue
        answer: bool | Unknown = False
        for by in query.by:  # a union: one certain hit outweighs any doubt
            met = meets(record, by if loose else by + query.where)
            answer = met if met is True else answer or met
        if answer:
            hits.append(Hit(stored.row, record, stored.fresh, answer))
    return hits


def is_busy(query: Query, count: int) -> bool:
    """Whether so many records are under the query's keys that they are worth indexing."""
    return count > BUSY and not query.stream.type.is_span()


def count_under_keys(query: Query) -> int:
    count = 0
    for want in query.wants:
        count += query.evidence.count(query.stream, want)
    return count


def _narrowed_by_equality(query: Query, keys: Hashable) -> list[StoredRecord]:
    """The records under busy keys, less those that the first equality in `where` rules out."""
    equal = next((c for c in query.where if c.comparison == "is" and c.within is None), None)
    if equal is None:
        return keyed_records(query, ALWAYS)

    def by_value() -> dict[str, list[StoredRecord]]:
        groups = defaultdict(list)
        for stored in keyed_records(query, ALWAYS):
            for value in members(getattr(stored.record, equal.field)):
                name = DOUBTFUL if isinstance(value, Unknown) else group_name(value, False)
                groups[name].append(stored)
        return groups

    groups = query.evidence.remember((keys, equal.field), by_value)
    names = [DOUBTFUL, *(group_name(value, False) for value in members(equal.operand))]
    return in_order([stored for name in names for stored in groups.get(name, ())])


def read_gap(query: Query) -> Unknown | None:
    """Why the query's answer may be incomplete. A failed read comes before any other cause."""
    source, facts, evidence = query.stream.source, query.facts, query.evidence
    gaps = [query.gap]
    for want in query.wants:
        gaps.append(evidence.gap(query.stream, want))
    as_of = evidence.as_of(source)
    if as_of < evidence.now and as_of < min(facts.claim.at + facts.policy.settle, query.period.end):
        gaps.append(Unknown(f"{source} goes only up to {format_value(as_of)}", "lag"))
    if not query.keyed and (query.selection.unclaimed or query.selection.mode == "own"):
        gaps.append(evidence.uncertain_during(query.stream, query.period, query.footprint))
    return min(filter(None, gaps), key=lambda gap: gap.cause != "failed") if any(gaps) else None


def unverified_match_doubt(stored: StoredRecord, query: Query) -> Unknown | None:
    """A record's match to another action decides nothing while that match is unverified."""
    matched_to = query.evidence.matched_action(stored.row, MatchKind.EXCLUSIVE)
    if matched_to and (why := query.evidence.unverified_matches(query.stream).get(matched_to)):
        named = f"the action {matched_to} names the {stored.record.describe()} that fits this one"
        return Unknown(f"{named}, and cannot be checked: {why.reason}", why.cause)
    return None


def _by_key(query: Query) -> FoundRecords:
    summed, gap = query.selection.total_of, read_gap(query)
    read_failed = gap is not None and gap.cause == "failed"
    count = count_under_keys(query)
    if not count:
        return FoundRecords([], 0, _ZERO, query.period, gap)
    if not is_busy(query, count):
        records, doubts = _sift(keyed_hits(query), query, read_failed)
        gap = gap or (doubts[0][1] if doubts else None)
        return FoundRecords(records, len(records), total_of(records, summed), query.period, gap)
    # All actions that ask the same of these keys share one timeline.
    keys = query.stream, tuple((want.key, want.value) for want in query.wants)

    def timeline() -> Timeline:
        stored = _narrowed_by_equality(query, keys)
        hits = _hits(stored, replace(query, period=ALWAYS), loose=False)
        return Timeline(*_sift(hits, query, read_failed), summed)

    criteria = tuple(map(tuple, (*query.by, query.where)))
    cache_key = keys, query.selection, criteria, query.footprint, query.match_kind, read_failed
    return query.evidence.remember(cache_key, timeline).during(query.period, gap)


def _sift(
    hits: list[Hit], query: Query, read_failed: bool
) -> tuple[list[Record], list[tuple[Record, Unknown]]]:
    """The records that count, and the doubts about others that may, or about their amounts."""
    selection = query.selection
    records, doubts = [], []
    for hit in hits:
        record, answer = hit.record, hit.answer
        if read_failed and not hit.fresh:  # it may have changed since an earlier run read it
            continue
        if selection.unclaimed:
            if record.parent or query.evidence.matched_action(hit.row, query.match_kind):
                answer = unverified_match_doubt(hit, query) or False
            else:
                answer = query.evidence.uncertain_match(query.stream, record) or answer
        if answer is True:
            records.append(record)
            answer = getattr(record, selection.total_of) if selection.total_of else True
        if isinstance(answer, Unknown):
            doubts.append((record, answer))
    return records, doubts


def _by_window(query: Query) -> FoundRecords:
    if query.selection.unclaimed:
        uncertainty = query.evidence.uncertain_during(query.stream, query.period, query.footprint)
        if uncertainty:
            return FoundRecords([], 0, _ZERO, query.period, uncertainty)
    gap, criteria = read_gap(query), query.criteria(loose=False)
    without = query.match_kind if query.selection.unclaimed else None
    # What was stored before a failed read may have changed since.
    read_failed = gap is not None and gap.cause == "failed"
    spec, groups = query.index_spec(criteria, without=without, fresh_only=read_failed)
    totals = [query.evidence.window_total(spec, group, query.period) for group in groups]
    rows = [] if query.selection.total_of else [row for each in totals for row in each.first]
    return FoundRecords(
        [query.evidence.record(query.stream, row) for row in rows],
        sum(each.number for each in totals),
        reduce(EXACT.add, (each.total for each in totals), _ZERO),
        query.period,
        gap or window_doubt(query, spec, criteria),
    )


def window_doubt(query: Query, spec: WindowFilter, criteria: list[Criterion]) -> Unknown | None:
    """Why some record in the window can be neither counted nor ruled out."""
    for record in query.evidence.doubtful(spec, query.period):
        answer = meets(record, criteria)
        if answer is True and spec.total_of:
            answer = getattr(record, spec.total_of)
        if isinstance(answer, Unknown):
            return answer
    return None
