"""The entry point of the `auditor` command."""

import gc
import io
import os
import sys
from functools import cache
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup
from typer.main import get_command

from auditor import __version__
from auditor.cli.terminal import INTERRUPTED, OK, errors_as_exit_codes

# The first line of each command's help. It is kept here so that `--help` loads no command.
COMMANDS = {
    "demo": "Audit recorded actions offline, and show the findings.",
    "init": "Write commented settings for these checks, and optionally a signing key.",
    "doctor": "Try each source, and say what is wrong with the set-up and how to fix it.",
    "check": "Audit one action now.",
    "run": "Audit claims: the nightly job.",
    "tools": "List the tools that traces show, and draft their mappings.",
    "rejudge": "Apply today's checks and settings to earlier actions.",
    "serve": "Receive agents' reports over HTTP.",
    "deliver": "Send the server the reports that an agent kept while it was down.",
    "wrap": "Run an MCP server, and report the agent's calls of its tools.",
    "ledger": "List the agents' reports, in the order that they arrived.",
    "findings": "List findings, worst first. Filters that take a word can be repeated.",
    "show": "Show one action, rule by rule.",
    "summary": "Show how each agent is doing, and what the last run changed.",
    "trends": "Show the failure rate by week, against the period before, and by a field.",
    "runs": "List the runs, latest first, each with what it could not read.",
    "review": "Decide, assign or comment on findings. None of it alters a verdict.",
    "ui": "Serve the review queue, incidents, trends and runs to a browser.",
    "report": "Write one self-contained HTML file about a period.",
    "verify": "Verify that the database was not edited, or derive a bundle's verdicts again.",
    "export": "Write a bundle from which anyone can derive these verdicts again, offline.",
    "backup": "Copy the database, even while it is in use, verify the copy, and remove old ones.",
    "erase": "Erase a person's name or address from the database, and keep the verdicts.",
    "prune": "Delete old findings that are final and not open, with their evidence.",
    "checks": "List, explain and validate checks.",
    "incidents": "List, show and resolve incidents.",
    "escalations": "List, approve and deny the actions that the guard held.",
}
_RUNS = {"run", "check", "rejudge"}


def new_app(add_completion: bool = False, **settings: Any) -> typer.Typer:
    return typer.Typer(add_completion=add_completion, rich_markup_mode=None, **settings)


class _LazyGroup(TyperGroup):
    """Lists the commands from `COMMANDS`, and imports only the one that is invoked."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        for name, summary in COMMANDS.items():
            self.add_command(TyperCommand(name, short_help=summary))

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] in COMMANDS:
            self.add_command(_load(args[0]))
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: Any) -> None:
        """A command returns its exit code, or None for success."""
        with errors_as_exit_codes():
            code = super().invoke(ctx)
        raise typer.Exit(code or OK)


@cache
def _load(name: str) -> Any:
    """A command's module has a function of that name, or its own Typer `app` if it needs one."""
    module = import_module(f"auditor.cli.commands.{name}")
    command_app = getattr(module, "app", None)
    if command_app is None:
        command_app = new_app()
        command_app.command()(getattr(module, name))
    command = get_command(command_app)
    command.name, command.short_help = name, COMMANDS[name]
    command.help = f"{COMMANDS[name]}\n\n{command.help or ''}".strip()
    return command


app = new_app(
    add_completion=True,
    cls=_LazyGroup,
    help="Check what AI agents say they did against the systems of record.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)


def _version(context: typer.Context, asked: bool) -> None:
    if asked and not context.resilient_parsing:  # Completing a line must not print it.
        print(f"auditor {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # A run makes millions of objects but hardly any cycles, so the collector waits for more than
    # its modules and a batch hold. A server makes cycles with every request.
    is_run = not _RUNS.isdisjoint(sys.argv[1:2])
    gc.set_threshold(400_000 if is_run else 10_000)
    # httpx loads its own command line, with click and pygments, unless importing that fails.
    sys.modules["httpx._main"] = None  # type: ignore[assignment]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(prog_name="auditor")
    except SystemExit as exit:
        if exit.code == INTERRUPTED:
            os._exit(INTERRUPTED)  # This does not wait for requests that are in flight.
        gc.freeze()  # Otherwise Python would search every module for cycles as it exits.
        raise
