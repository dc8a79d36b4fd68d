"""One action on its way through a run: what to read for it, what it bids for, and its facts."""

from collections.abc import Iterable, Iterator

from auditor.definition.check import Selection
from auditor.engine.bids import Offer, offer
from auditor.engine.facts import Fact, Facts
from auditor.engine.naming import Named, find_named, names_given
from auditor.engine.own import select_own
from auditor.engine.query import Query, build_query
from auditor.engine.select import select
from auditor.engine.terms import Terms, View
from auditor.model.errors import BUGS
from auditor.model.evidence import Evidence
from auditor.model.findings import Action
from auditor.model.reading import Stream, Want
from auditor.model.values import crashed


class Case:
    def __init__(self, action: Action, terms: Terms, evidence: Evidence) -> None:
        self._key, self._terms, self._evidence = action.key, terms, evidence
        claim = action.claim
        params = terms.base.policy.check.typed(claim.params) | {"at": claim.at}
        self._facts = {
            view: Facts(claim, view.policy, evidence.now, params) for view in terms.views
        }

    def named(self) -> tuple[Stream, Named] | None:
        """The look-up of the first record that the claim names by id."""
        facts = self._facts[self._terms.base]
        for selection in self._terms.base.selections:
            ids, stream = names_given(selection, facts), facts.stream(selection)
            if ids and isinstance(stream, Stream):
                return stream, find_named(ids, stream, facts.on_time(), facts, self._evidence)
        return None

    def offers(self, level: int) -> Iterator[Offer]:
        for selection in self._terms.base.selections:
            if selection.level == level and selection.mode == "own":
                facts = self._resolve(self._terms.base, selection.needs)
                yield offer(self._key, selection, facts, self._evidence)

    def wants(self, level: int) -> Iterator[tuple[Stream, Want]]:
        """What the selections at this level, other than the action's own, need read."""
        for view in self._terms.views:
            for selection in view.selections:
                if selection.level == level and selection.mode != "own":
                    query = build_query(selection, self._resolve(view, selection.needs))
                    if isinstance(query, Query):
                        yield from ((query.stream, want) for want in query.wants())

    def facts(self) -> list[Facts]:
        """The facts of each view, ready to be judged."""
        own = [s.name for s in self._terms.base.selections if s.mode == "own"]
        return [
            self._resolve(view, (*own, *(selection.name for selection in view.selections)))
            for view in self._terms.views
        ]

    def _resolve(self, view: View, names: Iterable[str]) -> Facts:
        facts = self._facts[view]
        for name in names:
            if name not in facts.found:
                self._select(view, view.policy.check.selections[name])
        return facts

    def _select(self, view: View, selection: Selection) -> None:
        facts, base = self._resolve(view, selection.needs), self._terms.base
        if view is base or any(selection.name == own.name for own in view.selections):
            try:
                fact = self._answer(selection, facts)
            except BUGS as error:
                fact = crashed(error)
        else:
            fact = self._resolve(base, [selection.name]).found[selection.name]
        facts.found[selection.name] = fact

    def _answer(self, selection: Selection, facts: Facts) -> Fact:
        query = build_query(selection, facts)
        if not isinstance(query, Query):
            return query
        if selection.mode == "own":
            return select_own(self._key, query, facts, self._evidence)
        return select(query, self._evidence)
