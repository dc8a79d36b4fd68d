"""Tests one source with a few cheap reads."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing
from datetime import datetime, timedelta
from functools import partial
from pkgutil import resolve_name

from auditor.config.settings import Settings
from auditor.connectors.base.probes import READ_ONLY, Probe, ProbeResult, Probes
from auditor.connectors.transport.http import NotFoundError, RefusedError
from auditor.connectors.transport.stack import Transport
from auditor.connectors.vendor import ConnectorContext
from auditor.evidence.read_context import StoredReadContext
from auditor.evidence.workspace import Workspace
from auditor.model.errors import BUGS, ReadError
from auditor.model.reading import Page, Stream, Want
from auditor.model.records import Record
from auditor.model.time import Period
from auditor.model.values import unknown_from_bug
from auditor.store.database import connect

_WINDOW = timedelta(hours=1)
_cannot_tell = partial(ProbeResult, "cannot tell")
_NOT_TRIED = _cannot_tell("it reads these only for a claim; try one with `auditor check`")
_UNKNOWN_RIGHTS = _cannot_tell("no read shows what the key may do; check it at the vendor")


class SourceProbe:
    """Runs the vendor's probes, and then lists recent records of each type that they leave out."""

    def __init__(
        self, settings: Settings, source: str, environ: Mapping[str, str], now: datetime
    ) -> None:
        self._source, self._now = source, now
        self._vendor, options = settings.sources[source]
        self._options = options.model_copy(update={"retries": min(options.retries, 1)})
        self._transport = Transport(source, self._options, self._vendor)
        marks = (mark for a in settings.agents.values() for mark in a.footprint.get(source, ()))
        self._new_context = partial(
            ConnectorContext, self._transport, environ, settings.folder, False, frozenset(marks)
        )
        self._is_signed_in = False

    def results(self, needed: Collection[type[Record]]) -> list[tuple[str, ProbeResult]]:
        """What was tried and its result. Probes with the same result share a line."""
        lines: dict[ProbeResult, list[str]] = defaultdict(list)
        with closing(self._transport):
            try:
                for probe in self._probes(needed):
                    result = self._try(probe)
                    if probe.what != READ_ONLY or result.result != "problem":
                        lines[result].append(probe.what)
                    elif result not in lines:  # Failing to read the key's rights is no problem.
                        lines[_cannot_tell(result.message)].append(probe.what)
            except ReadError as error:
                lines[ProbeResult("problem", str(error))].append("signing in")
        return [(", ".join(whats), result) for result, whats in lines.items()]

    def _probes(self, needed: Collection[type[Record]]) -> Iterator[Probe]:
        untried, rights_probe = set(needed), Probe(READ_ONLY, lambda: _UNKNOWN_RIGHTS)
        if given := self._vendor.probes:
            vendor_probes: Probes = resolve_name(given) if isinstance(given, str) else given
            for probe in vendor_probes(self._options, self._new_context(), self._now):
                untried -= set(probe.types)
                if probe.what == READ_ONLY:
                    rights_probe = probe
                elif not probe.types or any(type in needed for type in probe.types):
                    yield probe
        for type in sorted(untried, key=lambda type: type.type_name):
            yield Probe(f"{type.noun()} records", partial(self._list_recent, type))
        if self._is_signed_in:
            yield rights_probe

    def _try(self, probe: Probe) -> ProbeResult:
        transport, before = self._transport, self._transport.requests
        try:
            outcome = probe.read()
        except ReadError as error:
            if probe.if_denied and isinstance(error, RefusedError) and error.status in (400, 403):
                return ProbeResult("warning", f"it refused ({error.status}); {probe.if_denied}")
            is_unexplained_404 = isinstance(error, NotFoundError) and not error.advice
            if not (transport.is_unavailable or is_unexplained_404):
                return ProbeResult("problem", str(error))
            remedy = f"check that {transport.base} is right, is up, and is reachable from here"
            return ProbeResult("problem", f"{error}; {remedy}")
        except BUGS as error:
            return ProbeResult("problem", unknown_from_bug(error).reason)
        has_sent = transport.requests > before
        self._is_signed_in |= has_sent
        if isinstance(outcome, ProbeResult):
            return outcome
        return ProbeResult("ok", "can be read") if has_sent else _NOT_TRIED

    def _list_recent(self, type: type[Record]) -> ProbeResult | None:
        """List records as a sweep would, but stop at the first ones if that takes requests."""
        before, count, covered = self._transport.requests, 0, False
        stream = Stream(self._source, type)
        want = Want(period=Period(self._now - _WINDOW, self._now))
        with closing(connect(None, create=True)) as db, Workspace(db, self._now, {}) as evidence:
            evidence.read_queue.add(stream, want)
            request = StoredReadContext(self._source, evidence)
            for page in self._vendor.open(self._options, self._new_context()).read(request):
                count += sum(isinstance(record, type) for record in page.records)
                if result := _problem(page, type):
                    return result
                if count and self._transport.requests > before:
                    return None
                request.deliver(page)
                covered |= any(c.type is type and not c.gap for c in page.coverage)
                if page.as_of and not count:
                    return ProbeResult("warning", "the export holds none")
        if count:
            return ProbeResult("ok", f"it holds {count:,}")
        if covered and self._transport.requests > before:
            return ProbeResult("ok", "can be listed; none is recent")
        return _NOT_TRIED


def _problem(page: Page, type: type[Record]) -> ProbeResult | None:
    if page.failure:
        raise ReadError(page.failure)
    gaps = (c.gap for c in page.coverage if c.type is type and c.gap)
    gap = next((gap for gap in gaps if gap.cause not in ("expired", "lag")), None)
    return ProbeResult("problem", gap.reason) if gap else None
