"""Reads systems of record into vendor-neutral records. Never judges, never writes."""
