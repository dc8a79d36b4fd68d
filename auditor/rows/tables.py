"""Rows under a header, from CSV and spreadsheets."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import IO

from auditor.model.notation import AmbiguousPoint, Numeral
from auditor.model.values import counted, join_words
from auditor.rows.fields import Row, field_name, fields_from
from auditor.rows.lines import LONGEST_LINE, TOO_LONG, lines_of, too_long
from auditor.rows.unpacking import UnreadableError

_TITLE_ROWS = 30  # how far down the header may be
_POINT_OR_GROUP = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_WITH_COMMA = r" *-?\d[\d.]{0,40},\d+ *"


def _is_header(cells: Iterable[str], columns: Sequence[str]) -> bool:
    return set(map(field_name, columns)) <= set(map(field_name, cells))


def _no_header(columns: Sequence[str]) -> Row:
    problem = f"no header row has the columns {join_words(list(columns))}"
    return Row(1, {}, f"{problem}; the file must be UTF-8 text or xlsx")


def csv_rows(file: IO[str], columns: Sequence[str]) -> Iterator[Row]:
    for index, line in enumerate(islice(lines_of(file), _TITLE_ROWS)):
        if too_long(line):
            yield Row(index + 1, {}, f"{TOO_LONG}, so the rest of the file was not read")
            return
        for delimiter in ",;\t|":
            if _is_header((cell.strip().strip('"') for cell in line.split(delimiter)), columns):
                commas = delimiter == ";" or _has_decimal_commas(file, delimiter)
                rows = _csv(islice(lines_of(file), index, None), delimiter, index)
                yield from map(_mark_ambiguous_points, rows) if commas else rows
                return
    yield _no_header(columns)


def _has_decimal_commas(file: IO[str], delimiter: str) -> bool:
    edge = '"' if delimiter == "," else f'["\r\n{delimiter}]'
    cell = re.compile(edge + _WITH_COMMA + edge)
    file.seek(0)
    while text := file.read(LONGEST_LINE) + file.readline(LONGEST_LINE):
        if cell.search(f"\n{text}\n"):
            return True
    return False


def _mark_ambiguous_points(row: Row) -> Row:
    for name, value in row.fields.items():
        if not isinstance(value, Numeral) and _POINT_OR_GROUP.fullmatch(value.strip()):
            row.fields[name] = AmbiguousPoint(value.strip())
    return row


def _csv(lines: Iterable[str], delimiter: str, skipped: int) -> Iterator[Row]:
    length = 0  # of the row so far, which has several lines if a quoted cell does

    def within_limit() -> Iterator[str]:
        nonlocal length
        for text in lines:
            if length + len(text.rstrip("\r\n")) > LONGEST_LINE:
                raise UnreadableError(TOO_LONG)
            length += len(text)
            yield text

    reader = csv.reader(within_limit(), delimiter=delimiter, skipinitialspace=True, strict=True)
    header: list[str] = []
    while True:
        line, length = skipped + reader.line_num + 1, 0
        try:
            cells = next(reader)
        except StopIteration:
            return
        except UnreadableError as error:  # The end of the row's quoted cell cannot be found.
            yield Row(line, {}, f"{error}, so the rest of the file was not read")
            return
        except csv.Error as error:
            yield Row(line, {}, f"not valid CSV ({error}), up to line {skipped + reader.line_num}")
            continue
        if header:
            yield from _table_row(line, header, cells)
        else:
            header = cells


def _table_row(line: int, header: Sequence[str], cells: Sequence[str]) -> Iterator[Row]:
    if not any(map(str.strip, cells)) or cells == header:
        return
    if any(map(str.strip, [*header[len(cells) :], *cells[len(header) :]])):
        yield Row(
            line, {}, f"it has {counted(len(cells), 'cell')}, and the header has {len(header)}"
        )
        return
    pairs = zip(header, cells, strict=False)
    try:
        yield Row(line, fields_from((name, cell) for name, cell in pairs if cell.strip()))
    except ValueError as error:
        yield Row(line, {}, str(error))


def spreadsheet_rows(file: IO[bytes], columns: Sequence[str]) -> Iterator[Row]:
    from auditor.rows.workbooks import sheets_of

    found, with_comma = False, re.compile(_WITH_COMMA).fullmatch
    for sheet in sheets_of(file):
        commas = any("," in cell and with_comma(cell) for _, cells in sheet for cell in cells or ())
        header: list[str] = []
        for line, cells in sheet:
            if header and cells:
                rows = _table_row(line, header, cells)
                yield from map(_mark_ambiguous_points, rows) if commas else rows
            elif header:
                yield Row(line, {}, TOO_LONG)
            elif cells and _is_header(cells, columns):
                header, found = cells, True
    if not found:
        yield _no_header(columns)
