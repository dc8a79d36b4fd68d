"""`auditor export`: writing findings to a bundle, with everything needed to derive them again."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO

import msgspec

from auditor import __version__
from auditor.integrity.bundle import bundle_file
from auditor.integrity.bundle.contents import chosen_rows
from auditor.integrity.bundle.free_text import leave_out_free_text
from auditor.integrity.bundle.past_policies import PastPolicies
from auditor.integrity.bundle.schema import COLUMN_OF, FORMAT, fields_of
from auditor.integrity.signatures import SigningKey
from auditor.model.digests import DigestKey
from auditor.model.errors import UsageError
from auditor.store import chain
from auditor.store.database import Database
from auditor.store.digest_key import new_secret
from auditor.store.export_rows import ExportRows
from auditor.store.filters import FindingFilter
from auditor.store.findings import Findings
from auditor.store.schema import DIGEST_COLUMNS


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
    policies = PastPolicies(db, config)
    header = bundle_file.Header(FORMAT, __version__, chain.head(db), exported)
    with chosen_rows(db, policies, exported) as rows:
        return len(exported), bundle_file.write(out, header, _rows(rows, policies, free_text), key)


def _rows(rows: ExportRows, policies: PastPolicies, free_text: bool) -> Iterator[bundle_file.Row]:
    # A database of format 1 still has plain digests. Verifying needs no key, so none is kept.
    key = DigestKey(new_secret)
    for table, names in fields_of(FORMAT).items():
        columns = [COLUMN_OF.get((table, name), name) for name in names]
        for values in rows.of(table, columns, policies.used):
            row = dict(zip(names, values, strict=True))
            for name in DIGEST_COLUMNS.get(table, ()):
                row[name] = row[name] and key.keyed(row[name])
            if table == "actions" and not row["terms"] and not row["frozen"]:
                check = msgspec.json.decode(row["claim"])["check"]
                row["terms"] = policies.likely_for(row["agent"], check)
            if not free_text:
                leave_out_free_text(rows, table, row)
            yield bundle_file.Row(table, row)
