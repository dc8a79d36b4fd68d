"""Authentication and the GET endpoints, serving the ledger as of `now`."""

import base64
import math
import re
from datetime import UTC, datetime, timedelta
from fnmatch import fnmatchcase
from functools import cache
from itertools import islice
from urllib.parse import unquote

from ..server import FakeServer, Reply
from . import billing, shapes
from .ledger import Ledger, by_position, metadata_tags, newest_first
from .query import Query, RefusedError
from .records import Scope, make_id

EVENT_RETENTION = timedelta(days=30)
EVENT_TYPES = [
    *("refund.created", "refund.updated", "refund.failed"),
    *("charge.dispute.created", "charge.dispute.updated", "charge.dispute.closed"),
    "charge.updated",
    *("customer.subscription.updated", "customer.subscription.deleted"),
]
_ROUTE = re.compile(
    r"/v1/(charge|refund|dispute|payment_intent|event|subscription|invoice)s(?:/([^/]+))?"
)
_LIST = {
    "limit",
    "starting_after",
    "created",
    *(f"created[{op}]" for op in ("gt", "gte", "lt", "lte")),
}
_FILTERS = {
    "charge": {"payment_intent", "customer"},
    "refund": {"charge", "payment_intent"},
    "dispute": {"charge", "payment_intent"},
    "payment_intent": set(),
    "event": {"type", "types"},
    "subscription": {"status"},
    "invoice": {"subscription", "status"},
}


def _error(status, message, headers=None, type="invalid_request_error", **fields):
    if code := fields.get("code"):
        fields["doc_url"] = f"https://stripe.com/docs/error-codes/{code.replace('_', '-')}"
    return Reply(status, {"error": {**fields, "message": message, "type": type}}, headers or {})


def _masked(key):
    return key[:8] + "*" * max(len(key) - 14, 4) + key[8:][-6:]


def _until(now):
    return now.timestamp(), math.inf


class FakeStripe(FakeServer, billing.Billing, Ledger):
    THROTTLED = _error(
        429,
        "Request rate limit exceeded. You can learn more about rate limits here "
        "https://stripe.com/docs/rate-limits.",
        {"Stripe-Rate-Limited-Reason": "endpoint-rate"},
        code="rate_limit",
    )
    SERVER_ERROR = _error(500, "An unknown error occurred", type="api_error")

    def __init__(self, now=None):
        FakeServer.__init__(self)
        Ledger.__init__(self)
        self.now = now
        self.search_lag = timedelta(0)
        self.search_offered = True
        self.failed_refunds_count = False
        self.permissions = {"balance", "charges", "disputes", "events", "payment_intents"}
        self.permissions |= {"subscriptions", "invoices"}
        self.overrides = {}  # by an object's id, the fields to show in place of its own
        self.key = "rk_live_not_a_real_key_Qz7Lw1"
        self.test_key = "rk_test_not_a_real_key_Qz7Tm2"
        self.other_key = "rk_live_not_a_real_key_Qz7Ot3"
        self.other_account = "acct_1FakeStranger002"
        self.environ = {"STRIPE_API_KEY": self.key}

    def handle(self, request):
        # Not a counter, which would depend on the order of concurrent requests.
        request_id = make_id("req", (request.path, sorted(request.query.items())))
        version = request.headers.get("Stripe-Version", shapes.API_VERSION)
        headers = {"Request-Id": request_id, "Stripe-Version": version}
        try:
            with self._lock:
                return Reply(200, self._route(request, self.now or datetime.now(UTC)), headers)
        except RefusedError as error:
            if error.status != 401:
                error.fields["request_log_url"] = f"https://dashboard.stripe.com/logs/{request_id}"
            return _error(error.status, str(error), headers, **error.fields)

    def _route(self, request, now):
        key, scope = self._authenticate(request.headers)
        if (request.method, request.path) == ("GET", "/v1/account"):
            self._authorize(key, scope, "account")
            return {"id": scope.account, "object": "account", "email": shapes.EMAIL}
        route = _ROUTE.fullmatch(request.path)
        if not route or request.method not in {"GET", "POST"}:
            raise RefusedError(404, f"Unrecognized request URL ({request.method}: {request.path}).")
        kind, name = route.groups()
        self._authorize(key, scope, kind, write=request.method == "POST")
        if name is None:
            serve, allowed = self._list, _LIST | _FILTERS[kind]
        elif name == "search" and kind in {"charge", "payment_intent"}:
            serve, allowed = self._search, {"query", "limit", "page"}
        else:
            serve, allowed = None, ()
        query = Query(request.query, allowed)
        expand, kinds = query.expansions(kind, listed=bool(serve))
        for expanded in sorted(kinds):
            self._authorize(key, scope, expanded)
        render = cache(lambda row: self._render(row, now))  # a page may expand one charge often
        if not serve:
            return self._expanded(self._find(scope, kind, unquote(name), now), expand, render)
        limit = query.limit()
        rows = list(islice(serve(scope, kind, query, now), limit + 1))
        body = {
            "object": "search_result" if name else "list",
            "data": [self._expanded(row, expand, render) for row in rows[:limit]],
            "has_more": len(rows) > limit,
            "url": request.path,
        }
        if name:
            body["next_page"] = _page_token(rows[limit - 1]) if body["has_more"] else None
        return body

    def _authenticate(self, headers):
        scheme, _, key = headers.get("Authorization", "").partition(" ")
        if scheme != "Bearer" or not key:
            raise RefusedError(401, "You did not provide an API key.")
        if key not in {self.key, self.test_key, self.other_key}:
            raise RefusedError(401, f"Invalid API Key provided: {_masked(key)}")
        own = self.other_account if key == self.other_key else self.account
        account = headers.get("Stripe-Account") or own
        connected = self._accounts - {self.other_account} if own == self.account else ()
        if account != own and account not in connected:
            message = (
                f"The provided key '{_masked(key)}' does not have access to account '{account}' "
                "(or that account does not exist). Application access may have been revoked."
            )
            raise RefusedError(403, message, code="account_invalid")
        return key, Scope(account, key != self.test_key)

    def _authorize(self, key, scope, kind, write=False):
        resource = "charge" if kind == "refund" else kind
        if write or self.permissions.isdisjoint({resource, f"{resource}s"}):
            needed = f"rak_{resource}_{'write' if write else 'read'}"
            message = (
                f"The provided key '{_masked(key)}' does not have the required permissions for "
                f"this endpoint on account '{scope.account}'. Having the '{needed}' permission "
                "would allow this request to continue."
            )
            raise RefusedError(403, message)

    def _find(self, scope, kind, name, now, param="id", status=404):
        row = self._objects.get(name)
        message = f"No such {kind}: '{name}'"
        oldest = now - EVENT_RETENTION
        exists = (
            row and row.kind == kind and row.at <= now and (kind != "event" or row.at >= oldest)
        )
        if exists and row.scope == scope:
            return row
        if exists and row.scope.account == scope.account:
            there, here = ("test", "live") if scope.livemode else ("live", "test")
            message += (
                f"; a similar object exists in {there} mode, but a {here} mode key was used to "
                "make this request."
            )
        raise RefusedError(status, message, code="resource_missing", param=param)

    def _list(self, scope, kind, query, now):
        start, end = query.created()
        end = min((end,), _until(now))
        if last := query.get("starting_after"):
            end = min(end, self._find(scope, kind, last, now, "starting_after", 400).position)
        tags = [None]
        if kind == "event":
            start = max(start, (now - EVENT_RETENTION).timestamp())
            pattern = query.get("type") or "*"
            tags = query.types() or [name for name in EVENT_TYPES if fnmatchcase(name, pattern)]
        if kind in {"subscription", "invoice"}:
            if name := query.get("subscription"):
                tags = [self._find(scope, "subscription", name, now, "subscription", 400).id]
            rows = newest_first(self._tagged(scope, kind, tags), (start,), end)
            return (row for row in rows if row.has_status(query.get("status"), now))
        charges = self._filtered_charges(scope, query, now)
        if charges is None:
            return newest_first(self._tagged(scope, kind, tags), (start,), end)
        rows = charges if kind == "charge" else [r for c in charges for r in getattr(c, f"{kind}s")]
        return newest_first([sorted(rows, key=by_position)], (start,), end)

    def _filtered_charges(self, scope, query, now):
        charges = None
        if name := query.get("customer"):
            made = (row for rows in self._tagged(scope, "charge", [None]) for row in rows)
            if not (charges := [charge for charge in made if charge.customer_id == name]):
                message = f"No such customer: '{name}'"
                raise RefusedError(400, message, code="resource_missing", param="customer")
        if name := query.get("payment_intent"):
            charges = self._find(scope, "payment_intent", name, now, "payment_intent").charges
        if name := query.get("charge"):
            charge = self._find(scope, "charge", name, now, "charge")
            charges = [charge] if charges is None or charge in charges else []
        return charges

    def _search(self, scope, kind, query, now):
        if not self.search_offered:
            raise RefusedError(400, "search feature unavailable for merchant")
        clauses, join = query.search()
        indexed = now - self.search_lag
        end = min(_until(indexed), _page_position(query.get("page")))
        for row in newest_first(self._tagged(scope, kind, clauses), (-math.inf,), end):
            tags = metadata_tags(row.metadata_at(indexed))
            if join(clause in tags for clause in clauses):
                yield row

    def _render(self, row, now):
        if row.kind == "charge":
            body = shapes.charge_json(row, now, self.failed_refunds_count)
        elif row.kind == "payment_intent":
            body = shapes.intent_json(row, now)
        elif row.kind in {"subscription", "invoice"}:
            body = row.json(now)
        elif row.kind == "event":
            body = shapes.event_json(row, connected=row.scope.account != self.account)
        else:
            body = shapes.reversal_json(row, row.status_at(now))
        return body

    def _expanded(self, row, expand, render):
        body = dict(render(row))
        for name, deeper in expand.items():
            if name == "balance_transaction":
                body[name] = shapes.balance_transaction_json(row)
            elif body[name]:
                body[name] = self._expanded(self._objects[body[name]], deeper, render)
        return body | self.overrides.get(row.id, {})


def _page_token(row):
    return base64.urlsafe_b64encode("{}:{}".format(*row.position).encode()).decode()


def _page_position(token):
    if token is None:
        return (math.inf,)
    try:
        seconds, serial = base64.urlsafe_b64decode(token).split(b":")
        return float(seconds), int(serial)
    except ValueError:
        raise RefusedError(400, f"Invalid page: {token}", param="page") from None
