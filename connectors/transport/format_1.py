"""Answering today's requests from a recording in format 1, which version 0.1.0 wrote.

A request that differs only in form today is matched to the recorded one. One that divides the
same records differently gets a reply put together from those that were recorded. Any other gets no
reply, so the rules that need it are UNKNOWN. That includes GitHub's plain list of runs: the lists
by date that were recorded come from an index that can be stale, so they may not show every run.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import timedelta
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from auditor.connectors.fhir.replies import Resource
from auditor.connectors.transport.exchange import Exchange
from auditor.model.time import EPOCH, TICK, Period, Periods

Json = dict[str, Any]

_LONG_DIGEST = re.compile(r"(?<= )sha256:([0-9a-f]{16})[0-9a-f]{16}$")
# By type of source, the part of a request that has changed, and what to put in its place.
_REWRITES = {
    # The queries asked for fewer fields, so they are matched by their name and variables.
    "shopify": (re.compile(r'(?<={"query":"query )(\w+)(?:[^"\\]|\\.)*'), r"\1"),
    # The lists left out the tickets that only Zendesk's own AI agents had handled.
    "zendesk": (re.compile(r"&support_type_scope=all"), ""),
    "bamboohr": (re.compile(r"&page%5Blimit%5D=\d+"), ""),
}
# The change feeds of Stripe, Shopify, Okta, FHIR and Zendesk.
_CHANGE_FEED = re.compile(
    r"/v1/events\?|query Counts|search=lastUpdated|/_history\?_since=|sort=-updated_at"
)
_SECOND = timedelta(seconds=1)
_MAX_COMMITS = 250  # GitHub returns no more of a comparison's commits without paging.


class _Request(NamedTuple):
    path: str
    query: dict[str, str]
    body: str

    @classmethod
    def parse(cls, text: str) -> "_Request":
        target, _, body = text.partition(" ")[2].partition(" ")
        path, _, query = target.partition("?")
        return cls(path, dict(parse_qsl(query)), body)

    def without(self, *names: str) -> dict[str, str]:
        return {name: value for name, value in self.query.items() if name not in names}


class _Recorded:
    """One source's successful replies. They are loaded only if a reply must be put together."""

    def __init__(self, exchanges: Iterable[Exchange]) -> None:
        self._replies = [
            (_Request.parse(exchange.request), json.loads(exchange.body))
            for exchange in exchanges
            if exchange.status == 200 and exchange.body
        ]

    def at(self, path: str) -> list[tuple[_Request, Any]]:
        return [(request, body) for request, body in self._replies if request.path == path]

    def matching(self, pattern: str) -> list[tuple[_Request, Any]]:
        return [(old, body) for old, body in self._replies if re.search(pattern, old.path)]


class Migration:
    def __init__(
        self, types: Mapping[str, str], exchanges_of: Callable[[str], Iterable[Exchange]]
    ) -> None:
        """`types` gives each source's type."""
        self._types = types
        self._recorded = cache(lambda source: _Recorded(exchanges_of(source)))

    def was_full(self, requests: Iterable[str]) -> bool:
        """Version 0.1.0 read for all active actions at once, unless a change feed spared it."""
        return not any(map(_CHANGE_FEED.search, requests))

    def comparable(self, source: str, request: str) -> str:
        """Normalize a request, so that its old and its current form compare equal."""
        if rewrite := _REWRITES.get(self._types.get(source, "")):
            pattern, replacement = rewrite
            request = pattern.sub(replacement, request)
        return _LONG_DIGEST.sub(r"lookup:\1", request)

    def answer(self, source: str, text: str, match: Exchange | None) -> Exchange | None:
        """`match` is the recorded exchange whose request is comparable, if there is one."""
        type, request = self._types.get(source, ""), _Request.parse(text)
        if match:
            return None if type == "github" and _may_lack_commits(request, match) else match
        for pattern, assemble in _ASSEMBLED.get(type, {}).items():
            if re.search(pattern, request.path):
                reply = assemble(request, self._recorded(source))
                return None if reply is None else Exchange(source, text, 200, json.dumps(reply))
        return None


def _bamboohr_numbers(request: _Request, recorded: _Recorded) -> Json | None:
    """Build the list of employee numbers, which format 1 fetched one employee at a time."""
    if request.without("page[limit]") != {"fields": "employeeNumber,hireDate"}:
        return None
    pages = recorded.at(request.path)
    listed = [body for old, body in pages if old.query["fields"] == "status"]
    if not listed or listed[-1]["meta"]["page"].get("nextCursor"):
        return None
    singly = recorded.matching(r"/employees/\w+$")
    numbers = {old.path.rpartition("/")[2]: body for old, body in singly}
    people: dict[str, Json] = {p["employeeId"]: p for body in listed for p in body["data"]}
    if not people.keys() <= numbers.keys():
        return None
    for person in (p for old, body in pages if "filter[ids]" in old.query for p in body["data"]):
        people[person["employeeId"]] = person  # This one has the date of hire too.
    data = [person | numbers.get(id, {}) for id, person in people.items()]
    return {"data": data, "meta": listed[-1]["meta"]}


def _coinbase_any_order(request: _Request, recorded: _Recorded) -> Json | None:
    """Answer the test for an empty portfolio with any order that was recorded."""
    if request.without("order_placement_source") == {"limit": "1"}:
        for _, body in recorded.matching("/orders/historical/"):
            if orders := [body["order"]] if "order" in body else body.get("orders"):
                return {"orders": orders[:1], "has_next": False}
    return None


def _fhir_search(request: _Request, recorded: _Recorded) -> Json | None:
    """Answer a search from recorded searches that differ only in their list of values."""
    name = next(iter(request.query), "")
    if name not in ("_id", "slot", "patient", "recipient", "practitioner", "actor"):
        return None
    values = set(request.query[name].split(","))
    searched: set[str] = set()
    entries: dict[str, Json] = {}
    for old, bundle in recorded.at(request.path):
        listed = bundle.get("entry", [])
        whole = not bundle.get("link") and len(listed) >= (bundle.get("total") or 0)
        if name not in old.query or old.without(name) != request.without(name) or not whole:
            continue
        asked = set(old.query[name].split(","))
        under = [Resource.model_validate(e.get("resource", {})).search_values(name) for e in listed]
        if any(asked.isdisjoint(names) for names in under):
            continue  # The server ignored the filter, or added a warning.
        # Some servers find nothing by a list, so only a search by one value shows an absence.
        searched |= asked if len(asked) == 1 or len(values) > 1 else set().union(*under)
        for entry, names in zip(listed, under, strict=True):
            if not values.isdisjoint(names):
                entries[entry["resource"]["id"]] = entry
    if not values <= searched:
        return None
    return {"resourceType": "Bundle", "total": len(entries), "entry": [*entries.values()]}


def _fhir_histories(base: str, recorded: _Recorded) -> dict[str, Json]:
    """The first page of each history, by its path, as the entry that a batch would give for it."""
    entries = {
        old.path: {"resource": bundle, "response": {"status": "200"}}
        for old, bundle in recorded.matching("/_history$")
        if not old.without("_count")
    }
    for old, batch in recorded.at(base or "/"):
        with suppress(ValueError):  # The server did not answer every part.
            entries |= dict(zip(_fhir_batch_paths(old), batch.get("entry", []), strict=True))
    return entries


def _fhir_batch_paths(batch: _Request) -> list[str]:
    urls = (entry["request"]["url"] for entry in json.loads(batch.body or "{}").get("entry", []))
    return [f"{batch.path.rstrip('/')}/{url.partition('?')[0]}" for url in urls]


def _fhir_history(request: _Request, recorded: _Recorded) -> Json | None:
    entry = _fhir_histories(request.path.rsplit("/", 3)[0], recorded).get(request.path, {})
    found = entry.get("response", {}).get("status", "").startswith("200") and entry.get("resource")
    return found if found and not request.without("_count") else None


def _fhir_batch_or_search(request: _Request, recorded: _Recorded) -> Json | None:
    if not request.body:
        return _fhir_search(request, recorded)
    histories, paths = _fhir_histories(request.path, recorded), _fhir_batch_paths(request)
    if not histories.keys() >= set(paths):
        return None
    return {"entry": [histories[path] for path in paths]}


def _may_lack_commits(request: _Request, match: Exchange) -> bool:
    """A comparison's count of commits was not kept, so a full one may have been cut short."""
    if "/compare/" not in request.path or match.status != 200 or not match.body:
        return False
    return len(json.loads(match.body)["commits"]) >= _MAX_COMMITS


def _okta_requests(request: _Request, recorded: _Recorded) -> Json | None:
    """Answer a request for a later page, which format 1 fetched by Okta's own link."""
    for old, body in recorded.at(request.path):
        if "after" in old.query and old.query.items() <= request.query.items():
            return dict(body)
    return None


def _stripe_list(request: _Request, recorded: _Recorded) -> Json | None:
    """Build a list by time, from its newest item back to the first moment that was not recorded."""
    query, after = request.query, request.query.get("starting_after")
    pages = [
        (old, body)
        for old, body in recorded.at(request.path)
        if "created[gte]" in old.query and old.query.get("expand[0]") == query.get("expand[0]")
    ]
    known = {item["id"]: item for _, body in pages for item in body["data"]}
    if "created[gte]" not in query or (after and after not in known):
        return None
    items = sorted(known.values(), key=lambda item: -item["created"])
    if after:
        items = items[items.index(known[after]) + 1 :]
    wanted = _seconds(int(query["created[gte]"]), int(query["created[lte]"]))
    holes = list(Periods(_stripe_periods(pages, known)).holes(wanted))
    covered = Period(holes[-1].end + TICK, wanted.end) if holes else wanted
    data = [item for item in items if covered.contains(EPOCH + item["created"] * _SECOND)]
    return {"data": data, "has_more": bool(holes)} if data or not holes else None


def _stripe_periods(pages: list[tuple[_Request, Json]], known: Json) -> Iterator[Period]:
    """The whole seconds that each page, with those before it, lists in full."""
    for old, body in pages:
        first, last = int(old.query["created[gte]"]), int(old.query["created[lte]"])
        if after := old.query.get("starting_after"):
            last = known[after]["created"]
        if body["has_more"]:
            first = body["data"][-1]["created"] + 1 if body["data"] else last + 1
        if first <= last:
            yield _seconds(first, last)


def _seconds(first: int, last: int) -> Period:
    return Period(EPOCH + first * _SECOND, EPOCH + (last + 1) * _SECOND - TICK)


def _zendesk_many(request: _Request, recorded: _Recorded) -> Json | None:
    """Collect tickets or users by id from recorded batches that grouped the ids differently."""
    kind, ids = request.path.split("/")[-2], set(request.query["ids"].split(","))
    asked: set[str] = set()
    found: dict[str, dict[str, Json]] = {"tickets": {}, "users": {}}
    for old, body in recorded.at(request.path):
        asked.update(old.query["ids"].split(","))
        for name, by_id in found.items():
            by_id.update({str(item["id"]): item for item in body.get(name, [])})
    if not ids <= asked:
        return None
    found[kind] = {id: item for id, item in found[kind].items() if id in ids}
    return {name: list(by_id.values()) for name, by_id in found.items()}


# By type of source, and then by the first pattern that is found in a request's path.
_ASSEMBLED: dict[str, dict[str, Callable[[_Request, _Recorded], Json | None]]] = {
    "bamboohr": {"/employees$": _bamboohr_numbers},
    "coinbase": {"/orders/historical/batch$": _coinbase_any_order},
    "fhir": {"/_history$": _fhir_history, "": _fhir_batch_or_search},
    "okta": {"^/governance/api/v2/requests$": _okta_requests},
    "stripe": {"^/v1/(refunds|disputes)$": _stripe_list},
    "zendesk": {"/(tickets|users)/show_many$": _zendesk_many},
}
