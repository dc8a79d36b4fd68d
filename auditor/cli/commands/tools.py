from collections.abc import Iterator
from datetime import UTC
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from auditor.cli import options
from auditor.cli.terminal import INCOMPLETE, OK, tell
from auditor.config.catalogue import catalogue_for
from auditor.config.settings_file import SettingsFile
from auditor.model.parsing import parse_time
from auditor.model.redaction import without_secrets
from auditor.render.tools import mappings_file
from auditor.run.ingest import check_readable, opened_files
from auditor.traces.conversation import Problem
from auditor.traces.drafts import draft, seen_tools
from auditor.traces.messages import Conversation
from auditor.traces.reading import read_traces
from auditor.traces.spans import Span
from auditor.traces.tools import Tools


def tools(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Traces; - for standard input.")],
    format: Annotated[
        Literal["otlp", "messages", "langsmith"],
        Option("--from", case_sensitive=False, help="The format of the traces."),
    ],
    tools: options.ToolFiles = None,
    config: options.Config = None,
) -> int:
    """It prints YAML, to be saved, confirmed and passed to `auditor run --tools`."""
    check_readable(files)
    settings = SettingsFile.read(config)
    checks = catalogue_for(settings).checks
    mappings, rejected = Tools([*settings.tool_files, *(tools or [])], checks), []

    def read() -> Iterator[Conversation | Span]:
        for name, file in opened_files(files):
            for item in read_traces(file, name, format, partial(parse_time, zone=UTC)):
                if isinstance(item, Problem):
                    rejected.append(item.line)
                    tell(f"Rejected {name}:{item.line}: {without_secrets(item.cause)}")
                else:
                    yield item

    seen = seen_tools(read(), mappings)
    drafts = {tool.name: draft(tool, checks) for tool in seen if tool.unmapped}
    print(mappings_file(seen, drafts) if seen else "# The traces show no tool calls.\n", end="")
    return INCOMPLETE if rejected else OK
