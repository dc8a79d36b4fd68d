"""Assessing FAILs: the money that each puts at risk, and what else is of its event.

An impact needs no source to be read, so it can be worked out for a finding of any version.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache

from auditor.config.catalogue import Catalogue, shipped
from auditor.config.policies import compile_stored
from auditor.definition.check import Check, Selection
from auditor.model.errors import UsageError
from auditor.model.evidence import MatchKind, StoredRecord
from auditor.model.findings import Action, Finding, RuleResult
from auditor.model.impact import Impact
from auditor.model.reading import Stream
from auditor.model.time import EPOCH
from auditor.model.values import Money
from auditor.review.money import Transfer, shares_of, stake_fields
from auditor.review.statements import FalseStatement, Sibling
from auditor.store.actions import Actions
from auditor.store.database import Database
from auditor.store.filters import VOID, FindingFilter
from auditor.store.findings import Findings
from auditor.store.impacts import Impacts
from auditor.store.records import Records
from auditor.store.runs import Runs


class Assessor:
    def __init__(self, db: Database, catalogue: Catalogue | None = None) -> None:
        """A run gives its catalogue, which has the record types of the user's own connectors."""
        self._db, self._records, self._catalogue = db, Records(db, EPOCH), catalogue
        self._check = cache(self._stored_check)
        self._conversation = lru_cache(64)(self._read_conversation)

    def store_missing(self) -> None:
        """Store the impact of every FAIL that has none: new, changed, or of an earlier version."""
        with self._db.transaction():
            Impacts(self._db).forget_outdated_statements()
            for finding, impact in self.missing(FindingFilter()):
                Impacts(self._db).save(finding, impact)

    def missing(self, chosen: FindingFilter) -> Iterator[tuple[Finding, Impact]]:
        self._conversation.cache_clear()
        if rows := Impacts(self._db).unassessed():
            for finding in Findings(self._db).select(FindingFilter.of_rows(rows) & chosen):
                yield finding, self._assess(finding)

    def _assess(self, finding: Finding) -> Impact:
        check, actions = self._check(finding.policy), Actions(self._db)
        if check is None:
            return Impact()
        action = actions.get(actions.key_of(finding))
        if action.claim.stated:
            return self._assess_statement(check, action, finding)
        forbidden = [rule for rule in finding.rules if rule.kind == "forbidden"]
        own, like, fields = self._records_of(check, action, forbidden)
        transfers = (list(self._transfers(records, fields)) for records in (own, like))
        shares = shares_of(check, action.claim, finding, *transfers)
        was_retried = any(share.risk == "due" for share in shares)
        is_repeated = was_retried or any(rule.result == "broken" for rule in forbidden)
        return Impact(shares, tuple(stored.row for stored in like) if is_repeated else ())

    def _assess_statement(self, check: Check, action: Action, finding: Finding) -> Impact:
        conversation = self._conversation(finding.conversation, finding.agent, finding.check_name)
        statement = FalseStatement(check, action.claim, conversation)
        # The check that judges a statement has no stake, so that comes from the one that has it.
        parent = (self._catalogue or shipped()).checks.get(check.name, check)
        own, like, fields = self._records_of(parent, action, finding.rules)
        transfers = (list(self._transfers(records, fields)) for records in (own, like))
        shares = tuple(statement.shares(parent, finding, *transfers))
        return Impact(shares, (*(stored.row for stored in own), *statement.same_event()))

    def _read_conversation(self, name: str | None, agent: str, check: str) -> list[Sibling]:
        actions = Actions(self._db)
        found = Findings(self._db).select(FindingFilter.in_conversation(name, agent, check) & ~VOID)
        return [Sibling(actions.get(actions.key_of(finding)).claim, finding) for finding in found]

    def _records_of(
        self, check: Check, action: Action, rules: Sequence[RuleResult]
    ) -> tuple[list[StoredRecord], list[StoredRecord], list[str]]:
        """The action's records, others like them that the rules cite, and the fields of money."""
        name, fields, _ = stake_fields(check)
        cited = [item for rule in rules for item in rule.evidence]
        own: list[StoredRecord] = []
        like: list[StoredRecord] = []
        for stream in self._streams(check.selections[name] if name else check.primary):
            # Another source's record, such as the shop's entry for a refund, is the same money.
            if matched := self._records.matched_record(action.key, stream):
                own += matched
                like += self._records.cited(stream, cited)
        rows = {stored.row for stored in own}
        return own, [stored for stored in like if stored.row not in rows], fields

    def _streams(self, selection: Selection | None) -> Iterator[Stream]:
        for source, type_name in self._records.streams():
            if selection and type_name == selection.type.type_name:
                yield Stream(source, selection.type)

    def _transfers(
        self, records: Iterable[StoredRecord], fields: Sequence[str]
    ) -> Iterator[Transfer]:
        for stored in records:
            values = (getattr(stored.record, field) for field in fields)
            if money := next((value for value in values if isinstance(value, Money)), None):
                is_claimed = self._records.matched_action(stored.row, MatchKind.EXCLUSIVE)
                yield Transfer(stored.row, stored.record, money, bool(is_claimed))

    def _stored_check(self, policy: str) -> Check | None:
        """Without a catalogue, a check on the user's own record types waits for the next run."""
        document = Runs(self._db).policy(policy)["check"]
        try:
            return compile_stored(document, self._catalogue or shipped(), policy)
        except UsageError:
            if self._catalogue:
                raise
            return None
