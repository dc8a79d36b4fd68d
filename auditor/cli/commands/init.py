import sys
import textwrap
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Abort, Argument, Option, confirm

from auditor.cli.completion import check_names
from auditor.config.settings_file import DEFAULT, SettingsFile
from auditor.config.starter import config_option, next_steps, template_for, write_new
from auditor.integrity.signatures import PRIVATE_FILE, make_signing_key
from auditor.model.errors import UsageError
from auditor.render.escaping import inert


def init(
    checks: Annotated[
        list[str] | None,
        Argument(
            metavar="CHECK...",
            help="Names of checks, or your own files.",
            autocompletion=check_names,
        ),
    ] = None,
    config: Annotated[
        Path | None, Option(metavar="FILE", help="The file to create; by default ./auditor.toml.")
    ] = None,
    only_print: Annotated[
        bool, Option("--print", help="Print the settings, to copy into those that you have.")
    ] = False,
    signing_key: Annotated[
        bool | None, Option(help="Make a key that signs runs and bundles; on a terminal, it asks.")
    ] = None,
) -> None:
    path = config or DEFAULT
    if signing_key and only_print:
        raise UsageError("--print writes nothing, so give --signing-key without it")
    if signing_key and not checks:
        _make_signing_key(path.parent)
        return
    file = SettingsFile.read(path) if path.is_file() else SettingsFile(path)
    template = template_for(checks or [], file)
    if only_print:
        print(template.text(), end="")
        return
    write_new(path, template.text())
    for step in map(inert, next_steps(template, path)):
        is_prose = step.lstrip().startswith("-")  # A command must stay on one line.
        print(textwrap.fill(step, 80, subsequent_indent=" " * 5) if is_prose else step)
    if signing_key is None:
        signing_key = _offer_signing_key(path)
    if signing_key:
        _make_signing_key(path.parent)


def _offer_signing_key(settings: Path) -> bool:
    """Ask on a terminal. Elsewhere, say how to make one."""
    if (settings.parent / PRIVATE_FILE).exists():
        return False
    if sys.stdin.isatty() and sys.stdout.isatty():
        with suppress(Abort):
            return confirm("\nMake a key, so that an outside auditor can check runs and bundles?")
        return False
    print(inert(f"6. Sign the evidence: auditor init --signing-key{config_option(settings)}"))
    return False


def _make_signing_key(folder: Path) -> None:
    private, public = make_signing_key(folder)
    print(inert(f"Wrote {private}, which signs runs and bundles. Keep it secret."))
    print(inert(f"Wrote {public}. Give that to whoever checks them."))
