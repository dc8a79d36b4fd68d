"""Findings as tables, JSON and CSV."""
