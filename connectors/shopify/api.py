"""Shopify's reads, kept within its cost limits. It throttles and denies with HTTP 200."""

import time
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any, TypeVar

import shopify

from auditor.connectors.base.quoting import quoted
from auditor.connectors.base.replies import Nodes
from auditor.connectors.shopify import ShopifyOptions, queries
from auditor.connectors.shopify.batches import Batches, BlockedError, Failures, TooCostlyError
from auditor.connectors.shopify.replies import (
    Agreement,
    DisputeDetails,
    Envelope,
    Error,
    Listed,
    Nested,
    Node,
    NodeWithOrder,
    OfShop,
    OrderReply,
    Orders,
    OrdersById,
    Scopes,
    UpdatedOrder,
)
from auditor.connectors.transport.http import Http, paged
from auditor.connectors.transport.signing import client_secret_method, fixed
from auditor.connectors.transport.stack import MAX_RETRY_WAIT, Signer
from auditor.connectors.vendor import AuthMethods, ConnectorContext
from auditor.model.errors import ReadError
from auditor.model.time import iso

T = TypeVar("T")
N = TypeVar("N", bound=Node)
_MAX_IDS, _MAX_NAMES, FIRST_BATCH = 250, 50, 25
_CONTACTS = {"email", "phone", "shippingAddress", "billingAddress", "customer"}


class DeniedError(BlockedError):
    pass


def _signer(options: ShopifyOptions, context: ConnectorContext) -> Signer:
    def headers(token: str) -> dict[str, str]:
        return {"X-Shopify-Access-Token": token}

    client = f"{options.client_id_env} and {options.client_secret_env}"
    tokens = client_secret_method(
        context.wire,
        context.wire.origin.copy_with(path="/admin/oauth/access_token"),
        f"the app must be installed in this shop, and {client} must be that app's",
        headers=headers,
        advice_by_code={
            "shop_not_permitted": "the app does not belong to the shop's own organisation; for"
            f" an app of another organisation, set {options.access_token_env} in place of {client}"
        },
    )
    methods: AuthMethods = {
        ("client_id_env", "client_secret_env"): tokens,
        ("access_token_env",): lambda token: fixed(headers(token)),
    }
    return context.sign_in(options, methods)


class Api:
    def __init__(self, options: ShopifyOptions, context: ConnectorContext) -> None:
        field, _, attribute = options.payment_field.partition(".")
        advice = {
            401: f"if {options.access_token_env} has expired, set {options.client_id_env} and"
            f" {options.client_secret_env}, so that tokens are renewed",
            402: "the shop is frozen until its bill is paid",
            403: "the app needs the scope read_orders",
            404: "check shop and api_version",
        }
        signer = _signer(options, context)
        self._http = Http(context.wire, signer, advice, validation_context=attribute)
        session = shopify.Session(options.shop, options.api_version)
        self._path = f"{session.api_version.api_path('')}/graphql.json"
        codes, actors = field == "authorizationCode", "app" in context.footprint_fields
        self._directives = {"attributes": bool(attribute), "codes": codes, "actors": actors}
        self._by_id_query, self._by_name_query = queries.by_id(codes), queries.by_name(codes)
        self._retries, self._replaying = options.retries, context.replaying
        self.by_id = Batches(FIRST_BATCH, _MAX_IDS)
        self.by_name = Batches(FIRST_BATCH, _MAX_NAMES)
        self._cost = 0.0  # of the last query
        self._ready = 0.0  # the monotonic time at which another query of that cost may be sent
        self.denied: set[str] = set()  # the fields of contacts that the app may not see
        self.shop: str | None = None  # its domain, once a reply has given it

    @cached_property
    def scopes(self) -> list[str]:
        scopes = self.query(queries.SCOPES, {}, Scopes).current_app_installation.access_scopes
        return [scope.handle for scope in scopes]

    @property
    def sees_all_orders(self) -> bool:
        """Without this scope, an order older than 60 days looks like one that never existed."""
        return "read_all_orders" in self.scopes

    @property
    def sees_disputes(self) -> bool:
        return any(scope.endswith("_shopify_payments_disputes") for scope in self.scopes)

    def orders_by_id(self, ids: Iterable[str]) -> Iterator[list[OrderReply]]:
        """Orders that cannot be read are noted in `by_id.failed`."""

        def read(batch: list[str]) -> tuple[list[OrderReply], float]:
            variables = {"ids": _gids("Order", batch), **self._directives}
            found, cost = self.query(self._by_id_query, variables, OrdersById), self._cost
            return [self._with_nested_lists(order) for order in _present(found, batch)], cost

        return self.by_id.read(ids, read)

    def orders_by_name(self, names: Iterable[str]) -> Iterator[list[OrderReply]]:
        """Orders that cannot be read are noted in `by_name.failed`."""

        def read(batch: list[str]) -> tuple[list[OrderReply], float]:
            terms = " OR ".join(f"name:{quoted(name)}" for name in batch)
            variables = {"query": terms, "first": len(batch), **self._directives}
            pages = list(self._orders(self._by_name_query, variables, Orders[OrderReply]))
            cost = self._cost
            return [self._with_nested_lists(order) for page in pages for order in page], cost

        return self.by_name.read(names, read)

    def _with_nested_lists(self, order: OrderReply) -> OrderReply:
        """Fetch the rest of each nested list that the order's query may have cut short."""
        if order.agreements and len(order.agreements.nodes) >= queries.FIRST_AGREEMENTS:
            order.agreements.nodes = self._nested(queries.AGREEMENTS, order, Agreement)
        listed = {transaction.id for transaction in order.transactions}
        for refund in order.refunds:
            if parts := refund.transactions:
                if len(parts.nodes) >= queries.FIRST_PARTS:
                    parts.nodes = self._nested(queries.PARTS, refund, Node)
                if any(part.id not in listed for part in parts.nodes):
                    raise ReadError(f"it left out a transaction of the order {order.name}")
        return order

    def _nested(self, query: str, owner: Node, item: type[T]) -> list[T]:
        def fetch(after: str | None) -> tuple[list[T], str | None]:
            model = Nested[item]  # type: ignore[valid-type]
            return self.query(query, {"id": owner.id, "after": after}, model).owner.listed.page()

        return [node for page in paged(fetch, "an order's details") for node in page]

    def changed_since(self, start: datetime) -> Iterator[list[UpdatedOrder]]:
        variables = {"query": f"updated_at:>='{iso(start)}'"}
        return self._orders(queries.UPDATED, variables, Orders[UpdatedOrder])

    def listed(self, query: str, terms: str, item: type[T]) -> Iterator[list[T]]:
        def fetch(after: str | None) -> tuple[list[T], str | None]:
            model = Listed[item]  # type: ignore[valid-type]
            return self.query(query, {"query": terms, "after": after}, model).listed.page()

        return paged(fetch, "changes")

    def parent_orders(self, kind: str, ids: Iterable[str]) -> tuple[dict[str, str], Failures]:
        """Return two maps by refund or transaction id: its order, and why it could not be read."""
        found, failed = self._nodes(queries.PARENT_ORDERS, kind, ids, NodeWithOrder)
        orders = {id: node.order or node.paid for id, node in found.items()}
        return {id: order.number for id, order in orders.items() if order}, failed

    def disputes(self, ids: Iterable[str]) -> tuple[dict[str, DisputeDetails], Failures]:
        """Return two maps by id: the dispute, and why it could not be read."""
        return self._nodes(queries.DISPUTES, "ShopifyPaymentsDispute", ids, DisputeDetails)

    def _nodes(
        self, query: str, kind: str, ids: Iterable[str], item: type[N]
    ) -> tuple[dict[str, N], Failures]:
        def read(batch: list[str]) -> tuple[list[N], float]:
            model = Nodes[item | None]  # type: ignore[valid-type]
            found = self.query(query, {"ids": _gids(kind, batch)}, model)
            return _present(found, batch), self._cost

        batches = Batches(_MAX_IDS, _MAX_IDS)
        nodes = {node.number: node for page in batches.read(ids, read) for node in page}
        return nodes, batches.failed

    def _orders(
        self, query: str, variables: dict[str, Any], model: type[Orders[T]]
    ) -> Iterator[list[T]]:
        def fetch(after: str | None) -> tuple[list[T], str | None]:
            return self.query(query, {**variables, "after": after}, model).orders.page()

        return paged(fetch, "orders")

    def query(self, query: str, variables: dict[str, Any], model: type[T]) -> T:
        body = {"query": query, "variables": variables}
        for _ in range(1 + self._retries):
            if not self._replaying:
                time.sleep(min(MAX_RETRY_WAIT, max(0, self._ready - time.monotonic())))
            reply = self._http.post(self._path, body, Envelope[model])  # type: ignore[valid-type]
            throttled = any(error.code == "THROTTLED" for error in reply.errors)
            self._pace(reply, throttled)
            if not throttled:
                for error in reply.errors:
                    self._raise_unless_optional(error, reply.data is not None)
                if reply.data is None:
                    raise ReadError("its reply had no data")
                if isinstance(reply.data, OfShop) and reply.data.shop:
                    self.shop = reply.data.shop.myshopify_domain
                return reply.data
        advice = "try later, or give the auditor an app of its own"
        raise BlockedError(f"it is throttling requests; {advice}")

    def _pace(self, reply: Envelope[Any], throttled: bool) -> None:
        """Delay the next query until the rate-limit bucket can pay for one of the same cost."""
        cost = reply.extensions and reply.extensions.cost
        self._cost = cost.requested_query_cost if cost else 0
        pause = 1.0 if throttled else 0.0
        if cost and (bucket := cost.throttle_status) and bucket.restore_rate > 0:
            pause = (self._cost - bucket.currently_available) / bucket.restore_rate
        self._ready = time.monotonic() + pause

    def _raise_unless_optional(self, error: Error, has_data: bool) -> None:
        """The only error that is tolerated is denied access to the customer's contacts."""
        fields = _CONTACTS.intersection(map(str, error.path or ()))
        if error.code == "ACCESS_DENIED" and fields and has_data:
            self.denied |= fields
        elif error.code == "ACCESS_DENIED":
            needs = error.extensions and error.extensions.required_access
            needs = needs or "read_orders, and approval for protected customer data"
            raise DeniedError(f"it denied access; the app needs {needs.rstrip('.')}")
        else:
            kind = TooCostlyError if error.code == "MAX_COST_EXCEEDED" else ReadError
            raise kind(f"it answered with an error ({error.code or 'no code'})")


def _gids(kind: str, ids: Sequence[str]) -> list[str]:
    return [f"gid://shopify/{kind}/{number}" for number in ids]


def _present(found: Nodes[T | None], asked: Sequence[str]) -> list[T]:
    if len(found.nodes) != len(asked):
        raise ReadError("its reply left out some of what was asked for")
    return [node for node in found.nodes if node is not None]
