"""Keeping what was erased or pruned from coming back with a report that is read again."""

from collections.abc import Iterable
from typing import Any

import msgspec

from auditor.claims.pruned_reports import Incoming, without_pruned
from auditor.store.database import Database, to_json
from auditor.store.ledger import Entry
from auditor.store.pruned import Pruned
from auditor.store.removals import Erase, stored_eraser


def without_erased(entry: Entry, erase: Erase | None) -> Entry:
    """The entry as the ledger would hold it, had it been there at the time of each erasure."""
    if erase is None:
        return entry
    return entry._replace(
        report=_erased_from(entry.report, erase),
        target=erase(entry.target),
        extra=entry.extra and _erased_from(entry.extra, erase),
        place=entry.place and erase(entry.place),
    )


def _erased_from(value: object, erase: Erase) -> Any:
    text = to_json(value)
    erased = erase(text)
    return value if erased == text else msgspec.json.decode(erased, type=type(value))


def to_be_stored(db: Database, entries: Iterable[Entry]) -> list[Entry]:
    """The entries that were not pruned, without erased text."""
    erase, pruned = stored_eraser(db), Pruned(db)
    pairs = [(entry, without_erased(entry, erase)) for entry in entries]
    if not pruned.any_report():
        return [erased for _, erased in pairs]
    incoming = (
        Incoming(erased, [entry.report] if erased == entry else [entry.report, erased.report])
        for entry, erased in pairs
    )
    return without_pruned(pruned, incoming)
