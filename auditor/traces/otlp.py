"""Reading the spans of OTLP JSON, as one object or as the Collector's one a line."""

import base64
import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import IO, Any, Generic, TypeVar

from msgspec import Raw, Struct

from auditor.model.time import EPOCH
from auditor.traces.attributes import Attributes
from auditor.traces.conventions import describe
from auditor.traces.conversation import Problem
from auditor.traces.json_stream import (
    BrokenJsonError,
    JsonStream,
    converted,
    first_line,
    json_lines,
)
from auditor.traces.spans import Span

V = TypeVar("V")  # `Raw` leaves an attribute's value unparsed until it is asked for.
_PART = re.compile(r'"(resource|spans)"\s{0,50}:\s{0,50}[\[{]')
_NOT_OTLP = "it has no resourceSpans, so it is not OTLP JSON"
_ERROR = (2, "STATUS_CODE_ERROR")


class _Attribute(Struct, Generic[V], gc=False):
    key: str
    value: V = None  # type: ignore[assignment]


class _Status(Struct, frozen=True, gc=False):
    code: int | str = 0
    message: str = ""


class _Span(Struct, Generic[V], rename="camel", gc=False):
    trace_id: str
    span_id: str
    start_time_unix_nano: int | str
    end_time_unix_nano: int | str = 0
    parent_span_id: str | None = None
    name: str = ""
    attributes: list[_Attribute[V]] = []
    status: _Status = _Status()


class _Resource(Struct, Generic[V], gc=False):
    attributes: list[_Attribute[V]] = []


class _ScopeSpans(Struct, Generic[V], gc=False):
    spans: list[_Span[V]] = []


class _ResourceSpans(Struct, Generic[V], rename="camel", gc=False):
    resource: _Resource[V] | None = None
    scope_spans: list[_ScopeSpans[V]] = []


class _Export(Struct, Generic[V], rename="camel", gc=False):
    resource_spans: list[_ResourceSpans[V]] | None = None
    # The Collector may write its other signals to the same file.
    resource_logs: V = None  # type: ignore[assignment]
    resource_metrics: V = None  # type: ignore[assignment]


def read_spans(file: IO[bytes]) -> Iterator[Span | Problem]:
    first = first_line(file)
    if first is None or first.lstrip().startswith(b"["):
        yield from _from_document(file)
        return
    for item in json_lines(file, _Export[Raw], _Export[Any]):
        yield from [item] if isinstance(item, Problem) else _from_export(*item)


def spans_of(export: Any) -> Iterator[Span | Problem]:
    """The spans of one request that an exporter sent."""
    item = converted(1, export, _Export[Any], "OTLP's format")
    return iter([item]) if isinstance(item, Problem) else _from_export(*item)


def _from_export(line: int, export: _Export[Any]) -> Iterator[Span | Problem]:
    if export.resource_spans is None and not (export.resource_logs or export.resource_metrics):
        yield Problem(line, _NOT_OTLP)
    for group in export.resource_spans or ():
        service = _service_of(group.resource)
        for scope in group.scope_spans:
            for span in scope.spans:
                yield _span(line, span, service)


def _from_document(file: IO[bytes]) -> Iterator[Span | Problem]:
    """Only resources and spans are parsed. Their keys cannot occur in a string, unescaped."""
    stream, service, has_spans = JsonStream(file), None, False
    is_empty = not stream.peek()
    try:
        while part := stream.search(_PART):
            if part[1] == "resource":
                resource = converted(stream.line, stream.value(), _Resource[Any])
                service = None if isinstance(resource, Problem) else _service_of(resource[1])
                continue
            has_spans = True
            for line, value in stream.members():
                item = converted(line, value, _Span[Any])
                yield item if isinstance(item, Problem) else _span(*item, service)
    except BrokenJsonError as error:
        yield error.problem
        return
    if not has_spans and not is_empty:
        yield Problem(1, _NOT_OTLP)
    elif has_spans and stream.last_character not in ("}", "]"):
        yield Problem(stream.line, "the file is cut short")


def _service_of(resource: _Resource[Any] | None) -> str | None:
    given = resource.attributes if resource else []
    name = Attributes({each.key: each.value for each in given}).text("service.name")
    return None if not name or name.startswith("unknown_service") else name


def _span(line: int, given: _Span[Any], service: str | None) -> Span | Problem:
    try:
        began = _time(given.start_time_unix_nano)
        ended = max(_time(given.end_time_unix_nano), began)
        span = Span(line, _hex(given.trace_id), _hex(given.span_id), began=began, ended=ended)
        attributes = Attributes({each.key: each.value for each in given.attributes})
        error = (given.status.message or "error") if given.status.code in _ERROR else None
        describe(span, given.name, attributes, error, is_root=not given.parent_span_id)
    except (ValueError, OverflowError) as problem:
        return Problem(line, f"the span {given.span_id} cannot be read: {problem}")
    if service:
        span.agents += (service,)
    return span


def _time(nanoseconds: int | str) -> datetime:
    return EPOCH + timedelta(0, 0, int(nanoseconds) // 1000)


def _hex(id: str) -> str:
    """Protobuf's own JSON has ids in base64, and OTLP's has them in hexadecimal."""
    return base64.b64decode(id).hex() if id.endswith("=") else id.lower()
