from typing import Annotated

from typer import Argument, Context

from auditor.cli import options
from auditor.cli.completion import check_names
from auditor.cli.terminal import FAILED, INCOMPLETE, OK
from auditor.config.settings_file import SettingsFile
from auditor.doctor.diagnosis import diagnose
from auditor.render.doctor import print_diagnoses


def doctor(
    context: Context,
    checks: Annotated[
        list[str] | None,
        Argument(
            metavar="[CHECK]...", help="By default, all checks in use.", autocompletion=check_names
        ),
    ] = None,
    config: options.Config = None,
    db: options.Db = None,
    format: options.OutputFormat = "table",
) -> int:
    file = SettingsFile.read(config)
    diagnoses = diagnose(file, checks or [], db or file.database, options.host(context))
    print_diagnoses([line._asdict() for line in diagnoses], format)
    results = {line.result for line in diagnoses}
    if "unsafe" in results:
        return FAILED
    return INCOMPLETE if "problem" in results else OK
