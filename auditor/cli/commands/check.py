from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Context, Option

from auditor.claims.field_map import FieldMap
from auditor.claims.parse import ReportParser
from auditor.cli import options
from auditor.cli.app import new_app
from auditor.cli.completion import CheckCommand, flag_of
from auditor.cli.output import exit_code, print_one
from auditor.cli.setup import run_setup, with_log
from auditor.cli.terminal import INCOMPLETE, OK
from auditor.definition.check import Check
from auditor.demo import DEMO_SETTINGS, ONE_TRADE
from auditor.model.claims import AgentReport
from auditor.model.errors import UsageError, unknown_name
from auditor.model.redaction import hidden_params, without_secrets
from auditor.model.typed_times import parse_time_option
from auditor.run.session import open_session
from auditor.run.single import ManualCheck, check_one

app = new_app()


@app.command(
    cls=CheckCommand,
    add_help_option=False,
    options_metavar="CHECK --PARAM VALUE... [OPTIONS]",
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
)
def check(
    context: Context,
    agent: options.Agent = None,
    at: Annotated[
        str | None, Option(metavar="TIME", help="The action's time; by default the record's time.")
    ] = None,
    status: Annotated[
        str | None, Option(metavar="WORD", help="The reported status; by default succeeded.")
    ] = None,
    timezone: options.Timezone = None,
    no_store: Annotated[bool, Option("--no-store", help="Leave the database as it is.")] = False,
    fail_on: options.FailOnOption = "any",
    config: options.Config = None,
    db: options.Db = None,
    format: options.OutputFormat = "table",
    record: options.Record = None,
    replay: options.Replay = None,
    help: Annotated[bool, Option("--help", "-h", help="Show help, with the parameters.")] = False,
) -> int:
    """Given only an id, it takes the agent's claim for that id from the ledger, or else judges the
    record on its own terms. `--replay demo` reads a recorded trade and needs no account.
    -v or --verbose logs each read and each match.
    """
    in_demo = replay == Path("demo") and not Path("demo/recording.json").exists()
    if in_demo:
        config, replay = config or DEMO_SETTINGS, ONE_TRADE
    setup = run_setup(options.host(context), config, db, record, replay)
    catalogue = setup.catalogue
    name, flags, verbose = _split(context.args, catalogue.checks)
    if verbose:
        setup = with_log(context, setup)
    if help:
        _print_help(context, [catalogue.check(name)] if name else catalogue.checks.values())
        return OK
    if name is None:
        raise UsageError(f"say which check: {', '.join(catalogue.checks)}")
    chosen, zone = catalogue.check(name), options.parse_zone(timezone)
    params = _params(chosen, flags, context)
    setup = replace(setup, store=not no_store, database=db if in_demo else setup.database)
    with open_session("check", setup) as session:
        when = parse_time_option("--at", at, session.now, zone) if at else None
        row = {"check": name, "agent": agent or "-", "at": (when or session.now).isoformat()}
        no_mapping = FieldMap(catalogue.checks, {})
        parser = ReportParser(no_mapping, session.settings.agents, zone, session.now)
        report = _parse(parser, {**params, **row, "action_id": "-", "status": status})
        given_status = report.status if status else None
        manual = ManualCheck(chosen, report.params, agent and report.agent, when, given_status)
        print_one(session.db, check_one(session, manual), session.summary, format)
    code = exit_code(session.summary, fail_on)
    return INCOMPLETE if code == OK and session.summary.verdicts["PENDING"] else code


def _parse(parser: ReportParser, row: dict[str, str | None]) -> AgentReport:
    """A manual check is validated like a row of a file."""
    try:
        report, _ = parser.parse(row)
    except ValueError as error:
        raise UsageError(without_secrets(str(error))) from None
    if hidden := hidden_params(report.params):
        raise UsageError(f"{flag_of(hidden[0])} looks like a credential, so it is not used")
    return report


def _split(
    args: Sequence[str], checks: Mapping[str, Check]
) -> tuple[str | None, dict[str, str], bool]:
    """The check's name, each flag that is not one of the command's own, and whether to log.

    `-v` is read here because Typer would also find it inside a value such as `-v1x`. If the
    check has a parameter named `verbose`, `--verbose` gives that parameter.
    """
    is_parameter = any("verbose" in checks[word].params for word in args if word in checks)
    verbose_flags = ("-v",) if is_parameter else ("-v", "--verbose")
    verbose = False
    name, flags, words = None, dict[str, str](), iter(args)
    for word in words:
        if word in verbose_flags:
            verbose = True
        elif word.startswith("--"):
            flag, joined, value = word.partition("=")
            value = value if joined else next(words, "")
            if not value.strip() or value.startswith("--"):
                raise UsageError(f"{flag} needs a value")
            if flags.setdefault(flag.replace("_", "-"), value) != value:
                raise UsageError(f"{flag} is given twice")
        elif name is None:
            name = word
        else:
            raise UsageError(f"unexpected argument {word!r}")
    return name, flags, verbose


def _params(chosen: Check, flags: dict[str, str], context: Context) -> dict[str, str]:
    params = {flag_of(name): name for name in chosen.params}
    for flag in flags.keys() - params.keys():
        own = [option for param in context.command.params for option in param.opts]
        raise UsageError(unknown_name("option", flag, [*params, *own]))
    if not flags:
        raise UsageError(f"say which action, with some of {', '.join(params)}")
    return {params[flag]: value for flag, value in flags.items()}


def _print_help(context: Context, checks: Iterable[Check]) -> None:
    print(context.get_help())
    for chosen in checks:
        print(f"\n{chosen.name}: {chosen.title}")
        for name, param in chosen.params.items():
            print(f"  {flag_of(name) + ' ' + param.type.upper():27} {param.help}")
