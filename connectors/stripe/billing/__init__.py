"""Stripe Billing: subscriptions and their invoices."""
