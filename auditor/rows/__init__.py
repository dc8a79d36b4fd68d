"""Rows from JSON Lines, a JSON array, CSV and spreadsheets, and the fields in them."""

from auditor.rows.fields import Row, at_path, field_name, first_step, has_path, listed, texts_at
from auditor.rows.files import read_rows
from auditor.rows.json_text import json_row

__all__ = [
    "Row",
    "at_path",
    "field_name",
    "first_step",
    "has_path",
    "json_row",
    "listed",
    "read_rows",
    "texts_at",
]
