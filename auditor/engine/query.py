"""A selection with its values filled in: what to read, and what to keep of it."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import product
from typing import final

from msgspec import Struct
from msgspec.structs import replace

from auditor.definition.check import Condition, During, Ref, Selection
from auditor.engine.by_id import IdLookup, find_by_id, ids_given, own_period
from auditor.engine.compare import Criterion, group_name, meets
from auditor.engine.facts import NOT_GIVEN, Facts
from auditor.model.evidence import DOUBTFUL, Evidence, MatchKind, RecordFilter
from auditor.model.reading import Stream, Want
from auditor.model.records import Record
from auditor.model.time import ALWAYS, TICK, Period
from auditor.model.values import Money, Nothing, Unknown, members

_ZERO, _NO_MARGIN = Decimal(0), timedelta()
_NO_TIME = Nothing("the claim gives no time for it")


class WindowFilter(Struct, frozen=True):
    """A `WindowIndexSpec`, in which equalities make the groups and other criteria filter.

    Actions that differ only in the values of their equalities share one.
    """

    stream: Stream
    grouped: tuple[tuple[str, bool], ...]  # each field, and whether its currency matters
    filters: tuple[Criterion, ...]
    footprint: RecordFilter | None
    total_of: str | None
    roots_only: bool
    without: int | None
    fresh_only: bool
    for_matching: bool

    def place(self, record: Record) -> Iterable[tuple[str, Decimal]]:
        if self.roots_only and record.parent:
            return ()
        if self.footprint and not self.footprint.contains(record):
            return ()
        kept = meets(record, self.filters)
        if kept is False:
            return ()
        amount = getattr(record, self.total_of) if self.total_of else None
        values = [getattr(record, field) for field, _ in self.grouped]
        if any(isinstance(value, Unknown) for value in (kept, amount, *values)):
            return ((DOUBTFUL, _ZERO),)
        amount = amount.amount if isinstance(amount, Money) else amount or _ZERO
        return [(group, amount) for group in self.groups(values)]

    def groups(self, values: Iterable[object]) -> tuple[str, ...]:
        names = [
            [group_name(member, with_currency) for member in members(value)]
            for value, (_, with_currency) in zip(values, self.grouped, strict=True)
        ]
        return tuple(dict.fromkeys(map("\t".join, product(*names))))


@final
class Query(Struct, frozen=True, gc=False):
    selection: Selection
    facts: Facts  # of the action that asks
    evidence: Evidence
    stream: Stream
    by: list[list[Criterion]]
    where: list[Criterion]
    period: Period
    footprint: RecordFilter | None
    match_kind: int  # a record with a match of at least this kind is accounted for
    gap: Unknown | None  # why the period may be wrong
    wants: list[Want]  # its read requests: by key if it has one, and otherwise for its period
    keyed: bool

    def is_ongoing(self) -> bool:
        """Whether its period has yet to end, so that a record may still come."""
        return self.facts.clock.is_before(self.period.end)

    def look_up_ids(self) -> IdLookup | None:
        ids = ids_given(self.selection, self.facts)
        return find_by_id(ids, self.stream, self.period, self.facts)

    def criteria(self, *, loose: bool) -> list[Criterion]:
        """Those of a query that is no union. If `loose`, its `where` is left out."""
        return self.by[0] if loose else [*self.by[0], *self.where]

    def index_spec(
        self,
        criteria: list[Criterion],
        *,
        without: int | None,
        fresh_only: bool = False,
        for_matching: bool = False,
    ) -> tuple[WindowFilter, tuple[str, ...]]:
        """The part of the window index to look in, and this query's groups in it."""
        equal = [c for c in criteria if c.comparison == "is" and c.within is None]
        index_spec = WindowFilter(
            self.stream,
            tuple((c.field, isinstance(c.operand, Money)) for c in equal),
            tuple(c for c in criteria if c not in equal),
            self.footprint,
            self.selection.total_of,
            roots_only=self.selection.unclaimed or self.selection.mode == "own",
            without=without,
            fresh_only=fresh_only,
            for_matching=for_matching,
        )
        return index_spec, index_spec.groups(criterion.operand for criterion in equal)


MaybeQuery = Query | Nothing | Unknown  # a query, or why there is none

# What conditions came to for one action's facts. Its selections often have the same ones.
KnownCriteria = dict[tuple[Condition, ...], list[Criterion] | Nothing | Unknown]


def build_query(
    selection: Selection, facts: Facts, known: KnownCriteria | None = None
) -> MaybeQuery:
    known = {} if known is None else known
    if selection.only_if is not None and (flag := facts.flag(selection.only_if)) is not True:
        return flag or Nothing(f"the {selection.title} are not looked for")
    if selection.unless is not None and (flag := facts.flag(selection.unless)) is not False:
        return Nothing(f"the {selection.title} are not looked for") if flag is True else flag
    stream, own = facts.policy.streams[selection], selection.mode == "own"
    if isinstance(stream, Unknown):
        return stream
    by: list[list[Criterion]] = []
    absent = None
    for conditions in selection.by:
        criteria = known.get(conditions)
        if criteria is None:
            criteria = known[conditions] = facts.criteria(conditions)
        if isinstance(criteria, list):
            by.append(criteria)
        elif isinstance(criteria, Unknown):
            return criteria
        else:
            absent = absent or criteria
    if absent and not by:
        return absent
    where = known.get(selection.where)
    if where is None:
        where = known[selection.where] = facts.criteria(selection.where)
    if not isinstance(where, list):
        return where
    period, gap = own_period(selection, facts) if own else ALWAYS, None
    if selection.during:
        during = _during(selection.during, facts)
        if not isinstance(during, tuple):
            return during
        period, gap = during
    if selection.keyed and not own and not all(by):
        by = [criteria for criteria in by if criteria]
        if not by:
            return Unknown(f"the claim does not say which {selection.title} it means", "unsaid")
    claim = facts.claim
    wants = _by_key(by, stream, period, claim.at if claim.timed else facts.primary_at)
    return Query(
        selection,
        facts,
        facts.evidence,
        stream,
        by,
        where,
        period,
        _footprint(selection, stream, facts) if selection.footprint else None,
        MatchKind.MANUAL if claim.origin in ("typed", "look") else MatchKind.EXCLUSIVE,
        gap,
        [Want(period=period)] if wants is None else wants,
        wants is not None,
    )


def spans_accounts(selection: Selection) -> bool:
    """The agent's rolling counts and sums cover all of its accounts. Nothing else does."""
    is_window = selection.mode == "all" and not selection.keyed
    return is_window and selection.footprint and not selection.unclaimed


def in_other_accounts(query: Query) -> list[Query]:
    selection, facts = query.selection, query.facts
    if not facts.policy.other_accounts or not spans_accounts(selection):
        return []
    return [
        replace(query, stream=stream, footprint=_footprint(selection, stream, facts))
        for stream in facts.policy.other_streams(query.stream)
    ]


def _footprint(selection: Selection, stream: Stream, facts: Facts) -> RecordFilter | None:
    footprint = facts.policy.footprint.get(stream.source)
    if footprint is None and selection.unclaimed:
        return facts.policy.not_others.get(stream.source)
    return footprint


def _by_key(
    by: list[list[Criterion]], stream: Stream, period: Period, near: datetime | None
) -> list[Want] | None:
    """None unless each part of the union has a key."""
    wants = []
    for criteria in by:
        for key in criteria:
            if key.field == "id" or key.field in stream.type.keys:
                values = members(key.operand)
                for value in values:
                    wants.append(Want(key.field, value, period, near, values[0]))
                break
        else:
            return None
    return wants


def _during(during: During, facts: Facts) -> tuple[Period, Unknown | None] | Nothing | Unknown:
    """The period, from as much of its bounds as is known."""
    span, gap = _span(during.start or during.end, facts)
    end_span, end_gap = _span(during.end, facts) if during.start and during.end else (span, None)
    gap = gap or end_gap
    if isinstance(span, Nothing):
        return gap or span
    if isinstance(end_span, Nothing):
        return gap or end_span
    before = _NO_MARGIN if during.before is None else _margin(during.before, facts)
    if not isinstance(before, timedelta):
        return before
    after = _NO_MARGIN if during.after is None else _margin(during.after, facts)
    if not isinstance(after, timedelta):
        return after
    start = span.start if during.end else end_span.end
    return period_around(during, start, end_span.end, before, after), gap


def period_around(
    during: During, start: datetime, end: datetime, before: timedelta, after: timedelta
) -> Period:
    """The period that `during` means, given the values of its operands."""
    if not during.start:
        return Period(ALWAYS.start, end - before)
    if before and during.after is None:
        before -= TICK  # "The 24 hours up to" a time leaves out the instant 24 hours before it.
    return Period(start - before, end + after)


def _margin(operand: object, facts: Facts) -> timedelta | Nothing | Unknown:
    margin: timedelta | Nothing | Unknown = facts.value(operand)
    return _NO_MARGIN if margin is None or margin is NOT_GIVEN else margin


def _span(operands: Iterable[object], facts: Facts) -> tuple[Period | Nothing, Unknown | None]:
    """From the earliest to the latest of the times that are known, and why there may be others."""
    times: list[datetime] = []
    absent, gap = _NO_TIME, None
    for operand in operands:
        if isinstance(operand, Ref) and operand.name in facts.found:
            value, missing = facts.partial(operand.name, operand.field)
        else:
            value = facts.value(operand)
            missing = value if isinstance(value, Unknown) else None
        gap = gap or missing
        if isinstance(value, datetime):
            times.append(value)
        elif isinstance(value, tuple):
            times += [time for time in value if isinstance(time, datetime)]
        elif isinstance(value, Nothing):
            absent = value
    times.sort()
    return Period(times[0], times[-1]) if times else absent, gap
