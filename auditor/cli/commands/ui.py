from typer import Context

from auditor.cli import options
from auditor.cli.terminal import tell
from auditor.config.settings import Settings
from auditor.config.settings_file import SettingsFile
from auditor.server.connections import LimitedServer
from auditor.ui.access import Access
from auditor.ui.app import create_app


def ui(
    context: Context,
    host: options.Address = "127.0.0.1",
    port: options.Port = 7467,
    tls_cert: options.TlsCert = None,
    tls_key: options.TlsKey = None,
    config: options.Config = None,
    db: options.Db = None,
) -> None:
    """It prints a link that signs you in, unless the settings name reviewers or a proxy."""
    file, machine = SettingsFile.read(config), options.host(context)
    settings = Settings.load(file, machine.environ)
    access = Access(settings, machine, options.system_user())
    access.require_safe(host, has_tls=bool(tls_cert))
    app = create_app(db or file.database, settings, machine, access, host)
    server = LimitedServer(app, tls_cert, tls_key)
    address = server.listen(host, port)
    tell(f"Listening on {address}. Press Ctrl+C to stop.")
    if access.link_token:
        print(f"Sign in at {address}/sign-in?token={access.link_token}", flush=True)
    else:
        tell(f"Reviewers sign in at {settings.ui.url or address}")
    server.run(server.listeners)
