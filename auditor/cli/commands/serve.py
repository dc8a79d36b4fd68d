from typing import Annotated

from typer import Context, Option

from auditor.cli import options
from auditor.cli.terminal import tell
from auditor.config.settings import Settings
from auditor.config.settings_file import SettingsFile
from auditor.server.app import create_app
from auditor.server.connections import LimitedServer


def serve(
    context: Context,
    host: options.Address = "127.0.0.1",
    port: options.Port = 7466,
    verification_guard: Annotated[
        bool, Option("--verification-guard", help="Escalate actions that should wait for a person.")
    ] = False,
    tls_cert: options.TlsCert = None,
    tls_key: options.TlsKey = None,
    tools: options.ToolFiles = None,
    config: options.Config = None,
    db: options.Db = None,
) -> None:
    environ, clock = options.host(context).environ, options.host(context).clock
    file = SettingsFile.read(config)
    settings = Settings.load(file, environ)
    app = create_app(db or file.database, settings, environ, clock, verification_guard, tools or [])
    server = LimitedServer(app, tls_cert, tls_key)
    address = server.listen(host, port)
    tell(f"Listening on {address}, with the guard {'on' if verification_guard else 'off'}.")
    server.run(server.listeners)
