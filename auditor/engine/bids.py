"""One record backs one action: how each claim ranks for the records that could back it."""

from enum import IntEnum
from typing import NamedTuple

from auditor.definition.check import Selection
from auditor.engine.compare import Criterion, meets
from auditor.engine.facts import Facts
from auditor.engine.naming import find_named, ineligible, names_given, other_ids
from auditor.engine.own import goes_by_likeness
from auditor.engine.query import Query, build_query
from auditor.model.claims import Claim
from auditor.model.evidence import HOLDS, LOOKS, TYPED, Bid, Evidence
from auditor.model.reading import Stream, Want
from auditor.model.records import Record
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
    LEFT_STANDING = 6  # a reported failure answers for what nobody else accounts for
    VOID = 7  # and only then takes a record that bears it out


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
    query, claim = build_query(selection, facts), facts.claim
    bids, wants, contest = [blank], [], None
    ids = names_given(selection, facts)
    if ids:
        period = query.period if isinstance(query, Query) else facts.on_time()
        named = find_named(ids, stream, period, facts, evidence)
        for stored in sorted(named.candidates, key=lambda s: (s.record.at, s.record.id)):
            if not ineligible(stored.record, period, stream, facts):
                fits = _fits(stored.record, ids, query)
                bids += _for_named(
                    blank._replace(record=stored.row), stored.record, fits, period, claim
                )
        wants += [named.want] if named.gap else []
    elif isinstance(query, Unknown):
        contest = facts.on_time(), query
    if isinstance(query, Query) and goes_by_likeness(query, facts):
        gaps = {want: gap for want in query.wants() if (gap := evidence.gap(stream, want))}
        wants += gaps
        if query.by[0]:  # else it is too vague to account for anything
            bids += _for_likeness(blank, query, claim, bool(ids))
            contest = (query.period, next(iter(gaps.values()))) if gaps and not ids else None
    return Offer(bids[1:] or bids, stream, tuple(wants), contest)


def _rank(tier: _Tier, claim: Claim) -> int:
    """Within a tier: successes, then attempts with no outcome, then failures."""
    return tier * 3 + (2 if claim.denies else 1 if claim.missing else 0)


def _fits(record: Record, ids: list[list[Criterion]], query: Query | Nothing | Unknown) -> bool:
    if isinstance(query, Query):
        return meets(record, (*other_ids(ids, record), *query.by[0], *query.where)) is not False
    return isinstance(query, Unknown)


def _for_named(bid: Bid, record: Record, fits: bool, period: Period, claim: Claim) -> list[Bid]:
    late, own = record.at < period.start, bid.strength == HOLDS
    success = not claim.denies and not claim.missing
    if own:
        bid = bid._replace(blocked_by=(HOLDS,))
    elif late:  # a typed claim may repeat the agent's, but not borrow an earlier action's record
        bid = bid._replace(blocked_by=(HOLDS,), shares_with=period)
    if claim.denies and record.state == "void":
        return [bid._replace(rank=_rank(_Tier.VOID, claim), reserves=own)]
    if not fits:
        return [bid._replace(rank=_rank(_Tier.NAMED_UNFITTING, claim))]
    on_time = bid._replace(rank=_rank(_Tier.NAMED, claim), defers=not success)
    after = bid._replace(rank=_rank(_Tier.NAMED_LATE, claim), reserves=success and own)
    return [after] if late else [on_time] if success else [on_time, after]


def _for_likeness(blank: Bid, query: Query, claim: Claim, named: bool) -> list[Bid]:
    own = blank.strength == HOLDS
    without = HOLDS if own else None
    line, groups = query.line([*query.by[0], *query.where], without=without)
    blocked_by = (HOLDS,) if own else (HOLDS, TYPED)
    bid = blank._replace(line=line, groups=groups, period=query.period, blocked_by=blocked_by)
    if claim.missing:
        return [bid._replace(rank=_rank(_Tier.UNNAMED, claim))]
    if claim.denies:
        standing = bid._replace(rank=_rank(_Tier.LEFT_STANDING, claim), live_only=True)
        if named:  # a retry under another id
            return [standing]
        loose, any_amount = query.line(query.by[0], without=without)
        return [
            standing._replace(rank=_rank(_Tier.UNNAMED, claim)),
            standing._replace(line=loose, groups=any_amount),
            bid._replace(rank=_rank(_Tier.VOID, claim), defers=True),
        ]
    # A typed claim may describe a record that the agent has also reported.
    second = bid._replace(blocked_by=(blank.strength,))
    return [
        bid._replace(rank=_rank(_Tier.UNNAMED_SUCCESS, claim), defers=True),
        second._replace(rank=_rank(_Tier.UNNAMED_SUCCESS_CONTESTING, claim)),
    ]
