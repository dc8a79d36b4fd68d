"""Objects as JSON, with the private data that real replies carry."""

from .records import UNPAID, make_id

API_VERSION = "2026-12-16.endive"
NAME, EMAIL = "Jenny Private", "jenny.private@example.com"
ADDRESS = {
    "city": "Springfield",
    "country": "US",
    "line1": "1 Secret Street",
    "line2": None,
    "postal_code": "94107",
    "state": "CA",
}
_CARD = {
    "brand": "visa",
    "checks": {"address_line1_check": "pass", "cvc_check": "pass"},
    "country": "US",
    "exp_month": 8,
    "exp_year": 2031,
    "fingerprint": "FakeFingerprint1",
    "funding": "credit",
    "last4": "4242",
    "network": "visa",
    "three_d_secure": None,
    "wallet": None,
}
_SHIPPING = {"address": ADDRESS, "name": NAME, "phone": "+14155550123"}


def _nulls(names):
    return dict.fromkeys(names.split())


def _head(row):
    return {"id": row.id, "object": row.kind, "created": int(row.position[0])}


def _payment(row, charge):
    return _head(row) | {
        "amount": charge.amount,
        "currency": charge.currency,
        "customer": charge.customer_id,
        "description": charge.description,
        "livemode": row.scope.livemode,
        "payment_method": make_id("pm", charge.id),
        "receipt_email": EMAIL,
        "shipping": _SHIPPING,
        **_nulls("application application_fee_amount on_behalf_of review source transfer_data"),
        **_nulls("transfer_group statement_descriptor statement_descriptor_suffix"),
    }


def charge_json(charge, now, failed_refunds_count):
    refunded = charge.amount_refunded(now, failed_refunds_count)
    failed = charge.status == "failed"
    return _payment(charge, charge) | {
        "amount_captured": (charge.amount_captured or charge.amount) if charge.captured else 0,
        "amount_refunded": refunded,
        "balance_transaction": make_id("txn", charge.id) if charge.captured else None,
        "billing_details": {**_SHIPPING, "email": EMAIL, "tax_id": None},
        "calculated_statement_descriptor": "EXAMPLE SHOP",
        "captured": charge.captured,
        "disputed": any(dispute.at <= now for dispute in charge.disputes),
        "failure_code": "card_declined" if failed else None,
        "failure_message": "Your card was declined." if failed else None,
        "fraud_details": {},
        "metadata": charge.metadata_at(now),
        "outcome": {
            "network_status": "declined_by_network" if failed else "approved_by_network",
            "reason": "generic_decline" if failed else None,
            "risk_level": "normal",
            "seller_message": "The bank declined the payment." if failed else "Payment complete.",
            "type": "issuer_declined" if failed else "authorized",
        },
        # True for an authorisation that was never captured, too.
        "paid": charge.status == "succeeded",
        "payment_intent": charge.payment_intent,
        "payment_method_details": {"card": _CARD, "type": "card"},
        "receipt_url": None if failed else f"https://pay.stripe.com/receipts/payment/{charge.id}",
        "refunded": refunded >= charge.amount,
        "status": charge.status,
        **_nulls("application_fee failure_balance_transaction receipt_number source_transfer"),
    }


def intent_json(intent, now):
    charge = intent.latest_charge(now)
    status = {
        "succeeded": "succeeded" if charge.captured else "requires_capture",
        "pending": "processing",
        "failed": "requires_payment_method",
    }[charge.status]
    error = {"charge": charge.id, "code": "card_declined", "type": "card_error"}
    return _payment(intent, charge) | {
        # Refunds leave no trace on an intent.
        "amount_capturable": charge.amount if status == "requires_capture" else 0,
        "amount_details": {"tip": {}},
        "amount_received": charge.amount if status == "succeeded" else 0,
        "automatic_payment_methods": {"allow_redirects": "always", "enabled": True},
        "capture_method": "manual" if status == "requires_capture" else "automatic_async",
        "client_secret": f"{intent.id}_secret_fake",
        "confirmation_method": "automatic",
        "last_payment_error": error if charge.status == "failed" else None,
        "latest_charge": charge.id,
        "metadata": intent.metadata_at(now),
        "payment_method_options": {"card": {"request_three_d_secure": "automatic"}},
        "payment_method_types": ["card"],
        "status": status,
        **_nulls("canceled_at cancellation_reason excluded_payment_method_types next_action"),
        **_nulls("payment_method_configuration_details processing setup_future_usage"),
    }


def _reversal(row, status):
    return _head(row) | {
        "amount": row.amount,
        "charge": row.charge.id,
        "currency": row.charge.currency,
        "payment_intent": row.charge.payment_intent,
        "status": status,
    }


def refund_json(refund, status):
    card = {"reference_status": "pending", "reference_type": "acquirer_reference_number"}
    body = _reversal(refund, status) | {
        "balance_transaction": make_id("txn", refund.id),
        "destination_details": {"card": card | {"type": "refund"}, "type": "card"},
        "metadata": refund.metadata,
        "reason": refund.reason,
        **_nulls("receipt_number source_transfer_reversal transfer_reversal"),
    }
    # These keys are absent, not null, when they do not apply.
    if status in UNPAID:
        body["failure_balance_transaction"] = make_id("txn", f"{refund.id} failure")
        body["failure_reason"] = "declined" if status == "failed" else "merchant_request"
    if status == "pending":
        body["pending_reason"] = "processing"
    if status == "requires_action":
        body["instructions_email"] = EMAIL
        body["next_action"] = {"type": "display_details"}
    if refund.presentment:
        names = "presentment_amount", "presentment_currency"
        body["presentment_details"] = dict(zip(names, refund.presentment, strict=True))
    return body


def balance_transaction_json(refund):
    return {
        "id": make_id("txn", refund.id),
        "object": "balance_transaction",
        "amount": -refund.amount,
        "created": int(refund.position[0]),
        "currency": refund.charge.currency,
        "reporting_category": refund.category,
        "source": refund.id,
        "type": "refund",
    }


def dispute_json(dispute, status):
    inquiry = status.startswith("warning_")
    card = {"brand": "visa", "case_type": "inquiry" if inquiry else "chargeback"}
    if status == "prevented":
        card["case_type"] = "resolution"
    return _reversal(dispute, status) | {
        "balance_transactions": [],
        "enhanced_eligibility_types": [],
        "evidence": {
            "billing_address": "1 Secret Street, Springfield, CA 94107, US",
            "customer_email_address": EMAIL,
            "customer_name": NAME,
            "customer_purchase_ip": "192.0.2.1",
            **_nulls("product_description receipt refund_policy uncategorized_text"),
        },
        "evidence_details": {
            "due_by": int(dispute.position[0]) + 14 * 86400,
            "has_evidence": False,
            "past_due": False,
            "submission_count": 0,
        },
        "is_charge_refundable": inquiry or status == "won",
        "livemode": dispute.scope.livemode,
        "metadata": {},
        "payment_method_details": {"card": card | {"network_reason_code": "10.4"}, "type": "card"},
        "reason": "fraudulent",
    }


def reversal_json(row, status):
    return (refund_json if row.kind == "refund" else dispute_json)(row, status)


def _event_data(event):
    if event.subject.kind == "subscription":
        return event.subject.event_data(event)
    if event.subject.kind == "charge":
        return {"object": charge_json(event.subject, event.at, False)}
    history = event.subject.history
    data = {"object": reversal_json(event.subject, event.change[1])}
    if event.type.endswith(".updated"):
        data["previous_attributes"] = {"status": history[history.index(event.change, 1) - 1][1]}
    return data


def event_json(event, connected):
    request = _nulls("id idempotency_key")
    if event.type == "refund.created":
        request = {"id": make_id("req", event.id), "idempotency_key": make_id("key", event.id)}
    return _head(event) | {
        **({"account": event.scope.account} if connected else {}),
        "api_version": API_VERSION,
        "data": _event_data(event),
        "livemode": event.scope.livemode,
        "pending_webhooks": 0,
        "request": request,
        "type": event.type,
    }
