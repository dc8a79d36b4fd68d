"""Keys that are written differently, and that a user's own system may take to be equal."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import replace
from decimal import Decimal

from auditor.model.reading import Coverage, Page, Want
from auditor.model.records import Record
from auditor.model.values import Unknown, members, plain_number

NUMBER = re.compile(r"[-+]?\d{1,30}(\.\d{1,30})?", re.ASCII)


def loose_form(text: str) -> str:
    """The same for Zoë and ZOE, for #W1 and W1, or for 007, 7 and 7.0."""
    if NUMBER.fullmatch(text):
        return plain_number(Decimal(text))
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


class Spellings:
    """How an export or an API writes its keys. Neither shows whether its system ignores case, and a
    spreadsheet drops leading zeros, so a value that it writes otherwise is not proved absent.
    """

    def __init__(self, source: str) -> None:
        """`source` is what messages call it, such as "the export"."""
        self._source = source
        # For each type and key, the values that have been read, by their loose form.
        self._written: dict[tuple[type[Record], str], dict[str, tuple[str, ...]]] = defaultdict(
            dict
        )

    def add_doubts(self, page: Page) -> Page:
        """Note the page's keys, and return a copy that proves no such value absent."""
        for record in page.records:
            if not record.removal():
                self._note(record)
        coverage = [
            Coverage(type, want, self._doubt(type, want) or gap)
            for type, want, gap in page.coverage
        ]
        return replace(page, coverage=coverage, needs_asking=self.is_doubted)

    def is_doubted(self, type: type[Record], want: Want) -> bool:
        return self._doubt(type, want) is not None

    def _note(self, record: Record) -> None:
        # Shipped checks look under each spelling of a key, so most of those are rightly absent.
        for key in ("id", *(record.keys if record.declared else ())):
            written = self._written[type(record), key]
            for text in filter(None, members(getattr(record, key))):
                known = written.get(form := loose_form(text), ())
                if text not in known:
                    written[form] = (*known, text)

    def _doubt(self, type: type[Record], want: Want) -> Unknown | None:
        forms = self._written.get((type, want.key))
        written = forms.get(loose_form(want.value)) if forms else None
        if not written or want.value in written:
            return None
        return Unknown(
            f"{self._source} has no {want.key} {want.value}, but has {written[0]}, which may be the"
            f" same; claims and {self._source} must write it alike"
        )
