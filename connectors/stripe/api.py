"""Stripe's reads: its SDK builds and signs them, and the shared stack sends them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from threading import local
from typing import Any

import httpx
import stripe

from auditor.connectors.base.quoting import quoted
from auditor.connectors.stripe import StripeOptions
from auditor.connectors.stripe.replies import (
    AccountReply,
    ChargeReply,
    DisputeReply,
    IntentReply,
    Item,
    Listing,
    RefundReply,
    RefundWithBalance,
    Refusal,
)
from auditor.connectors.transport.http import Http, RefusedError, Reply, paged
from auditor.connectors.transport.signing import fixed
from auditor.connectors.vendor import ConnectorContext
from auditor.model.errors import ReadError
from auditor.model.values import Unknown

API_VERSION = "2026-12-16.endive"  # Each release of the SDK would otherwise ask for its own.
MAX_SEARCH_CLAUSES = 10
WITH_CHARGE = {"expand": ["data.charge"]}


def is_payment_id(text: str) -> bool:
    return bool(re.fullmatch(r"(ch|py|pi)_\w{1,250}", text, re.ASCII))


class MissingError(ReadError):
    """The key's account has no such object, in either mode."""


class _Relay(stripe.HTTPClient):
    """Gives the SDK an empty reply, because the SDK would parse the real one a second time."""

    name = "auditor"

    def __init__(self) -> None:
        super().__init__()
        self.call = local()

    def request(
        self, method: str, url: str, headers: Mapping[str, str] | None, *_: Any, **__: Any
    ) -> tuple[str, int, Mapping[str, str]]:
        http = replace(self.call.http, sign=fixed(headers or {}))
        self.call.reply = http.send(httpx.Request(method, url), self.call.model)
        return "{}", 200, {}


class Api:
    def __init__(
        self, options: StripeOptions, context: ConnectorContext, metadata: frozenset[str]
    ) -> None:
        [key] = context.secrets(options.api_key_env) or [""]
        if not re.fullmatch(r"\S+", key):
            raise ReadError(f"it has no credentials; set {options.api_key_env}")
        denied = "the key needs Read on Charges and on Disputes"
        advice = {
            401: f"check {options.api_key_env}",
            403: f"{denied}, in {options.account}" if options.account else denied,
        }
        self._variable, self._order_key = options.api_key_env, options.order_metadata
        self._account, self.test_mode = options.account, key[2:].startswith("_test_")
        self._http, self._relay = Http(context.wire, fixed({}), advice, Refusal, metadata), _Relay()
        stripe.enable_telemetry = False
        url = options.base_url
        self._sdk = stripe.StripeClient(
            key,
            stripe_account=options.account,
            stripe_version=API_VERSION,
            base_addresses={"api": url, "connect": url, "files": url, "meter_events": url},
            http_client=self._relay,
        )

    def needing(self, permissions: str) -> "Api":
        """A copy whose refusals name other permissions."""
        other = copy(self)
        advice = {**self._http.advice, 403: f"the key needs Read on {permissions}"}
        other._http = replace(self._http, advice=advice)
        return other

    def wrong_account(self, lacks: str) -> Unknown:
        return Unknown(
            f"its account {lacks}; check that {self._variable} is for the agent's account and mode,"
            " or set account",
            "failed",
        )

    def account(self) -> str | None:
        """Return the key's account and mode. Stripe names the account even in a denial."""
        http = replace(self._http, error_model=AccountReply, validation_context=self.test_mode)
        try:
            reply = self._send(http, "/v1/account", {}, AccountReply)
        except RefusedError as refused:
            reply = refused.detail
        except ReadError:
            return None
        if not reply or not reply.account:
            return None
        account = self._account or reply.account  # a refusal may name the platform instead
        return f"{account} in test mode" if reply.test_mode else account

    def page(
        self, kind: str, params: Mapping[str, Any], item: type[Item], after: str | None = None
    ) -> Listing[Item]:
        """Stripe lists the newest item first."""
        params = {"limit": 100, **params, "starting_after": after}
        return self._get(f"/v1/{kind}", params, Listing[item])  # type: ignore[valid-type]

    def pages(self, kind: str, params: Mapping[str, Any], item: type[Item]) -> Iterator[list[Item]]:
        def fetch(after: str | None) -> tuple[list[Item], str | None]:
            page = self.page(kind, params, item, after)
            last_id = page.data[-1].id if page.data else ""
            return page.all_items(), last_id if page.has_more else None

        return paged(fetch, kind)

    def is_empty(self) -> bool:
        return not self.page("charges", {"limit": 1}, ChargeReply).data

    def refund(self, refund_id: str) -> Iterator[list[RefundReply]]:
        if not re.fullmatch(r"(re|pyr)_\w{1,250}", refund_id, re.ASCII):
            raise MissingError
        yield [self._get(f"/v1/refunds/{refund_id}", {"expand": ["charge"]}, RefundReply)]

    def subscription(self, id: str, item: type[Item]) -> Iterator[list[Item]]:
        if not re.fullmatch(r"sub_\w{1,250}", id, re.ASCII):
            raise MissingError
        yield [self._get(f"/v1/subscriptions/{id}", {}, item)]

    def refunds_of(self, payment: str) -> Iterator[list[RefundReply]]:
        return self._list_for_payment(payment, "refunds", WITH_CHARGE, RefundReply)

    def refunds_with_balance(self, filters: Mapping[str, Any]) -> Iterator[list[RefundWithBalance]]:
        """This needs the permission Read on Balance."""
        params = {**filters, "expand": ["data.balance_transaction"]}
        return self.pages("refunds", params, RefundWithBalance)

    def disputes_of(self, payment: str) -> Iterator[list[DisputeReply]]:
        return self._list_for_payment(payment, "disputes", {}, DisputeReply)

    def charges_of(self, payment: str) -> Iterator[list[ChargeReply]]:
        if payment.startswith("pi_"):
            yield from self._list_for_payment(payment, "charges", {}, ChargeReply)
        else:
            yield [self._get(f"/v1/charges/{payment}", {}, ChargeReply)]

    def charges_for(self, orders: Sequence[str]) -> Iterator[list[ChargeReply]]:
        return self._search("charges", orders, ChargeReply)

    def intents_for(self, orders: Sequence[str]) -> Iterator[list[IntentReply]]:
        return self._search("payment_intents", orders, IntentReply)

    def _list_for_payment(
        self, payment: str, kind: str, params: Mapping[str, Any], item: type[Item]
    ) -> Iterator[list[Item]]:
        if not is_payment_id(payment):
            raise MissingError
        key = "payment_intent" if payment.startswith("pi_") else "charge"
        yield from self.pages(kind, {key: payment, **params}, item)

    def _search(self, kind: str, orders: Sequence[str], item: type[Item]) -> Iterator[list[Item]]:
        field = f"metadata[{quoted(self._order_key)}]"
        params = {"query": " OR ".join(f"{field}:{quoted(o)}" for o in orders), "limit": 100}

        def fetch(cursor: str | None) -> tuple[list[Item], str | None]:
            model = Listing[item]  # type: ignore[valid-type]
            page = self._get(f"/v1/{kind}/search", {**params, "page": cursor}, model)
            return page.all_items(), (page.next_page or "") if page.has_more else None

        return paged(fetch, kind)

    def _send(self, http: Http, path: str, params: Mapping[str, Any], model: type[Reply]) -> Reply:
        self._relay.call.http, self._relay.call.model = http, model
        self._sdk.raw_request("get", path, **params)
        reply: Reply = self._relay.call.reply
        return reply

    def _get(self, path: str, params: Mapping[str, Any], model: type[Reply]) -> Reply:
        try:
            return self._send(self._http, path, params, model)
        except RefusedError as refused:
            if not refused.detail or refused.detail.error.code != "resource_missing":
                raise
            if hint := refused.detail.error.message:
                mode = "live" if "live" in hint else "test"
                raise ReadError(
                    f"a record asked for is in {mode} mode and the key is not; if the agent works"
                    f" there, set {self._variable} to a {mode} key"
                ) from None
            raise MissingError("it has no such record") from None
