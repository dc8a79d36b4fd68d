"""Loopback stand-ins for vendor APIs, written from what the vendors document."""
