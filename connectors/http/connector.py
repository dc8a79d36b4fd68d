"""Planning the reads of a user's API: one look-up for each of a few claims, or a list for many."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import timedelta
from itertools import chain

from auditor.connectors.base.batching import chunked, collect_concurrently
from auditor.connectors.base.malformed_rows import MalformedRows
from auditor.connectors.base.mapping import Mapper
from auditor.connectors.base.removals import removal_page, unlisted_records
from auditor.connectors.base.spellings import Spellings
from auditor.connectors.http import HttpOptions
from auditor.connectors.http.endpoint import Endpoint
from auditor.connectors.transport.http import Http
from auditor.connectors.transport.query_token import QueryToken
from auditor.connectors.transport.signing import basic, bearer, client_secret_method, fixed
from auditor.connectors.transport.stack import Signer
from auditor.connectors.vendor import AuthMethods, ConnectorContext
from auditor.model.errors import ReadError
from auditor.model.reading import Coverage, Page, ReadContext, Want
from auditor.model.records import Record
from auditor.model.time import ALWAYS, Period, Periods
from auditor.model.values import members

_FEW = 5  # Up to this many records are looked up without trying the list.
_DAY = timedelta(days=1)


def _signer(options: HttpOptions, context: ConnectorContext) -> Signer:
    advice = f"check {options.client_secret_env} and scope"
    tokens = client_secret_method(context.wire, options.token_url or "", advice, options.scope)

    def token(value: str) -> Signer:
        if options.token_param:
            return QueryToken(options.token_param, value)
        return fixed({options.token_header: value} if options.token_header else bearer(value))

    methods: AuthMethods = {
        ("token_env",): token,
        ("username_env", "password_env"): basic,
        ("client_id_env", "client_secret_env"): tokens,
    }
    anonymous = options.model_fields_set.isdisjoint(chain(*methods))
    return fixed({}) if anonymous else context.sign_in(options, methods)


class JsonApi:
    def __init__(
        self, options: HttpOptions, mappers: Mapping[str, Mapper], context: ConnectorContext
    ) -> None:
        advice = dict.fromkeys([401, 403], "check its credentials") | {404: "check its path"}
        http = Http(context.wire, _signer(options, context), advice, headers=options.headers)
        self._malformed = MalformedRows()
        self._spellings = Spellings("the API")
        self._endpoints = [
            Endpoint(http, options.records[name], mapper, self._malformed)
            for name, mapper in mappers.items()
        ]
        self._listed: dict[Endpoint, Periods] = defaultdict(Periods)
        self._verified: set[Endpoint] = set()

    def read(self, request: ReadContext) -> Iterator[Page]:
        pages = map(self._spellings.add_doubts, self._pages(request))
        return map(self._malformed.add_gaps, pages)

    def _pages(self, request: ReadContext) -> Iterator[Page]:
        for endpoint in self._endpoints:
            try:
                yield from self._list(endpoint, request)
                for key in ("id", *endpoint.type.keys):
                    for wants in chunked(request.wants(endpoint.type, key), 1000):
                        yield from self._look_up(endpoint, key, wants, request)
            except ReadError as error:
                yield Page.failed(error)

    def _list(self, endpoint: Endpoint, request: ReadContext) -> Iterator[Page]:
        """List what cannot be looked up. List the rest only while that takes fewer requests."""
        needed, optional, count = Periods(bridge=_DAY), Periods(bridge=_DAY), 0
        for key in ("", "id", *endpoint.type.keys):
            for want in request.wants(endpoint.type, key):
                period = want.period if endpoint.spec.since else ALWAYS
                if endpoint.can_look_up(key):
                    optional.add(period)
                    count += 1
                else:
                    needed.add(period)
        listed = self._listed[endpoint]
        for spans, budget in ((needed, math.inf), (optional, count if count > _FEW else 0)):
            for span in spans:
                span = Period(span.start, span.end if endpoint.spec.until else ALWAYS.end)
                if budget and not listed.covers(span):
                    for page in endpoint.during(span, request.now):
                        yield Page(page)
                        if not (budget := budget - 1):
                            return
                    for records in unlisted_records(request, endpoint.type, span):
                        yield from self._confirm_removals(endpoint, records, request)
                    listed.add(span)
                    yield Page(coverage=[Coverage(endpoint.type, Want(period=span))])

    def _look_up(
        self, endpoint: Endpoint, key: str, wants: list[Want], request: ReadContext
    ) -> Iterator[Page]:
        type, listed, can_ask = endpoint.type, self._listed[endpoint], endpoint.can_look_up(key)
        read = request.recall(type, [want.value for want in wants]) if key == "id" else {}
        # The period of a request by id is only a hint, so an id that was not listed is looked up.
        unsure = key == "id" and can_ask and not listed.covers(ALWAYS)
        rest = [want for want in wants if want.value not in read]
        absent = {want for want in rest if listed.covers(want.period) and not unsure}
        yield Page(coverage=[Coverage(type, want) for want in absent])
        values = dict.fromkeys(want.value for want in rest if want not in absent and can_ask)
        jobs = ((value, endpoint.look_up(key, value, request.now)) for value in values)
        for value, found in collect_concurrently(jobs):
            if isinstance(found, ReadError):
                yield Page.failed(found)
                continue
            if not found and key not in endpoint.spec.by:
                self._verify_by_id_path(endpoint, request)
            yield Page(found)
            yield from self._recheck_missing(endpoint, key, value, request)
            yield Page(
                coverage=[Coverage(type, Want(key, value), endpoint.doubt(key, value, found))]
            )

    def _recheck_missing(
        self, endpoint: Endpoint, key: str, value: str, request: ReadContext
    ) -> Iterator[Page]:
        """Handle the records that an earlier run found under this key, and this run did not."""
        stored = request.recall_by(endpoint.type, key, [value])
        read = request.recall(endpoint.type, [record.id for record in stored])
        unread = (r for r in stored if r.id not in read and not r.removal())
        lost = [r for r in unread if value in members(getattr(r, key))]
        if key == "id":
            yield removal_page(lost)
        else:
            yield from self._confirm_removals(endpoint, lost, request)

    def _confirm_removals(
        self, endpoint: Endpoint, unlisted: list[Record], request: ReadContext
    ) -> Iterator[Page]:
        """A record that has aged out of the list may still be there by its id."""
        if not endpoint.can_look_up("id"):
            yield removal_page(unlisted)
            return
        jobs = ((record, endpoint.look_up("id", record.id, request.now)) for record in unlisted)
        for record, found in collect_concurrently(jobs):
            if isinstance(found, ReadError):
                fields = {name: getattr(record, name) for name in ("id", "at", *record.keys)}
                self._malformed.add(endpoint.type, fields, str(found))
            elif any(other.id == record.id for other in found):
                yield Page(found)
            else:
                yield removal_page([record])

    def _verify_by_id_path(self, endpoint: Endpoint, request: ReadContext) -> None:
        """A mistyped by_id would make every record seem missing, so try it on one that exists."""
        if endpoint not in self._verified:
            for record in next(endpoint.during(ALWAYS, request.now), [])[:1]:
                if not any(endpoint.look_up("id", record.id, request.now)):
                    raise ReadError(f"{endpoint.spec.by_id} does not find a listed id; check by_id")
            self._verified.add(endpoint)
