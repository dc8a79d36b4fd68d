"""A stateful fake of Stripe's read endpoints for payments, refunds, disputes and billing."""

from .api import FakeStripe

__all__ = ["FakeStripe"]
