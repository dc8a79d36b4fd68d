"""Leaving agents' free text out of a bundle. No rule looks at it, so the verdicts still follow."""

from typing import Any

import msgspec

from auditor.model.quotes import without_quotes
from auditor.store.database import to_json
from auditor.store.export_rows import ExportRows


def leave_out_free_text(rows: ExportRows, table: str, row: dict[str, Any]) -> None:
    if table == "actions":
        row["claim"] = _without_detail(row["claim"])
    elif table in ("findings", "history"):
        row["headline"] = without_quotes(row["headline"])
    elif table == "ledger":
        row["report"] = _without_detail(row["report"])
        row["extra"] = row["extra"] and _mapped_fields(rows, row)


def _without_detail(text: str) -> str:
    fields = msgspec.json.decode(text)
    fields.pop("detail", None)
    return to_json(fields)


def _mapped_fields(rows: ExportRows, row: dict[str, Any]) -> str | None:
    """An extra field that the settings make a parameter is part of the claim, and so stays."""
    mapped = rows.mapped_fields(row["action_id"], row["agent"])
    extra = msgspec.json.decode(row["extra"])
    kept = {name: value for name, value in extra.items() if name.removesuffix(" as read") in mapped}
    return to_json(kept) if kept else None
