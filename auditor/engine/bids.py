"""One record backs one action: how each claim ranks for the records that could back it."""

from enum import IntEnum
from typing import NamedTuple

from auditor.definition.check import Selection
from auditor.engine.compare import meets
from auditor.engine.facts import Facts
from auditor.engine.naming import find_named, names_given, other_ids, reach
from auditor.engine.query import Query, build_query
from auditor.model.claims import Claim
from auditor.model.evidence import HOLDS, LOOKS, TYPED, Bid, Evidence
from auditor.model.reading import Stream, Want
from auditor.model.time import Period
from auditor.model.values import Nothing, Unknown

_STRENGTH = {"agent": HOLDS, "typed": TYPED, "look": LOOKS, "sweep": LOOKS}


class _Tier(IntEnum):
    NAMED = 0
    UNNAMED_SUCCESS = 1
    UNNAMED_SUCCESS_CONTESTING = 2  # nothing else is left, so it takes what a late report names
    NAMED_LATE = 3
    UNNAMED = 4
    NAMED_UNFITTING = 5
    ANY_AMOUNT = 6  # a reported failure answers for whatever nobody else accounts for


class Offer(NamedTuple):
    """What one action needs read, and bids, for one `own` selection."""

    bids: list[Bid]
    stream: Stream | None = None
    wants: tuple[Want, ...] = ()  # not yet covered
    contest: tuple[Period, Unknown] | None = None  # it may account for records that it cannot see


def offer(key: int, selection: Selection, facts: Facts, evidence: Evidence) -> Offer:
    blank = Bid(key, selection.name, _STRENGTH[facts.claim.origin])
    stream = facts.stream(selection)
    if isinstance(stream, Unknown):
        return Offer([blank])
    query = build_query(selection, facts)
    if names_given(selection, facts):
        return _for_named(blank, selection, stream, query, facts, evidence)
    if isinstance(query, Nothing):
        return Offer([blank])
    if isinstance(query, Unknown):
        return Offer([blank], stream, (), (facts.on_time(), query))
    gaps = {want: gap for want in query.wants() if (gap := evidence.gap(stream, want))}
    if not query.by[0]:  # too vague to account for anything
        return Offer([blank], stream, tuple(gaps))
    contest = (query.period, next(iter(gaps.values()))) if gaps else None
    return Offer(_for_unnamed(blank, query, facts.claim), stream, tuple(gaps), contest)


def _rank(tier: _Tier, claim: Claim) -> int:
    """Within a tier: successes, then attempts with no outcome, then failures."""
    return tier * 3 + (2 if claim.denies else 1 if claim.missing else 0)


def _for_named(
    blank: Bid,
    selection: Selection,
    stream: Stream,
    query: Query | Nothing | Unknown,
    facts: Facts,
    evidence: Evidence,
) -> Offer:
    claim, ids = facts.claim, names_given(selection, facts)
    period = query.period if isinstance(query, Query) else facts.on_time()
    named = find_named(ids, stream, period, facts, evidence)
    footprint = facts.policy.footprint.get(stream.source)
    success = not claim.denies and not claim.missing
    bids = []
    for row, record, _ in sorted(named.candidates, key=lambda s: (s.record.at, s.record.id)):
        if not reach(period, facts).holds(record.at) or (footprint and not footprint.holds(record)):
            continue
        late = record.at < period.start
        bid = blank._replace(record=row, blocked_by=(HOLDS,) * (late or blank.strength == HOLDS))
        fits = isinstance(query, Unknown) or (
            isinstance(query, Query)
            and meets(record, (*other_ids(ids, record), *query.by[0], *query.where)) is not False
        )
        if not fits:
            bids.append(bid._replace(rank=_rank(_Tier.NAMED_UNFITTING, claim)))
            continue
        if not late:
            bids.append(bid._replace(rank=_rank(_Tier.NAMED, claim), defers=not success))
        if late or not success:
            reserves = success and blank.strength == HOLDS
            bids.append(bid._replace(rank=_rank(_Tier.NAMED_LATE, claim), reserves=reserves))
    return Offer(bids or [blank], stream, (named.want,) if named.gap else ())


def _for_unnamed(blank: Bid, query: Query, claim: Claim) -> list[Bid]:
    own = blank.strength == HOLDS
    without = HOLDS if own else None
    line, groups = query.line([*query.by[0], *query.where], without=without)
    blocked_by = (HOLDS,) if own else (HOLDS, TYPED)
    bid = blank._replace(line=line, groups=groups, period=query.period, blocked_by=blocked_by)
    if claim.missing:
        return [bid._replace(rank=_rank(_Tier.UNNAMED, claim))]
    if claim.denies:
        loose, any_amount = query.line(query.by[0], without=without)
        return [
            bid._replace(rank=_rank(_Tier.UNNAMED, claim)),
            bid._replace(rank=_rank(_Tier.ANY_AMOUNT, claim), line=loose, groups=any_amount),
        ]
    # A typed claim may describe a record that the agent has also reported.
    second = bid._replace(blocked_by=(blank.strength,))
    return [
        bid._replace(rank=_rank(_Tier.UNNAMED_SUCCESS, claim), defers=True),
        second._replace(rank=_rank(_Tier.UNNAMED_SUCCESS_CONTESTING, claim)),
    ]
