"""Answering an `own` selection: the record that backs the action, or why none does."""

from auditor.engine.compare import Criterion
from auditor.engine.facts import Fact, Facts
from auditor.engine.naming import Named, find_named, ineligible, mistimed, names_given, vanished
from auditor.engine.query import Query
from auditor.engine.select import doubt_in, read_gap
from auditor.model.evidence import HOLDS, Evidence, Stored
from auditor.model.values import Nothing, Unknown, spell, spell_list

_LIVE = Criterion("state", "not", "void")


def goes_by_likeness(query: Query, facts: Facts) -> bool:
    """Whether a record can be this action's without being named.

    A look-alike never backs a success that names its record. It does contradict a failure,
    which may have been retried under another id, if the claim says what and when.
    """
    described = bool(query.by[0] and query.where) and facts.claim.timed
    return (facts.claim.denies and described) or not names_given(query.selection, facts)


def select_own(key: int, query: Query, facts: Facts, evidence: Evidence) -> Fact:
    stream, claim = query.stream, facts.claim
    backing = evidence.backing(key, query.selection.name, stream)
    ids, by_likeness = names_given(query.selection, facts), goes_by_likeness(query, facts)
    void = backing is not None and backing.record.state == "void"
    if ids and backing and backing.fresh and not (void and by_likeness):
        return backing.record
    named = find_named(ids, stream, query.period, facts, evidence) if ids else None
    gap = (named.gap if named else None) or (read_gap(query, evidence) if by_likeness else None)
    if by_likeness and not gap and (not backing or void):
        gap = _unsettled(query, facts, evidence, backing)
    if backing and not backing.fresh and not (named and backing in named.candidates):
        gap = gap or vanished(stream, backing.record, evidence)
    if gap:
        return gap
    if backing:
        return backing.record
    if named and named.candidates:
        return _refusal(named.candidates, query, facts, evidence)
    so_far = claim.timed and facts.now < query.period.end
    return Nothing(f"{stream.source} has no {_wanted(query, facts, named)}", so_far)


def _unsettled(
    query: Query, facts: Facts, evidence: Evidence, void: Stored | None
) -> Unknown | None:
    """Why a claim that has no live record may have one after all."""
    claim, title = facts.claim, query.selection.title
    any_amount = claim.denies and not names_given(query.selection, facts)
    criteria = [*query.by[0], *([] if any_amount else query.where), _LIVE]
    line, groups = query.line(criteria, without=query.strength)
    if doubt := doubt_in(query, line, criteria, evidence):
        return doubt
    if any(evidence.tally(line, group, query.period).number for group in groups):
        if not query.by[0]:
            return Unknown(f"the claim says too little to tell which {title} it means")
        return _unmatched(query, facts)
    if void and not claim.denies and facts.now < query.period.end:
        what = f"{void.record.describe()} is {void.record.progress()}"
        return Unknown(f"so far only one {title} fits, and that {what}", "lag")
    return None


def _unmatched(query: Query, facts: Facts) -> Unknown:
    """A free record fits, so it was read after matching. Only a young one has lag to excuse it."""
    reason = f"a fitting {query.selection.title} was not matched in this run; the next will retry"
    return Unknown(reason, "lag" if facts.now < query.period.end else "doubt")


def _wanted(query: Query, facts: Facts, named: Named | None) -> str:
    title, label = query.selection.title, query.stream.type.label
    if named:
        return f"{title} with the {label(named.want.key)} {named.want.value}"
    terms = [f"{label(c.field)} {spell(c.operand)}" for c in (*query.by[0], *query.where)]
    having = f" with {spell_list(terms)}" if terms else ""
    return f"unclaimed {title} around {spell(facts.claim.at)}{having}"


def _refusal(
    candidates: list[Stored], query: Query, facts: Facts, evidence: Evidence
) -> Nothing | Unknown:
    """Why no record that the claim names backs it."""
    reasons = []
    for row, record, _ in sorted(candidates, key=lambda s: abs(s.record.at - facts.claim.at)):
        why = ineligible(record, query.period, query.stream, facts)
        holder = evidence.holder(row, HOLDS)
        if not why and not holder:
            return _unmatched(query, facts)
        if not why:
            late = "" if query.period.holds(record.at) else f"{mistimed(record, facts)} and "
            why = f"{late}already backs the action {holder}"
        reasons.append(f"the {query.selection.title} {record.id} {why}")
    return Nothing(reasons[0])
