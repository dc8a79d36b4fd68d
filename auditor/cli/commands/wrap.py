from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from auditor.cli.app import new_app
from auditor.client.reporters import reporter_for
from auditor.proxy.stdio import run_proxy
from auditor.traces.tools import Tools

app = new_app()


@app.command(options_metavar="[OPTIONS] --", context_settings={"allow_interspersed_args": False})
def wrap(
    command: Annotated[list[str], Argument(metavar="COMMAND...", help="The MCP server.")],
    agent: Annotated[str | None, Option(metavar="NAME", help="Else AUDITOR_AGENT.")] = None,
    report_to: Annotated[
        str | None, Option(metavar="FILE|URL", help="Else AUDITOR_REPORT_TO, or claims.jsonl.")
    ] = None,
    tools: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Your own mappings of tools to reports.")
    ] = None,
    if_unreachable: Annotated[
        str | None, Option(metavar="hold|proceed", help="Else AUDITOR_IF_UNREACHABLE, or hold.")
    ] = None,
) -> int:
    reporter = reporter_for(report_to, agent, None, if_unreachable)
    reporter.check_destination()
    return run_proxy(command, Tools(tools or []), reporter)
