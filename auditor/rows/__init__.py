"""Rows from JSON Lines, a JSON array, CSV and spreadsheets, and the fields in them."""

from auditor.rows.fields import Row, at_path, field_name, listed
from auditor.rows.files import read_rows
from auditor.rows.json_text import json_row

__all__ = ["Row", "at_path", "field_name", "json_row", "listed", "read_rows"]
