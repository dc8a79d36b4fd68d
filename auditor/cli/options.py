"""The options that commands share, and the parsing of their values."""

import getpass
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import tzinfo
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from typer import Context, Option

from auditor.config.settings_file import SettingsFile
from auditor.host import Host
from auditor.model.errors import UsageError
from auditor.review.reviewers import person
from auditor.store.database import Database, connect

Format = Literal["table", "json", "csv"]
LogFormat = Literal["otlp", "messages", "langsmith", "memnox", "neo", "commitlayer"]
FailOn = Literal["any", "new"]

Config = Annotated[Path | None, Option(metavar="FILE", help="Settings; by default auditor.toml.")]
Db = Annotated[Path | None, Option(metavar="FILE", help="The database; by default auditor.db.")]
OutputFormat = Annotated[Format, Option(case_sensitive=False, help="How to print the result.")]
ToolFiles = Annotated[
    list[Path] | None, Option(metavar="FILE", help="Your own mappings of tools to reports.")
]
Record = Annotated[Path | None, Option(metavar="DIR", help="Record the vendors' replies here.")]
Replay = Annotated[Path | None, Option(metavar="DIR", help="Read this recording, not the vendors.")]
Timezone = Annotated[
    str | None, Option(metavar="ZONE", help="For times without a zone, such as Europe/Paris.")
]
Verbose = Annotated[bool, Option("--verbose", "-v", help="Log each read and each match.")]
FailOnOption = Annotated[FailOn, Option(help="Exit 1 for any FAIL, or only for a new one.")]
Agent = Annotated[str | None, Option(metavar="NAME", help="The agent's name.")]
Out = Annotated[Path, Option("--out", "--output", "-o", metavar="FILE", help="The file to write.")]
Reason = Annotated[str | None, Option("--reason", "--note", metavar="TEXT", help="The reason.")]
NoFreeText = Annotated[
    bool, Option("--no-free-text", help="Leave out the agents' `detail` and extra fields.")
]
By = Annotated[str | None, Option(metavar="NAME", help="Who decided, besides the system's user.")]
Address = Annotated[str, Option(metavar="ADDRESS", help="Where to listen.")]
Port = Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes a free one.")]
TlsCert = Annotated[Path | None, Option(metavar="FILE", help="The https certificate.")]
TlsKey = Annotated[Path | None, Option(metavar="FILE", help="The certificate's key.")]


def limit(help: str) -> Any:
    return Option(metavar="N", min=1, max=10**9, help=help)


def host(context: Context) -> Host:
    """Tests pass their own `Host` as the context's object."""
    return context.obj or Host()


def defer_to_subcommand(context: Context, **given: Path | Format | None) -> bool:
    """Return whether a subcommand follows. If so, these options become its defaults."""
    if name := context.invoked_subcommand:
        context.default_map = {name: {key: value for key, value in given.items() if value}}
    return bool(name)


def system_user() -> str:
    try:
        return getpass.getuser()
    except (OSError, KeyError):  # A container's user may have no name.
        return "unknown"


def configured_agents(config: Config) -> list[str]:
    agents = SettingsFile.read(config).data.get("agents")
    return list(agents) if isinstance(agents, dict) else []


def reviewer(by: str | None, config: Config, database: Database) -> str:
    """The system's user, after the name that --by gives, which may not be an agent's."""
    user = system_user()
    name = person(database, by or user, configured_agents(config))
    return f"{name} ({user})" if by else user


def parse_zone(name: str | None) -> tzinfo | None:
    try:
        return ZoneInfo(name) if name else None
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise UsageError(f"unknown time zone {name!r}; give one like Europe/Paris or UTC") from None


@contextmanager
def open_database(config: Config, db: Db, writing: bool = False) -> Iterator[Database]:
    with closing(connect(db or SettingsFile.read(config).database, create=False)) as database:
        if not writing:
            database.begin_reading()
        yield database
