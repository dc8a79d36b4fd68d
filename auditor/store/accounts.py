"""Which account each source first showed, and whether a source has ever confirmed a claim."""

from collections.abc import Collection

from auditor.model.evidence import MatchKind
from auditor.store.database import Database, json_list

_OF_SOURCE = "stream IN (SELECT id FROM streams WHERE source = ?)"


class Accounts:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._shown: dict[str, str] = {}  # in this run, by the sources that have none stored
        self._first_records: dict[str, bool] = {}  # whether this run stored a source's first ones

    def shown_by(self, source: str) -> str | None:
        """The account whose records are stored under this source, if its key could tell."""
        rows = self._db.execute("SELECT account FROM accounts WHERE source = ?", (source,))
        return next((account for (account,) in rows), None)

    def refusal(self, source: str, account: str) -> str | None:
        """Why the source may not show this account."""
        first = self.shown_by(source)
        if first is None:
            self._shown[source] = account
        elif first != account:
            return (
                f"its credentials are for {account}, but its stored records are from {first};"
                " put the earlier credentials back, or give the source another name in the settings"
            )
        return None

    def remember(self, source: str) -> None:
        """To be called before its records are stored. Until then, the key may be corrected."""
        if source not in self._first_records:
            self._first_records[source] = not self._db.exists(f"records WHERE {_OF_SOURCE}", source)
        if account := self._shown.pop(source, None):
            self._db.execute("INSERT OR IGNORE INTO accounts VALUES (?, ?)", (source, account))

    def discard_first_reading(self, source: str, read_at: int) -> None:
        """Drop the source's account and records, if no earlier run stored any.

        They seem to be a stranger's. Keeping them would make the next run refuse the right key.
        """
        if not self._first_records.pop(source, False):
            return
        records = f"SELECT row FROM records WHERE {_OF_SOURCE}"
        db = self._db
        with db.transaction():
            for table in ("backing", "record_versions"):
                db.execute(f"DELETE FROM {table} WHERE record IN ({records})", (source,))
            for table in ("record_keys", "records"):
                db.execute(f"DELETE FROM {table} WHERE {_OF_SOURCE}", (source,))
            db.execute(f"DELETE FROM coverage WHERE {_OF_SOURCE} AND since = ?", (source, read_at))
            db.execute("DELETE FROM accounts WHERE source = ?", (source,))

    def has_matched_a_claim(self, source: str) -> bool:
        tables = "streams CROSS JOIN records ON stream = streams.id CROSS JOIN backing"
        where = "record = row AND source = ? AND strength >= ?"
        if self._db.exists(f"{tables} WHERE {where}", source, MatchKind.MANUAL):
            return True
        return self._db.exists(f"pruned_records WHERE claimed AND {_OF_SOURCE}", source)

    def confirmed_under(self, policies: Collection[str]) -> bool:
        """Whether a success has been confirmed under a policy with one of these hashes."""
        confirmed = "findings WHERE claim = 'confirmed' AND reported = 'succeeded'"
        under = "policy IN (SELECT value FROM json_each(?))"
        return self._db.exists(f"{confirmed} AND {under}", json_list(policies))
