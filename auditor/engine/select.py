"""Answering `all` and `one` selections. Absence is only ever claimed under full coverage."""

from decimal import Decimal
from functools import reduce

from auditor.engine.compare import Criterion, meets
from auditor.engine.facts import Fact, Found
from auditor.engine.query import Query, Sorting
from auditor.model.evidence import Evidence
from auditor.model.records import Record
from auditor.model.values import EXACT, Money, Unknown


def select(query: Query, evidence: Evidence) -> Fact:
    selection = query.selection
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


def read_gap(query: Query, evidence: Evidence) -> Unknown | None:
    """Why the query's answer may be incomplete. A failed read comes before any other cause."""
    gaps = [query.gap, *(evidence.gap(query.stream, want) for want in query.wants())]
    if query.selection.unclaimed or query.selection.mode == "own":
        gaps.append(evidence.contested(query.stream, query.period))
    return min(filter(None, gaps), key=lambda gap: gap.cause != "failed", default=None)


def _by_key(query: Query, evidence: Evidence) -> Found:
    selection, gap = query.selection, read_gap(query, evidence)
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
    if query.selection.unclaimed and (contest := evidence.contested(query.stream, query.period)):
        return Found([], 0, Decimal(0), query.period, contest)
    gap, criteria = read_gap(query, evidence), [*query.by[0], *query.where]
    line, groups = query.line(
        criteria,
        without=query.strength if query.selection.unclaimed else None,
        # What was stored before a failed read may have changed since.
        fresh_only=gap is not None and gap.cause == "failed",
    )
    tallies = [evidence.tally(line, group, query.period) for group in groups]
    rows = [] if query.selection.total_of else [row for tally in tallies for row in tally.first]
    return Found(
        [evidence.record(query.stream, row) for row in rows],
        sum(tally.number for tally in tallies),
        reduce(EXACT.add, (tally.total for tally in tallies), Decimal(0)),
        query.period,
        gap or doubt_in(query, line, criteria, evidence),
    )


def doubt_in(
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
