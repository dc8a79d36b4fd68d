"""One action in full: its claim, finding, timeline, history and reviews."""

import shlex
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from itertools import groupby
from typing import Any

from msgspec import Struct, json

from auditor.connectors.base.dashboards import link
from auditor.connectors.records import CATALOGUE
from auditor.model.claims import Claim
from auditor.model.findings import Action, Change, Comment, Finding, Kind, Review
from auditor.model.impact import AtRisk
from auditor.model.reading import Stream
from auditor.model.records import Record
from auditor.model.time import EPOCH, iso
from auditor.reports.at_risk import at_risk
from auditor.reports.queue import MOST_RELATED
from auditor.review.events import Events
from auditor.store.database import Database
from auditor.store.filters import FindingFilter
from auditor.store.findings import Findings
from auditor.store.impacts import ActionName
from auditor.store.ledger import Entry, Ledger
from auditor.store.records import Records
from auditor.store.reviews import Reviews
from auditor.store.runs import Runs

_ADVICE: dict[Kind | str, str] = {
    "precondition": "The action should not have been taken. Decide whether to undo it.",
    "limit": "It went past a limit. Decide whether to undo it, or to accept it as an exception.",
    "effect": "The record is not as reported. Finish or correct the action by hand.",
    "forbidden": "Something more happened than was meant. Undo the extra record.",
    "reversal": "It was undone afterwards. Find out why, and whether it must be done again.",
    "reported": "Find out why it was not reported. If it was, pass that report to `auditor run`.",
    "escalation": "The agent ignored the guard. Stop it until it waits for approval.",
}


class Event(Struct, frozen=True):
    at: str
    source: str  # the name of a source, or of the agent
    what: str
    link: str | None = None  # into the vendor's dashboard
    record: str | None = None  # its id at the source


class ActionDetail(Struct, frozen=True):
    claim: Claim
    finding: Finding | None  # None once it has been withdrawn
    timeline: list[Event]
    history: list[Change]
    reviews: list[Review]
    advice: list[str]
    comments: list[Comment]  # and assignments
    fields: dict[str, str]  # the extra fields of its reports
    related: list[Finding]  # the first few other findings of its event
    related_count: int
    at_risk: AtRisk  # in its whole event, while it is open

    @property
    def other_evidence(self) -> list[str]:
        """What the rules cite that is not in the timeline: undated records, and tallies."""
        told = {event.record for event in self.timeline}
        rules = self.finding.rules if self.finding else ()
        cited = dict.fromkeys(item for rule in rules for item in rule.evidence)
        return [item for item in cited if item.split(":", 2)[-1] not in told]

    @property
    def transitions(self) -> list[Change]:
        """The first judgement, and each change of verdict or of settings."""
        groups = groupby(self.history, lambda change: (change.verdict, change.policy))
        return [next(changes) for _, changes in groups]


class ActionDetailReader:
    def __init__(self, db: Database, *, with_command: bool = True) -> None:
        """`with_command` ends the advice with the command that closes the finding."""
        self._with_command = with_command
        self._db, self._ledger, self._records = db, Ledger(db), Records(db, EPOCH)
        self._policy = cache(Runs(db).policy)
        self._sources = cache(lambda id: Runs(db).get(id).sources)
        self._at_risk = cache(self._at_risk_in_event)

    @cached_property
    def events(self) -> Events:
        return Events(self._db)

    def read(self, action: Action) -> ActionDetail:
        claim, findings = action.claim, Findings(self._db)
        finding = next(findings.select(FindingFilter.of_action(claim)), None)
        entries = self._ledger.of_action(claim.action_id, claim.agent)
        attempts: list[Event] = []
        outcomes: list[Event] = []
        for report in (entry.report for entry in entries):
            what = "told the customer" if report.stated else f"reported {report.status}"
            if report.traced and not report.traced.timed:
                what += " (the time is when the conversation was read)"
            event = Event(iso(report.at), claim.agent, what)
            (attempts if report.status == "attempt" else outcomes).append(event)
        records = self._record_events(action.key, finding) if finding else ()
        timeline = [*attempts, *records, *outcomes]  # the order within one second
        members = self.events.members((claim.action_id, claim.agent))
        return ActionDetail(
            claim,
            finding,
            sorted(dict.fromkeys(timeline), key=lambda event: event.at),
            findings.history(action.key),
            Reviews(self._db).of(action.key),
            list(self._advice(finding)) if finding else [],
            Reviews(self._db).comments(action.key),
            _extra_fields(entries),
            self.events.others(finding, MOST_RELATED) if finding else [],
            len(members) - 1,
            self._at_risk(members[0]) if finding and finding.open else AtRisk(),
        )

    def _at_risk_in_event(self, name: ActionName) -> AtRisk:
        return at_risk(self._db, FindingFilter.of_names(self.events.members(name)))

    def _record_events(self, key: int, finding: Finding) -> Iterator[Event]:
        """The records that are matched to the action, and those that its rules cite."""
        policy, sources = self._policy(finding.policy), self._sources(finding.run_id)
        cited = [item for rule in finding.rules for item in rule.evidence]
        # One source may give a record in two roles. It is told once, in the role that it serves.
        serving = {(source, role) for role, source in policy["sources"].items()}
        streams = self._records.streams()
        streams.sort(key=lambda names: (names[0], names[1].partition(".")[0]) not in serving)
        told: set[str] = set()
        for source, type_name in streams:
            if not (type := _selected_type(policy["check"], type_name)):
                continue
            stream, vendor = Stream(source, type), sources.get(source)
            matched = self._records.matched_record(key, stream)
            for stored in (*matched, *self._records.cited(stream, cited)):
                record = stored.record
                state = "" if record.progress() == "done" else f": {record.progress()}"
                page = link(vendor.type, vendor.address, record) if vendor else None
                if not record.is_undated() and stream.cite(record.id) not in told:
                    told.add(stream.cite(record.id))
                    yield Event(iso(record.at), source, record.describe() + state, page, record.id)

    def _advice(self, finding: Finding) -> Iterator[str]:
        if finding.closed or finding.verdict == "PASS":
            return
        if finding.verdict == "PENDING":
            yield "Nothing yet: the next run looks again."
            return
        rules, broken = self._policy(finding.policy)["check"]["rules"], finding.broken
        steps = (
            rules.get(r.rule, {}).get("advice") or _ADVICE.get(r.rule) or _ADVICE[r.kind]
            for r in finding.rules
            if r.rule in broken
        )
        yield from dict.fromkeys(steps) or ["Remove the cause above; the next run looks again."]
        if self._with_command:
            decision = "resolved" if broken else "accepted"
            action = shlex.quote(finding.action_id)
            yield f"To close it: auditor review {action} --decision {decision} --reason TEXT"


def _extra_fields(entries: Iterable[Entry]) -> dict[str, str]:
    """Each field's latest value, as the filters compare it."""
    return {
        name: value if isinstance(value, str) else json.encode(value).decode()
        for entry in sorted(entries, key=lambda entry: entry.id)
        for name, value in (entry.extra or {}).items()
        if value is not None and not name.endswith(" as read")
    }


def _selected_type(check: dict[str, Any], name: str) -> type[Record] | None:
    """The record type of this name, if the check selects any."""
    modes = ("all", "one", "own")
    if not any(name in map(selection.get, modes) for selection in check["records"].values()):
        return None
    if name in check.get("types", ()):
        from auditor.definition.schema import TypeSpec
        from auditor.definition.types import declare

        return declare(name, TypeSpec(**check["types"][name]))
    return CATALOGUE.get(name)
