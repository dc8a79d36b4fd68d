"""Sending an agent's reports to a file or to the server. A fault is logged, and never raised."""

import json
import logging
import os
import re
import time
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

from auditor.model.errors import UsageError
from auditor.model.secrets import HIDDEN, is_secret_name, without_secrets

if TYPE_CHECKING:
    import httpx

Row = Mapping[str, object]
log = logging.getLogger("auditor")

_LONGEST_DETAIL = 2000
# Also one whose scheme is mistyped or left out, which must not be taken for a file.
_ADDRESS = re.compile(r"(?i)https?:|\w+://|([\w.-]{2,}|\[[\da-f:]+\]):\d+/?$")


def scrubbed(text: str) -> str:
    """Errors quote what they were given, so take out what is, or looks like, a credential."""
    for name, value in os.environ.items():
        if len(value) >= 8 and is_secret_name(name):
            text = text.replace(value, HIDDEN)
    text = str(without_secrets(text[: 2 * _LONGEST_DETAIL]))
    return text[:_LONGEST_DETAIL].encode(errors="replace").decode()


def as_text(value: object) -> str:
    return value.isoformat() if isinstance(value, datetime) else str(value)


class Reporter:
    agent: str | None = None

    def attempt(self, row: Row) -> list[str]:
        """The reasons why it must wait for a person; none if it may go ahead."""
        return self._safely({**row, "status": "attempt"})

    def outcome(self, row: Row) -> None:
        self._safely(row)

    def try_out(self) -> None:
        """Raise `UsageError` if nothing could ever be recorded."""

    def _safely(self, row: Row) -> list[str]:
        text = ""
        try:
            fields = self._signed({"at": datetime.now(UTC), **row})
            given = {name: value for name, value in fields.items() if value is not None}
            if "detail" in given:
                given["detail"] = scrubbed(str(given["detail"]))
            text = json.dumps(given, default=as_text)
            return self._send(text, given["status"] == "attempt")
        except Exception as error:  # whatever it is, the agent's work must not feel it
            log.error("auditor could not record %s: %s", text or "a report", scrubbed(repr(error)))
            return []

    def _signed(self, row: Row) -> Row:
        return {"agent": self.agent, **row}

    def _send(self, text: str, is_attempt: bool) -> list[str]:
        raise NotImplementedError


class FileReporter(Reporter):
    def __init__(self, path: Path, agent: str) -> None:
        self._path, self.agent = path.absolute(), agent

    def try_out(self) -> None:
        try:
            self._path.open("ab").close()
        except OSError as error:
            raise UsageError(f"cannot write to {self._path}: {error.strerror}") from None

    def _send(self, text: str, is_attempt: bool) -> list[str]:
        """In one write, so that processes can share the file."""
        with self._path.open("a+b", buffering=0) as file:
            if file.tell():
                file.seek(-1, os.SEEK_END)
            torn = file.read(1) not in (b"", b"\n")
            line = b"\n" * torn + text.encode() + b"\n"
            if file.write(line) != len(line):
                raise OSError("the disk is full")
        return []


class ServerReporter(Reporter):
    def __init__(self, url: str, agent: str | None, token: str) -> None:
        self._url, self.agent, self._token = url.rstrip("/"), agent, token

    def try_out(self) -> None:
        """A server that is down may come back, so only a refusal counts."""
        import httpx

        self._check_settings()
        try:
            status = self._post("/outcome", "{}").status_code  # it is no report, so gets 422
        except (httpx.HTTPError, OSError) as error:
            log.error("auditor cannot reach its server as yet: %s", scrubbed(repr(error)))
            return
        if status in (401, 403):
            raise UsageError("the server does not know this token; check AUDITOR_TOKEN")
        if status not in (408, 422, 429) and status < 500:
            raise UsageError(f"{self._url} answered {status}; give the address that serve prints")

    def _signed(self, row: Row) -> Row:
        """The token says who it is, and the server would refuse any other name."""
        return {**row, "agent": None}

    def _check_settings(self) -> None:
        from auditor.model.urls import safe_url

        try:
            safe_url(self._url)
        except ValueError as error:
            raise UsageError(f"the server's address: {error}") from None
        if not self._token:
            raise UsageError("the server needs the agent's token; set AUDITOR_TOKEN")
        if not (self._token.isascii() and self._token.isprintable()):
            raise UsageError("the agent's token must be one line of ASCII")

    def _send(self, text: str, is_attempt: bool) -> list[str]:
        self._check_settings()
        response = self._deliver(text, is_attempt)
        if response.status_code in (413, 422):  # the agent's own words must not evade the guard
            log.error("auditor's server refused %s: %s", text[:_LONGEST_DETAIL], response.text)
            response = self._deliver(_stand_in(text, response.json()["error"]), is_attempt)
        if response.status_code == 409 and is_attempt:
            return [response.json()["error"]]
        if not response.is_success:
            raise OSError(f"the server answered {response.status_code}: {response.text[:300]}")
        answer: dict[str, Any] = response.json()
        held = is_attempt and answer["decision"] != "allow"
        return list(answer["reasons"]) or ["it was escalated"] if held else []

    def _deliver(self, text: str, is_attempt: bool) -> "httpx.Response":
        response = self._post("" if is_attempt else "/outcome", text)
        if response.status_code == 404 and not is_attempt:  # the attempt never arrived
            return self._post("", text)
        return response

    def _post(self, path: str, text: str) -> "httpx.Response":
        """A repeat is harmless, so a connection that broke, or a busy server, is tried again."""
        import httpx

        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        client, url = _client(self._url, os.getpid()), f"{self._url}/v1/actions{path}"
        for pause in (0.05, 0.25):
            try:
                response = client.post(url, content=text, headers=headers)
                if response.status_code < 500:
                    return response
            except (httpx.NetworkError, httpx.RemoteProtocolError):
                pass
            time.sleep(pause)
        return client.post(url, content=text, headers=headers)


def _stand_in(text: str, problem: str) -> str:
    """For a report that was refused: as much as is sure to be taken."""
    row = json.loads(text)
    told = {name: row.pop(name, None) for name in ("action_id", "status", "rollback", "detail")}
    action = row.pop("check", None) or row.pop("action", None)
    what = {name: value for name, value in row.items() if name != "at"}
    words = {"action": action, "target": without_secrets(what), "unreadable": problem}
    # Escaped, so that each is one line. An approval goes by the target, so a digest ends it.
    lines = {name: ascii(value).strip("'\"") for name, value in words.items()}
    lines["target"] = f"{lines['target'][:200]} {sha256(lines['target'].encode()).hexdigest()[:12]}"
    return json.dumps(told | {name: line[:300] for name, line in lines.items()})


@cache
def _client(url: str, process: int) -> "httpx.Client":
    """One for each process, as a fork must not share its parent's connections."""
    import httpx

    secure = url.lower().startswith("https:")
    return httpx.Client(timeout=httpx.Timeout(30, connect=2), trust_env=secure, verify=secure)


def reporter_for(where: str | Path | None, agent: str | None, token: str | None) -> Reporter:
    where = str(where or os.environ.get("AUDITOR_REPORT_TO") or "claims.jsonl")
    agent = agent or os.environ.get("AUDITOR_AGENT")
    if _ADDRESS.match(where):
        return ServerReporter(where, agent, (token or os.environ.get("AUDITOR_TOKEN", "")).strip())
    return FileReporter(Path(where).expanduser(), agent or "agent")
