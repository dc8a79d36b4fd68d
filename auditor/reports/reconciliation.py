"""The vendors' records of a period: claimed, unreported, other people's, or nobody can tell."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import timedelta
from functools import cache

import msgspec

from auditor.config.catalogue import Catalogue
from auditor.config.policies import stored_policies
from auditor.definition.footprint import Footprint
from auditor.model.reading import Stream
from auditor.model.time import EPOCH, Period, Periods
from auditor.model.values import join_words
from auditor.store.coverage import CoverageLog
from auditor.store.database import Database
from auditor.store.reconciliation import ReconciliationQueries
from auditor.store.records import Records, decoder
from auditor.store.runs import Footprints, Runs

_StreamKey = tuple[str, str]  # the source, and the record type's name
_SECOND = timedelta(seconds=1)


class RecordCounts(msgspec.Struct, kw_only=True):
    """One source's records of one type. Each record is counted once."""

    source: str
    noun: str
    total: int = 0
    claimed: int = 0
    unreported: int = 0
    others: int = 0  # other people's
    exempt: int = 0  # part of another record's action, or of a kind that needs no report
    unattributed: dict[str, int] = {}  # by the reason that nobody can say whose they are
    without_footprint: list[str] = []  # agents that make such records
    unlisted: list[Period] = []  # periods in which the source may have further records


def holes(covered: Periods, period: Period) -> list[Period]:
    """A hole in the first second is ignored: the period may start at a time rounded down."""
    return [hole for hole in covered.holes(period) if hole.end >= period.start + _SECOND]


class Reconciler:
    """Only records that are actions in themselves, such as refunds but not payments, count."""

    def __init__(self, db: Database, catalogue: Catalogue) -> None:
        self._db, self._records = db, Records(db, EPOCH)
        self._queries = ReconciliationQueries(db)
        self._footprints = Runs(db).footprints()
        self._current = next(reversed(self._footprints.values()), {})  # the latest footprints
        self._streams: dict[_StreamKey, Stream] = {}
        self._agents: dict[_StreamKey, set[str]] = defaultdict(set)
        self._add_judged_streams(catalogue)
        self._add_swept_streams(catalogue)

    def _add_judged_streams(self, catalogue: Catalogue) -> None:
        policies = stored_policies(Runs(self._db), catalogue)
        for agent, hash in self._queries.policies_by_agent():
            policy = policies[hash]
            for selection in policy.check.selections.values():
                source = policy.sources.get(selection.type.role())
                if source and selection.mode == "own":
                    key = source, selection.type.type_name
                    self._agents[key].add(agent)
                    if selection is policy.check.primary:
                        self._streams[key] = Stream(source, selection.type)

    def _add_swept_streams(self, catalogue: Catalogue) -> None:
        """These include the sources in which an agent has a footprint but no finding."""
        last = Runs(self._db).last_nightly()
        types = [c.primary.type for c in catalogue.checks.values() if c.primary and c.unreported]
        for name, source in last.sources.items() if last else ():
            vendor = catalogue.vendors.get(source.type)
            fallback_roles = vendor.fallback_roles if vendor else ()
            agents = {agent for agent, by_source in self._current.items() if name in by_source}
            for type in types:
                key = name, type.type_name
                mirrored = type.role() in fallback_roles and key not in self._streams
                if agents and type.type_name in source.serves and not mirrored:
                    self._streams.setdefault(key, Stream(name, type))
                    self._agents[key] |= agents

    def agents(self) -> Iterator[tuple[str, str, bool]]:
        """Each agent, a source that it acts in, and whether it has a footprint there."""
        pairs = {(agent, key[0]) for key in self._streams for agent in self._agents[key]}
        for agent, source in sorted(pairs):
            yield agent, source, source in self._current.get(agent, {})

    def reconcile(self, period: Period, read: Period | None) -> list[RecordCounts]:
        """`read` is the part of the period that a run could have read."""
        return [self._reconcile(key, period, read) for key in sorted(self._streams)]

    def _reconcile(self, key: _StreamKey, period: Period, read: Period | None) -> RecordCounts:
        stream = self._streams[key]
        counts = RecordCounts(source=stream.source, noun=stream.type.noun())
        counts.total, counts.claimed, counts.unreported = self._queries.count(stream, period)
        footprints_at = cache(lambda last_read: self._footprints_at(key, last_read))
        decode = decoder(stream.type)
        reasons: Counter[str] = Counter()
        for body, last_read in self._queries.unaccounted(stream, period):
            record = decode(body)
            footprints, lacking = footprints_at(last_read)
            if not record.needs_report():
                counts.exempt += 1
            elif owner := next((name for name, each in footprints if each.contains(record)), None):
                reasons[f"that may be in the footprint of {owner}, which no sweep has settled"] += 1
            elif lacking:
                reasons[f"read while {lacking} had no footprint in {stream.source}"] += 1
            else:
                counts.others += 1
        counts.unattributed = dict(reasons)
        counts.without_footprint = self._without_footprint(key, self._current)
        counts.unlisted = self._unlisted(key, read) if read else [period]
        return counts

    def _footprints_at(self, key: _StreamKey, time: int) -> tuple[list[tuple[str, Footprint]], str]:
        """The footprints that could contain a record read then, and the agents that had none.

        A record is stored with only the fields that the footprints of the time used, so a
        footprint that was set later cannot rule the record out.
        """
        source, earlier = key[0], self._footprints.get(time, {})
        footprints = [
            (agent, Footprint.parse(by_source[source]))
            for agent, by_source in (*earlier.items(), *self._current.items())
            if source in by_source
        ]
        lacking = self._without_footprint(key, earlier)
        return footprints, join_words(lacking) if lacking else ""

    def _without_footprint(self, key: _StreamKey, footprints: Footprints) -> list[str]:
        source = key[0]
        return sorted(a for a in self._agents[key] if source not in footprints.get(a, {}))

    def _unlisted(self, key: _StreamKey, period: Period) -> list[Period]:
        if key not in self._records.streams():
            return [period]
        listed = CoverageLog(self._records).settled(*self._streams[key], timedelta())
        return holes(listed, period)
