"""Findings for programs, streamed."""

import csv
from collections.abc import Iterable, Mapping
from typing import TextIO

import msgspec

from auditor.model.findings import COLUMNS, Finding
from auditor.render.text import inert, inert_cell


def _json(value: object) -> str:
    text = msgspec.json.encode(value).decode()
    return text if text.isascii() and "\x7f" not in text else inert(text)


def write_json(out: TextIO, findings: Iterable[Finding], rest: Mapping[str, object]) -> None:
    """One finding a line, then the keys of `rest`."""
    out.write('{"findings":[')
    for index, finding in enumerate(findings):
        out.write(("," if index else "") + "\n" + _json(finding))
    out.write("\n]," + _json(rest)[1:] + "\n")


def write_csv(out: TextIO, findings: Iterable[Finding]) -> None:
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(COLUMNS)
    for finding in findings:
        writer.writerow(_cell(getattr(finding, column)) for column in COLUMNS)


def _cell(value: object) -> object:
    if isinstance(value, tuple):
        value = " ".join(value)
    if isinstance(value, bool):
        return int(value)
    return inert_cell(value) if isinstance(value, str) else value
