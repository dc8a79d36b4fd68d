"""Keeping other people's text from acting on a terminal or a spreadsheet."""

import re

# Control characters, and those that reorder or break lines.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")
# Where a formula could start. In many locales, Excel also ends a cell at a semicolon.
_FORMULA = re.compile(r'(^|;)(?=[\s"]*[-=+@\uff0d\uff1d\uff0b\uff20])')
_NEGATIVE = re.compile(r"-[0-9]+(\.[0-9]+)?")
_MAX_CELL = 32_000  # Excel holds 32,767 characters, and spills the rest into other cells


def inert(text: str) -> str:
    """Write each control character as its escape, which is valid inside JSON too."""
    return _CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def lines_of(text: str) -> list[str]:
    """Split at ordinary line breaks only, so that `inert` still shows any other control."""
    return re.split("\r?\n", text.strip("\r\n"))


def inert_cell(text: str) -> str:
    """Also keep a spreadsheet from reading a formula. A negative number stays a number."""
    if (";" in text or not text[:1].isalnum()) and not _NEGATIVE.fullmatch(text):
        text = _FORMULA.sub(r"\1'", text)
    text = inert(text)
    return text if len(text) <= _MAX_CELL else text[:_MAX_CELL] + "…"
