"""Keys that are written differently, and that a user's own system may take to be equal."""

import re
import unicodedata
from decimal import Decimal

from auditor.model.values import Unknown, members, plain_number

NUMBER = re.compile(r"[-+]?\d{1,30}(\.\d{1,30})?", re.ASCII)


def loose_form(text: str) -> str:
    """The same for Zoë and ZOE, for #W1 and W1, or for 007, 7 and 7.0."""
    if NUMBER.fullmatch(text):
        return plain_number(Decimal(text))
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


class Spellings:
    """How an export writes one key. It cannot show whether its system ignores case, and a
    spreadsheet drops leading zeros, so a value that it writes otherwise is not proved absent.
    """

    def __init__(self, key: str) -> None:
        self._key = key
        self._written: dict[str, tuple[str, ...]] = {}  # by their loose form

    def add(self, value: object) -> None:
        for text in filter(None, members(value)):
            known = self._written.get(form := loose_form(text), ())
            if text not in known:
                self._written[form] = (*known, text)

    def doubt(self, value: str) -> Unknown | None:
        written = self._written.get(loose_form(value), ())
        if not written or value in written:
            return None
        return Unknown(
            f"the export has no {self._key} {value}, but has {written[0]}, which may be the same;"
            " claims and the export must write it alike"
        )
