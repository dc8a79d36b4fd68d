"""Sends an agent's reports to a file or to the server. Errors are logged, and never raised."""

import json
import logging
import os
import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, get_args

from .errors import UsageError
from .http_post import Response
from .redaction import redacted_report, scrubbed
from .server_client import ATTEMPT, LATE, OUTCOME, ServerClient, substitute_report
from .spool import Spool, spool_folder

Row = Mapping[str, object]
IfUnreachable = Literal["hold", "proceed"]
log = logging.getLogger("auditor")

# The reason why an action is held when the guard could not be asked.
UNREACHABLE = "the auditor's server could not be asked whether it may go ahead"
_UNREADABLE = (413, 422)
_NEVER_ACCEPTED = (409, *_UNREADABLE)
# This also matches an address whose scheme is mistyped or missing, which is not a file name.
_ADDRESS = re.compile(r"(?i)https?:|\w+://|([\w.-]{2,}|\[[\da-f:]+\]):\d+/?$")


def as_text(value: object) -> str:
    return value.isoformat() if isinstance(value, datetime) else str(value)


def held_message(reasons: Sequence[str]) -> str:
    """What an agent is told in place of the result of a tool that did not run."""
    if set(reasons) == {UNREACHABLE}:
        return f"Not done: {UNREACHABLE}. Try again later."
    return f"Not done: it is waiting for a person's approval, because {'; '.join(reasons)}."


class Reporter:
    agent: str | None = None

    def attempt(self, row: Row) -> list[str]:
        """Return the reasons why the action must wait, or none if it may go ahead."""
        return self._report({**row, "status": "attempt"})

    def outcome(self, row: Row) -> None:
        self._report(row)

    def check_destination(self) -> None:
        """Raise `UsageError` if nothing could ever be recorded."""

    def catch_up(self) -> None:
        """Deliver the reports that could not be delivered before, if that is possible now."""

    def _report(self, row: Row) -> list[str]:
        text = ""
        try:
            fields = self._with_agent({"at": datetime.now(UTC), **row})
            given = {name: value for name, value in fields.items() if value is not None}
            if "detail" in given:
                given["detail"] = scrubbed(str(given["detail"]))
            text = json.dumps(given, default=as_text)
            return self._send(text, given["status"] == "attempt")
        except Exception as error:  # No error in reporting may disturb the agent's work.
            lost = redacted_report(text) if text else "a report"
            log.error("auditor could not record %s: %s", lost, scrubbed(repr(error)))
            return self._reasons_without_reply()

    def _reasons_without_reply(self) -> list[str]:
        """The reasons why an attempt must wait when it could not be recorded."""
        return []

    def _with_agent(self, row: Row) -> Row:
        return {"agent": self.agent, **row}

    def _send(self, text: str, is_attempt: bool) -> list[str]:
        raise NotImplementedError


class FileReporter(Reporter):
    def __init__(self, path: Path, agent: str) -> None:
        self._path, self.agent = path.absolute(), agent

    def check_destination(self) -> None:
        try:
            self._path.open("ab").close()
        except OSError as error:
            raise UsageError(f"cannot write to {self._path}: {error.strerror}") from None

    def _send(self, text: str, is_attempt: bool) -> list[str]:
        """The line is written in one call, so that processes can share the file."""
        line = text.encode() + b"\n"
        with self._path.open("a+b", buffering=0) as file:
            if file.tell():
                file.seek(-1, os.SEEK_END)
            if file.read(1) not in (b"", b"\n"):  # An earlier write was cut short.
                line = b"\n" + line
            if file.write(line) != len(line):
                raise OSError("the disk is full")
        return []


class ServerReporter(Reporter):
    """A report that cannot be sent is spooled, and is delivered before any later report."""

    def __init__(self, url: str, agent: str | None, token: str, may_proceed: bool) -> None:
        """With `may_proceed`, an action goes ahead though the server could not be asked."""
        url = url.rstrip("/")
        self.agent, self._token, self._may_proceed = agent, token, may_proceed
        self.spool = Spool(spool_folder(url, token))
        self._server = ServerClient(url, token, self._note_guard)

    def check_destination(self) -> None:
        """A server that is down may come back, so only a refusal counts."""
        try:
            status = self._server.post(OUTCOME, "{}").status  # Our server answers 422.
        except OSError as error:
            log.error("auditor cannot reach its server yet: %s", scrubbed(repr(error)))
            return
        if status in (401, 403):
            raise UsageError("the server does not know this token; check AUDITOR_TOKEN")
        if status not in (408, 422, 429) and status < 500:
            url = self._server.url
            raise UsageError(f"{url} answered {status}; give the address that serve prints")

    def catch_up(self) -> None:
        try:
            self.deliver(self.spool)
        except Exception as error:  # The error was logged when each report was spooled.
            log.debug("auditor could not deliver its spool: %s", scrubbed(repr(error)))

    def deliver(self, spool: Spool) -> int:
        """Return how many reports were accepted. Raise at the first that may be accepted later."""
        delivered = 0
        for path, text in spool.reports():
            response = self._post(LATE, text) if _is_json_object(text) else None
            if response is None or response.status in _NEVER_ACCEPTED:
                cause = response.text[:300] if response else "it is not a report"
                log.error("auditor cannot deliver %s: %s", spool.set_aside(path), cause)
            else:
                _check_recorded(response)
                path.unlink(missing_ok=True)
                delivered += 1
        return delivered

    def _with_agent(self, row: Row) -> Row:
        """The token identifies the agent, and the server would refuse any other name."""
        return {**row, "agent": None}

    def _reasons_without_reply(self) -> list[str]:
        return [] if self._may_proceed or self.spool.guard_is_off() else [UNREACHABLE]

    def _note_guard(self, is_on: bool) -> None:
        try:
            self.spool.note_guard(off=not is_on)
        except OSError as error:
            log.error("auditor cannot write to %s: %s", self.spool.folder, error.strerror)

    def _send(self, text: str, is_attempt: bool) -> list[str]:
        if not is_attempt and self.spool.waiting():
            # The server is likely to be down still, so the outcome is spooled first.
            self.spool.add(redacted_report(text, self._token))
            self.catch_up()
            return []
        try:
            self.deliver(self.spool)
            if is_attempt:
                return self._send_attempt(text)
            self._send_outcome(text)
            return []
        except Exception as error:  # Any error means that the server has given no answer.
            self.spool.add(redacted_report(text, self._token))
            message = "auditor could not report to its server (%s); the report is kept in %s"
            log.error(message, scrubbed(repr(error)), self.spool.folder)
            return self._reasons_without_reply()

    def _send_attempt(self, text: str) -> list[str]:
        response = self._post(ATTEMPT, text)
        if response.status == 409:
            return [response.json()["error"]]
        answer = _require_success(response).json()
        if answer["decision"] == "allow":
            return []
        return list(answer["reasons"]) or ["it was escalated"]

    def _send_outcome(self, text: str) -> None:
        response = self._post(OUTCOME, text)
        if response.status == 404:  # The attempt never arrived.
            response = self._post(LATE, text)
        _check_recorded(response)

    def _post(self, route: str, text: str) -> Response:
        response = self._server.post(route, text)
        if response.status in _UNREADABLE:  # A malformed report must not evade the guard.
            refused = scrubbed(redacted_report(text, self._token))
            log.error("auditor's server refused %s: %s", refused, scrubbed(response.text))
            return self._server.post(route, substitute_report(text, response.json()["error"]))
        return response


def _require_success(response: Response) -> Response:
    if not 200 <= response.status < 300:
        raise OSError(f"the server answered {response.status}: {response.text[:300]}")
    return response


def _check_recorded(response: Response) -> None:
    """The status is not enough, since a proxy's own page may have the status 200."""
    if _require_success(response).json().get("recorded") is not True:
        raise OSError("the answer does not say that the report was recorded")


def _is_json_object(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except ValueError:
        return False


def reporter_for(
    destination: str | Path | None,
    agent: str | None,
    token: str | None,
    if_unreachable: str | None = None,
) -> Reporter:
    destination = str(destination or os.environ.get("AUDITOR_REPORT_TO") or "claims.jsonl")
    agent = agent or os.environ.get("AUDITOR_AGENT")
    choice = if_unreachable or os.environ.get("AUDITOR_IF_UNREACHABLE") or "hold"
    if choice not in get_args(IfUnreachable):
        problem = f"the choices are hold and proceed, not {choice!r}"
        raise UsageError(f"if the server is unreachable, {problem}")
    if _ADDRESS.match(destination):
        token = (token or os.environ.get("AUDITOR_TOKEN", "")).strip()
        return ServerReporter(destination, agent, token, may_proceed=choice == "proceed")
    return FileReporter(Path(destination).expanduser(), agent or "agent")
