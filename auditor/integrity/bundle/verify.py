"""`auditor verify`, for a bundle."""

import sqlite3
from contextlib import closing
from pathlib import Path

from auditor import __version__
from auditor.integrity.bundle import bundle_file
from auditor.integrity.bundle.consistency import inconsistent_rows
from auditor.integrity.bundle.derivation import Derivation
from auditor.integrity.signatures import PublicKey
from auditor.integrity.verify_database import VerifyResult
from auditor.model.errors import BUGS, UsageError
from auditor.model.values import counted
from auditor.store.bundle_rows import BundleRows
from auditor.store.database import Database, connect
from auditor.store.structure import inconsistent_findings

_NOT_DERIVABLE = (
    "Only its hash (--head) or a signature (--public-key) can show that nobody rewrote what cannot"
    " be derived: the records and reports themselves, earlier judgements, reviews, why a read"
    " failed, and the wording of another version's findings."
)


def verify_bundle(
    path: Path, head: str | None, public_key: PublicKey | None, config: Path | None
) -> VerifyResult:
    if not path.is_file():
        raise UsageError(f"{path} is not a file that can be read")
    with closing(connect(None, create=True)) as db:
        try:
            with db.transaction():
                return _verify(db, path, head, public_key, config)
        except (*BUGS, sqlite3.DatabaseError) as error:
            if _is_local_failure(error):
                raise
            return VerifyResult([f"The bundle has been edited or cut short ({error})."])


def _is_local_failure(error: Exception) -> bool:
    """A full disk says nothing about the bundle, but malformed JSON, a generic error, does."""
    is_operational = isinstance(error, sqlite3.OperationalError)
    return is_operational and getattr(error, "sqlite_errorcode", None) != sqlite3.SQLITE_ERROR


def _verify(
    db: Database, path: Path, head: str | None, public_key: PublicKey | None, config: Path | None
) -> VerifyResult:
    contents = bundle_file.read(path, db)
    # Every finding that a reader sees is derived, whatever the header lists.
    keys = BundleRows(db).actions_with_findings()
    # The rows are compared first, because deriving rewrites the tables.
    edits = [*inconsistent_findings(db), *inconsistent_rows(db)]
    if not contents.intact:
        edits.append("The bundle has been edited: its hash is not the one on its last line.")
    if head not in (None, contents.hash):
        edits.append(f"The bundle's hash is {contents.hash}, not {head}.")
    if public_key and not public_key.signed("bundle", contents.hash, contents.signature):
        edits.append("The bundle is not signed with that key.")
    if not keys or set(keys) != set(contents.header.actions):
        edits.append("The bundle's findings are not those that its header lists.")
    derivation = Derivation(db, config)
    if problems := [*derivation.problems(keys), *edits]:
        return VerifyResult(problems, _version_advice(contents.header, derivation.other_versions))
    verdicts = counted(len(keys) - len(derivation.not_derived) - len(derivation.frozen), "verdict")
    notes = [f"Derived {verdicts} again. The hash is {contents.hash}."]
    if derivation.not_derived:
        names = ", ".join(derivation.not_derived)
        notes.append(f"These void claims of auditor 0.1.0 were not derived: {names}.")
    if derivation.frozen:
        names = ", ".join(derivation.frozen)
        notes.append(f"These were not derived, as their evidence is said to be erased: {names}.")
    if derivation.unworded:
        notes.append(
            "These were compared by their results alone, as erasing or pruning has changed their"
            f" words: {', '.join(sorted(derivation.unworded))}."
        )
    if derivation.other_versions:
        notes.append(
            f"Findings by auditor {' and '.join(sorted(derivation.other_versions))} were compared"
            f" by their results and figures, and not by their words, as this is {__version__}."
        )
    if not head and not public_key:
        notes.append(_NOT_DERIVABLE)
    if public_key:
        notes.append("That key signed it.")
    elif contents.signature:
        notes.append("It is signed; give --public-key to check the signature.")
    return VerifyResult([], notes)


def _version_advice(header: bundle_file.Header, judged_by: set[str]) -> list[str]:
    """Say what to do about a rejected bundle that may be honest, but is of another version."""
    if not (others := " and ".join(sorted({header.version, *judged_by} - {__version__}))):
        return []
    remedy = "Verify it with the version that wrote it."
    if header.version == __version__:  # the older version may not read its format
        remedy = "Run `auditor rejudge` on the database, and export them again."
    return [
        f"Its findings were written by auditor {others}, and this is {__version__}, which may"
        f" judge the same evidence differently. {remedy}"
    ]
