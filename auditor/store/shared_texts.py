"""Texts that are stored once, for all the rows that refer to them."""

from auditor.store.database import Database

# Only the latest texts are looked through, which spares the table an index as large as itself.
# An older text that is needed again is stored again.
_LATEST = 1000


class SharedTexts:
    """Use one only within a transaction, since a rollback undoes the texts that it has added."""

    def __init__(self, db: Database) -> None:
        self._db = db
        latest = db.execute(f"SELECT text, id FROM shared_texts ORDER BY id DESC LIMIT {_LATEST}")
        self._ids: dict[str, int] = dict(latest)

    def id_of(self, text: str) -> int:
        """The text's id. A new text is stored first."""
        if text not in self._ids:
            sql = "INSERT INTO shared_texts VALUES (NULL, ?) RETURNING id"
            self._ids[text] = self._db.value(sql, text)
        return self._ids[text]
