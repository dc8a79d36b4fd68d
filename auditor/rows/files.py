"""Detecting a file's format, and reading its rows."""

import io
import re
from collections.abc import Iterator, Sequence
from typing import IO

from auditor.rows.fields import Row
from auditor.rows.json_documents import json_document
from auditor.rows.json_text import DECODER, VERBATIM, json_lines
from auditor.rows.json_wrappers import ExportLayout, wrapped_rows
from auditor.rows.lines import lines_of
from auditor.rows.tables import csv_rows, spreadsheet_rows
from auditor.rows.unpacking import UnreadableError, first_bytes, unpacked

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
_JSON_LINES = (".jsonl", ".ndjson")
_ARRAY = re.compile(r"\[\s*([][{]|$)")  # and not a title such as [Export]


def read_rows(
    file: IO[bytes], name: str, columns: Sequence[str], *, export: ExportLayout | None = None
) -> Iterator[Row]:
    """A table's header is the first row that has all of `columns`.

    `export` is given for a system's export, as opposed to an agent's claims.
    """
    kind = name.lower().removesuffix(".gz")
    try:
        with unpacked(file, name) as data:
            if kind.endswith(_SPREADSHEETS) or first_bytes(data, 4) in _WORKBOOK_STARTS:
                yield from spreadsheet_rows(data, columns)
                return
            # Bytes that are not UTF-8 spoil only their own row, which is then rejected.
            with io.TextIOWrapper(data, "utf-8-sig", "surrogateescape", newline="") as text:
                yield from _text_rows(text, kind, columns, export)
    except UnreadableError as error:
        yield Row(1, {}, f"none of the file was read: {error}")


def _text_rows(
    file: IO[str], name: str, columns: Sequence[str], export: ExportLayout | None
) -> Iterator[Row]:
    first = next(filter(None, map(str.strip, lines_of(file))), "")
    decoder = VERBATIM if export else DECODER
    if "\0" in first:
        yield Row(1, {}, "the file is not UTF-8 text; save it as UTF-8")
    elif export and first.startswith("{") and (rows := wrapped_rows(file, export)) is not None:
        yield from rows
    elif first == "{" or _ARRAY.match(first):
        yield from json_document(file, decoder)
    elif first.startswith("{") or (first and name.endswith((*_JSON_LINES, ".json"))):
        yield from json_lines(lines_of(file), decoder)
    elif first:
        yield from csv_rows(file, columns)
    elif export:
        yield Row(1, {}, "the file is empty, without even a header or []")
