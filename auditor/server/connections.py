"""Limits on the server's connections, so that idle ones cannot keep agents out.

They are applied to the sockets, because a connection that never finishes its TLS handshake or its
headers is never seen by the application.
"""

import socket
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import uvicorn
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from auditor.model.errors import UsageError

MAX_CONNECTIONS = 2000
REQUEST_TIMEOUT = 10  # seconds for a whole request to arrive, from connecting or the last reply

_Peer = tuple[str, int]


def _connection_limit() -> int:
    """Half of the process's file descriptors are left for the database."""
    if sys.platform == "win32":
        return MAX_CONNECTIONS
    import resource

    files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return MAX_CONNECTIONS if files < 0 else min(MAX_CONNECTIONS, files // 2)


class Connections:
    """The open connections. Each is waiting for its client, unless a request is being answered."""

    def __init__(self) -> None:
        self._limit = _connection_limit()
        self._open: dict[_Peer, socket.socket] = {}
        self._waiting_since: dict[_Peer, float] = {}  # oldest first

    def make_room(self) -> bool:
        """Return whether another connection fits. If not, drop the longest-waiting one."""
        if len(self._open) >= self._limit:
            self._forget_closed()
        if len(self._open) < self._limit:
            return True
        if self._waiting_since:
            self._drop(next(iter(self._waiting_since)))
        return False

    def add(self, peer: _Peer, connection: socket.socket) -> None:
        self._open[peer] = connection
        self.note_waiting(peer)

    def note_waiting(self, peer: _Peer) -> None:
        self._waiting_since.pop(peer, None)
        if peer in self._open:
            self._waiting_since[peer] = time.monotonic()

    def note_answering(self, peer: _Peer) -> None:
        self._waiting_since.pop(peer, None)

    def drop_waiting(self, seconds: float) -> None:
        """Drop each connection that has waited for its client for at least this long."""
        self._forget_closed()
        cutoff = time.monotonic() - seconds
        for peer in [peer for peer, since in self._waiting_since.items() if since <= cutoff]:
            self._drop(peer)

    def _drop(self, peer: _Peer) -> None:
        """The event loop sees the connection end, and closes the socket."""
        del self._waiting_since[peer]
        with suppress(OSError):
            self._open[peer].shutdown(socket.SHUT_RDWR)

    def _forget_closed(self) -> None:
        for peer in [peer for peer, connection in self._open.items() if connection.fileno() < 0]:
            del self._open[peer]
            self._waiting_since.pop(peer, None)


class _Listener(socket.socket):
    def __init__(self, bound: socket.socket, connections: Connections) -> None:
        super().__init__(fileno=bound.detach())
        self._connections = connections

    def accept(self) -> tuple[socket.socket, Any]:
        if not self._connections.make_room():
            raise BlockingIOError  # The event loop asks again on its next turn.
        connection, address = super().accept()
        self._connections.add(address[:2], connection)
        return connection, address


def _with_tracking(app: ASGIApp, connections: Connections) -> ASGIApp:
    """A connection counts as being answered from the end of a request until the reply begins."""

    async def tracked_app(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not scope["client"]:
            return await app(scope, receive, send)
        peer = scope["client"]

        async def tracked_receive() -> Message:
            message = await receive()
            if not message.get("more_body"):
                connections.note_answering(peer)
            return message

        async def tracked_send(message: Message) -> None:
            connections.note_waiting(peer)
            await send(message)

        if scope["method"] == "GET":
            connections.note_answering(peer)
        return await app(scope, tracked_receive, tracked_send)

    return tracked_app


class LimitedServer(uvicorn.Server):
    def __init__(self, app: ASGIApp, tls_cert: Path | None, tls_key: Path | None) -> None:
        if tls_key and not tls_cert:
            raise UsageError("--tls-key needs --tls-cert")
        self._connections = Connections()
        config = uvicorn.Config(
            _with_tracking(app, self._connections),
            log_level="error",  # Anyone could fill the log with warnings of malformed requests.
            loop="asyncio",  # Other loops would not call the listener's `accept`.
            proxy_headers=False,  # They would replace the address that identifies a connection.
            ws="none",
            ssl_certfile=tls_cert,
            ssl_keyfile=tls_key,
        )
        try:
            config.load()
        except OSError as error:
            raise UsageError(f"cannot use --tls-cert and --tls-key as PEM files: {error}") from None
        super().__init__(config)
        self.listeners: list[socket.socket] = []

    def listen(self, host: str, port: int) -> str:
        """Bind the socket, and return the server's URL."""
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            bound = socket.create_server((host, port), family=family, backlog=self.config.backlog)
        except OSError as error:
            raise UsageError(f"cannot serve on {host}:{port}: {error}") from None
        bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port = bound.getsockname()[1]
        self.listeners.append(_Listener(bound, self._connections))
        scheme = "https" if self.config.is_ssl else "http"
        return f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"

    async def on_tick(self, counter: int) -> bool:
        if counter % 10 == 0:  # once a second
            self._connections.drop_waiting(REQUEST_TIMEOUT)
        return await super().on_tick(counter)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Requests that have arrived in full are answered first."""
        self._connections.drop_waiting(0)
        await super().shutdown(sockets)
