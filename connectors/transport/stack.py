"""The layers of a request: allow-list, record or replay, circuit breaker, retry, rate limit."""

import math
import re
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from threading import Lock
from typing import Any, Protocol, runtime_checkable

import httpx
import msgspec
from httpx_retries import Retry, RetryTransport
from pyrate_limiter import Limiter, Rate

from auditor.connectors.base.quoting import quoted
from auditor.connectors.transport.client import LargeReplyError, LimitedClient
from auditor.connectors.transport.recording import Recorder, Redactor, Replayer
from auditor.connectors.vendor import SourceOptions, Vendor
from auditor.model.errors import ReadError

Signer = Callable[[httpx.Request], Mapping[str, str]]

_RETRIED = (429, 500, 502, 503, 504)
MAX_RETRY_WAIT = 90  # seconds of waiting between the attempts at one request
_MAX_FAILURES = 3  # consecutive failed requests, each after its retries, that stop a source


@runtime_checkable
class Renewable(Protocol):
    def renew(self, refused: httpx.Request) -> None:
        """Discard the credentials that this request was signed with."""


@runtime_checkable
class SendingSigner(Protocol):
    def send(self, client: httpx.Client, request: httpx.Request) -> httpx.Response:
        """Send a copy with a credential that is not a header, and redact it from the reply."""


class Transport:
    """The only way from a connector to its vendor."""

    def __init__(
        self,
        source: str,
        options: SourceOptions,
        vendor: Vendor,
        recording: Recorder | Replayer | None = None,
    ) -> None:
        self.origin = httpx.URL(options.base_url).copy_with(raw_path=b"")
        self.base = options.base_url
        self._prefix = httpx.URL(options.base_url).path.rstrip("/")
        self._token_url = getattr(options, "token_url", None)
        self.secrets: list[str] = []  # kept out of recordings, should a reply echo them
        self.resources = ExitStack()  # what a connector keeps open until the run ends
        self._source, self._recording = source, recording
        self._reads, self._is_read_only = list(map(re.compile, vendor.reads)), vendor.is_read_only
        self._network = _Network(options, vendor)
        retry = Retry(
            total=options.retries,
            allowed_methods=("GET", "POST"),  # whatever passes the guard is a read
            status_forcelist=_RETRIED,
            retry_on_exceptions=(httpx.TransportError,),
            backoff_factor=0.2,
            backoff_jitter=0.5,
            max_backoff_wait=MAX_RETRY_WAIT,
            total_timeout=MAX_RETRY_WAIT,
        )
        self._retrying = RetryTransport(self._network, retry)
        self._failures = 0
        self._final_answer: httpx.Response | str | None = None  # set once the source is given up on
        self._denials: Counter[re.Pattern[str]] = Counter()  # consecutive 403s, by kind of read

    @property
    def requests(self) -> int:
        recording = self._recording
        return recording.served if isinstance(recording, Replayer) else self._network.sent

    @property
    def is_unavailable(self) -> bool:
        """Whether the latest request got no reply, or one that no working API gives."""
        return self._network.is_unavailable

    def send(self, request: httpx.Request, sign: Signer, redact: Redactor) -> httpx.Response:
        """`sign` is called for each attempt's credentials. Redirects are never followed.

        `redact` returns the part of the reply that a recording may hold.
        """
        url = request.url
        read = f"{request.method} {url.path.removeprefix(self._prefix)}"
        kind = next((pattern for pattern in self._reads if pattern.fullmatch(read)), None)
        if not self._is_same_origin(url) or not kind or not self._is_read_only(request.content):
            raise ReadError(f"refused to send {request.method} {url.path}: not a declared read")
        if isinstance(self._recording, Replayer):
            answer = self._recording.replay(self._source, request)
        else:
            request.extensions["sign"] = sign
            denied = httpx.Response(403) if self._denials[kind] >= _MAX_FAILURES else None
            answer = self._final_answer or denied or self._send_live(request, sign)
            forbidden = not isinstance(answer, str) and answer.status_code == 403
            self._denials[kind] = self._denials[kind] + 1 if forbidden else 0
            if self._recording:
                token = request.headers.get("Authorization", "").rpartition(" ")[2]
                secrets = [*self.secrets, token]
                self._recording.record(self._source, request, answer, redact, secrets)
        if isinstance(answer, str):
            raise ReadError(answer)
        return answer

    def ask(self, name: str, read: Callable[[], Any], type: Any) -> Any:
        """Make a read that is not HTTP. A recording keeps its result, of this type, as JSON."""
        request = httpx.Request("READ", f"{self.base}/{name}")
        if isinstance(self._recording, Replayer):
            answer = self._recording.replay(self._source, request)
            if isinstance(answer, str):
                raise ReadError(answer)
            try:
                return msgspec.json.decode(answer.content, type=type)
            except msgspec.DecodeError:
                raise ReadError("the recording's records do not fit their type") from None
        self._network.sent += 1
        try:
            result = read()
        except ReadError as error:
            if self._recording:
                self._recording.record(self._source, request, str(error), str, ())
            raise
        if self._recording:
            reply = httpx.Response(200, content=msgspec.json.encode(result))
            self._recording.record(self._source, request, reply, lambda reply: reply.text, ())
        return result

    def sign_in(self, request: httpx.Request) -> httpx.Response:
        """Ask for a token, or where to get one. This is for signers, and is never recorded."""
        if not self._is_same_origin(request.url) and request.url != self._token_url:
            setting = f"token_url = {quoted(str(request.url))}"
            raise ReadError(f"it signs in at another host; if you trust that, set {setting}")
        request.extensions["sign"] = lambda _: {}
        return self._retrying.handle_request(request)

    def _is_same_origin(self, url: httpx.URL) -> bool:
        return (url.scheme, url.netloc) == (self.origin.scheme, self.origin.netloc)

    def _send_live(self, request: httpx.Request, sign: Signer) -> httpx.Response | str:
        """Return the response, or why there is none. A lasting failure sets the final answer."""
        try:
            response = self._retrying.handle_request(request)
            if response.status_code == 401 and isinstance(sign, Renewable):
                sign.renew(request)
                response = self._retrying.handle_request(request)
        except LargeReplyError as error:  # The source's other replies may be of an ordinary size.
            self._failures += 1
            if self._failures >= _MAX_FAILURES:
                self._final_answer = str(error)
            return str(error)
        except (ReadError, httpx.HTTPError) as error:
            self._final_answer = _describe(error)
            return self._final_answer
        status = response.status_code
        self._failures = self._failures + 1 if status in _RETRIED else 0
        if status == 401 or self._failures >= _MAX_FAILURES:
            self._final_answer = response
        return response

    def close(self) -> None:
        self._network.close()
        self.resources.close()


def _describe(error: ReadError | httpx.HTTPError) -> str:
    if isinstance(error, ReadError):
        return str(error)
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return "its TLS certificate could not be verified"
    timed_out = isinstance(error, httpx.TimeoutException)
    return "it did not answer in time" if timed_out else "it could not be reached"


class _Network(httpx.BaseTransport):
    def __init__(self, options: SourceOptions, vendor: Vendor) -> None:
        self.sent, self.is_unavailable = 0, False
        self._options, self._vendor = options, vendor
        self._lock = Lock()
        self._open: tuple[httpx.Client, Limiter] | None = None

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        sign = request.extensions["sign"]
        request.headers.update(sign(request))
        with self._lock:
            client, limiter = self._open = self._open or self._connect()
            limiter.try_acquire()
            self.sent += 1
        self.is_unavailable = True
        if isinstance(sign, SendingSigner):
            response = sign.send(client, request)
        else:
            response = client.send(request)
        is_web_page = response.is_success and "html" in response.headers.get("Content-Type", "")
        self.is_unavailable = response.is_server_error or response.is_redirect or is_web_page
        if self._vendor.is_forbidden(response):
            return httpx.Response(403)
        if (seconds := self._vendor.retry_after(response)) is not None:
            response = httpx.Response(429, headers={"Retry-After": str(max(0, math.ceil(seconds)))})
        asked = response.headers.get("Retry-After", "")
        pause = int(asked[:9]) if asked.isdecimal() else 0
        if pause > MAX_RETRY_WAIT and response.status_code in _RETRIED:
            raise ReadError(f"it is throttling requests, and asks for a pause of {pause} seconds")
        return response

    def _connect(self) -> tuple[httpx.Client, Limiter]:
        per_second = self._options.rate_limit
        burst = max(1, int(per_second))
        client = LimitedClient(self._options.base_url, self._options.timeout)
        return client, Limiter(Rate(burst, round(1000 * burst / per_second)))

    def close(self) -> None:
        for part in self._open or ():
            part.close()
