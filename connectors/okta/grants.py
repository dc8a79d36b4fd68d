"""Grants: the log's additions to groups, each joined to the Governance request behind it."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import chain

from msgspec.structs import replace

from auditor.connectors.batching import chunked, concurrently, sliced
from auditor.connectors.okta.api import ADDED, DENIED, LATE, Api
from auditor.connectors.okta.directory import Directory
from auditor.connectors.okta.governance import NAMELESS, NEAR, Requests
from auditor.connectors.quoting import quoted
from auditor.connectors.records.idp import Grant
from auditor.connectors.transport.http import RefusedError
from auditor.model.errors import ReadError
from auditor.model.reading import Coverage, Page, Request, Want
from auditor.model.time import ALWAYS, Period, Periods
from auditor.model.values import Unknown

_BRIDGE = timedelta(hours=6)
_OFF = Unknown("only Identity Governance knows of durations and requests, and governance is off")
_ADDITIONS = f'eventType eq "{ADDED}"'


class Grants:
    """Windows are read for the whole org, so that one reading serves every later run."""

    def __init__(self, api: Api, directory: Directory, governance: bool) -> None:
        self._api, self._directory = api, directory
        self._gap = None if governance else _OFF

    def read(self, request: Request) -> Iterator[Page]:
        kept = self._api.kept(request.now)
        wants = chain.from_iterable(request.wants(Grant, key) for key in ("", "user", "id"))
        timed = (want.period.until(request.now) for want in wants if want.period != ALWAYS)
        spans = Periods(timed, bridge=_BRIDGE)
        settled = request.settled(Grant, LATE)
        unread, coverage = Periods(bridge=_BRIDGE), []
        for span in spans:
            for lost in Periods([kept]).holes(span):
                coverage.append(Coverage(Grant, Want(period=lost), self._api.expired))
            for part in Periods([kept]).within(span):
                coverage.append(Coverage(Grant, Want(period=part)))
                stored = chain.from_iterable(request.recall_during(Grant, part, fresh=False))
                doubtful = (Period(grant.at, grant.at) for grant in stored if not grant.lasts())
                for hole in chain(settled.holes(part), doubtful):
                    unread.add(hole)
        yield from self._read(request, unread)
        yield Page(coverage=coverage)
        for want in request.wants(Grant, "id"):
            gap = None if kept.start <= want.period.start else self._api.expired
            yield Page(coverage=[Coverage(Grant, Want("id", want.value), gap)])
        for want in request.wants(Grant, "user"):
            if want.period == ALWAYS:
                yield from self._untimed(request, want, kept)

    def _untimed(self, request: Request, want: Want, kept: Period) -> Iterator[Page]:
        """One user's grants in all that the log holds. The latest then gives the claim its time."""
        filter = f"{_ADDITIONS} and target.id eq {quoted(want.value)}"
        events = [event for page in self._api.events(kept, filter) for event in page]
        requests = self._requests(Periods(Period(e.published, e.published) for e in events))
        gap = Unknown(f"{self._api.expired.reason}, and it has no such grant", "expired")
        coverage = [Coverage(Grant, replace(want, period=kept)), Coverage(Grant, want, gap)]
        yield Page(self._reconciled(request, list(map(requests.grant, events))), coverage)

    def _read(self, request: Request, spans: Periods) -> Iterator[Page]:
        requests = self._requests(spans)
        # A request at the edge of a span may have its addition just outside.
        wider = Periods(span.widened(NEAR).until(request.now) for span in spans)
        parts = (part for span in wider for part in sliced(span, timedelta(days=2)))
        for _, events in concurrently((None, self._api.events(p, _ADDITIONS)) for p in parts):
            if isinstance(events, ReadError):
                raise events
            yield Page(self._reconciled(request, list(map(requests.grant, events or ()))))
        for grants in chunked(requests.unlogged(spans), 1000):
            names = self._directory.group_names({grant.group for grant in grants})
            yield Page([replace(g, group_name=names.get(g.group, NAMELESS)) for g in grants])

    def _requests(self, spans: Periods) -> Requests:
        requests = Requests(self._gap)
        try:
            if spans and not self._gap:
                requests.read(self._api, spans)
        except RefusedError as error:
            if error.status not in (403, 404):
                raise
            self._gap = DENIED
            return Requests(DENIED)
        return requests

    def _reconciled(self, request: Request, grants: list[Grant]) -> list[Grant]:
        """A join outlives the right to read it, and a request that stood in keeps its place."""
        requests = [grant.request for grant in grants if isinstance(grant.request, str)]
        stored = request.recall(Grant, [*requests, *(grant.id for grant in grants)], fresh=False)
        lasting = {id: grant for id, grant in stored.items() if grant.lasts()}
        grants = [grant if grant.lasts() else lasting.get(grant.id, grant) for grant in grants]
        return [replace(g, parent=str(g.request)) if g.request in stored else g for g in grants]
