"""Opening connectors when they are first needed, and passing their pages to the store."""

import logging
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING

from auditor.config.settings import Settings
from auditor.connectors.transport.recording import Recorder, Replayer
from auditor.connectors.vendor import ConnectorContext
from auditor.evidence.read_context import StoredReadContext
from auditor.evidence.workspace import Workspace
from auditor.model.errors import BUGS, ReadError
from auditor.model.reading import Connector, Page, ReadContext
from auditor.model.values import unknown_from_bug
from auditor.run.keyed_digests import PlainDigestContext, keyed_page
from auditor.run.keys import StoreKey

if TYPE_CHECKING:
    from auditor.connectors.transport.stack import Transport

log = logging.getLogger(__name__)


class Sources:
    def __init__(
        self,
        settings: Settings,
        environ: Mapping[str, str],
        recording: Recorder | Replayer | None,
        marks: Callable[[str], frozenset[str]],
        store_key: StoreKey,
    ) -> None:
        self._marks, self._store_key = marks, store_key
        self._settings, self._environ, self._recording = settings, environ, recording
        self._wires: list[Transport] = []
        self._connectors: dict[str, Connector | None] = {}

    @property
    def requests(self) -> int:
        return sum(wire.requests for wire in self._wires)

    @property
    def opened(self) -> set[str]:
        return {source for source, connector in self._connectors.items() if connector}

    def fetch(
        self,
        workspace: Workspace,
        progress: Callable[[str], None],
        new_context: Callable[[str, Workspace], StoredReadContext] = StoredReadContext,
    ) -> None:
        """Pass the queued read requests to each source's connector, and store what comes back."""
        for source in workspace.read_queue.sources():
            context = new_context(source, workspace)
            if context.refused:
                continue
            progress(f"Reading {source}")
            requests_before, records = self.requests, 0
            for page in self.read(source, context):
                context.deliver(page)
                records += len(page.records)
                if context.refused:
                    break
                progress(f"Reading {source}: {self.requests:,} requests")
            context.store()
            requests = self.requests - requests_before
            log.debug("Read from %s: %s records, in %s requests.", source, records, requests)
            if failure := workspace.coverage.failures.get(source):
                log.debug("Part of %s is unread: %s.", source, failure)

    def read(self, source: str, request: ReadContext) -> Iterator[Page]:
        """The pages are ready to store: digests of contacts in them are keyed."""
        key = self._store_key.key
        if key is None:
            return self._read(source, request)
        pages = self._read(source, PlainDigestContext(request, key, self._store_key.since))
        return (keyed_page(page, key) for page in pages)

    def _read(self, source: str, request: ReadContext) -> Iterator[Page]:
        """Whatever goes wrong becomes a page's failure, so the other sources are still read."""
        try:
            if source not in self._connectors:
                self._connectors[source] = None  # one that fails to open is not tried again
                self._connectors[source] = self._open(source)
            if connector := self._connectors[source]:
                yield from connector.read(request)
        except ReadError as error:
            yield Page.failed(error)
        except BUGS as error:
            yield Page(failure=unknown_from_bug(error).reason)

    def _open(self, source: str) -> Connector:
        from auditor.connectors.transport.stack import Transport  # loads httpx

        if source not in self._settings.sources:
            raise ReadError("it is no longer configured")
        vendor, options = self._settings.sources[source]
        wire = Transport(source, options, vendor, self._recording)
        self._wires.append(wire)
        replaying = isinstance(self._recording, Replayer)
        access = ConnectorContext(
            wire, self._environ, self._settings.folder, replaying, self._marks(source)
        )
        return vendor.open(options, access)

    def close(self) -> None:
        for wire in self._wires:
            wire.close()
