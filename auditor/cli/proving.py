"""`auditor verify` and `auditor export`."""

import re
import sys
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Exit, Option

from auditor.cli import filters as f
from auditor.cli import options as o
from auditor.cli.terminal import FAILED, guarded
from auditor.model.errors import UsageError
from auditor.render.text import inert

_LISTED = 100


def verify(
    bundle: Annotated[Path | None, Argument(metavar="[BUNDLE]", help="Or the database.")] = None,
    head: Annotated[
        str | None, Option(metavar="HASH", help="One that a run, or the export, printed.")
    ] = None,
    config: o.Config = None,
    db: o.Db = None,
    format: o.Output = o.Format.TABLE,
) -> None:
    """Show that nothing has been edited, or derive a bundle's verdicts again."""
    with guarded():
        from auditor.render.data import to_json, write_rows

        head = head and head.strip().lower().removesuffix(".")
        # A hash that was copied badly is no sign of tampering.
        if head is not None and not re.fullmatch("[0-9a-f]{64}", head):
            raise UsageError("--head: give all 64 characters of the hash")
        if bundle:
            from auditor.proof.deriving import verify_bundle

            found, sound = verify_bundle(bundle, head, config)
        else:
            from auditor.store import chain, verifying

            with closing(o.open_database(config, db)) as database:
                found = list(islice(verifying.problems(database, head), _LISTED + 1))
                sound = "" if found else f"Sound, up to the head {chain.head(database)}."
            if not head:
                sound += " With --head, a cut or rewritten chain would be caught too."
        if format is o.Format.JSON:
            print(to_json({"sound": not found, "problems": found}))
        elif format is o.Format.CSV:
            write_rows(sys.stdout, ["problem"], ([problem] for problem in found))
        else:
            print(
                "\n".join(map(inert, found[:_LISTED] or [sound])) + "\n…" * (len(found) > _LISTED)
            )
    raise Exit(FAILED * bool(found))


def export(
    context: Context,
    actions: Annotated[
        list[str] | None, Argument(metavar="[ACTION]...", help="Or filters.")
    ] = None,
    out: o.Out = Path("bundle.jsonl"),
    verdict: f.Verdicts = None,
    agent: f.Agents = None,
    check: f.Checks = None,
    since: f.Since = None,
    until: f.Until = None,
    timezone: o.Zone = None,
    config: o.Config = None,
    db: o.Db = None,
) -> None:
    """Write a bundle from which anyone can derive these verdicts again, offline."""
    with guarded(), closing(o.open_database(config, db)) as database:
        from auditor.proof.exporting import export_bundle

        if out.exists() and out.stat().st_size:
            raise UsageError(
                f"{out} is there already, and evidence is never overwritten; give --out"
            )
        scope = f.named_or_chosen(context, database, actions or [])
        with o.new_file(out) as file:
            count, digest = export_bundle(database, scope, file, config)
        print(f"Wrote {count:,} finding{'s' * (count != 1)} to {inert(str(out))}, with the hash")
        print(digest)
