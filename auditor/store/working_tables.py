"""The temporary tables that hold a run's working state, so that its memory stays level."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from auditor.store.database import Database

_TABLES = {
    # read_queue.py: the read requests by key, in the order in which they were made.
    "queued_reads": ("(id INTEGER PRIMARY KEY, stream, key, value, start, end, want)"),
    # read_queue.py: each distinct request that has been passed to a connector.
    "sent_reads": (
        "(stream, key, value, start, end, first, repeats,"
        " PRIMARY KEY (stream, key, value, start, end)) WITHOUT ROWID"
    ),
    # rereads.py: the requests of sleeping actions that must be passed to a connector.
    "rereads": "(id INTEGER PRIMARY KEY, kind, action, value, start, end, want)",
    # window_index.py: records in order of time, with the running total before and after each.
    "window_index": (
        "(spec, grp, at, position, record, void, before, after,"
        " PRIMARY KEY (spec, grp, void, at, position)) WITHOUT ROWID"
    ),
    # candidates.py: the candidates of the current pass.
    "candidates": (
        "(action, selection, round, kind, precedence, secondary, step, outcome, vagueness,"
        " availability, record, is_done, reserves, swappable, alternatives,"
        " spec, groups, start, end)"
    ),
    # candidates.py: what each selection with a candidate was matched to before.
    "earlier_matches": (
        "(action, selection, round, record, strength,"
        " PRIMARY KEY (action, selection)) WITHOUT ROWID"
    ),
}
_INDEXES = {
    "rereads_in_order": "rereads (kind)",
    "equal_rereads": "rereads (kind, value, start, end)",
    "repeated_reads": "sent_reads (first) WHERE repeats IS NOT NULL",
    "reserving_candidates": "candidates (record) WHERE reserves",
    "swappable_candidates": "candidates (action) WHERE swappable",
}


@contextmanager
def working_tables(db: Database) -> Iterator[None]:
    with ExitStack() as tables:
        for name, definition in _TABLES.items():
            tables.enter_context(db.temporary_table(name, definition))
        for name, columns in _INDEXES.items():
            db.execute(f"CREATE INDEX temp.{name} ON {columns}")
        yield
