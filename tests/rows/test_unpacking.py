"""Gzip and standard input."""

import gzip
import io
import json
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from openpyxl import Workbook

from auditor.rows import read_rows, unpacking
from tests.harness import invoke
from tests.rows.test_files import HEADER, REPORT, ROW, ingest, line


class Pipe(io.BytesIO):
    def seekable(self):
        return False


def workbook():
    book, file = Workbook(), io.BytesIO()
    for row in (HEADER, ROW):
        book.active.append(row.split(","))
    book.save(file)
    return file.getvalue()


def problems(file, name):
    return [row.problem for row in read_rows(file, name, ["at"])]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("form", ["jsonl", "csv", "xlsx"])
def test_standard_input(world, form, pack):
    content = {"jsonl": line().encode(), "csv": f"{HEADER}\n{ROW}".encode(), "xlsx": workbook()}
    world.write_settings()
    invoke("run", "-", environ=world.environ, input=pack(content[form]))
    [(report, place)] = world.sql("SELECT report, place FROM full_ledger")
    assert json.loads(report) == REPORT
    assert place.partition(":")[0] == "standard input"


def test_a_pipe_cannot_be_read_twice_and_need_not_be():
    assert problems(Pipe(gzip.compress(workbook())), "-") == [None]


def test_standard_input_twice_is_bad_usage():
    assert invoke("run", "-", "-").code == 2


def test_a_gzip_cut_anywhere_is_rejected():
    whole = gzip.compress((line() * 3).encode())
    for length in range(len(whole)):
        [problem] = problems(io.BytesIO(whole[:length]), "a.jsonl.gz")
        assert "cut short or corrupt" in problem


def test_nothing_of_a_corrupt_gzip_enters_the_ledger(world):
    altered = gzip.compress(line().encode(), compresslevel=0).replace(b"12.5", b"92.5")
    result, reports = ingest(world, "a.jsonl.gz", altered)
    assert result.code == 3
    assert reports == []
    assert "a.jsonl.gz:1: none of the file was read" in result.err


def test_what_expands_too_far_is_refused_before_its_end():
    # Had it read on, it would have met the damage.
    file = io.BytesIO(gzip.compress(b"\n" * 2**20) * 500 + b"damage")
    assert "200 times its size" in problems(file, "a.gz")[0]


def test_a_workbook_that_expands_too_far_is_refused():
    file = io.BytesIO(workbook())
    with ZipFile(file, "a", ZIP_DEFLATED) as archive:
        archive.writestr("xl/more.xml", b" " * 2**24)
    file.seek(0)
    assert "200 times its size" in problems(file, "a.xlsx")[0]


def test_a_pipe_has_a_limit(monkeypatch):
    monkeypatch.setattr(unpacking, "LARGEST", 10)
    assert "more than the limit" in problems(Pipe(line().encode()), "-")[0]
