"""`auditor export`: writing findings to a bundle, with everything needed to derive them again."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO

import msgspec

from auditor import __version__
from auditor.integrity.bundle import bundle_file
from auditor.integrity.bundle.consistency import RUN_TIME
from auditor.integrity.bundle.contents import chosen_rows
from auditor.integrity.bundle.free_text import leave_out_free_text
from auditor.integrity.bundle.past_policies import PastPolicies
from auditor.integrity.bundle.schema import COLUMN_OF, FORMAT, fields_of
from auditor.integrity.signatures import SigningKey
from auditor.model.digests import DigestKey
from auditor.model.errors import UsageError
from auditor.store import chain
from auditor.store.database import Database, json_list
from auditor.store.digest_key import new_secret
from auditor.store.filters import FindingFilter
from auditor.store.findings import Findings
from auditor.store.schema import DIGEST_COLUMNS, WHOLE_ROWS

# Which rows of each table go into a bundle. A table that is not named here goes in whole.
# `chosen_rows` describes the temporary tables.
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


def export_bundle(
    db: Database,
    chosen: FindingFilter,
    out: IO[bytes],
    key: SigningKey | None,
    config: Path | None,
    free_text: bool,
) -> tuple[int, str]:
    """Return the number of findings, and the bundle's hash."""
    exported = Findings(db).action_keys(chosen)
    if not exported:
        raise UsageError("no finding fits, so nothing was written")
    with db.temporary_table("included", "(id INTEGER PRIMARY KEY, exported)"):
        db.execute("INSERT INTO included SELECT value, 1 FROM json_each(?)", [json_list(exported)])
        policies = PastPolicies(db, config)
        header = bundle_file.Header(FORMAT, __version__, chain.head(db), exported)
        with chosen_rows(db, policies, exported):
            return len(exported), bundle_file.write(
                out, header, _rows(db, policies, free_text), key
            )


def _rows(db: Database, policies: PastPolicies, free_text: bool) -> Iterator[bundle_file.Row]:
    # A database of format 1 still has plain digests. Verifying needs no key, so none is kept.
    key = DigestKey(new_secret)
    for table, names in fields_of(FORMAT).items():
        listed = ", ".join(f'"{COLUMN_OF.get((table, name), name)}"' for name in names)
        whole_rows = WHOLE_ROWS.get(table, table)
        sql = f"SELECT {listed} FROM main.{whole_rows} WHERE {_ROWS.get(table, 'true')}"
        for values in db.execute(sql, {"policies": json_list(policies.used)}):
            row = dict(zip(names, values, strict=True))
            for name in DIGEST_COLUMNS.get(table, ()):
                row[name] = row[name] and key.keyed(row[name])
            if table == "actions" and not row["terms"] and not row["frozen"]:
                check = msgspec.json.decode(row["claim"])["check"]
                row["terms"] = policies.likely_for(row["agent"], check)
            if not free_text:
                leave_out_free_text(db, table, row)
            yield bundle_file.Row(table, row)
