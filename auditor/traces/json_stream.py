"""Reading a large JSON file a piece at a time, whether or not it has one value on each line."""

import io
import json
import re
from collections.abc import Iterator
from typing import IO, Any, TypeVar

import msgspec

from auditor.rows.json_text import json_problem
from auditor.traces.conversation import Problem

T = TypeVar("T")
LONGEST_VALUE = 64 << 20  # bytes in one conversation, span or run
_LONGEST_FIRST_LINE = 4 << 20  # A file whose first line is longer may be a single value.
_CHUNK = 1 << 20
_BOM = b"\xef\xbb\xbf"
_NOT_BETWEEN = re.compile(r"[^\s,\ufeff]")
_DECODER = json.JSONDecoder(parse_float=str)
# An escaped backslash, a whole pair, or a half that is not too near the end to tell.
_ESCAPE = re.compile(r"(?is)\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[c-f]..|\\ud[89ab]..(?=\"|.{6}))")
_TOO_LONG = f"it is longer than the limit of {LONGEST_VALUE >> 20} MiB"


def first_line(file: IO[bytes]) -> bytes | None:
    """The first line, if the file is JSON Lines. A damaged first line does not hide that."""
    lines = iter(lambda: file.readline(_LONGEST_FIRST_LINE), b"")
    filled = filter(None, (line.removeprefix(_BOM).rstrip() for line in lines))
    first, second = next(filled, b""), next(filled, b"")
    file.seek(0)
    if len(first) >= _LONGEST_FIRST_LINE - len(_BOM):
        return None
    is_opening = first.lstrip().startswith(b"[") and first.endswith((b"[", b","))
    return first if _is_json(first) or (_is_json(second) and not is_opening) else None


def _is_json(line: bytes) -> bool:
    try:
        return line.lstrip().startswith((b"{", b"[")) and bool(_RAW.decode(line))
    except (ValueError, RecursionError):
        return False


_RAW = msgspec.json.Decoder(msgspec.Raw)


def json_lines(
    file: IO[bytes], type: type[T], parsed_type: type[T] | None = None
) -> Iterator[tuple[int, T] | Problem]:
    """Each line with its number. Only what `type` asks for is built, which saves much time.

    If `type` leaves some JSON raw, `parsed_type` is the same type with that parsed.
    """
    decoder = msgspec.json.Decoder(type, float_hook=str)
    for number, line in enumerate(iter(lambda: file.readline(LONGEST_VALUE), b""), 1):
        if len(line) == LONGEST_VALUE:
            while line and not line.endswith(b"\n"):
                line = file.readline(_CHUNK)
            yield Problem(number, _TOO_LONG)
            continue
        try:
            yield number, decoder.decode(line)
        except (ValueError, RecursionError):
            if text := line.removeprefix(_BOM).strip():
                yield _leniently(number, text, parsed_type or type)


def _leniently(number: int, line: bytes, type: type[T]) -> tuple[int, T] | Problem:
    """Python's own parser also takes the NaN and half emoji that Python programs write."""
    try:
        value = _DECODER.decode(_without_half_characters(line.decode()))
    except UnicodeDecodeError:
        return Problem(number, "it is not UTF-8 text; save the file as UTF-8")
    except (ValueError, RecursionError) as error:
        return Problem(number, json_problem(error))
    return converted(number, value, type)


def _without_half_characters(text: str) -> str:
    """JSON can hold half of an emoji, which cannot be stored or shown."""
    if "\\ud" not in text and "\\uD" not in text:
        return text
    return _ESCAPE.sub(lambda match: "?" if match[1] else match[0], text)


def converted(
    line: int, value: Any, type: type[T], format: str = "the format that --from names"
) -> tuple[int, T] | Problem:
    try:
        return line, msgspec.convert(value, type)
    except msgspec.ValidationError as error:
        return Problem(line, f"it is not in {format} ({error})")
    except UnicodeEncodeError:
        return Problem(line, "it has half of a character where a name should be")


class BrokenJsonError(Exception):
    """The rest of the file cannot be read."""

    def __init__(self, line: int, cause: str) -> None:
        self.problem = Problem(line, f"{cause}, so the rest of the file was not read")


class JsonStream:
    """A position in a file of JSON, of which only the text round it is in memory."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = io.TextIOWrapper(file, "utf-8-sig", "replace", newline="")
        self._text, self._position = "", 0
        self._line, self._counted = 1, 0

    @property
    def line(self) -> int:
        self._line += self._text.count("\n", self._counted, self._position)
        self._counted = self._position
        return self._line

    @property
    def last_character(self) -> str:
        """Of the file, once a search has reached its end."""
        return self._text.rstrip()[-1:]

    def _read_more(self) -> bool:
        more = self._file.read(max(_CHUNK, len(self._text) - self._position))
        if more:
            self._line = self.line
            self._text = _without_half_characters(self._text[self._position :] + more)
            self._position = self._counted = 0
        return bool(more)

    def search(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Move to the last character of the next match, which must be short."""
        while not (match := pattern.search(self._text, self._position)):
            self._position = max(self._position, len(self._text) - 200)
            if not self._read_more():
                return None
        self._position = match.end() - 1
        return match

    def peek(self) -> str:
        """The first character of the next value, or nothing at the end of the file."""
        match = self.search(_NOT_BETWEEN)
        return match[0] if match else ""

    def value(self) -> Any:
        while True:
            try:
                value, self._position = _DECODER.raw_decode(self._text, self._position)
                return value
            except (ValueError, RecursionError) as error:
                if len(self._text) - self._position > LONGEST_VALUE or not self._read_more():
                    self._position = getattr(error, "pos", self._position)
                    raise BrokenJsonError(self.line, json_problem(error)) from None

    def members(self) -> Iterator[tuple[int, Any]]:
        """Each member of the array that starts here, with its line."""
        self._position += 1
        while (first := self.peek()) != "]":
            if not first:
                raise BrokenJsonError(self.line, "the file is cut short")
            yield self.line, self.value()
        self._position += 1
