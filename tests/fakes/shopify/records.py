"""What a shop holds. Every record is dated, so that it can be read as of any moment."""

from decimal import ROUND_HALF_UP, Decimal
from operator import attrgetter, itemgetter

_DECIMALS = dict.fromkeys(("CLP", "ISK", "JPY", "KRW", "UGX", "VND"), 0)
_DECIMALS |= dict.fromkeys(("BHD", "JOD", "KWD", "OMR", "TND"), 3)


def until(records, now):
    return sorted((record for record in records if record.at <= now), key=attrgetter("at"))


def settled(transactions, now, *kinds):
    done = [t for t in until(transactions, now) if t.kind in kinds and t.status(now) == "SUCCESS"]
    return sum((t.amount for t in done), Decimal(0))


class Record:
    def __init__(self, typename, number, at, **fields):
        self.typename, self.id, self.at = typename, str(number), at
        self.gid = f"gid://shopify/{typename}/{number}"
        self.statuses = []
        vars(self).update(fields)

    def __repr__(self):
        return self.gid

    def status(self, now):
        past = [change for change in reversed(self.statuses) if change[0] <= now]
        return max(past, key=itemgetter(0))[1]


class Customer(Record):
    def updated_at(self, now):
        times = [*(order.at for order in self.orders), *(at for at, _ in self.edits)]
        return max((at for at in times if at <= now), default=None)


def edited(record, name, usual, now):
    """A field of an order or a customer, as its last edit left it."""
    edits = sorted(record.edits, key=itemgetter(0))
    return [usual, *(fields[name] for at, fields in edits if at <= now and name in fields)][-1]


class Order(Record):
    def __init__(self, typename, number, at, **fields):
        super().__init__(typename, number, at, **fields)
        self.order = self
        self.test, self.note, self.tags = False, None, []
        self.payment = self.cancellation = None
        self.transactions, self.refunds, self.fulfillments = [], [], []
        self.disputes, self.events, self.edits = [], [], []
        self.deleted = None

    def in_shop_money(self, amount):
        converted = amount * self.shop_total / self.total if self.total else amount
        unit = Decimal(10) ** -_DECIMALS.get(self.shop_currency, 2)
        return converted.quantize(unit, ROUND_HALF_UP)

    def updated_at(self, now, by_events=True):
        times = [self.at, *(at for at, _ in self.edits), *(e.at for e in self.events if by_events)]
        return max(at for at in times if at <= now)

    def exists(self, now):
        return self.at <= now and not (self.deleted and self.deleted <= now)

    def cancelled(self, now):
        return self.cancellation is not None and self.cancellation.at <= now

    def closed(self, now):
        # By default a shop archives an order once it is paid and fulfilled.
        return self.cancelled(now) or (
            self.fulfillment_status(now) == "FULFILLED" and self._paid(now) >= self.total
        )

    def fulfillment_status(self, now):
        statuses = {fulfillment.status(now) for fulfillment in until(self.fulfillments, now)}
        if "SUCCESS" in statuses:
            return "FULFILLED"
        return "PENDING_FULFILLMENT" if statuses & {"OPEN", "PENDING"} else "UNFULFILLED"

    def financial_status(self, now):
        paid = self._paid(now)
        if refunded := settled(self.transactions, now, "REFUND"):
            return "REFUNDED" if refunded >= paid else "PARTIALLY_REFUNDED"
        if paid >= self.total:
            return "PAID"
        if paid:
            return "PARTIALLY_PAID"
        if settled(self.transactions, now, "VOID"):
            return "VOIDED"
        return "AUTHORIZED" if settled(self.transactions, now, "AUTHORIZATION") else "PENDING"

    def _paid(self, now):
        return settled(self.transactions, now, "SALE", "CAPTURE")
