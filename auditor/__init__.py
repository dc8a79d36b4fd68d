"""Checks what AI agents say they did against the systems of record."""

__version__ = "0.1.0"
