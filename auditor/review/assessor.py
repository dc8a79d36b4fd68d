"""Assessing FAILs: the money that each puts at risk, and the records that repeat its action.

An impact rests only on what is stored, so it can be worked out for a finding of any version.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from auditor.config.catalogue import Catalogue, shipped
from auditor.config.policies import compile_stored
from auditor.definition.check import Check, Selection
from auditor.model.errors import UsageError
from auditor.model.evidence import MatchKind, StoredRecord
from auditor.model.findings import Finding
from auditor.model.impact import Impact
from auditor.model.reading import Stream
from auditor.model.time import EPOCH
from auditor.model.values import Money
from auditor.review.money import Transfer, shares_of, stake_fields
from auditor.store.actions import Actions
from auditor.store.database import Database
from auditor.store.filters import FindingFilter
from auditor.store.findings import Findings
from auditor.store.impacts import Impacts
from auditor.store.records import Records
from auditor.store.runs import Runs


class Assessor:
    def __init__(self, db: Database, catalogue: Catalogue | None = None) -> None:
        """A run gives its catalogue, which has the record types of the user's own connectors."""
        self._db, self._records, self._catalogue = db, Records(db, EPOCH), catalogue
        self._check = cache(self._stored_check)

    def store_missing(self) -> None:
        """Store the impact of every FAIL that has none: new, changed, or of an earlier version."""
        with self._db.transaction():
            for finding, impact in self.missing(FindingFilter()):
                Impacts(self._db).save(finding, impact)

    def missing(self, chosen: FindingFilter) -> Iterator[tuple[Finding, Impact]]:
        if rows := Impacts(self._db).unassessed():
            for finding in Findings(self._db).select(FindingFilter.of_rows(rows) & chosen):
                yield finding, self._assess(finding)

    def _assess(self, finding: Finding) -> Impact:
        check, actions = self._check(finding.policy), Actions(self._db)
        if check is None:
            return Impact()
        action = actions.get(actions.key_of(finding))
        name, fields, _ = stake_fields(check)
        selection = check.selections[name] if name else check.primary
        forbidden = [rule for rule in finding.rules if rule.kind == "forbidden"]
        cited = [item for rule in forbidden for item in rule.evidence]
        own: list[StoredRecord] = []
        like: list[StoredRecord] = []
        for stream in self._streams(selection):
            # Another source's record, such as the shop's entry for a refund, is the same money.
            if matched := self._records.matched_record(action.key, stream):
                own += matched
                like += self._records.cited(stream, cited)
        like = [stored for stored in like if stored.row not in {each.row for each in own}]
        transfers = (list(self._transfers(records, fields)) for records in (own, like))
        shares = shares_of(check, action.claim, finding, *transfers)
        was_retried = any(share.risk == "due" for share in shares)
        is_repeated = was_retried or any(rule.result == "broken" for rule in forbidden)
        return Impact(shares, tuple(stored.row for stored in like) if is_repeated else ())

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
