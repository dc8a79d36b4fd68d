"""Opening the database, migrating it, and taking turns to write to it."""

import sqlite3
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from itertools import product
from pathlib import Path
from typing import Any

import msgspec

from auditor.model.errors import BusyError, UsageError
from auditor.model.private_files import create_missing
from auditor.store.digest_key import KeyFile
from auditor.store.schema import FORMAT, apply_scripts, our_tables
from auditor.store.sealer import Sealer
from auditor.store.vacuum import owe_vacuum, pay_owed_vacuum

_APPLICATION_ID = int.from_bytes(b"AUDT")
_TRANSACTION_TIMEOUT = 120  # seconds to wait for another transaction to end
_RUN_TIMEOUT = 600  # seconds to wait for another run to end


def to_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def json_list(values: Iterable[object]) -> str:
    """The parameter for `IN (SELECT value FROM json_each(?))`."""
    return to_json(list(values))


def quoted(name: str) -> str:
    """The name of a table or the like, which a user may have chosen, as SQL."""
    return '"' + name.replace('"', '""') + '"'


ONE_ACTION = "action_id = ? AND agent = ?"
# The parameter is a `json_list` of pairs, each an action's id and its agent.
AMONG_ACTIONS = (
    "(action_id, agent) IN"
    " (SELECT json_extract(value, '$[0]'), json_extract(value, '$[1]') FROM json_each(?))"
)


def as_table(texts: Collection[str], first: int) -> tuple[str, Sequence[str]]:
    """SQL for a table with the column `value`, and its parameters, numbered from `first`."""
    listed = json_list(texts)
    if "\\u0000" not in listed:  # json_each may cut a text short at a NUL.
        return f"json_each(?{first})", (listed,)
    rows = ", ".join(f"(?{number})" for number in range(first, first + len(texts)))
    return f"(SELECT column1 AS value FROM (VALUES {rows}))", list(texts)


class Database(sqlite3.Connection):
    # SQLite lets a busy writer starve a waiting one. A writer locks this file while it waits,
    # which makes it the next to write.
    turnstile: Path | None = None
    _turn: sqlite3.Connection | None = None
    sealer: Sealer | None = None
    path: Path | None = None  # None unless what is written here is kept
    # What takes erased texts out of new rows, and how many texts it knows: see `stored_eraser`.
    eraser: tuple[int, Callable[[str], str] | None] = 0, None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """A transaction, or a part of the one that is already open.

        Every write must happen inside one, because this is what seals writes into the chain.
        """
        if self.in_transaction:
            yield
            return
        if self.turnstile:
            self.start_sealing()
            self._turn = self._turn or _lock(self.turnstile, _TRANSACTION_TIMEOUT)
            self._turn.execute("BEGIN IMMEDIATE")
        try:
            self.execute("BEGIN IMMEDIATE")
        finally:
            if self._turn:
                self._turn.rollback()
        with self, self.sealer.sealing() if self.sealer else nullcontext():
            yield

    def begin_reading(self) -> None:
        """From now on this connection sees one state, whatever a run writes meanwhile."""
        self.execute("BEGIN")

    def sync_every_commit(self) -> None:
        """From now on a commit survives a power cut, at the cost of waiting for the disk."""
        self.execute("PRAGMA synchronous = FULL")

    def value(self, sql: str, *values: object) -> Any:
        """The result of a query that gives one row with one column."""
        [(value,)] = self.execute(sql, values)
        return value

    def column(self, sql: str, *values: object) -> list[Any]:
        """The results of a query that gives one column."""
        return [value for (value,) in self.execute(sql, values)]

    def exists(self, table_and_condition: str, *values: object) -> bool:
        return bool(self.value(f"SELECT EXISTS (SELECT 1 FROM {table_and_condition})", *values))

    def start_sealing(self) -> Sealer:
        self.sealer = self.sealer or Sealer(self, our_tables())
        return self.sealer

    def close(self) -> None:
        if self._turn:
            self._turn.close()
        super().close()

    @contextmanager
    def temporary_table(self, name: str, definition: str) -> Iterator[None]:
        """Create a table for the block. After an error it lasts until the connection closes,
        because SQLite cannot drop a table while an abandoned query is still open.
        """
        self.execute(f"CREATE TEMP TABLE {name} {definition}")
        yield
        self.execute(f"DROP TABLE temp.{name}")

    @contextmanager
    def without_triggers(self) -> Iterator[None]:
        """For a part of a transaction. The temporary triggers that seal writes still fire."""
        sql = "SELECT name, sql FROM main.sqlite_schema WHERE type = 'trigger'"
        triggers = self.execute(sql).fetchall()
        for name, _ in triggers:
            self.execute(f"DROP TRIGGER main.{quoted(name)}")
        yield
        for _, definition in triggers:
            self.execute(definition)

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """A part of a transaction that can fail alone."""
        self.execute("SAVEPOINT part")
        try:
            with self.sealer.part() if self.sealer else nullcontext():
                yield
        except Exception:
            if self.in_transaction:
                self.execute("ROLLBACK TO part")
            raise
        finally:
            if self.in_transaction:
                self.execute("RELEASE part")


class Queries:
    """The base of the classes that each read and write one part of the database."""

    def __init__(self, db: Database) -> None:
        self._db = db


def _lock(path: Path, timeout: float) -> sqlite3.Connection:
    """An empty database that serves only as a lock, because a killed process releases it."""
    try:
        create_missing(path, like=path.with_suffix(""))
        lock = sqlite3.connect(path, timeout=timeout, isolation_level=None)
    except (OSError, sqlite3.Error) as error:
        raise UsageError(f"cannot write beside the database, to {path}: {error}") from None
    with suppress(sqlite3.OperationalError):  # The lock is held. A journal does no harm.
        lock.execute("PRAGMA journal_mode = OFF")
    return lock


def _turnstile_of(path: Path) -> Path:
    return Path(f"{path.resolve()}.turn")


def _create_database(path: Path) -> None:
    """The file appears with all its tables or not at all, even after a kill or on a full disk."""
    real = path.resolve()
    draft = real.with_name(f".{real.name}.draft")
    try:
        real.parent.stat()  # so that a missing folder is reported as such
        with closing(_lock(_turnstile_of(path), _TRANSACTION_TIMEOUT)) as lock:
            lock.execute("BEGIN IMMEDIATE")
            if real.exists():  # another process has just made it
                return
            # SQLite would apply the log of a deleted database to the new one.
            for file, suffix in product((real, draft), ("-journal", "-wal", "-shm")):
                Path(f"{file}{suffix}").unlink(missing_ok=True)
            draft.unlink(missing_ok=True)
            create_missing(draft)  # SQLite gives its side files the same mode
            with closing(sqlite3.connect(draft, isolation_level=None, factory=Database)) as db:
                db.execute("PRAGMA journal_mode = MEMORY")
                _migrate(db, None)
                db.execute("PRAGMA journal_mode = WAL")
            draft.rename(real)
    except (OSError, sqlite3.Error) as error:
        raise _cannot_open(path, error) from None


def _cannot_open(path: Path | None, error: Exception) -> UsageError:
    reason = error.strerror if isinstance(error, OSError) else error
    return UsageError(f"cannot open the database {path}: {reason}")


def connect(path: Path | None, *, create: bool) -> Database:
    """Open the database, and migrate it if it is old. With no path, open a scratch database."""
    db = open_as_it_is(path, create=create)
    with _closed_on_error(db, path):
        _migrate(db, path)
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute("PRAGMA cache_size = -48000")
        db.execute("PRAGMA wal_autocheckpoint = 20000")
    db.path, db.turnstile = path, path and _turnstile_of(path)
    return db


def snapshot(path: Path) -> Database:
    """A consistent view of the database while a run may be writing. The file is not changed.

    An old database is read through a migrated copy.
    """
    with closing(open_as_it_is(path)) as db:
        current = _format(db, path) == FORMAT
    db = open_as_it_is(path) if current else scratch_copy(path)
    db.execute("PRAGMA cache_size = -48000")
    db.begin_reading()
    return db


def scratch_copy(path: Path) -> Database:
    """A copy in today's format, which is gone when closed. Its chain is the original's."""
    copy = open_as_it_is(None)
    with _closed_on_error(copy, path), closing(open_as_it_is(path)) as original:
        original.backup(copy)
        _migrate(copy, None)
    return copy


def open_as_it_is(path: Path | None, *, create: bool = False) -> Database:
    """Open the database without migrating it."""
    if path and not create and not path.exists():
        raise UsageError(f"there is no database at {path}; run `auditor run` first, or give --db")
    if sqlite3.sqlite_version_info < (3, 37):
        raise UsageError(f"auditor needs SQLite 3.37 or later, not {sqlite3.sqlite_version}")
    if path and not path.exists():
        _create_database(path)
    try:
        db = sqlite3.connect(
            path or "", timeout=_TRANSACTION_TIMEOUT, isolation_level=None, factory=Database
        )
    except sqlite3.Error as error:
        raise _cannot_open(path, error) from None
    with _closed_on_error(db, path):
        _format(db, path)
        db.execute("PRAGMA temp_store = FILE")
    return db


@contextmanager
def _closed_on_error(db: Database, path: Path | None) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        db.close()
        if isinstance(error, sqlite3.Error):
            raise UsageError(f"cannot use the database {path}: {error}") from None
        raise


def _format(db: Database, path: Path | None) -> int:
    """The database's format, or 0 if it is empty. A newer or foreign database is refused."""
    format, owner, tables = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_schema)"
        " FROM pragma_user_version, pragma_application_id"
    ).fetchone()
    if format > FORMAT:
        raise UsageError(f"{path} is from a newer version of auditor; upgrade to open it")
    if tables and owner != _APPLICATION_ID:
        raise UsageError(f"{path} is some other program's database; give another with --db")
    return int(format)


def _migrate(db: Database, path: Path | None) -> None:
    """The whole migration is one transaction, so a process that is killed changes nothing.

    A scratch database, which has no path, keeps its digests as they are.
    """
    format = _format(db, path)
    if path and format == 0:  # an empty file that the user has made
        db.execute("PRAGMA journal_mode = WAL")
    if format < FORMAT:
        db.execute("BEGIN IMMEDIATE")
        with db:
            format = _format(db, path)  # another process may have migrated it meanwhile
            apply_scripts(db, format)
            if path and format == 1:
                from auditor.store.digest_migration import key_old_digests
                from auditor.store.links import close_format_1

                close_format_1(db)
                if key_old_digests(db, db.start_sealing(), KeyFile(path)):
                    owe_vacuum(db)
            db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            db.execute(f"PRAGMA user_version = {FORMAT}")
    if path:
        with suppress(sqlite3.OperationalError):  # A full disk must not stop every command.
            pay_owed_vacuum(db)


@contextmanager
def one_run_at_a_time(path: Path, waiting: Callable[[], None]) -> Iterator[None]:
    with closing(_lock(Path(f"{path.resolve()}.lock"), 0)) as lock:
        deadline = None
        while not _try_lock(lock):
            if deadline is None:
                waiting()
                deadline = time.monotonic() + _RUN_TIMEOUT
            elif time.monotonic() > deadline:
                raise BusyError(f"another run is still using {path}; nothing was audited")
            time.sleep(0.2)
        yield


def _try_lock(lock: sqlite3.Connection) -> bool:
    try:
        lock.execute("BEGIN IMMEDIATE")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        return False
    return True
