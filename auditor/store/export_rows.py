"""Choosing the rows that go into a bundle.

The temporary table `included` has the exported actions and their rivals. `seen` has the records
that any of these looks at, and `consulted` has the keys that they look up.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from auditor.model.time import Period, to_micros
from auditor.store.bundle_rows import RUN_TIME
from auditor.store.database import AMONG_ACTIONS, ONE_ACTION, Database, Queries, json_list, quoted
from auditor.store.schema import WHOLE_ROWS

# Which rows of each table go into a bundle. A table that is not named here goes in whole.
# Each CROSS JOIN starts from the few rows chosen, where SQLite would go through the whole table.
_INCLUDED = "included CROSS JOIN actions USING (id)"
_OF_INCLUDED = f"(action_id, agent) IN (SELECT action_id, agent FROM {_INCLUDED})"
_OF_EXPORTED = f"(action_id, agent) IN (SELECT action_id, agent FROM {_INCLUDED} WHERE exported)"
_ROWS = {
    "findings": _OF_EXPORTED,
    "reviews": "action IN (SELECT id FROM included)",
    "comments": "action IN (SELECT id FROM included WHERE exported)",
    "history": "action IN (SELECT id FROM included WHERE exported)",
    "actions": "id IN (SELECT id FROM included)",
    # The other actions are matched again.
    "backing": f"action IN (SELECT id FROM {_INCLUDED} WHERE frozen) AND record IN seen",
    "ledger": _OF_INCLUDED,
    "admissions": _OF_INCLUDED,
    "policies": "hash IN (SELECT value FROM json_each(:policies))",
    "runs": "id IN (SELECT run_id FROM included CROSS JOIN history"
    " ON included.id = action AND exported)"
    f" OR {RUN_TIME} IN (SELECT checked_at FROM findings WHERE {_OF_EXPORTED})",
    "records": "row IN (SELECT row FROM seen)",
    "record_versions": "record IN (SELECT row FROM seen)",
    "record_keys": "record IN (SELECT row FROM seen)",
    "coverage": "(stream, key, value) IN (SELECT * FROM consulted)"
    " OR key = '' AND stream IN (SELECT stream FROM consulted)",
}
_ROWS["settings"] = f"hash IN (SELECT settings FROM runs WHERE {_ROWS['runs']})"
_NEIGHBOURS = "neighbours CROSS JOIN actions USING (id)"
_UNDECIDED = "(stale OR instr(flagged, ':\"unknown\"'))"
_RIVALS = (
    # Actions that are matched to a record that was seen.
    "SELECT action FROM seen CROSS JOIN backing ON record = row",
    # Actions whose claims the engine consulted.
    f"SELECT id FROM actions WHERE {AMONG_ACTIONS}",
    # Actions that may have had such a match before they were made void, or but for a failed read.
    f"SELECT id FROM {_NEIGHBOURS} JOIN findings USING (action_id, agent)"
    f" WHERE void OR {_UNDECIDED}",
    # Actions, since judged again, whose failed read may have left an exported finding undecided.
    f"SELECT id FROM {_NEIGHBOURS} JOIN findings USING (action_id, agent) WHERE checked_at >"
    " (SELECT min(checked_at) FROM included CROSS JOIN actions USING (id)"
    f" JOIN findings USING (action_id, agent) WHERE exported AND {_UNDECIDED})",
    # Actions that name such a record or its parent, and so may have kept others from matching it.
    "SELECT a.id FROM neighbours CROSS JOIN full_actions a USING (id),"
    " json_each(claimed_params) WHERE value IN"
    " (SELECT id FROM seen CROSS JOIN records USING (row) UNION SELECT value FROM consulted)",
)


class ExportRows(Queries):
    """Obtained from `export_rows`."""

    def see_frozen_matches(self) -> None:
        self._db.execute(
            f"INSERT OR IGNORE INTO seen SELECT record FROM {_INCLUDED}"
            " CROSS JOIN backing ON action = id WHERE frozen"
        )

    def note_neighbours(self, spans: Iterable[Period]) -> None:
        """List the other claims of these periods, among which rivals are looked for."""
        self._db.executemany(
            "INSERT OR IGNORE INTO neighbours SELECT id FROM actions WHERE at >= ? AND began <= ?"
            " AND origin != 'sweep' AND id NOT IN (SELECT id FROM included)",
            [tuple(map(to_micros, span)) for span in spans],
        )

    def include_rivals(self, consulted_claims: Iterable[tuple[str, str]]) -> list[int]:
        """Include the actions that bear on what has been looked at, and return the new ones."""
        sql = f"INSERT OR IGNORE INTO included SELECT *, 0 FROM ({' UNION '.join(_RIVALS)})"
        return self._db.column(f"{sql} RETURNING id", json_list(consulted_claims))

    def of(self, table: str, columns: Sequence[str], policies: Iterable[str]) -> Iterator[Any]:
        """The table's rows that go into the bundle. `policies` are the hashes of those in use."""
        listed, whole_rows = ", ".join(map(quoted, columns)), WHOLE_ROWS.get(table, table)
        sql = f"SELECT {listed} FROM main.{whole_rows} WHERE {_ROWS.get(table, 'true')}"
        return self._db.execute(sql, {"policies": json_list(policies)})

    def mapped_fields(self, action_id: str, agent: str) -> list[str]:
        """The action's extra fields that the settings made parameters."""
        sql = (
            "SELECT field.key FROM actions, json_each(claim, '$.made_with.fields') field"
            f" WHERE {ONE_ACTION} AND json_extract(field.value, '$.param') IS NOT NULL"
        )
        return self._db.column(sql, action_id, agent)


@contextmanager
def export_rows(db: Database, exported: Iterable[int]) -> Iterator[ExportRows]:
    with (
        db.temporary_table("included", "(id INTEGER PRIMARY KEY, exported)"),
        db.temporary_table("neighbours", "(id INTEGER PRIMARY KEY)"),
    ):
        db.execute("INSERT INTO included SELECT value, 1 FROM json_each(?)", [json_list(exported)])
        yield ExportRows(db)
