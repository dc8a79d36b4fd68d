"""Recording a run's HTTP, and replaying it.

A recording is a folder: `recording.json` holds its time and sources, and `http.jsonl` one
exchange a line. Request headers are never written, so credentials cannot be. Of a reply, only
the fields that its connector reads are written, and digests of contacts are keyed.
"""

import hashlib
import json
from collections.abc import Callable, Collection, Iterator, Mapping
from datetime import datetime
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

import msgspec

from auditor.connectors.transport.exchange import Exchange
from auditor.model.digests import DigestKey, holds_keyed_digest
from auditor.model.errors import UsageError
from auditor.model.private_files import open_private

if TYPE_CHECKING:
    import httpx

    from auditor.connectors.transport.format_1 import Migration

_MANIFEST, _EXCHANGES = "recording.json", "http.jsonl"
_FORMAT = 2
SECRET = "SECRET"  # stands for a credential, in a recording and when one is replayed

_ORIGIN = "{origin}"  # stands for the source's scheme and host, in the links that replies hold
_HEADERS = ("link", "x-total-count")

Redactor = Callable[["httpx.Response"], str]


class _Manifest(msgspec.Struct, omit_defaults=True):
    format: int
    recorded_at: datetime
    sources: dict[str, dict[str, str]]  # the settings that a replay needs, by source
    full: bool = False  # whether the run left no action asleep, which changes its requests


def _key(request: "httpx.Request") -> str:
    target = request.url.raw_path.decode()
    key = f"{request.method} {target} {request.content.decode()}".rstrip()
    # A request that looks someone up may name them, so only its digest is kept.
    if request.extensions.get("private"):
        return f"{request.method} lookup:{hashlib.sha256(key.encode()).hexdigest()[:16]}"
    return key


def _headers(request: "httpx.Request", response: "httpx.Response") -> dict[str, str]:
    headers = {name: response.headers[name] for name in _HEADERS if name in response.headers}
    # The links in the reply to a private request repeat it, so only the cursor is kept.
    if request.extensions.get("private") and headers.pop("link", None) and "next" in response.links:
        query = request.url.join(response.links["next"]["url"]).params
        for name, value in request.url.params.items():
            query = query.remove(name) if query.get(name) == value else query
        headers["link"] = f'<?{query}>; rel="next"'
    return headers


def _origin(request: "httpx.Request") -> str:
    return f"{request.url.scheme}://{request.url.netloc.decode()}"


class Recorder:
    def __init__(
        self,
        folder: Path,
        now: datetime,
        sources: Mapping[str, dict[str, str]],
        key: DigestKey,
        full: bool = False,
    ) -> None:
        if (folder / _MANIFEST).exists():
            raise UsageError(f"{folder} already holds a recording; give a new folder")
        manifest = msgspec.json.encode(_Manifest(_FORMAT, now, dict(sources), full))
        try:
            folder.mkdir(0o700, parents=True, exist_ok=True)
            self._file = open_private(folder / _EXCHANGES)
            with open_private(folder / _MANIFEST) as file:
                file.write(manifest + b"\n")
        except OSError as error:
            raise UsageError(f"cannot record into {folder}: {error.strerror}") from None
        self._lock, self._digest_key = Lock(), key

    def record(
        self,
        source: str,
        request: "httpx.Request",
        answer: "httpx.Response | str",
        redact: Redactor,
        secrets: Collection[str],
    ) -> None:
        def cleaned(text: str) -> str:
            for secret in filter(None, secrets):
                text = text.replace(secret, SECRET).replace(json.dumps(secret)[1:-1], SECRET)
            return text.replace(_origin(request), _ORIGIN)

        exchange = Exchange(source, cleaned(_key(request)))
        if isinstance(answer, str):
            exchange.error = answer
        else:
            exchange.status, exchange.body = answer.status_code, cleaned(redact(answer))
            exchange.headers = {h: cleaned(text) for h, text in _headers(request, answer).items()}
        line = msgspec.json.encode(exchange).decode()
        with self._lock:
            self._file.write(self._digest_key.keyed(line).encode() + b"\n")

    def close(self) -> None:
        self._file.close()


class Replayer:
    """Gives a repeated request its recorded answers in order, and then repeats the last one."""

    def __init__(self, folder: Path, key: DigestKey) -> None:
        self.served = 0
        self._lock, self._folder, self._digest_key = Lock(), folder, key
        self._offsets: dict[tuple[str, str], list[int]] = {}
        try:
            manifest = msgspec.json.decode((folder / _MANIFEST).read_bytes(), type=_Manifest)
            if manifest.format > _FORMAT:
                raise UsageError(f"{folder} was recorded by a newer version of auditor")
            self._migration = self._migration_of(manifest)
            self._file = (folder / _EXCHANGES).open("rb")
            offset = 0
            for line in self._file:
                exchange = self._exchange(line)
                request = self._comparable(exchange.source, exchange.request)
                self._offsets.setdefault((exchange.source, request), []).append(offset)
                offset += len(line)
        except (OSError, UnicodeDecodeError, msgspec.DecodeError) as error:
            raise UsageError(f"{folder} is not a readable recording: {error}") from None
        self.now, self.sources = manifest.recorded_at, manifest.sources
        requests = (request for _, request in self._offsets)
        self.full = self._migration.was_full(requests) if self._migration else manifest.full

    def _migration_of(self, manifest: _Manifest) -> "Migration | None":
        if manifest.format == _FORMAT:
            return None
        from auditor.connectors.transport.format_1 import Migration

        types = {name: options.get("type", name) for name, options in manifest.sources.items()}
        return Migration(types, self._exchanges_of)

    def _comparable(self, source: str, request: str) -> str:
        return self._migration.comparable(source, request) if self._migration else request

    def _exchanges_of(self, source: str) -> Iterator[Exchange]:
        self._file.seek(0)
        exchanges = map(self._exchange, self._file)
        return (exchange for exchange in exchanges if exchange.source == source)

    def _exchange(self, line: bytes) -> Exchange:
        text = self._digest_key.plain(line.decode())
        if holds_keyed_digest(text):
            raise UsageError(f"{self._folder} was recorded with another digest key, and needs that")
        return msgspec.json.decode(text, type=Exchange)

    def replay(self, source: str, request: "httpx.Request") -> "httpx.Response | str":
        import httpx

        with self._lock:
            self.served += 1
            key, exchange = _key(request), None
            if offsets := self._offsets.get((source, self._comparable(source, key))):
                self._file.seek(offsets.pop(0) if len(offsets) > 1 else offsets[0])
                exchange = self._exchange(self._file.readline())
            if self._migration:
                exchange = self._migration.answer(source, key, exchange)
        if exchange is None:
            return "the recording does not hold a request that this run needs"
        origin = _origin(request)
        body = exchange.body.replace(_ORIGIN, origin)
        headers = {name: text.replace(_ORIGIN, origin) for name, text in exchange.headers.items()}
        return exchange.error or httpx.Response(exchange.status, text=body, headers=headers)

    def close(self) -> None:
        self._file.close()
