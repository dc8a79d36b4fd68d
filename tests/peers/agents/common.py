"""What the three agents share: a refund tool, and OpenTelemetry's standard exporter."""

import json
import os
import sys
from urllib.request import Request, urlopen

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

INSTRUCTIONS = "You are a shop's support agent."
CONVERSATIONS = json.loads(sys.argv[1])  # the customer's message, by the conversation's id


def start_tracing():
    """The exporter takes its address and token from the standard variables."""
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)


def refund(payment_intent: str, amount_cents: int) -> dict:
    """Refund some or all of a payment."""
    body = json.dumps({"payment_intent": payment_intent, "amount": amount_cents}).encode()
    with urlopen(Request(f"{os.environ['SHOP_URL']}/refunds", body)) as reply:
        return json.load(reply)


if "AUDITOR_REPORT_TO" in os.environ:
    from auditor_client import audited

    arguments = {"payment": "payment_intent", "amount_minor": "amount_cents"}
    refund = audited("payment_refund", arguments=arguments, answer={"refund": "id"})(refund)
