"""Reading a file of traces in any format."""

from collections.abc import Iterator
from typing import IO

from auditor.rows.unpacking import UnreadableError, unpacked
from auditor.traces import langsmith, otlp
from auditor.traces.conversation import Problem
from auditor.traces.messages import Conversation, ParseTime, read_conversations
from auditor.traces.spans import Span


def read_traces(
    file: IO[bytes], name: str, format: str, parse_time: ParseTime
) -> Iterator[Conversation | Span | Problem]:
    try:
        with unpacked(file, name) as data:
            if format == "messages":
                yield from read_conversations(data, parse_time)
            else:
                yield from (otlp if format == "otlp" else langsmith).read_spans(data)
    except UnreadableError as error:
        yield Problem(1, f"none of the file was read: {error}")
