"""Turning claim files into ledger rows."""
