"""One action in a run: what must be read for it, and the facts that its rules are decided on."""

from collections.abc import Iterable, Iterator
from decimal import Decimal

from auditor.definition.check import Selection
from auditor.definition.rule_policies import RuleGroup, RulePolicies, first_level
from auditor.engine.by_id import find_by_id, ids_given, want_for
from auditor.engine.clock import Clock
from auditor.engine.doubts import NO_TIME
from auditor.engine.facts import Fact, Facts, FoundRecords
from auditor.engine.own_record import select_own
from auditor.engine.parts import with_parts
from auditor.engine.query import KnownCriteria, MaybeQuery, Query, build_query, in_other_accounts
from auditor.engine.reading_plan import reading_steps
from auditor.engine.select import select, unmet_count
from auditor.engine.similar import similar_records
from auditor.model.errors import BUGS
from auditor.model.evidence import Evidence, StoredRecord
from auditor.model.findings import Action
from auditor.model.reading import Stream, Want
from auditor.model.records import Record
from auditor.model.time import ALWAYS, Period
from auditor.model.values import NO_VALUE, Nothing, Unknown, unknown_from_bug


class Case:
    __slots__ = (
        *("_criteria", "_facts", "_queries", "_record"),
        *("action", "clock", "evidence", "policy", "rule_policies"),
    )

    def __init__(
        self,
        action: Action,
        rule_policies: RulePolicies,
        evidence: Evidence,
        record: Record | None = None,
        clock: Clock | None = None,
    ) -> None:
        """`record`, if given, answers the primary selection whatever the claim says."""
        self.action, self.evidence, self._record = action, evidence, record
        self.rule_policies, self.policy = rule_policies, rule_policies.base.policy
        claim = action.claim
        params = self.policy.check.param_values(claim.params)
        params["at"] = NO_TIME if claim.traced and not claim.timed else claim.at
        # An action is judged as of the source that is furthest behind.
        self.clock = clock = clock or Clock(evidence.as_of(*self.policy.sources.values()))
        self._queries: dict[tuple[RuleGroup, Selection], Query | Fact] = {}
        self._facts: dict[RuleGroup, Facts] = {}
        self._criteria: dict[RuleGroup, KnownCriteria] = {}
        # The groups share these, to have them in the check's order whichever each needs first.
        stale: dict[str, Unknown] = {}
        own: dict[str, Fact] = {}
        own_effects: dict[str, Fact] = {}
        for group in rule_policies.groups:
            on_time = claim.span.widened(group.policy.settle) if claim.timed else ALWAYS
            if claim.stated:  # What a statement speaks of may have been done long before.
                on_time = Period(claim.stated.since or ALWAYS.start, on_time.end)
            self._criteria[group] = {}
            self._facts[group] = Facts(
                claim, group.policy, evidence, clock, params, on_time, stale, {}, own, own_effects
            )

    @property
    def primary(self) -> Selection:
        """The primary selection, which the check must have."""
        assert self.policy.check.primary
        return self.policy.check.primary

    def level_in(self, round: int) -> int:
        """The level that is read in this round. Those that cannot apply to the claim take none."""
        return round + first_level(self.rule_policies, tuple(self.action.claim.params))

    def find_primary_record(self) -> tuple[list[tuple[Stream, Want]], StoredRecord | None]:
        """What to read to find the record of a manual check, and the likeliest record so far."""
        base, primary = self.rule_policies.base, self.primary
        facts = self._resolve(base, primary.needs)
        ids, query = ids_given(primary, facts), build_query(primary, facts)
        stream = facts.policy.streams[primary]
        if isinstance(stream, Stream) and (lookup := find_by_id(ids, stream, facts.on_time, facts)):
            at = facts.claim.at
            nearest = min(lookup.records, key=lambda each: abs(each.record.at - at), default=None)
            return [(stream, lookup.want)] if lookup.gap else [], nearest
        needed = (selection for selection in base.selections if selection.name in primary.needs)
        wants = [want for selection in needed for want in self._wants(base, selection)]
        if not isinstance(query, Query) or not query.keyed:
            return wants, None
        wants += [(query.stream, want) for want in query.wants]
        hits = similar_records(query, loose=False) or similar_records(query, loose=True)
        return wants, hits[0] if hits else None

    def own_queries(self, level: int) -> Iterator[tuple[Selection, MaybeQuery, Facts]]:
        """The `own` selections of this level, each with its query, or else why it has none."""
        for group, selection in self.rule_policies.at_level[level, True]:
            query = self._query(group, selection)
            assert isinstance(query, (Query, *NO_VALUE))  # an own selection is no fallback
            yield selection, query, self._facts[group]

    def wants(self, level: int) -> list[tuple[Stream, Want]]:
        """What the selections at this level, other than the action's own, need read."""
        wants = []
        for group, widest, narrower in reading_steps(self.rule_policies, level):
            if widest_wants := self._wants(group, widest):
                wants += widest_wants
            else:
                wants += [want for each in narrower for want in self._wants(group, each)]
        primary = self.policy.check.primary
        if primary and level > primary.level:
            levels = range(level + 1) if level == primary.level + 1 else [level]
            for case in self.constraint_cases().values():
                wants += [want for each in levels for want in case.wants(each)]
        return _widest(wants)

    def constraint_cases(self) -> dict[str, "Case"]:
        """By agent, further cases that apply constraints to the action's record.

        The constraints of the record's owner apply whoever claims it. The claimant's own apply even
        if the claim is too wrong or too vague for the record to confirm it.
        """
        policy, claim = self.policy, self.action.claim
        primary = policy.check.primary
        if primary is None or self._record or claim.origin in ("sweep", "said"):
            return {}
        facts, stream = self.primary_facts(), policy.streams[primary]
        fact, by_agent = facts.found[primary.name], {}
        if isinstance(stream, Unknown) or (isinstance(fact, Record) and not policy.others):
            return {}
        if isinstance(fact, Record):
            record = fact
        elif matched := _if_fresh(self._match(primary, stream)):
            record, by_agent[claim.agent] = matched, self.rule_policies.constraints
        else:
            return {}
        for part in record.parts():
            for owner in policy.owners_of(stream.source, part):
                by_agent[owner] = self.rule_policies.of_others[owner]
        return {
            agent: Case(self.action, each, self.evidence, record, self.clock)
            for agent, each in by_agent.items()
        }

    def _match(self, selection: Selection, stream: Stream) -> StoredRecord | None:
        evidence, key = self.evidence, self.action.key
        first = evidence.matched_record(key, selection.name, stream)
        if not (first and selection.parts_by):
            return first
        names = evidence.part_names(key, selection.name)
        further = [part for name in names if (part := evidence.matched_record(key, name, stream))]
        return with_parts(first, further, selection.parts_by)

    def primary_facts(self) -> Facts:
        """The facts as far as the primary selection."""
        return self._resolve(self.rule_policies.base, [self.primary.name])

    def primary_query(self) -> Query | None:
        """What the claim says of the record that is the action itself."""
        primary = self.policy.check.primary
        query = self._query(self.rule_policies.base, primary) if primary else None
        return query if type(query) is Query else None

    def _wants(self, group: RuleGroup, selection: Selection) -> list[tuple[Stream, Want]]:
        query = self._query(group, selection)
        if type(query) is not Query:
            return []
        queries = query, *in_other_accounts(query)
        return [(each.stream, want) for each in queries for want in each.wants]

    def facts(self) -> list[Facts]:
        """The facts of each group of rules, ready to be judged."""
        for group, selection in self.rule_policies.steps:
            if selection.name not in self._facts[group].found:
                self.select(group, selection)
        for group in self.rule_policies.groups[1:]:
            self._resolve(group, self._facts[self.rule_policies.base].own)
        return list(self._facts.values())

    def prefetch(self, group: RuleGroup, selection: Selection) -> None:
        """Tell the evidence what this selection is going to look up."""
        if type(query := self._query(group, selection)) is Query:
            ids = selection.mode == "own" and ids_given(selection, query.facts)
            for want in [want_for(ids[0], query.period, query.facts)] if ids else query.wants:
                self.evidence.expect(query.stream, want)

    def select(self, group: RuleGroup, selection: Selection) -> None:
        """Answer one of `RulePolicies.steps`."""
        try:
            fact = self._answer(group, selection)
        except BUGS as error:
            fact = unknown_from_bug(error)
        self._facts[group].add(selection, fact)

    def _resolve(self, group: RuleGroup, names: Iterable[str]) -> Facts:
        facts = self._facts[group]
        for name in names:
            if name in facts.found:
                continue
            selection = group.policy.check.selections[name]
            is_base = group is self.rule_policies.base
            if is_base or any(name == each.name for each in group.selections):
                self.select(group, selection)
            else:
                shared = self._resolve(self.rule_policies.base, [name])
                self._resolve(group, selection.needs)
                facts.add(selection, shared.found[name])
                facts.primary_at = shared.primary_at
        return facts

    def _answer(self, group: RuleGroup, selection: Selection) -> Fact:
        query, facts = self._query(group, selection), self._facts[group]
        if selection.mode != "own":
            return select(query) if type(query) is Query else query
        stream, match = group.policy.streams[selection], None
        if isinstance(stream, Stream):
            match = self._match(selection, stream)
            if match and selection is group.policy.check.primary:
                facts.primary_at = match.record.at
                if facts.claim.origin == "sweep":
                    facts.uncertainty = self.evidence.uncertain_match(stream, match.record)
        if self._record and selection is group.policy.check.primary:
            return self._record
        if type(query) is Query:
            return select_own(match, query)
        if facts.claim.says_not_done and match and isinstance(query, Nothing):
            # A failure that names a real record is not excused by a bogus subject beside it.
            unread = f"the {match.record.describe()} that the claim names could not be read"
            return _if_fresh(match) or Unknown(unread, "failed")
        return query

    def _query(self, group: RuleGroup, selection: Selection) -> Query | Fact:
        """The selection's query, or its answer if that needs no query."""
        query = self._queries.get((group, selection))
        if query is None:
            facts = self._resolve(group, selection.needs)
            if selection.fallback_for:
                query = _preferred(selection, facts)
            query = query or build_query(selection, facts, self._criteria[group])
            self._queries[group, selection] = query
        return query


def _if_fresh(match: StoredRecord | None) -> Record | None:
    """The matched record, if this run has read it."""
    return match.record if match and match.fresh and not match.record.removal() else None


def _widest(wants: list[tuple[Stream, Want]]) -> list[tuple[Stream, Want]]:
    """Leave out each request that another for the same key and value includes."""
    kept: dict[tuple[Stream, str, str], list[Want]] = {}
    for stream, want in wants:
        others = kept.setdefault((stream, want.key, want.value), [])
        if not others:
            others.append(want)
        elif not any(other.period.includes(want.period) for other in others):
            others[:] = [other for other in others if not want.period.includes(other.period)]
            others.append(want)
    return [(stream, want) for (stream, _, _), widest in kept.items() for want in widest]


def _preferred(fallback: Selection, facts: Facts) -> Fact | None:
    """The answer of a fallback, if the selection that comes before it gives one."""
    fact = facts.found[fallback.fallback_for or ""]
    if isinstance(fact, Record):
        return FoundRecords([fact], 1, Decimal(0), ALWAYS, None)
    if isinstance(fact, FoundRecords):
        is_enough = fact.number and not unmet_count(fallback, fact, facts)
        return fact if is_enough or fact.gap else None
    return fact if isinstance(fact, Unknown) else None
