"""Answering an `own` selection: the record that backs the action, or why none does."""

from auditor.engine.compare import Criterion, meets
from auditor.engine.facts import Fact, Facts
from auditor.engine.naming import (
    Named,
    find_named,
    ineligible,
    mistimed,
    names_given,
    untimed_by,
    vanished,
)
from auditor.engine.query import Query
from auditor.engine.select import (
    Match,
    as_claimed,
    doubt_in,
    held_by_guess,
    keyed_matches,
    keyed_records,
    read_gap,
)
from auditor.model.evidence import HOLDS, Evidence, Stored
from auditor.model.records import Record
from auditor.model.time import ALWAYS
from auditor.model.values import Nothing, Unknown, spell

_LIVE = Criterion("state", "not", "void")


def goes_by_likeness(query: Query, facts: Facts) -> bool:
    """Whether a record can be this action's without being named.

    A look-alike never backs a success that names its record. It does contradict a failure,
    which may have been retried under another id, if the claim says what and when.
    """
    described = bool(query.by[0] and query.where) and facts.claim.timed
    return (facts.claim.denies and described) or not names_given(query.selection, facts)


def candidates(query: Query, facts: Facts, evidence: Evidence, *, loosely: bool) -> list[Match]:
    """For a keyed query, best first: done, in flight, void; then earliest or, untimed, latest."""
    matches = [m for m in keyed_matches(query, evidence, loosely=loosely) if not m.record.parent]
    in_order = matches if facts.claim.timed else reversed(matches)
    return sorted(in_order, key=lambda m: (m.record.state == "void", m.record.state != "done"))


def select_own(backing: Stored | None, query: Query, facts: Facts, evidence: Evidence) -> Fact:
    fact = _backed(backing, query, facts, evidence)
    if isinstance(fact, Record):
        if removal := fact.removal():
            return removal
        if fact.at < facts.on_time.start:
            return untimed_by(query.selection, facts) or fact
    return fact


def _backed(backing: Stored | None, query: Query, facts: Facts, evidence: Evidence) -> Fact:
    stream, claim = query.stream, facts.claim
    so_far = claim.timed and facts.now < query.period.end
    ids, by_likeness = names_given(query.selection, facts), goes_by_likeness(query, facts)
    void = backing is not None and backing.record.state == "void"
    if backing and backing.fresh and (ids or backing.record.lasts()) and not (void and by_likeness):
        return backing.record
    named = find_named(ids, stream, query.period, facts, evidence) if ids else None
    gap = named.gap if named else None
    if by_likeness and not gap:
        gap = read_gap(query, facts, evidence)
    if by_likeness and not gap and (not backing or void):
        gap = _unsettled(query, facts, evidence, backing)
    if backing and not backing.fresh and not (named and backing in named.candidates):
        gap = gap or vanished(stream, backing.record, evidence)
    if gap:
        return gap
    # A record that differs stands in for the one described only once that can no longer come.
    differs = backing and not claim.denies and meets(backing.record, query.where) is False
    if backing and not (differs and so_far):
        return backing.record
    if named and named.candidates:
        return _refusal(named.candidates, query, facts, evidence)
    return Nothing(f"{stream.source} has no {_wanted(query, facts, named, evidence)}", so_far)


def _unsettled(
    query: Query, facts: Facts, evidence: Evidence, void: Stored | None
) -> Unknown | None:
    """Why a claim that has no live record may have one after all."""
    claim, title = facts.claim, query.selection.title
    any_amount = claim.denies and not names_given(query.selection, facts)
    if query.keyed:
        for match in candidates(query, facts, evidence, loosely=any_amount):
            if match.record.state == "void":
                continue
            if not evidence.holder(match.row, query.strength):
                answer = match.answer
                return answer if isinstance(answer, Unknown) else _unmatched(query, facts)
            if doubt := held_by_guess(match.row, match.record, query, evidence):
                return doubt
    else:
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


def _wanted(query: Query, facts: Facts, named: Named | None, evidence: Evidence) -> str:
    title, label, at = query.selection.title, query.stream.type.label, facts.claim.at
    if named:
        return f"{title} with the {label(named.want.key)} {named.want.value}"
    wanted = f"{title}{f' around {spell(at)}' * facts.claim.timed}{as_claimed(query, facts)}"
    if not query.keyed:
        return f"unclaimed {wanted}"
    stored = keyed_records(query, ALWAYS, evidence)
    others = [s for s in stored if meets(s.record, query.by[0]) is True]
    nearest = min(others, key=lambda s: abs(s.record.at - at), default=None)
    why = nearest and _why_not(nearest, query, facts, evidence, named=False)
    return f"{wanted}; the {nearest.record.describe()} {why}" if nearest and why else wanted


def _why_not(
    stored: Stored, query: Query, facts: Facts, evidence: Evidence, *, named: bool
) -> str | None:
    row, record = stored.row, stored.record
    if why := ineligible(record, query.period, query.stream, facts):
        return why
    late = None if query.period.holds(record.at) else mistimed(record, facts)
    if holder := evidence.holder(row, HOLDS):
        return f"{f'{late} and ' if late else ''}already backs the action {holder}"
    return None if named else late


def _refusal(
    named: list[Stored], query: Query, facts: Facts, evidence: Evidence
) -> Nothing | Unknown:
    """Why no record that the claim names backs it."""
    reasons = []
    for stored in sorted(named, key=lambda s: abs(s.record.at - facts.claim.at)):
        if not (why := _why_not(stored, query, facts, evidence, named=True)):
            return _unmatched(query, facts)
        eligible = not ineligible(stored.record, query.period, query.stream, facts)
        if eligible and (doubt := held_by_guess(stored.row, stored.record, query, evidence)):
            return doubt
        reasons.append(f"the {query.selection.title} {stored.record.id} {why}")
    return Nothing(reasons[0])
