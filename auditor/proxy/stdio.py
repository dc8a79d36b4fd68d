"""A stdio proxy in front of an MCP server, which reports the calls of mapped tools."""

import json
import os
import signal
import sys
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from subprocess import PIPE, Popen
from threading import Lock, Thread
from typing import IO, Any, NamedTuple

from auditor.client.reporters import Reporter, held_message, log
from auditor.model.errors import BUGS, UsageError
from auditor.rows import at_path, listed
from auditor.traces.answers import Answer
from auditor.traces.tools import Tool, Tools

_CATCH_UP_EVERY = 5  # seconds


def _messages(line: bytes) -> list[dict[str, Any]]:
    try:
        parsed = json.loads(line, parse_float=str)
    except (ValueError, RecursionError):
        return []
    return [message for message in listed(parsed) if isinstance(message, dict)]


class _Call(NamedTuple):
    tool: Tool
    report: dict[str, object]


class _Calls:
    """Reports each call of a mapped tool, and then its outcome."""

    def __init__(self, tools: Tools, reporter: Reporter) -> None:
        self._tools, self._reporter = tools, reporter
        self._unanswered: dict[str, _Call] = {}  # by the repr of the request's id

    def on_client_line(self, line: bytes) -> bytes | None:
        """Report the line's attempts. If the guard holds any, return our own reply to the line."""
        messages = _messages(line)
        reasons = [reason for message in messages for reason in self._attempt(message)]
        if not reasons:
            return None
        text = held_message(reasons)
        content = [{"type": "text", "text": text}]
        result = {"content": content, "isError": True, "resultType": "complete"}
        ids = [message["id"] for message in messages if "id" in message and "method" in message]
        for id in ids:
            if call := self._unanswered.pop(repr(id), None):
                self._reporter.outcome({**call.report, "status": "deferred", "detail": text})
        replies = [{"jsonrpc": "2.0", "id": id, "result": result} for id in ids]
        is_batch = line.lstrip().startswith(b"[")
        return json.dumps(replies if is_batch else replies[0]).encode() + b"\n"

    def _attempt(self, message: Mapping[str, Any]) -> list[str]:
        params = message.get("params")
        is_call = message.get("method") == "tools/call" and "id" in message
        if not is_call or not isinstance(params, dict):
            return []
        name, arguments = str(params.get("name")), params.get("arguments")
        tool = self._tools.for_call(name, arguments)
        if not tool or (fields := tool.attempt(name, arguments)) is None:
            return []
        report: dict[str, object] = {**fields, "action_id": str(uuid.uuid4())}
        self._unanswered[repr(message["id"])] = _Call(tool, report)
        return self._reporter.attempt(report)

    def on_server_line(self, line: bytes) -> None:
        if not self._unanswered:
            return
        for message in _messages(line):
            if "method" in message:  # The server's own requests may reuse the client's ids.
                continue
            if call := self._unanswered.pop(repr(message.get("id")), None):
                self._reporter.outcome({**call.report, **_outcome(call.tool, message)})


def _outcome(tool: Tool, reply: Mapping[str, Any]) -> dict[str, str]:
    result = reply.get("result")
    if not isinstance(result, dict):
        return {"status": "execution_failed", "detail": str(at_path(reply, "error.message") or "")}
    if result.get("resultType") == "input_required":  # The tool will be called again.
        return {"status": "deferred", "detail": "the tool asked for input"}
    content = [result.get("structuredContent"), at_path(result, "content.text")]
    return tool.outcome(Answer(content, bool(result.get("isError"))))


def run_proxy(command: Sequence[str], tools: Tools, reporter: Reporter) -> int:
    """Return the server's exit code."""
    environ = {name: value for name, value in os.environ.items() if name != "AUDITOR_TOKEN"}
    try:
        server = Popen(command, stdin=PIPE, stdout=PIPE, env=environ)
    except OSError as error:
        raise UsageError(f"cannot run {command[0]}: {error.strerror}") from None
    assert server.stdin
    assert server.stdout
    calls, write_lock = _Calls(tools, reporter), Lock()

    def to_client(line: bytes) -> None:
        with write_lock:
            sys.stdout.buffer.write(line)
            sys.stdout.buffer.flush()

    def to_server(pipe: IO[bytes]) -> None:
        # sys.stdin is not used, because a thread must not hold its lock when Python exits.
        with suppress(BrokenPipeError), pipe, open(0, "rb", closefd=False) as client:
            for line in client:
                if reply := _observe(calls.on_client_line, line):
                    to_client(reply)
                else:
                    pipe.write(line)
                    pipe.flush()

    def catch_up() -> None:
        while True:
            reporter.catch_up()
            time.sleep(_CATCH_UP_EVERY)

    Thread(target=catch_up, daemon=True).start()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: server.send_signal(received))
    Thread(target=to_server, args=(server.stdin,), daemon=True).start()
    try:
        for line in server.stdout:
            _observe(calls.on_server_line, line)  # The guard must know this before the next call.
            to_client(line)
    except BrokenPipeError:
        server.terminate()
        raise
    code = server.wait()
    return code if code >= 0 else 128 - code


def _observe(handler: Callable[[bytes], bytes | None], line: bytes) -> bytes | None:
    try:
        return handler(line)
    except BUGS as error:  # The line is still passed on.
        log.error("auditor could not make sense of a message: %s", type(error).__name__)
        return None
