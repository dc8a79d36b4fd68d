"""The tests of an `all` selection: `some`, `none`, `count` and `sum`."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal

from msgspec.structs import replace

from auditor.definition.check import Selection, Test
from auditor.definition.values import Limits
from auditor.engine.applied_rule import AppliedRule
from auditor.engine.compare import Criterion, meets
from auditor.engine.facts import Facts, FoundRecords
from auditor.engine.outcome import Cited, Outcome, measure, undecided
from auditor.engine.query import spans_accounts
from auditor.engine.timeline import positions, total_of
from auditor.engine.wording import is_plural, with_article, with_time
from auditor.model.evidence import BUSY
from auditor.model.records import Record
from auditor.model.time import ALWAYS, TICK, Period, iso
from auditor.model.values import Money, Unknown, format_value, join_words

_MOST_CITED = 5  # records cited by id in one result


def decide(
    test: Test, selection: Selection, selected: FoundRecords, applied: AppliedRule
) -> Outcome | None:
    where = applied.facts.criteria(test.where) if test.where else []
    if not isinstance(where, list):
        return applied.without_value(where)
    found = _visible_records(selection, selected, where, applied)
    decide_on = _decide_amount if test.condition else _decide_presence
    outcome = decide_on(test, selection, found, applied)
    if not (selection.unclaimed and outcome and outcome.result == "broken"):
        return outcome
    # The test waits if it is broken only by records that an agent may still report.
    deadlines = [(r, _report_due(selection, r, applied.facts)) for r in found.records[:BUSY]]
    due = min((due for _, due in deadlines if due), default=None)
    if due is None:
        return outcome
    overdue = [record for record, due in deadlines if not due]
    total = total_of(overdue, selection.total_of)
    only_overdue = FoundRecords(overdue, len(overdue), total, found.period, None)
    outcome_of_overdue = decide_on(test, selection, only_overdue, applied)
    if outcome_of_overdue and outcome_of_overdue.result == "broken":
        return outcome
    message = f"{outcome.message} A claim may still account for it, until {format_value(due)}."
    return replace(outcome, result="waiting", message=message)


def _report_due(selection: Selection, record: Record, facts: Facts) -> datetime | None:
    """Until when an agent may report the record. None if that is past, or no agent made it."""
    policy = facts.policy
    due, source = record.at + policy.report_lag, policy.sources[selection.type.role()]
    return due if policy.may_be_an_agents(source, record) and facts.clock.is_before(due) else None


def _decide_presence(
    test: Test, selection: Selection, found: FoundRecords, applied: AppliedRule
) -> Outcome | None:
    facts, title, wants_none = applied.facts, test.title or selection.title, test.form == "none"
    were, one = ("were", "some") if is_plural(title) else ("was", "at least one")
    expected, absent = f"{'no' if wants_none else one} {title}", f"No {title} {were} found"
    if found.number:
        observed = title
        if found.records:
            observed = with_time(found.records[0])
        if found.number > 1:
            observed += f", and {found.number - 1} more"
        message = f"Found {with_article(title)}: the {observed}."
        cited = _cite(selection, found, facts)
        return Outcome("broken" if wants_none else "held", message, expected, observed, cited)
    if found.gap:
        return undecided(found.gap, expected)
    is_ongoing = found.period.end < ALWAYS.end and facts.clock.is_before(found.period.end)
    if applied.rule.kind == "effect" and (is_ongoing or (not wants_none and facts.is_settling())):
        return Outcome("waiting", f"{absent} so far.", expected, "none so far")
    if wants_none and is_ongoing:
        return Outcome("held", f"{absent} so far.", expected, "none so far", ongoing=True)
    return Outcome("held" if wants_none else "broken", f"{absent}.", expected, "none")


def _decide_amount(
    test: Test, selection: Selection, found: FoundRecords, applied: AppliedRule
) -> Outcome | None:
    assert test.condition
    facts, title = applied.facts, test.title or selection.title
    criteria = facts.criteria([test.condition])
    if not isinstance(criteria, list):
        return applied.without_value(criteria)
    if not criteria:
        return None
    value: Decimal | Money | Unknown
    if test.form == "count":
        verb, value = "number" if is_plural(title) else "count is", Decimal(found.number)
    else:
        verb = "total" if is_plural(title) else "total is"
        value = _total(selection, found, criteria[0], facts)
    subject = f"The {title} {verb}"
    outcome = measure(subject, title, value, criteria[0], _cite(selection, found, facts))
    # Incomplete records can show that a limit is exceeded, but never that it is kept.
    is_exceeded = outcome.result == "broken" and criteria[0].comparison in ("at_most", "below")
    return undecided(found.gap, outcome.expected) if found.gap and not is_exceeded else outcome


def _total(
    selection: Selection, found: FoundRecords, criterion: Criterion, facts: Facts
) -> Decimal | Money | Unknown:
    """A total of money has the currency that the selection names, or else that of its records."""
    for condition in selection.where:
        is_currency = condition.field == "currency" and condition.comparison == "is"
        if is_currency and isinstance(currency := facts.value(condition.operand), str):
            return Money(found.total, currency)
    if not selection.sums_money:
        return found.total
    if found.number > len(found.records):
        return Unknown(f"the {selection.title} cannot be added up without one currency", "unsaid")
    amounts = (getattr(record, selection.total_of or "") for record in found.records)
    currencies = sorted({amount.currency for amount in amounts if isinstance(amount, Money)})
    if len(currencies) > 1:
        mixed = join_words(currencies)
        return Unknown(f"the {selection.title} cannot be added up, being in {mixed}")
    # Nothing at all is zero in any currency, so it takes one from what it is compared with.
    bound = criterion.operand
    bounds = bound.amounts if isinstance(bound, Limits) else (bound,)
    currencies += [each.currency for each in bounds if isinstance(each, Money)]
    return Money(found.total, currencies[0]) if currencies else found.total


def _cite(selection: Selection, found: FoundRecords, facts: Facts) -> Cited:
    cited: Cited = ()
    for record in found.records[:_MOST_CITED]:
        cited += facts.cite(selection, record)
    if found.number <= len(cited):
        return cited
    start, end = found.period
    sources = facts.policy.sources_of(selection.type.role())
    source = join_words(list(sources)) if spans_accounts(selection) else sources[0]
    during = "" if found.period == ALWAYS else f" from {iso(start)} to {iso(end)}"
    return (*cited, f"{found.number:,} {selection.type.noun()} records in {source}{during}")


def _visible_records(
    selection: Selection, found: FoundRecords, where: list[Criterion], applied: AppliedRule
) -> FoundRecords:
    """The part of `found` that meets the test's `where`, and that a rule of this kind sees."""
    facts, kind = applied.facts, applied.rule.kind
    if kind in ("limit", "effect") and not where:
        return found
    own = facts.own_records(selection.type) if kind in ("precondition", "forbidden") else []
    if isinstance(own, Unknown):  # any of the records may be the action's own
        return FoundRecords([], 0, Decimal(0), found.period, own)
    records, unlisted = found.records, found.number - len(found.records)
    if not records:
        return found
    if selection.keyed and not selection.during:
        visible = positions(records, _visible_period(applied))
        records = records[visible.start : visible.stop]
    if len(records) > BUSY and not where and not selection.total_of:
        # Only the first few are cited, so the rest need only be counted.
        records, rest = records[:BUSY], records[BUSY:]
        unlisted += len(rest) - sum(_is_among(record, rest) for record in own)
    kept, gap = [], found.gap
    for record in records:
        answer = record not in own and meets(record, where)
        if isinstance(answer, Unknown):
            gap = gap or answer
        elif answer:
            kept.append(record)
    total = total_of(kept, selection.total_of) if selection.keyed else found.total
    return FoundRecords(kept, unlisted + len(kept), total, found.period, gap)


def _visible_period(applied: AppliedRule) -> Period:
    """The period that a rule of this kind sees of a selection with no `during`."""
    began, kind = applied.facts.began(), applied.rule.kind
    if kind == "precondition":
        return Period(ALWAYS.start, began - TICK)
    start = began if kind == "reversal" else ALWAYS.start
    return Period(start, applied.watched_until() or ALWAYS.end)


def _is_among(record: Record, records: Sequence[Record]) -> bool:
    return any(records[n] == record for n in positions(records, Period(record.at, record.at)))
