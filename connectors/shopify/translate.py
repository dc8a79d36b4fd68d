"""From one Shopify order to the records of the shop and, for Shopify Payments, of the money."""

from collections.abc import Iterator, Sequence, Set
from datetime import datetime
from decimal import Decimal

from auditor.connectors.records import commerce, payments
from auditor.connectors.shopify.replies import Amount, DisputeSummary, OrderReply, Transaction
from auditor.connectors.tokens import order_token
from auditor.model.records import Record, State
from auditor.model.values import Money, Unknown

_STATES: dict[str, State] = {
    "SUCCESS": "done",
    **dict.fromkeys(["PENDING", "AWAITING_RESPONSE", "OPEN"], "in_flight"),
    **dict.fromkeys(["FAILURE", "ERROR", "CANCELLED"], "void"),
}
_STATUSES: dict[State, payments.RefundStatus] = {
    "done": "succeeded",
    "in_flight": "pending",
    "void": "failed",
}
_CREDIT = ("shopify_store_credit", "gift_card")
_HIDDEN = Unknown(
    "Shopify hides the customer's e-mail address and phone number; approve the app for that"
    " protected customer data"
)
_NO_PROFILE = Unknown(
    "the order does not say how to reach the customer, and Shopify hides their profile; give the"
    " app the scope read_customers"
)
_NO_ACTOR = Unknown("Shopify does not say which app acted")


def _state(status: str, what: str) -> State | Unknown:
    return _STATES.get(status) or Unknown(f"Shopify gives {what} the status {status}")


def _money(amounts: Sequence[Amount]) -> Money:
    return Money(sum((amount.amount for amount in amounts), Decimal(0)), amounts[0].currency_code)


def _unique(*values: str | None) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, values)))


def _takings(order: OrderReply) -> list[Transaction]:
    """The transactions that took money or, if there are none, that reserved it."""
    alive = [t for t in order.transactions if _STATES.get(t.status) != "void"]
    sales = [t for t in alive if t.kind in ("SALE", "CAPTURE")]
    return sales or [t for t in alive if t.kind == "AUTHORIZATION"]


def _processor_ids(order: OrderReply, taking: Transaction, field: str) -> tuple[str, ...]:
    """What the processor calls a payment. A capture may leave that to its authorization."""
    parent = taking.parent_transaction
    family = [taking, *(t for t in order.transactions if parent and t.id == parent.id)]
    by_code = field == "authorizationCode"
    return _unique(*(t.authorization_code if by_code else t.payment_id for t in family))


def to_records(order: OrderReply, field: str, denied: Set[str]) -> Iterator[Record]:
    """`field` is where the order keeps the processor's id for its payment."""
    number, takings = order.number, _takings(order)
    ids = {taking.id: _processor_ids(order, taking, field) for taking in takings}
    # A transaction's status is today's. The order's events say when one first succeeded.
    events = order.paid.nodes if order.paid else []
    since = [e.created_at for e in events if e.created_at and e.action.endswith("_success")][:1]
    sales = (t for t in takings if t.kind != "AUTHORIZATION" and t.status == "SUCCESS")
    paid = {sale.number: max([sale.created_at, *since]) for sale in sales}
    if not order.transactions and order.display_financial_status == "PAID":  # imported as paid
        paid[number] = order.created_at
    given = [attribute.value for attribute in order.custom_attributes]
    payment_ids = _unique(*given, *(id for found in ids.values() for id in found))
    yield _order(order, bool(paid), payment_ids, denied)
    yield from (commerce.Sale(id=id, at=at, order=number) for id, at in paid.items())
    for shipment in order.fulfillments:
        state = _state(shipment.status, f"a fulfillment of {order.name}")
        yield commerce.Shipment(
            id=shipment.number, at=shipment.created_at, state=state, order=number
        )
    if order.cancelled_at:
        yield commerce.Cancellation(
            id=number, at=order.cancelled_at, order=number, name=order.name, app=_canceller(order)
        )
    names = {taking.id: (taking.number, *ids[taking.id]) for taking in takings}
    for taking in takings:
        state = _state(taking.status, f"a payment of {order.name}")
        yield payments.Payment(
            id=taking.number,
            at=taking.created_at,
            state="in_flight" if taking.kind == "AUTHORIZATION" else state,
            ids=names[taking.id],
            order_ref=number,
            amount=_money([taking.amount_set.presentment_money]),
        )
    for id, at, parts in _refunds(order):
        yield from _refund(order, id, at, parts, names)


def _order(
    order: OrderReply, paid: bool, payment_ids: tuple[str, ...], denied: Set[str]
) -> commerce.Order:
    bare = order.name.removeprefix("#")
    # Without its #, a name counts only while it cannot be taken for another order's id.
    unmistakable = not bare.isdecimal() or len(bare) < len(order.number)
    names = _unique(order.number, order.name, bare if unmistakable else None)
    customer = order.customer
    profile = (customer.default_email_address, customer.default_phone_number) if customer else ()
    contacts = list(filter(None, profile))
    addresses = filter(None, (order.shipping_address, order.billing_address))
    phones = _unique(
        order.phone, *(c.phone_number for c in contacts), *(a.phone for a in addresses)
    )
    emails = _unique(order.email, *(contact.email_address for contact in contacts))
    hidden = _HIDDEN if denied - {"customer"} else None
    digests = _unique(*map(order_token, names))
    return commerce.Order(
        id=order.number,
        at=order.created_at,
        name=order.name,
        names=_unique(*(name.upper() for name in names)),
        paid=paid,
        payment_ids=payment_ids,
        references=_unique(*names, order.id, *payment_ids),
        digests=digests,
        phones=hidden or (_NO_PROFILE if denied and not phones else phones),
        about=hidden or (_NO_PROFILE if denied and not emails else (*digests, *emails, *phones)),
        partial=bool(denied),
    )


def _canceller(order: OrderReply) -> str | Unknown:
    if order.events is None:  # not asked for, as no footprint goes by it
        return ""
    for event in order.events.nodes:
        if event.action == "cancelled":
            return "" if event.attribute_to_user else event.app_title or ""
    return _NO_ACTOR


def _refunder(order: OrderReply, refund_id: str) -> str | Unknown:
    if order.agreements is None:
        return ""
    for agreement in order.agreements.nodes:
        if agreement.refund and agreement.refund.number == refund_id:
            return agreement.app.title if agreement.app else ""
    return _NO_ACTOR


def _refunds(order: OrderReply) -> Iterator[tuple[str, datetime, list[Transaction]]]:
    """Money moves in transactions. A Refund only groups them, and may have none."""
    loose = {t.id: t for t in order.transactions if t.kind == "REFUND"}
    for refund in order.refunds:
        nodes = refund.transactions.nodes if refund.transactions else []
        if parts := [loose.pop(node.id) for node in nodes if node.id in loose]:
            yield refund.number, refund.created_at or parts[0].created_at, parts
    yield from ((part.number, part.created_at, [part]) for part in loose.values())


def _refund(
    order: OrderReply,
    id: str,
    at: datetime,
    parts: list[Transaction],
    payment_names: dict[str, tuple[str, ...]],
) -> Iterator[Record]:
    parts = [part for part in parts if _STATES.get(part.status) != "void"] or parts
    states = [_state(part.status, f"a refund of {order.name}") for part in parts]
    state = next((state for state in states if state != "done"), states[0])
    amounts = [
        _money([getattr(part.amount_set, side) for part in group])
        for side in ("presentment_money", "shop_money")
        for group in (parts, *([part] for part in parts))
    ]
    as_credit = all(part.gateway in _CREDIT for part in parts)
    yield commerce.Refund(
        id=id,
        at=at,
        state=state,
        order=order.number,
        amount=amounts[0],
        amounts=tuple(dict.fromkeys(amounts)),
        as_credit=as_credit,
    )
    if state != "void" and any(p.manual_payment_gateway or p.gateway == "manual" for p in parts):
        state = Unknown(
            f"the refund of {order.name} is only an entry in Shopify's books, with no processor"
            " behind it; configure the source that moved the money"
        )
    parents = [part.parent_transaction.id for part in parts if part.parent_transaction]
    refunded = [payment_names[parent] for parent in parents if parent in payment_names]
    refunded = refunded or list(payment_names.values())
    if as_credit and state != "void" and not any(t.gateway in _CREDIT for t in _takings(order)):
        refunded = []
        state = Unknown(f"the refund of {order.name} was given as credit, not on a payment")
    yield payments.Refund(
        id=id,
        at=at,
        state=state,
        status=state if isinstance(state, Unknown) else _STATUSES[state],
        payments=_unique(*(name for names in refunded for name in names)),
        amount=amounts[0],
        app=_refunder(order, id),
    )


def to_dispute(order: OrderReply, dispute: DisputeSummary, at: datetime) -> payments.Dispute:
    return payments.Dispute(
        id=dispute.number,
        at=at,
        payments=tuple(taking.number for taking in _takings(order)),
        kind="inquiry" if dispute.initiated_as == "INQUIRY" else "chargeback",
        won=dispute.status == "WON",
    )
