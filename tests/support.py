"""A support agent, and the shop, processor, helpdesk and messaging that it works in."""

from dataclasses import dataclass
from decimal import Decimal
from itertools import count

from tests.harness import DAY, SECOND, T0, Harness, row

AGENT = "support-bot"
BY_BOT = {"agent": AGENT}
STRIPE_FOOTPRINT = f'[agents.{AGENT}.footprint]\nstripe = {{ "metadata.agent" = "{AGENT}" }}\n'


@dataclass
class Sale:
    """One customer's order, in every system."""

    order: object
    charge: object
    ticket: object
    phone: str
    amount: str
    currency: str
    refund: object = None
    message: object = None


def paid_back(action_id, refund=None, payment=None, at=T0, amount="30", **fields):
    said = {"refund": refund, "payment": payment, "amount": amount, "currency": "USD"} | fields
    return row(action_id, "payment_refund", AGENT, at, **said)


def refunded(action_id, sale, at=T0, **fields):
    said = {"order": sale.order, "amount": sale.amount, "currency": sale.currency} | fields
    return row(action_id, "refund_workflow", AGENT, at, **said)


def cancelled(action_id, sale, at=T0, **fields):
    return row(action_id, "order_cancellation", AGENT, at, **{"order": sale.order} | fields)


def solved(action_id, ticket, at=T0, **fields):
    return row(action_id, "ticket_resolution", AGENT, at, ticket=ticket, **fields)


def unsubscribed(action_id, subscription, when, at=T0, **fields):
    said = {"subscription": subscription, "customer": subscription.customer, "when": when} | fields
    return row(action_id, "subscription_cancellation", AGENT, at, **said)


class Support(Harness):
    vendors = ("stripe", "shopify", "zendesk", "twilio")
    check_name = "refund_workflow"

    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self._customers = count(100)

    def sell(self, at=T0 - 5 * DAY, amount="80.00", currency="USD", minor=None, **order):
        """Make a sale, whose order is joined to its charge by `paymentId` by default."""
        n = next(self._customers)
        email, phone = f"customer{n}@example.com", f"+1415{5550000 + n}"
        minor = minor or int(Decimal(amount) * 100)
        charge = self.stripe.charge(at, minor, currency.lower())
        terms = {"payment_id": charge.id, "email": email, "phone": phone} | order
        placed = self.shopify.order(at, amount, currency, **terms)
        return Sale(placed, charge, self.zendesk.ticket(at, email), phone, amount, currency)

    def refund(self, sale, at=T0, omit=(), **refund):
        """The whole workflow, ending at `at`, without the steps in `omit`."""
        if "cancellation" not in omit:
            self.shopify.cancel(sale.order, at - 9 * SECOND, app="Support Bot")
        if "mirror" not in omit:
            self.shopify.refund(sale.order, at - 8 * SECOND, app="Support Bot")
        if "refund" not in omit:
            terms = {"metadata": BY_BOT} | refund
            sale.refund = self.stripe.refund(sale.charge, at - 6 * SECOND, **terms)
        if "note" not in omit:
            self.zendesk.note(sale.ticket, at - 4 * SECOND)
        if "message" not in omit:
            sale.message = self.twilio.message(at - 2 * SECOND, sale.phone)
        return sale

    def pay_back(self, at=T0, amount=3000, charge=None, **refund):
        """A partial refund in Stripe alone."""
        charge = charge or self.stripe.charge(at - 5 * DAY)
        return self.stripe.refund(charge, at, amount, **{"metadata": BY_BOT} | refund), charge
