"""Rows of a user's own system that cannot be mapped to records, and the gaps that they cause.

A malformed row may be the requested record, unless its id, time or keys rule that out.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from auditor.model.errors import ReadError
from auditor.model.reading import Coverage, Page, Want
from auditor.model.records import Record
from auditor.model.time import ALWAYS, Period, Periods
from auditor.model.values import Unknown, members

MAX_ROWS = 100  # More malformed rows than this mean that the mapping itself is wrong.


@dataclass(frozen=True)
class _MalformedRow:
    type: type[Record]
    fields: Mapping[str, Any]  # the id, time and keys, as far as they could be read
    gap: Unknown

    @property
    def period(self) -> Period:
        at = self.fields.get("at")
        return Period(at, at) if at else ALWAYS

    def may_answer(self, want: Want) -> bool:
        if want.key in self.fields and want.value not in members(self.fields[want.key]):
            return False
        return want.key == "id" or Periods([self.period]).overlaps(want.period)


class MalformedRows:
    def __init__(self) -> None:
        self._rows: list[_MalformedRow] = []

    def __bool__(self) -> bool:
        return bool(self._rows)

    def add(self, type: type[Record], fields: Mapping[str, Any], reason: str) -> None:
        row = _MalformedRow(type, fields, Unknown(reason, "failed"))
        if row not in self._rows:  # A page may be read twice.
            self._rows.append(row)
        if len(self._rows) > MAX_ROWS:
            raise ReadError(self._rows[0].gap.reason)

    def add_gaps(self, page: Page) -> Page:
        """Return a copy of the page that does not report a malformed row as absent or removed."""
        if not self._rows:
            return page
        ids = {(row.type, row.fields.get("id")) for row in self._rows}
        records = [r for r in page.records if not (r.removal() and (type(r), r.id) in ids)]
        coverage = [part for entry in page.coverage for part in self._with_gaps(entry)]
        return replace(page, records=records, coverage=coverage)

    def _with_gaps(self, entry: Coverage) -> Iterator[Coverage]:
        type, want, gap = entry
        rows = [row for row in self._rows if row.type is type and row.may_answer(want)]
        if gap or not rows:
            yield entry
        elif want.key:
            yield Coverage(type, want, rows[0].gap)
        else:
            for part in Periods(row.period for row in rows).holes(want.period):
                yield Coverage(type, Want(period=part))
            for row in rows:
                yield Coverage(type, Want(period=row.period), row.gap)
