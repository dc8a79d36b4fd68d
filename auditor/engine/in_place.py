"""Rules on a user's records that change in place, such as an order with a status.

Such a record shows only its latest state. A precondition needs its state before the action, and an
effect its state just after. Those come from its `updated_at` and from the versions that we stored.
"""

from collections.abc import Callable, Iterator
from datetime import datetime

from msgspec.structs import replace

from auditor.definition.check import Rule, Selection
from auditor.engine.applied_rule import AppliedRule
from auditor.engine.compare import meets
from auditor.engine.facts import Fact, Facts, FoundRecords
from auditor.engine.outcome import Outcome, undecided
from auditor.engine.query import Query, build_query
from auditor.engine.select import keyed_records
from auditor.engine.timeline import total_of
from auditor.model.claims import Claim
from auditor.model.evidence import Version
from auditor.model.reading import Stream
from auditor.model.records import Record
from auditor.model.time import Period
from auditor.model.values import Nothing, Unknown, format_value

Decide = Callable[[AppliedRule], Outcome]


def decide(applied: AppliedRule, decide_tests: Decide) -> Outcome:
    """Decide the rule on the state of the records that a rule of its kind is about."""
    if applied.rule.kind == "precondition":
        return _decide_precondition(applied, decide_tests)
    outcome = decide_tests(applied)
    if applied.rule.kind == "effect" and outcome.result in ("held", "broken"):
        return _decide_effect(outcome, applied, decide_tests)
    if applied.rule.kind == "reversal":
        return _doubt_about_order(applied) or outcome
    return outcome


def is_all_unchanged(applied: AppliedRule) -> bool:
    """Whether the rule tests only single records that are as they were before the action."""
    facts, selections = applied.facts, _selections_of(applied.rule, applied.facts)
    for selection in selections:
        record = facts.found[selection.name]
        if not isinstance(record, Record) or not record.changes_in_place():
            return False
        if not _is_unchanged(record, selection, facts):
            return False
    return len(selections) == len(applied.rule.uses)


def changed_only_by_action(applied: AppliedRule) -> bool:
    """Whether a record last changed at the time of the claim, when no success was reported."""
    facts = applied.facts
    records = (record for name in applied.rule.uses for record in facts.records(name))
    changes = filter(None, map(_last_change, records))
    # A trace's one time leaves hours open, in which someone else may have made the change.
    its_time = Period(facts.claim.at, facts.claim.at).widened(facts.policy.settle)
    if not facts.claim.timed or not any(map(its_time.contains, changes)):
        return False
    near = facts.on_time.widened(facts.policy.settle)
    return not any(near.contains(other.at) for other in _other_successes(facts))


def _selections_of(rule: Rule, facts: Facts) -> list[Selection]:
    """The rule's selections whose records may change in place."""
    state_selections = facts.policy.check.state_selections
    return [selection for selection in state_selections if selection.name in rule.uses]


def _updated_at(record: Record) -> object:
    return getattr(record, "updated_at", None) if record.declared else None


def _last_change(record: Record) -> datetime | None:
    updated_at = _updated_at(record)
    return updated_at if isinstance(updated_at, datetime) else None


def _other_successes(facts: Facts) -> Iterator[Claim]:
    """The other reported successes, under any check, that give one of this claim's ids."""
    claim = facts.claim
    for name in facts.policy.check.id_params:
        if name in claim.params:
            for other in facts.evidence.successes(None, name, claim.params[name]):
                if (other.agent, other.action_id) != (claim.agent, claim.action_id):
                    yield other


def _is_unchanged(record: Record, selection: Selection, facts: Facts) -> bool:
    """Whether the record is known to be as it was before the action."""
    version = _version_before(record, selection, facts)
    return isinstance(version, Version) and version.last_read is None


def _versions(record: Record, selection: Selection, facts: Facts) -> list[Version]:
    stream = facts.policy.streams[selection]
    assert isinstance(stream, Stream)
    return facts.evidence.versions(stream, record.id)


def _dated(versions: list[Version]) -> Iterator[tuple[Version, datetime]]:
    """Each version, with a time by which it existed. A write may leave `updated_at` as it was."""
    previous = None
    for version in versions:
        changed = _last_change(version.record)
        yield version, changed if changed and changed != previous else version.first_read
        previous = changed


def _version_before(record: Record, selection: Selection, facts: Facts) -> Version | Unknown:
    """The last version from before the action, which may have been up to `settle` early."""
    began, what = facts.on_time.start, f"the {record.noun()} {record.id}"
    versions = _versions(record, selection, facts)
    earlier = [version for version, since in _dated(versions) if since < began]
    if not earlier or earlier[-1].record.removal():
        reason = f"{what} changes in place, and nothing shows how it was before the action"
        if isinstance(unreadable := _updated_at(record), Unknown):
            reason += f"; {unreadable.reason}"
        return Unknown(reason)
    if last_read := earlier[-1].last_read:
        for other in _other_successes(facts):
            if last_read < other.at <= facts.claim.at:
                return Unknown(f"the action {other.action_id} may have changed {what} just before")
    return earlier[-1]


def _decide_precondition(applied: AppliedRule, decide_tests: Decide) -> Outcome:
    facts, earlier = applied.facts, {}
    for selection in _selections_of(applied.rule, facts):
        if (fact := _selected_before(selection, applied)) is not None:
            earlier[selection.name] = fact
    outcome = decide_tests(_with_facts(applied, earlier))
    is_as_now = all(fact == facts.found[name] for name, fact in earlier.items())
    if is_as_now or outcome.result not in ("held", "broken"):
        return outcome
    return replace(outcome, message=f"As last read before the action: {_continued(outcome)}")


def _selected_before(selection: Selection, applied: AppliedRule) -> Fact | None:
    """The selection's answer before the action. None if its records do not change in place."""
    facts, now = applied.facts, applied.facts.found[selection.name]
    query = build_query(selection, facts)
    if not isinstance(query, Query) or isinstance(now, Unknown) or selection.name in facts.stale:
        return None
    records = [stored.record for stored in keyed_records(query, query.period)]
    is_changed_by_action = facts.policy.check.is_set_by_effect(applied.rule, selection)
    if not is_changed_by_action and not any(record.changes_in_place() for record in records):
        return None
    kept, gap = [], now.gap if isinstance(now, FoundRecords) else None
    for record in records:
        is_in_footprint = not query.footprint or query.footprint.contains(record)
        if record.at >= facts.began() or not record.overlaps(query.period) or not is_in_footprint:
            continue
        version = _version_before(record, selection, facts)
        answer = version if isinstance(version, Unknown) else _is_selected(version.record, query)
        if isinstance(answer, Unknown):
            gap = gap or answer
        elif answer and isinstance(version, Version):
            kept.append(version.record)
    if selection.mode == "all":
        return FoundRecords(kept, len(kept), total_of(kept, selection.total_of), query.period, gap)
    if gap or len(kept) > 1:
        return gap or Unknown(f"{query.stream.source} had {len(kept)} {selection.title} to match")
    if kept or isinstance(now, Nothing):
        return kept[0] if kept else now
    return Unknown(f"nothing shows that there was such a {selection.title} before the action")


def _is_selected(record: Record, query: Query) -> bool | Unknown:
    answers = [meets(record, by + query.where) for by in query.by]
    return True if True in answers else next(filter(None, answers), False)


def _decide_effect(outcome: Outcome, applied: AppliedRule, decide_tests: Decide) -> Outcome:
    """`outcome` rests on the records as they are now, which a later change may have overwritten."""
    facts = applied.facts
    changing = [
        (selection, record)
        for selection in _selections_of(applied.rule, facts)
        for record in facts.records(selection.name)
        if record.changes_in_place()
    ]
    if not changing or not facts.claim.succeeded:
        return outcome
    doubt = next(filter(None, (_later_change(record, facts) for _, record in changing)), None)
    if outcome.result == "held" and not doubt:
        return outcome
    just_after: dict[str, Fact] = {
        selection.name: _first_read_after(record, selection, facts)
        for selection, record in changing
        if selection.mode == "one"
    }
    earlier = _with_facts(applied, just_after)
    records = [record for s, _ in changing for record in earlier.facts.records(s.name)]
    was_read_in_time = not any(_later_change(record, facts) for record in records)
    if was_read_in_time and (then := decide_tests(earlier)).result == "held":
        return replace(then, message=f"As first read after the action: {_continued(then)}")
    if outcome.result == "broken":
        doubt = doubt or _later_success(applied, decide_tests)
    if not doubt:
        return outcome
    return replace(outcome, result="unknown", message=f"{outcome.message} {doubt}")


def _first_read_after(record: Record, selection: Selection, facts: Facts) -> Record:
    for version in _versions(record, selection, facts):
        if version.last_read and version.last_read > facts.claim.at:
            return record if version.record.removal() else version.record
    return record


def _later_change(record: Record, facts: Facts) -> str | None:
    if isinstance(unreadable := _updated_at(record), Unknown):
        return f"But it may have changed since the claim: {unreadable.reason}."
    changed = _last_change(record)
    if not changed or changed <= facts.on_time.end:
        return None
    return (
        f"But the {record.noun()} {record.id} last changed at {format_value(changed)}, after the"
        " claim, so it does not show what this action did."
    )


def _later_success(applied: AppliedRule, decide_tests: Decide) -> str | None:
    """A later success, if the rule is broken only by values that it says that it replaced."""
    facts = applied.facts
    later = [other for other in _other_successes(facts) if other.at >= facts.claim.at]
    compared = facts.claim.params.keys() - facts.policy.check.id_params.keys()
    replaced = {
        name: other
        for other in later
        for name in sorted(compared)
        if other.params.get(name) not in (None, facts.claim.params[name])
    }
    if not replaced:
        return None
    params = {name: value for name, value in facts.params.items() if name not in replaced}
    if decide_tests(replace(applied, facts=replace(facts, params=params))).result == "broken":
        return None
    other = next(iter(replaced.values()))
    return f"But the action {other.action_id} may have changed that afterwards."


def _doubt_about_order(applied: AppliedRule) -> Outcome | None:
    """A reversal sees only what came after the action, which an undated record cannot show."""
    facts = applied.facts
    for selection in _selections_of(applied.rule, facts):
        for record in facts.records(selection.name) if selection.mode == "all" else ():
            if record.is_undated() and not _is_unchanged(record, selection, facts):
                reason = f"the {record.describe()} has no time, and may have come after the action"
                return undecided(Unknown(reason))
    return None


def _with_facts(applied: AppliedRule, found: dict[str, Fact]) -> AppliedRule:
    return replace(applied, facts=replace(applied.facts, found=applied.facts.found | found))


def _continued(outcome: Outcome) -> str:
    return outcome.message[0].lower() + outcome.message[1:]
