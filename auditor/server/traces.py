"""Receiving OTLP over HTTP. Of each span, only what an audit needs is kept."""

import json
import zlib
from threading import Lock

from fastapi import Response
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)

from auditor.guard.service import RefusalError
from auditor.model.redaction import without_secrets
from auditor.store.spans import SpanRow
from auditor.traces.conversation import Problem
from auditor.traces.otlp import spans_of
from auditor.traces.span_rows import row_of, storable
from auditor.traces.spans import SpanReader
from auditor.traces.steps import Mentions, Step, StepMaker

MAX_EXPORT_BYTES = 32 << 20  # both as sent and unpacked
JSON, PROTOBUF = "application/json", "application/x-protobuf"
_PLACE = "/v1/traces"


class TraceReceiver:
    def __init__(self, maker: StepMaker) -> None:
        self._maker, self._reader, self._lock = maker, SpanReader(maker), Lock()

    def read(
        self, agent: str, body: bytes, content_type: str, encoding: str
    ) -> tuple[list[SpanRow], Response]:
        """The rows to store, and the reply to give once they are stored."""
        media_type = content_type.partition(";")[0].strip().lower()
        if media_type not in (JSON, PROTOBUF):
            raise RefusalError(415, f"send {PROTOBUF} or {JSON}")
        rows, problems = [], []
        for span in spans_of(_decoded(_unpacked(body, encoding), media_type)):
            if isinstance(span, Problem):
                problems.append(storable(without_secrets(span.cause)))
                continue
            with self._lock:
                steps = [self._maker.storable(step) for step in self._reader.steps_of(span)]
            steps = [step for step in steps if not _is_empty(step)]
            if steps or span.session:
                rows.append(row_of(span, steps, agent, _PLACE))
        if problems and not rows:
            raise RefusalError(400, problems[0])
        return rows, _reply(problems, media_type)


def _is_empty(step: Step) -> bool:
    """That a statement's own message names nothing bears on what the statement is about."""
    return type(step) is Mentions and not (step.found or step.things or step.source == "agent")


def _unpacked(body: bytes, encoding: str) -> bytes:
    if encoding.lower() in ("", "identity"):
        return body
    if encoding.lower() not in ("gzip", "deflate"):
        raise RefusalError(415, "compress it with gzip or deflate, or not at all")
    unpacker = zlib.decompressobj(zlib.MAX_WBITS | 32)  # which takes either header
    try:
        data = unpacker.decompress(body, MAX_EXPORT_BYTES + 1)
    except zlib.error:
        raise RefusalError(400, f"the body is not valid {encoding.lower()}") from None
    if len(data) > MAX_EXPORT_BYTES:
        raise RefusalError(413, f"unpacked, the body may be at most {MAX_EXPORT_BYTES:,} bytes")
    if not unpacker.eof:
        raise RefusalError(400, "the body was cut short")
    return data


def _decoded(body: bytes, media_type: str) -> object:
    try:
        if media_type == JSON:
            export = json.loads(body, parse_float=str)
        else:
            export = MessageToDict(ExportTraceServiceRequest.FromString(body))
    except (ValueError, RecursionError, DecodeError):
        raise RefusalError(400, f"the body is not valid {media_type}") from None
    return {"resourceSpans": []} if export == {} else export


def _reply(problems: list[str], media_type: str) -> Response:
    reply = ExportTraceServiceResponse()
    if problems:
        reply.partial_success.rejected_spans = len(problems)
        reply.partial_success.error_message = problems[0]
    body = json.dumps(MessageToDict(reply)) if media_type == JSON else reply.SerializeToString()
    return Response(body, media_type=media_type)
