"""JSON and CSV, written in bounded memory."""

import csv
from collections.abc import Iterable, Mapping
from shutil import copyfileobj
from tempfile import SpooledTemporaryFile
from typing import TextIO

import msgspec

from auditor.model.findings import COLUMNS, Finding
from auditor.render.escaping import inert, inert_cell


def to_json(value: object) -> str:
    text = msgspec.json.encode(value).decode()
    return text if text.isascii() and "\x7f" not in text else inert(text)


def write_json(out: TextIO, findings: Iterable[Finding], rest: Mapping[str, object]) -> None:
    """Write one finding a line, then the keys of `rest`."""
    out.write('{"findings":[')
    for index, finding in enumerate(findings):
        out.write(("," if index else "") + "\n" + to_json(finding))
    out.write("\n]," + to_json(rest)[1:] + "\n")


def write_csv(out: TextIO, findings: Iterable[Finding]) -> None:
    write_rows(out, COLUMNS, ([getattr(f, column) for column in COLUMNS] for f in findings))


def write_rows(out: TextIO, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """Excel takes a file for UTF-8 only by its byte-order mark, and some programs trip on one.

    So there is a mark only if the text needs it, which is known once all of it is written.
    """
    with SpooledTemporaryFile(
        2**24, "w+", encoding="utf-8", newline="", errors="backslashreplace"
    ) as draft:
        writer = csv.writer(draft, lineterminator="\n")
        writer.writerow(map(_cell, header))
        writer.writerows(map(_cell, row) for row in rows)
        draft.seek(0)
        out.write("" if all(map(str.isascii, draft)) else "\ufeff")
        draft.seek(0)
        copyfileobj(draft, out)


def _cell(value: object) -> object:
    if isinstance(value, tuple):
        value = " ".join(value)
    if isinstance(value, dict):
        value = to_json(value)
    if isinstance(value, bool):
        return int(value)
    return inert_cell(value) if isinstance(value, str) else value
