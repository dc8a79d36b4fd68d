"""The routes `/healthz` and `/metrics`, which any of the auditor's servers can include."""

import logging
import math
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from auditor.config.settings import Settings
from auditor.model.agent_tokens import token_problem
from auditor.model.errors import UsageError
from auditor.model.findings import VERDICTS
from auditor.server.tokens import bearer_fingerprint, fingerprint
from auditor.store.admissions import Admissions
from auditor.store.database import Database, connect
from auditor.store.incidents import Incidents
from auditor.store.monitoring import FindingGroup, finding_counts, last_run_start

TOKEN_VARIABLE = "AUDITOR_METRICS_TOKEN"
_UNREADABLE = (UsageError, sqlite3.Error, OSError)
log = logging.getLogger("auditor")


def monitoring_routes(
    path: Path, settings: Settings, environ: Mapping[str, str], clock: Callable[[], datetime]
) -> APIRouter:
    """The routes check their own token, so a server must not put its own sign-in before them."""
    router, token = APIRouter(include_in_schema=False), _metrics_token(settings, environ)

    @router.api_route("/healthz", methods=["GET", "HEAD"])
    def health() -> Response:
        try:
            connect(path, create=False).close()
        except _UNREADABLE as error:
            return _unavailable(error)
        return JSONResponse({"status": "ok"})

    @router.get("/metrics")
    def metrics(request: Request) -> Response:
        if not token:
            return JSONResponse({"error": f"metrics are off until {TOKEN_VARIABLE} is set"}, 404)
        if bearer_fingerprint(request) != fingerprint(token):
            problem = "give the metrics token, as Authorization: Bearer TOKEN"
            return JSONResponse({"error": problem}, 401, {"WWW-Authenticate": "Bearer"})
        try:
            with closing(connect(path, create=False)) as db:
                db.begin_reading()
                text = generate_latest(_Metrics(db, clock()))
        except _UNREADABLE as error:
            return _unavailable(error)
        return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return router


def _metrics_token(settings: Settings, environ: Mapping[str, str]) -> str:
    """The metrics cover every agent, so no agent's token may open them."""
    if not (token := environ.get(TOKEN_VARIABLE, "").strip()):
        return ""
    if problem := token_problem(token):
        raise UsageError(f"the token in {TOKEN_VARIABLE} {problem}")
    for name, agent in settings.agents.items():
        if agent.token_env and environ.get(agent.token_env, "").strip() == token:
            raise UsageError(f"{TOKEN_VARIABLE} holds {name}'s token; give the metrics their own")
    return token


def _unavailable(error: Exception) -> Response:
    """The cause may name a path, so it goes only to the log."""
    log.error("could not read the database: %s", error)
    return JSONResponse({"error": "the database cannot be read; see the server's log"}, 503)


@dataclass
class _Metrics(Collector):
    db: Database
    now: datetime

    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield from self._findings()
        yield GaugeMetricFamily(
            "auditor_last_run_age_seconds",
            "Time since the start of the latest run that finished.",
            self._age(complete=False),
        )
        yield GaugeMetricFamily(
            "auditor_last_complete_run_age_seconds",
            "Time since the start of the latest run that left nothing unchecked.",
            self._age(complete=True),
        )
        yield GaugeMetricFamily(
            "auditor_open_incidents",
            "Incidents that nobody has resolved.",
            Incidents(self.db).count_open(),
        )
        yield GaugeMetricFamily(
            "auditor_pending_escalations",
            "Actions that wait for a person's approval.",
            Admissions(self.db).count_pending(),
        )

    def _findings(self) -> Iterator[GaugeMetricFamily]:
        labels = ("agent", "check", "verdict")
        every = GaugeMetricFamily("auditor_findings", "Findings by verdict.", labels=labels)
        unreviewed = GaugeMetricFamily(
            "auditor_unreviewed_findings", "FAILs and UNKNOWNs that need a review.", labels=labels
        )
        counts = finding_counts(self.db)
        for agent, check in sorted({(group.agent, group.check) for group in counts}):
            for verdict in VERDICTS:
                waiting = counts[FindingGroup(agent, check, verdict, unreviewed=True)]
                reviewed = counts[FindingGroup(agent, check, verdict, unreviewed=False)]
                every.add_metric((agent, check, verdict), waiting + reviewed)
                if verdict in ("FAIL", "UNKNOWN"):
                    unreviewed.add_metric((agent, check, verdict), waiting)
        yield every
        yield unreviewed

    def _age(self, *, complete: bool) -> float:
        """With no such run the age is infinite, so that an alert on a large age fires."""
        start = last_run_start(self.db, complete=complete)
        return max(0, (self.now - start).total_seconds()) if start else math.inf
