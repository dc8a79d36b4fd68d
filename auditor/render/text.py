"""Keeping other people's text from acting on a terminal or a spreadsheet."""

import re

# Control characters, and those that reorder or break lines.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")


def inert(text: str) -> str:
    """With each such character written as its escape, which is valid inside JSON too."""
    return _ACTIVE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def inert_cell(text: str) -> str:
    """As `inert`, and never a formula."""
    return "'" * text.lstrip().startswith(("=", "+", "-", "@")) + inert(text)
