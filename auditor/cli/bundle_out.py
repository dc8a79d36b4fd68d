"""Writes a bundle, for `export` and `prune`."""

import os
from pathlib import Path

from typer import Context

from auditor.cli import options
from auditor.cli.new_file import new_file
from auditor.config.settings_file import SettingsFile
from auditor.integrity import copies
from auditor.integrity.bundle.export import export_bundle
from auditor.integrity.signatures import find_signing_key
from auditor.model.errors import UsageError
from auditor.model.values import counted
from auditor.render.escaping import inert
from auditor.store.database import Database
from auditor.store.filters import FindingFilter


def refuse_to_overwrite(out: Path) -> None:
    if out.exists() and out.stat().st_size:
        raise UsageError(f"{out} exists, and evidence is never overwritten; give another --out")


def write_bundle(
    context: Context,
    database: Database,
    chosen: FindingFilter,
    out: Path,
    config: options.Config,
    free_text: bool = True,
) -> None:
    host = options.host(context)
    key = find_signing_key(SettingsFile.read(config).path.parent, host.environ)
    with new_file(out) as file:
        count, digest = export_bundle(database, chosen, file, key, config, free_text)
        file.flush()
        os.fsync(file.fileno())  # It may be about to become the only copy.
    copies.note(database.path, "bundle", out, host.clock())
    signed = " signed," if key else ""
    print(f"Wrote {counted(count, 'finding')} to {inert(str(out))},{signed} with the hash")
    print(digest)
