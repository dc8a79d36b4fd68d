"""One HTTP POST, made with the standard library."""

import json
import ssl
from collections.abc import Mapping
from contextlib import suppress
from email.message import Message
from functools import cache
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from typing import Any, NamedTuple
from urllib.error import URLError
from urllib.request import AbstractHTTPHandler, OpenerDirector, ProxyHandler, Request

_CONNECT_TIMEOUT, _REPLY_TIMEOUT = 2, 30  # seconds


class Response(NamedTuple):
    status: int
    headers: Message
    text: str

    def json(self) -> Any:
        return json.loads(self.text)


def post(url: str, text: str, headers: Mapping[str, str]) -> Response:
    """Return the reply, whatever its status, or raise `OSError`. No redirect is followed."""
    request = Request(url, text.encode(), dict(headers))
    opener = OpenerDirector()
    opener.add_handler(_Handler())
    if request.type == "https":  # Over plain http, a proxy would see the token.
        opener.add_handler(ProxyHandler())
    try:
        with opener.open(request, timeout=_CONNECT_TIMEOUT) as reply:
            return Response(reply.status, reply.headers, reply.read().decode(errors="replace"))
    except URLError as error:
        raise (error.reason if isinstance(error.reason, OSError) else error) from None
    except HTTPException as error:
        raise ConnectionError(f"the reply was broken: {error!r}") from None


class _Connection(HTTPConnection):
    def request(self, *args: Any, **options: Any) -> None:
        self.connect()
        self.sock.settimeout(_REPLY_TIMEOUT)
        # The server refuses a report that is too large without reading it all, and says why.
        with suppress(ConnectionError, ssl.SSLEOFError):
            super().request(*args, **options)


class _SecureConnection(_Connection, HTTPSConnection):
    pass


class _Handler(AbstractHTTPHandler):
    http_request = https_request = AbstractHTTPHandler.do_request_

    def http_open(self, request: Request) -> HTTPResponse:
        return self.do_open(_Connection, request)

    def https_open(self, request: Request) -> HTTPResponse:
        return self.do_open(_SecureConnection, request, context=_tls_context())


@cache
def _tls_context() -> ssl.SSLContext:
    return ssl.create_default_context()
