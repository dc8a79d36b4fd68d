import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Context

from auditor.cli import options
from auditor.cli.app import new_app
from auditor.cli.completion import check_names
from auditor.cli.terminal import BAD_USAGE, OK, tell
from auditor.config.catalogue import check_files, with_plugins_of
from auditor.config.settings import Settings
from auditor.config.settings_file import SettingsFile
from auditor.connectors.records import CATALOGUE
from auditor.definition.files import load_check
from auditor.definition.json_schema import json_schema
from auditor.model.errors import UsageError
from auditor.render.checks import print_checks, print_explanation

app = new_app()


@app.callback(invoke_without_command=True)
def checks(
    context: Context, config: options.Config = None, format: options.OutputFormat = "table"
) -> None:
    if options.defer_to_subcommand(context, config=config, format=format):
        return
    settings = _settings(context, config)
    policies = [settings.policy("", check) for check in settings.catalogue.checks.values()]
    print_checks(policies, format)


@app.command()
def explain(
    context: Context,
    name: Annotated[
        str, Argument(metavar="CHECK", help="A check's name or file.", autocompletion=check_names)
    ],
    agent: options.Agent = None,
    config: options.Config = None,
    format: options.OutputFormat = "table",
) -> None:
    """Show a check's parameters, settings, sources and rules, in words."""
    settings = _settings(context, config)
    is_file = Path(name).suffix in (".yaml", ".yml")
    catalogue = settings.catalogue
    check = load_check(Path(name), catalogue.types) if is_file else catalogue.check(name)
    print_explanation(settings.policy(agent or "", check), format)


@app.command()
def validate(
    context: Context,
    files: Annotated[list[Path] | None, Argument(metavar="[FILE]...", help="Or folders.")] = None,
    config: options.Config = None,
) -> int:
    """Validate these check files, or else the settings and every check that they use."""
    if not files:
        count = len(_settings(context, config).catalogue.checks)
        print(f"The settings and {count} checks are valid.")
        return OK
    types = with_plugins_of(SettingsFile.read(config)).types
    paths, code = list(check_files(files)), OK
    if not paths:
        raise UsageError("there is no .yaml file there")
    for path in paths:
        try:
            print(f"{load_check(path, types).name} is valid.")
        except UsageError as error:
            code = BAD_USAGE
            tell(str(error))
    return code


@app.command()
def schema() -> None:
    """Print the check format's JSON Schema, for editors."""
    print(json.dumps(json_schema(list(CATALOGUE)), indent=2))


def _settings(context: Context, config: Path | None) -> Settings:
    return Settings.load(SettingsFile.read(config), options.host(context).environ)
