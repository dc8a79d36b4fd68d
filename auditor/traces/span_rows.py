"""Spans as they are kept until the rest of their conversation has been read."""

import json
from collections import defaultdict
from collections.abc import Sequence

import msgspec

from auditor.model.redaction import id_without_secrets
from auditor.store.spans import SpanRow
from auditor.traces.spans import Span
from auditor.traces.steps import Step
from auditor.traces.transcript import Transcript, from_traces, is_audited

_ENCODE = msgspec.json.Encoder(enc_hook=str).encode
decode_steps = msgspec.json.Decoder(list[Step]).decode


def row_of(span: Span, steps: Sequence[Step], agent: str, place: str) -> SpanRow:
    try:
        encoded = _ENCODE(steps)
    except UnicodeEncodeError:  # JSON can hold half of an emoji, which UTF-8 cannot.
        text = json.dumps(msgspec.to_builtins(steps, enc_hook=str), ensure_ascii=False)
        encoded = text.encode(errors="replace")
    session = span.session and id_without_secrets(storable(span.session))
    names, audited = storable("\n".join(span.agents)), any(map(is_audited, steps))
    trace, id = storable(span.trace), storable(span.id)
    return SpanRow(agent, trace, id, session, names, place, audited, encoded.decode())


def storable(text: str) -> str:
    return text if text.isascii() else text.encode(errors="replace").decode()


def transcript_of(conversation: str, rows: Sequence[SpanRow]) -> Transcript:
    traces: dict[str, list[Step]] = defaultdict(list)
    for row in rows:
        traces[row.trace] += decode_steps(row.steps)
    audited = [row for row in rows if row.audited]
    names = dict.fromkeys(name for row in audited for name in row.names.splitlines())
    steps = from_traces(traces.items())
    return Transcript(conversation, tuple(names), audited[0].place, None, steps)
