"""Rebuilding the database's file, so that nothing that was overwritten stays in unused space.

That cannot be done inside a transaction. So the transaction leaves a view as a reminder, and if
the process is then killed, the next command that opens the database rebuilds it.
"""

import sqlite3

_REMINDER = "auditor_vacuum_owed"
READER_WAIT = 10  # seconds


def owe_vacuum(db: sqlite3.Connection) -> None:
    db.execute(f"CREATE VIEW IF NOT EXISTS {_REMINDER} AS SELECT 1")


def pay_owed_vacuum(db: sqlite3.Connection) -> bool:
    """Return False if a reader still needs the old pages, in which case the reminder stays."""
    if not db.execute("SELECT 1 FROM sqlite_schema WHERE name = ?", (_REMINDER,)).fetchall():
        return True
    # While a reader keeps the log from being emptied, each attempt would only make it longer.
    if not _empty_log(db) or not vacuum(db):
        return False
    db.execute(f"DROP VIEW IF EXISTS {_REMINDER}")
    return True


def vacuum(db: sqlite3.Connection) -> bool:
    db.execute("VACUUM")
    return _empty_log(db)


def _empty_log(db: sqlite3.Connection) -> bool:
    [(timeout,)] = db.execute("PRAGMA busy_timeout")
    db.execute(f"PRAGMA busy_timeout = {READER_WAIT * 1000:.0f}")  # Writers wait meanwhile.
    [(is_blocked, _, _)] = db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    db.execute(f"PRAGMA busy_timeout = {timeout:d}")
    return not is_blocked
