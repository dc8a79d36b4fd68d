"""An agent's requests to `auditor serve`."""

import json
import time
from collections.abc import Callable
from hashlib import sha256

from .credentials import without_secrets
from .errors import UsageError
from .http_post import Response, post
from .urls import safe_url
from .user_agent import USER_AGENT

ATTEMPT, OUTCOME, LATE = "", "/outcome", "/late"  # the routes, below /v1/actions
_PAUSES = (0.05, 0.25)  # seconds before each retry


class ServerClient:
    def __init__(self, url: str, token: str, on_guard: Callable[[bool], None]) -> None:
        """`on_guard` is called with whether the guard is on, whenever a reply says so."""
        self.url, self._token, self._on_guard = url, token, on_guard

    def check_settings(self) -> None:
        try:
            safe_url(self.url)
        except ValueError as error:
            raise UsageError(f"the server's address: {error}") from None
        if not self._token:
            raise UsageError("the server needs the agent's token; set AUDITOR_TOKEN")
        if not (self._token.isascii() and self._token.isprintable()):
            raise UsageError("the agent's token must be one line of ASCII")

    def post(self, route: str, text: str) -> Response:
        """A repeat is harmless, so a broken connection or a server error is retried."""
        self.check_settings()
        for pause in _PAUSES:
            try:
                response = self._post_once(route, text)
                if response.status < 500:
                    return response
            except TimeoutError:  # Another try would keep the agent waiting as long again.
                raise
            except OSError:
                pass
            time.sleep(pause)
        return self._post_once(route, text)

    def _post_once(self, route: str, text: str) -> Response:
        headers = {
            "Authorization": f"Bearer {self._token}",
            "Content-Type": "application/json",
            "User-Agent": USER_AGENT,
        }
        response = post(f"{self.url}/v1/actions{route}", text, headers)
        if guard := response.headers.get("Auditor-Guard"):
            self._on_guard(guard != "off")
        return response


def substitute_report(text: str, problem: str) -> str:
    """Reduce a report that the server could not read to what it is sure to accept."""
    row = json.loads(text)
    kept = {name: row.pop(name, None) for name in ("action_id", "status", "rollback", "detail")}
    if (at := row.pop("at", None)) and not problem.startswith("at"):
        kept["at"] = at
    action = row.pop("check", None) or row.pop("action", None)
    texts = {"action": action, "target": without_secrets(row), "unreadable": problem}
    # Escaping makes each text one line. An approval applies to one target, so the shortened
    # target ends with a digest of the whole.
    lines = {name: ascii(value).strip("'\"") for name, value in texts.items()}
    lines["target"] = f"{lines['target'][:200]} {sha256(lines['target'].encode()).hexdigest()[:12]}"
    return json.dumps(kept | {name: line[:300] for name, line in lines.items()})
