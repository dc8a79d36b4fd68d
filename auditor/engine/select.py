"""Answering a selection from the evidence. Absence is only ever claimed under full coverage."""

from decimal import Decimal
from functools import reduce

from auditor.definition.check import Selection
from auditor.engine.compare import Criterion, meets
from auditor.engine.facts import Fact, Facts, Found
from auditor.engine.naming import find_named, names_given, reach, vanished
from auditor.engine.query import Query, Sorting, build_query
from auditor.model.evidence import HOLDS, Evidence, Stored
from auditor.model.records import Record
from auditor.model.time import spell_duration
from auditor.model.values import EXACT, Money, Nothing, Unknown, spell, spell_list


def select(key: int, selection: Selection, facts: Facts, evidence: Evidence) -> Fact:
    query = build_query(selection, facts)
    if not isinstance(query, Query):
        return query
    if selection.mode == "own":
        return _own(key, query, facts, evidence)
    found = _by_key(query, evidence) if selection.keyed else _by_window(query, evidence)
    if selection.mode == "all":
        return found
    if found.gap:
        return found.gap
    if found.number == 1:
        return found.records[0]
    reason = f"{query.stream.source} has {found.number or 'no'} {selection.title} to match"
    return Unknown(f"{reason}; {selection.hint}" if selection.hint else reason)


def total_of(records: list[Record], field: str | None) -> Decimal:
    values = (getattr(record, field) for record in records) if field else ()
    amounts = (v.amount if isinstance(v, Money) else v for v in values)
    return reduce(EXACT.add, (a for a in amounts if isinstance(a, Decimal)), Decimal(0))


def _read_gap(query: Query, evidence: Evidence) -> Unknown | None:
    """Why the query's answer may be incomplete. A failed read comes before any other cause."""
    gaps = [query.gap, *(evidence.gap(query.stream, want) for want in query.wants())]
    if query.selection.unclaimed or query.selection.mode == "own":
        gaps.append(evidence.contested(query.stream, query.period))
    return min(filter(None, gaps), key=lambda gap: gap.cause != "failed", default=None)


def _by_key(query: Query, evidence: Evidence) -> Found:
    selection, gap = query.selection, _read_gap(query, evidence)
    failed = gap is not None and gap.cause == "failed"
    stored = {
        s.row: s
        for want in query.wants()
        for s in evidence.lookup(query.stream, want.key, want.value)
    }
    records = []
    for row, record, fresh in stored.values():
        if not query.period.holds(record.at) or (failed and not fresh):
            continue
        if query.footprint and not query.footprint.holds(record):
            continue
        if selection.unclaimed and (record.parent or evidence.holder(row, query.strength)):
            continue
        answers = [meets(record, (*by, *query.where)) for by in query.by]
        if True in answers:
            records.append(record)
            answers = [getattr(record, selection.total_of)] if selection.total_of else []
        gap = gap or next((answer for answer in answers if isinstance(answer, Unknown)), None)
    records.sort(key=lambda record: (record.at, record.id))
    return Found(records, len(records), total_of(records, selection.total_of), query.period, gap)


def _by_window(query: Query, evidence: Evidence) -> Found:
    gap, criteria = _read_gap(query, evidence), [*query.by[0], *query.where]
    line, groups = query.line(
        criteria,
        without=query.strength if query.selection.unclaimed else None,
        # What was stored before a failed read may have changed since.
        fresh_only=gap is not None and gap.cause == "failed",
    )
    if query.selection.unclaimed and (contest := evidence.contested(query.stream, query.period)):
        return Found([], 0, Decimal(0), query.period, contest)
    tallies = [evidence.tally(line, group, query.period) for group in groups]
    rows = [] if query.selection.total_of else [row for tally in tallies for row in tally.first]
    return Found(
        [evidence.record(query.stream, row) for row in rows],
        sum(tally.number for tally in tallies),
        reduce(EXACT.add, (tally.total for tally in tallies), Decimal(0)),
        query.period,
        gap or _doubt(query, line, criteria, evidence),
    )


def _doubt(
    query: Query, line: Sorting, criteria: list[Criterion], evidence: Evidence
) -> Unknown | None:
    """Why some record in the window can be neither counted nor ruled out."""
    for record in evidence.doubtful(line, query.period):
        answer = meets(record, criteria)
        if answer is True and line.total_of:
            answer = getattr(record, line.total_of)
        if isinstance(answer, Unknown):
            return answer
    return None


def _own(key: int, query: Query, facts: Facts, evidence: Evidence) -> Fact:
    stream, selection = query.stream, query.selection
    backing = evidence.backing(key, selection.name, stream)
    if ids := names_given(selection, facts):
        if backing and backing.fresh:
            return backing.record
        named = find_named(ids, stream, query.period, facts, evidence)
        if named.gap:
            return named.gap
        if backing:
            return backing.record
        if named.candidates:
            return Nothing(_refusal(named.candidates, query, facts, evidence))
        wanted = (
            f"{selection.title} with the {stream.type.label(named.want.key)} {named.want.value}"
        )
    else:
        if gap := _read_gap(query, evidence):
            return gap
        if backing:
            gone = None if backing.fresh else vanished(stream, backing.record, evidence)
            return gone or backing.record
        criteria = [*query.by[0], *query.where]
        line, groups = query.line(criteria, without=HOLDS)
        if doubt := _doubt(query, line, criteria, evidence):
            return doubt
        if not query.by[0] and evidence.tally(line, groups[0], query.period).number:
            return Unknown(f"the claim says too little to tell which {selection.title} it means")
        terms = [f"{stream.type.label(c.field)} {spell(c.operand)}" for c in criteria]
        wanted = f"unclaimed {selection.title} around {spell(facts.claim.at)}"
        wanted += f" with {spell_list(terms)}" * bool(terms)
    so_far = facts.claim.timed and facts.now < query.period.end
    return Nothing(f"{stream.source} has no {wanted}", so_far)


def _refusal(candidates: list[Stored], query: Query, facts: Facts, evidence: Evidence) -> str:
    """Why a record that the claim names does not back it."""
    row, record, _ = min(candidates, key=lambda s: (abs(s.record.at - facts.claim.at), s.record.id))
    subject = f"the {query.selection.title} {record.id}"
    if query.footprint and not query.footprint.holds(record):
        return f"{subject} is outside the footprint of {facts.claim.agent}"
    reasons = []
    if not query.period.holds(record.at):
        side = "before" if record.at < facts.claim.at else "after"
        reasons.append(f"was created {spell_duration(record.at - facts.claim.at)} {side} the claim")
    holder = evidence.holder(row, HOLDS)
    if holder or (not reasons and reach(query.period, facts).holds(record.at)):
        reasons.append(f"already backs {f'the action {holder}' if holder else 'another action'}")
    return f"{subject} {spell_list(reasons)}"
