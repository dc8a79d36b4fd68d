"""Who is signed in: by the printed link, by a reviewer's token, or through a trusted proxy."""

import secrets
from collections.abc import Mapping
from datetime import datetime, timedelta
from ipaddress import ip_address
from typing import NamedTuple

from fastapi import HTTPException, Request, Response

from auditor.config.settings import Settings
from auditor.host import Host
from auditor.model.agent_tokens import token_problem
from auditor.model.errors import UsageError
from auditor.model.redaction import HIDDEN
from auditor.review.reviewers import Reviewer
from auditor.server.monitoring import TOKEN_VARIABLE
from auditor.server.tokens import bearer_fingerprint, fingerprint
from auditor.ui.protection import is_loopback

SESSION_LASTS = timedelta(hours=12)
PROXY_TOKEN_HEADER = "Auditor-Proxy-Token"


class _Session(NamedTuple):
    reviewer: Reviewer
    ends_at: datetime


class Access:
    """Sessions are kept only in memory, so stopping the server signs everyone out."""

    def __init__(self, settings: Settings, host: Host, system_user: str) -> None:
        self._url, self._proxy, self._clock = settings.ui.url, settings.ui.proxy, host.clock
        self._tokens = _Tokens(settings, host.environ)
        self._sessions: dict[bytes, _Session] = {}
        self.reviewers = {
            fingerprint(self._tokens.add(name, each.token_env)): Reviewer(name, "own token")
            for name, each in settings.reviewers.items()
        }
        self._proxy_token = None
        if self._proxy and self._proxy.token_env:
            self._proxy_token = fingerprint(self._tokens.add("the proxy", self._proxy.token_env))
        self.link_token = None
        if not self.reviewers and not self._proxy:
            self.link_token = secrets.token_urlsafe(32)
            self._tokens.owners[self.link_token] = system_user
            self.reviewers[fingerprint(self.link_token)] = Reviewer(system_user, "sign-in link")

    def require_safe(self, address: str, *, has_tls: bool) -> None:
        """Beyond loopback, each person must be named, and no token may travel unencrypted."""
        if is_loopback(address):
            return
        if self.link_token:
            remedy = "add [reviewers.NAME] or [ui.proxy] to the settings"
            raise UsageError(
                f"the sign-in link is only for loopback; to listen on {address}, {remedy}"
            )
        if not has_tls and not self._has_https_url:
            remedy = "give --tls-cert, or set url under [ui] to the https address of your proxy"
            raise UsageError(
                f"on {address}, tokens and findings would travel unencrypted; {remedy}"
            )

    def reviewer_of(self, request: Request) -> Reviewer | None:
        if name := self._named_by_proxy(request):
            return Reviewer(name, "proxy")
        session = self._sessions.get(_session_key(request))
        if session and self._clock() < session.ends_at:
            return session.reviewer
        return self.reviewers.get(bearer_fingerprint(request))

    def sign_in(self, token: str, request: Request, response: Response) -> bool:
        if not (reviewer := self.reviewers.get(fingerprint(token))):
            return False
        now, secret = self._clock(), secrets.token_urlsafe(32)
        for key, session in list(self._sessions.items()):
            if session.ends_at <= now:
                self._sessions.pop(key, None)
        self._sessions[fingerprint(secret)] = _Session(reviewer, now + SESSION_LASTS)
        secure = request.url.scheme == "https" or self._has_https_url
        # A lax cookie lets a link in a chat or a ticket open its finding.
        response.set_cookie(_cookie(request), secret, httponly=True, samesite="lax", secure=secure)
        return True

    def sign_out(self, request: Request, response: Response) -> None:
        self._sessions.pop(_session_key(request), None)
        response.delete_cookie(_cookie(request))

    def without_tokens(self, text: str) -> str:
        """A token that is pasted into the wrong box must not be stored."""
        for token in self._tokens.owners:
            text = text.replace(token, HIDDEN)
        return text

    @property
    def _has_https_url(self) -> bool:
        return self._url is not None and self._url.scheme == "https"

    def _named_by_proxy(self, request: Request) -> str | None:
        if not self._proxy or not request.client:
            return None
        if not any(ip_address(request.client.host) in each for each in self._proxy.addresses):
            return None
        given = fingerprint(request.headers.get(PROXY_TOKEN_HEADER, ""))
        if self._proxy_token not in (None, given):
            return None
        names = request.headers.getlist(self._proxy.header)
        if len(names) > 1:
            raise HTTPException(403, f"The proxy must replace {self._proxy.header}, not add to it.")
        # The server reads a header as Latin-1, but proxies send names in UTF-8.
        return names[0].encode("latin-1").decode(errors="replace").strip() if names else None


class _Tokens:
    """Every token in the environment, so that none serves two owners."""

    def __init__(self, settings: Settings, environ: Mapping[str, str]) -> None:
        self._environ = environ
        variables = {f"the agent {name}": each.token_env for name, each in settings.agents.items()}
        self.owners = {
            token: owner
            for owner, variable in (variables | {"/metrics": TOKEN_VARIABLE}).items()
            if variable and (token := environ.get(variable, "").strip())
        }

    def add(self, owner: str, variable: str) -> str:
        if not (token := self._environ.get(variable, "").strip()):
            raise UsageError(f"{variable} is not set, so {owner} could not sign in")
        if problem := token_problem(token):
            raise UsageError(f"{owner}'s token, in {variable}, {problem}")
        if token in self.owners:
            other = self.owners[token]
            raise UsageError(f"{owner} and {other} have the same token; give each its own")
        self.owners[token] = owner
        return token


def _cookie(request: Request) -> str:
    """A browser shares a host's cookies among its ports, so each server has its own name."""
    return f"auditor-{request.scope['server'][1]}"


def _session_key(request: Request) -> bytes:
    return fingerprint(request.cookies.get(_cookie(request), ""))
