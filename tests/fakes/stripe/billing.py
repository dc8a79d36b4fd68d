"""Subscriptions and invoices. Nothing renews by itself: a test adds the invoices that it wants."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from .records import Record, Scope, make_id
from .shapes import ADDRESS, EMAIL, NAME

PERIOD = timedelta(days=30)
_LINES_SHOWN = 10
_LIVE = {
    "status": "active",
    "cancel_at_period_end": False,
    "cancel_at": None,
    "canceled_at": None,
    "ended_at": None,
    "cancellation_details": {"comment": None, "feedback": None, "reason": None},
}


def _seconds(time):
    return time and int(time.timestamp())


def _requested(at, reason="cancellation_requested"):
    details = {"comment": "Secret complaint", "feedback": "other", "reason": reason}
    return _LIVE | {"canceled_at": _seconds(at), "cancellation_details": details}


@dataclass(slots=True, eq=False)
class Subscription(Record):
    kind = "subscription"
    customer: str
    period: timedelta
    history: list = field(default_factory=list)  # each change's time, and the fields after it

    def period_end(self, time):
        return self.at + ((time - self.at) // self.period + 1) * self.period

    def fields_at(self, now):
        return next((fields for at, fields in reversed(self.history) if at <= now), _LIVE)

    def has_status(self, status, now):
        actual = self.fields_at(now)["status"]
        return status in ("all", actual) if status else actual != "canceled"

    def json(self, now, fields=None):
        fields = fields or self.fields_at(now)
        ended = fields["ended_at"] and datetime.fromtimestamp(fields["ended_at"] - 1, now.tzinfo)
        end = self.period_end(ended or now)
        item = {
            "id": make_id("si", self.id),
            "object": "subscription_item",
            "current_period_start": _seconds(end - self.period),
            "current_period_end": _seconds(end),
        }
        return fields | {
            "id": self.id,
            "object": "subscription",
            "created": _seconds(self.at),
            "customer": self.customer,
            "items": {"object": "list", "data": [item], "has_more": False},
            "livemode": self.scope.livemode,
            "metadata": {"contact": EMAIL},
            "schedule": None,
        }

    def event_data(self, event):
        fields, before = event.change[1], self.fields_at(event.at - timedelta(microseconds=1))
        data = {"object": self.json(event.at, fields)}
        if event.type.endswith(".updated"):
            data["previous_attributes"] = {k: v for k, v in before.items() if fields[k] != v}
        return data


@dataclass(slots=True, eq=False)
class Invoice(Record):
    kind = "invoice"
    subscription: Subscription
    lines: list  # each line's amount, the end of its period and, for a proration, its start
    paid_at: datetime

    def status_at(self, now):
        return "paid" if self.paid_at <= now else "open"

    def has_status(self, status, now):
        return status in (None, self.status_at(now))

    def _line(self, amount, end, start=None):
        period = {"start": _seconds(start or end - self.subscription.period), "end": _seconds(end)}
        return {"object": "line_item", "amount": amount, "period": period}

    def json(self, now):
        is_paid, total = self.status_at(now) == "paid", sum(line[0] for line in self.lines)
        lines = [self._line(*line) for line in self.lines]
        return {
            "id": self.id,
            "object": "invoice",
            "created": _seconds(self.at),
            "amount_due": max(total, 0),
            "amount_paid": max(total, 0) if is_paid else 0,
            "currency": "usd",
            "customer": self.subscription.customer,
            "customer_address": ADDRESS,
            "customer_email": EMAIL,
            "customer_name": NAME,
            "lines": {"data": lines[:_LINES_SHOWN], "has_more": len(lines) > _LINES_SHOWN},
            "parent": {"subscription_details": {"subscription": self.subscription.id}},
            "status": self.status_at(now),
            "status_transitions": {"paid_at": _seconds(self.paid_at) if is_paid else None},
        }


class Billing:
    """The ledger's builders for subscriptions. Make each one's changes in order of time."""

    def subscribe(self, at, period=PERIOD, livemode=True):
        scope, customer = Scope(self.account, livemode), make_id("cus", len(self._objects))
        subscription = self._add(Subscription, "sub", scope, at, customer, period)
        self.invoice(subscription, at)
        return subscription

    def cancel_now(self, subscription, at, reason="cancellation_requested"):
        ended = {"status": "canceled", "ended_at": _seconds(at)}
        self._change(subscription, at, _requested(at, reason) | ended)

    def cancel_later(self, subscription, at, cancel_at=None):
        """With `cancel_at_period_end`, or else with a `cancel_at`, which leaves that flag off."""
        end = cancel_at or subscription.period_end(at)
        fields = _requested(at) | {
            "cancel_at_period_end": not cancel_at,
            "cancel_at": _seconds(end),
        }
        self._change(subscription, at, fields)
        self._change(subscription, end, fields | {"status": "canceled", "ended_at": _seconds(end)})

    def resume(self, subscription, at):
        self._change(subscription, at, _LIVE)

    def invoice(self, subscription, at, lines=None, paid_after=timedelta(hours=1)):
        """By default it is for the period that starts at `at`. It is paid `paid_after` later."""
        lines = lines or [(2000, subscription.period_end(at))]
        paid_at = at + paid_after
        invoice = self._add(Invoice, "in", subscription.scope, at, subscription, lines, paid_at)
        self._file(invoice, [subscription.id])
        return invoice

    def _change(self, subscription, at, fields):
        """A change replaces an end that is still to come."""
        if subscription.fields_at(at)["status"] == "canceled":
            raise ValueError(f"{subscription.id} is canceled, and cannot be changed")
        subscription.history = [change for change in subscription.history if change[0] <= at]
        deleted = self._index[subscription.scope, "event", "customer.subscription.deleted"]
        for event in [event for event in deleted if event.subject is subscription]:
            deleted.remove(event)
        subscription.history.append((at, fields))
        name = "deleted" if fields["status"] == "canceled" else "updated"
        self._announce(f"customer.subscription.{name}", subscription, (at, fields))
