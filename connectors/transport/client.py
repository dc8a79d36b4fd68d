"""The HTTP client for every request to a vendor or a webhook.

It sets the auditor's User-Agent, and limits the size of each reply and the time that it takes.
"""

import time
import zlib
from collections.abc import Mapping
from contextlib import closing
from contextvars import ContextVar
from typing import Any

import httpx

from auditor.client.urls import is_loopback
from auditor.client.user_agent import USER_AGENT
from auditor.model.errors import ReadError

MAX_REPLY_BYTES = 32 << 20  # bytes, both as sent and once decompressed
# Parsed JSON takes far more memory than its text, if its values are small.
MAX_OBJECTS, MAX_VALUES = 200_000, 2_000_000
_TIMEOUTS_FOR_A_REPLY = 2  # A whole reply may take this many times the read timeout.
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32

_deadline: ContextVar[float] = ContextVar("deadline")  # of the reply that this thread is reading


class LargeReplyError(ReadError):
    pass


class LimitedClient(httpx.Client):
    def __init__(self, url: str, timeout: float) -> None:
        """`timeout` is how many seconds a connection to `url` may stay silent."""
        super().__init__(
            timeout=timeout,
            trust_env=not is_loopback(url),  # proxies and certificate bundles
            # Loading the certificate bundle is slow, and plain HTTP does not need it.
            verify=url.startswith("https:"),
        )
        self._seconds_for_a_reply = _TIMEOUTS_FOR_A_REPLY * timeout

    def send(self, request: httpx.Request, **_: Any) -> httpx.Response:
        """Return the whole reply, decompressed. A redirect is not followed."""
        request.headers.update({"User-Agent": USER_AGENT, "Accept-Encoding": "gzip"})
        request.extensions.update(timeout=self.timeout.as_dict(), trace=_on_connection_event)
        _deadline.set(time.monotonic() + self._seconds_for_a_reply)
        try:
            with closing(super().send(request, stream=True)) as reply:
                body = _read_body(reply)
        except httpx.ReadTimeout:
            if time.monotonic() < _deadline.get():
                raise
            raise ReadError(
                f"it did not finish its reply in {self._seconds_for_a_reply:g} seconds;"
                " if it is only slow, raise timeout"
            ) from None
        # The stream and the reply form a reference cycle. A copy can be freed once it is parsed.
        headers = headers_for_new_body(reply)
        return httpx.Response(reply.status_code, headers=headers, content=body, request=request)


def headers_for_new_body(reply: httpx.Response) -> list[tuple[bytes, bytes]]:
    stale = (b"content-encoding", b"content-length", b"transfer-encoding")
    return [(name, value) for name, value in reply.headers.raw if name.lower() not in stale]


def _on_connection_event(event: str, info: Mapping[str, Any]) -> None:
    """Make every read of a new connection end by the deadline.

    httpx times each read alone, so headers or a body that came a byte at a time would never end.
    """
    if not event.endswith((".connect_tcp.complete", ".start_tls.complete")):
        return
    stream = info["return_value"]
    read = stream.read

    def read_by_deadline(max_bytes: int, timeout: float) -> Any:
        remaining = _deadline.get() - time.monotonic()
        if remaining <= 0:
            raise httpx.ReadTimeout("the deadline has passed")
        return read(max_bytes, min(timeout, remaining))

    stream.read = read_by_deadline


def _read_body(reply: httpx.Response) -> bytes:
    """Decompress within the size limit. httpx would expand each chunk without any limit."""
    zipped = reply.headers.get("Content-Encoding", "").lower() in ("gzip", "x-gzip", "deflate")
    inflater = zlib.decompressobj(_GZIP_OR_ZLIB)
    body = bytearray()
    for chunk in reply.iter_raw():
        try:
            body += inflater.decompress(chunk, MAX_REPLY_BYTES + 1 - len(body)) if zipped else chunk
        except zlib.error as error:
            raise httpx.DecodingError(str(error)) from None
        if max(len(body), reply.num_bytes_downloaded) > MAX_REPLY_BYTES:
            limit = f"{MAX_REPLY_BYTES >> 20} MiB"
            raise LargeReplyError(f"its reply is larger than the limit of {limit}")
    if len(body) > MAX_OBJECTS:
        if body.count(b"{") > MAX_OBJECTS:
            raise LargeReplyError(f"its reply has more than the limit of {MAX_OBJECTS:,} objects")
        if body.count(b",") + body.count(b"[") > MAX_VALUES:
            raise LargeReplyError(f"its reply has more than the limit of {MAX_VALUES:,} values")
    return bytes(body)
