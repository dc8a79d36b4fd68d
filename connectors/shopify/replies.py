"""The parts of Shopify's replies that we use. Contacts become digests as they are parsed."""

from datetime import UTC, datetime
from decimal import Decimal
from typing import Annotated, Any, Generic, Self, TypeVar

from pydantic import AfterValidator, AwareDatetime, Field, ValidationInfo, model_validator

from auditor.connectors.base.pseudonyms import EmailDigest, PhoneDigest, phone_digest
from auditor.connectors.base.replies import CamelModel, Connection, Nodes

T = TypeVar("T")
Time = Annotated[
    AwareDatetime, Field(gt=datetime(1900, 1, 1, tzinfo=UTC), lt=datetime(3000, 1, 1, tzinfo=UTC))
]


def _number(gid: str) -> str:
    return gid.rpartition("/")[2]


class Node(CamelModel):
    id: str

    @property
    def number(self) -> str:
        return _number(self.id)


class Amount(CamelModel):
    amount: Decimal
    currency_code: str


class Amounts(CamelModel):
    shop_money: Amount
    presentment_money: Amount


class Transaction(Node):
    kind: str
    status: str
    gateway: str | None = None
    manual_payment_gateway: bool | None = None
    payment_id: str | None = None
    authorization_code: str | None = None
    created_at: Time
    parent_transaction: Node | None = None
    amount_set: Amounts


class RefundReply(Node):
    created_at: Time | None = None
    transactions: Nodes[Node] | None = None


class Fulfillment(Node):
    created_at: Time
    status: str
    requires_shipping: bool = True


class DisputeSummary(Node):
    status: str
    initiated_as: str


class Address(CamelModel):
    phone: str | None = None
    country_code_v2: str | None = None

    @model_validator(mode="after")
    def _digest(self) -> Self:
        self.phone, self.country_code_v2 = phone_digest(self.phone, self.country_code_v2), None
        return self


class Contact(CamelModel):
    email_address: EmailDigest = None
    phone_number: PhoneDigest = None


class Customer(CamelModel):
    default_email_address: Contact | None = None
    default_phone_number: Contact | None = None


class Attribute(CamelModel):
    key: str
    value: str | None = None


def _only_used_attribute(attributes: list[Attribute], info: ValidationInfo) -> list[Attribute]:
    return [attribute for attribute in attributes if attribute.key == info.context]


class Event(CamelModel):
    action: str
    created_at: Time | None = None
    app_title: str | None = None
    attribute_to_user: bool = False


class App(CamelModel):
    title: str


class Agreement(CamelModel):
    app: App | None = None
    refund: Node | None = None


class UpdatedOrder(Node):
    cancelled_at: Time | None
    refunds: list[RefundReply]


class OrderReply(UpdatedOrder):
    name: str
    created_at: Time
    display_financial_status: str | None = None
    email: EmailDigest = None
    phone: PhoneDigest = None
    shipping_address: Address | None = None
    billing_address: Address | None = None
    customer: Customer | None = None
    custom_attributes: Annotated[list[Attribute], AfterValidator(_only_used_attribute)] = []
    disputes: list[DisputeSummary]
    fulfillments: list[Fulfillment]
    transactions: list[Transaction]
    paid: Nodes[Event] | None = None
    events: Nodes[Event] | None = None
    agreements: Nodes[Agreement] | None = None


class NodeWithOrder(Node):
    order: Node | None = None
    paid: Node | None = None


class DisputeDetails(Node):
    initiated_at: Time
    type: str | None = None  # as it is now; an inquiry may have become a chargeback


class Shop(CamelModel):
    myshopify_domain: str


class OfShop(CamelModel):
    """A reply that may say which shop it is from."""

    shop: Shop | None = None


class OrdersById(OfShop, Nodes[OrderReply | None]):
    pass


class Orders(OfShop, Generic[T]):
    orders: Connection[T]


class Listed(CamelModel, Generic[T]):
    listed: Connection[T]


class Nested(CamelModel, Generic[T]):
    owner: Listed[T]


class OrderEvent(CamelModel):
    subject_id: str

    @property
    def order(self) -> str:
        return _number(self.subject_id)


class CustomerOrders(Node):
    orders: Connection[Node]


class Count(CamelModel):
    count: int
    precision: str


class Counts(CamelModel):
    orders: Count
    customers: Count
    events: Count
    ever: Count


class Scope(CamelModel):
    handle: str


class Installation(CamelModel):
    access_scopes: list[Scope]


class Scopes(OfShop):
    current_app_installation: Installation


class Bucket(CamelModel):
    currently_available: float
    restore_rate: float


class Cost(CamelModel):
    requested_query_cost: float
    throttle_status: Bucket | None = None


class Extensions(CamelModel):
    cost: Cost | None = None


class Cause(CamelModel):
    code: str = ""
    required_access: str | None = None


class Error(CamelModel):
    path: list[str | int] | None = None
    extensions: Cause | None = None

    @property
    def code(self) -> str:
        return self.extensions.code if self.extensions else ""


class Envelope(CamelModel, Generic[T]):
    data: T | None = None
    errors: list[Error] = []
    extensions: Extensions | None = None

    @model_validator(mode="wrap")
    @classmethod
    def _errors_first(cls, raw: Any, validate: Any) -> Any:
        """Drop invalid data from a reply that has errors, so that the errors are reported."""
        try:
            return validate(raw)
        except ValueError:
            if isinstance(raw, dict) and raw.get("errors"):
                return validate({**raw, "data": None})
            raise
