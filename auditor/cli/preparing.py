"""`auditor init` and `auditor doctor`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Exit, Option

from auditor.cli import options as o
from auditor.cli.terminal import FAILED, INCOMPLETE, OK, guarded


def init(
    checks: Annotated[
        list[str] | None, Argument(metavar="CHECK...", help="Names, or files of your own.")
    ] = None,
    config: Annotated[
        Path | None, Option(metavar="FILE", help="The file to create; by default ./auditor.toml.")
    ] = None,
    only_print: Annotated[
        bool, Option("--print", help="Print the settings, to copy into those that you have.")
    ] = False,
) -> None:
    """Write commented settings for these checks."""
    with guarded():
        import textwrap

        from auditor.audit.starting import next_steps, template_for, write_new
        from auditor.render.text import inert
        from auditor.settings_file import DEFAULT, SettingsFile

        path = config or DEFAULT
        file = SettingsFile.read(path) if path.is_file() else SettingsFile(path)
        template = template_for(checks or [], file)
        if only_print:
            print(template.text(), end="")
            return
        write_new(path, template.text())
        for step in map(inert, next_steps(template, path)):
            is_prose = step.lstrip().startswith("-")  # a command must stay on one line
            print(textwrap.fill(step, 80, subsequent_indent=" " * 5) if is_prose else step)


def doctor(
    context: Context,
    checks: Annotated[
        list[str] | None, Argument(metavar="[CHECK]...", help="By default, all that are in use.")
    ] = None,
    config: o.Config = None,
    db: o.Db = None,
    format: o.Output = o.Format.TABLE,
) -> None:
    """Try each source, and say what is wrong with the set-up and how to fix it."""
    with guarded():
        from auditor.audit.doctor import examine
        from auditor.render.doctor import print_diagnoses
        from auditor.settings_file import SettingsFile

        file = SettingsFile.read(config)
        found = examine(file, checks or [], db or file.database, o.host(context))
        print_diagnoses([line._asdict() for line in found], format.value)
    results = {line.result for line in found}
    raise Exit(FAILED if "unsafe" in results else INCOMPLETE if "problem" in results else OK)
