"""Rows from a JSON array, or from objects that span several lines, without loading the file."""

import json
import re
from collections.abc import Iterator
from typing import IO

from auditor.rows.fields import Row
from auditor.rows.json_text import DECODER, decoded_row, json_problem
from auditor.rows.lines import LONGEST_LINE, TOO_LONG

_LONGEST_TOKEN = 16  # other than a string or a number: a word such as `false`, or an escape
_BETWEEN = re.compile(r"[\s,]*")
_IN_STRING = r'(?:[^"\\]++|\\.)*+'
_REST_OF_STRING = re.compile(_IN_STRING, re.DOTALL)
_NO_BRACKET = rf'[^\[\]{{}}"]++|"{_IN_STRING}"'
# Passing over the two innermost levels of brackets in the pattern is far quicker than in a loop.
_ONE_LEVEL = rf"{_NO_BRACKET}|[\[{{](?:{_NO_BRACKET})*+[\]}}]"
_UP_TO_A_BRACKET = re.compile(rf"(?:{_NO_BRACKET}|[\[{{](?:{_ONE_LEVEL})*+[\]}}])*+", re.DOTALL)
_NUMBER = re.compile(r"[\d.eE+-]*")


class _Window:
    """The part of a file that is in memory, and a position in it."""

    def __init__(self, file: IO[str]) -> None:
        self._file = file
        self.text, self.position = "", 0
        self.has_end = False  # whether `text` reaches the end of the file
        self._line, self._counted = 1, 0
        self.first_column = 1  # of `text`, in its line of the file

    def line(self) -> int:
        self._line += self.text.count("\n", self._counted, self.position)
        self._counted = self.position
        return self._line

    def fill(self) -> str:
        """Buffer enough for the longest member. Return the next character, or "" at the end."""
        if not self.has_end and len(self.text) - self.position <= LONGEST_LINE + _LONGEST_TOKEN:
            self.line()
            newline = self.text.rfind("\n", 0, self.position)
            self.first_column = self.position + (self.first_column if newline < 0 else -newline)
            more = self._file.read(2 * LONGEST_LINE)
            self.text = self.text[self.position :] + more
            self.position = self._counted = 0
            self.has_end = len(more) < 2 * LONGEST_LINE
        return self.text[self.position : self.position + 1]

    def skip(self, pattern: re.Pattern[str]) -> str:
        """Move past all that `pattern` matches, however long. Return the next character."""
        while True:
            if match := pattern.match(self.text, self.position):
                self.position = match.end()
            # The last character may be half of an escape.
            ran_out = not self.has_end and self.position >= len(self.text) - 1
            following = self.fill()
            if not ran_out:
                return following


def json_document(file: IO[str], decoder: json.JSONDecoder = DECODER) -> Iterator[Row]:
    file.seek(0)
    window, in_array = _Window(file), False
    while first := window.skip(_BETWEEN):
        if first == ("]" if in_array else "["):
            window.position += 1
            in_array = not in_array
            continue
        line, start = window.line(), window.position
        try:
            value, end = decoder.raw_decode(window.text, start)
        except (ValueError, RecursionError) as error:
            if not _ran_out(error, window):
                yield _invalid_json_row(error, window)
                return
        else:
            if end - start <= LONGEST_LINE:
                window.position = end
                yield decoded_row(line, value, window.text[start:end])
                continue
        yield Row(line, {}, TOO_LONG)
        _skip_member(window)
    if in_array:
        yield Row(window.line(), {}, "the array is not closed, so the file may have been cut short")


def _ran_out(error: Exception, window: _Window) -> bool:
    """Whether the error arose only because the member continues past the window."""
    if window.has_end or not isinstance(error, json.JSONDecodeError):
        return False
    return error.msg.startswith("Unterminated") or error.pos > len(window.text) - _LONGEST_TOKEN


def _invalid_json_row(error: ValueError | RecursionError, window: _Window) -> Row:
    if isinstance(error, json.JSONDecodeError):
        window.position = error.pos
        if error.lineno == 1:
            error.colno += window.first_column - 1
    return Row(window.line(), {}, f"{json_problem(error)}, so the rest of the file was not read")


def _skip_member(window: _Window) -> None:
    """Find the member's end by its quotes and brackets, without parsing it."""
    character, depth = window.fill(), 0
    if character not in '"[{':
        window.skip(_NUMBER)
        return
    while character:
        window.position += 1
        if character == '"':
            if window.skip(_REST_OF_STRING):
                window.position += 1
        else:
            depth += 1 if character in "[{" else -1
        if depth == 0:
            return
        character = window.skip(_UP_TO_A_BRACKET)
