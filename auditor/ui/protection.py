"""Refusing requests for a foreign host or from another site, and the headers of every reply."""

import re
from ipaddress import ip_address

from fastapi import Request, Response
from fastapi.responses import PlainTextResponse
from pydantic import HttpUrl
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from auditor.server.tokens import bearer_fingerprint

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self';"
        " form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # With no-referrer, a form's Origin would be null.
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}
_HOST = re.compile(r"(\[[\da-f:.]+\]|[\w.-]+)(:\d{1,5})?", re.ASCII)


def is_loopback(name: str) -> bool:
    try:
        return name == "localhost" or ip_address(name).is_loopback
    except ValueError:
        return False


class Protection:
    def __init__(self, app: ASGIApp, listening_on: str, url: HttpUrl | None) -> None:
        self._app, self._names = app, {listening_on.lower()}
        self._origin = str(url).rstrip("/") if url else None
        if url and url.host:
            self._names.add(url.host.strip("[]"))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        refusal = self._refusal(Request(scope)) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> Response | None:
        if not self._is_our_host(request):
            problem = "This server does not answer to that name. To use it, set url under [ui]."
            return PlainTextResponse(problem, 400)
        if self._is_cross_site(request):
            problem = "The request did not come from this server's own pages, so nothing was done."
            return PlainTextResponse(problem, 403)
        return None

    def _is_our_host(self, request: Request) -> bool:
        """Another site could point its own name at this address. Any port will do, for tunnels."""
        found = _HOST.fullmatch(request.headers.get("host", "").lower())
        name = found[1].strip("[]") if found else ""
        return is_loopback(name) or name in (*self._names, request.scope["server"][0])

    def _is_cross_site(self, request: Request) -> bool:
        """Another site may link to a page, but may not load one or send a form."""
        headers = request.headers
        is_foreign = headers.get("sec-fetch-site", "none") not in ("same-origin", "none")
        if request.method in ("GET", "HEAD"):
            return is_foreign and headers.get("sec-fetch-dest") != "document"
        if "origin" not in headers:  # A browser always sends it, and a script sends its token.
            return is_foreign or not bearer_fingerprint(request)
        own = f"{request.scope['scheme']}://{headers['host']}"
        return is_foreign or headers["origin"] not in (own, self._origin)
