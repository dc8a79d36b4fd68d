"""The server's routes. An agent can only write its own reports and read its own verdicts."""

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, closing
from datetime import datetime
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from auditor import __version__
from auditor.claims.retries import Tries
from auditor.config.settings import Settings
from auditor.config.trace_settings import step_maker
from auditor.guard.service import RefusalError, unreadable
from auditor.model.agent_tokens import token_problem
from auditor.model.errors import UsageError
from auditor.rows import json_row
from auditor.server import bodies
from auditor.server.bodies import (
    ActionStatus,
    OutcomeReceipt,
    describe_post,
    describe_traces,
    errors,
)
from auditor.server.monitoring import monitoring_routes
from auditor.server.tokens import bearer_fingerprint, fingerprint
from auditor.server.traces import MAX_EXPORT_BYTES, TraceReceiver
from auditor.server.verdicts import decision_for_agent, status_for_agent
from auditor.server.writer import Writer
from auditor.store.admissions import Admissions
from auditor.store.database import connect
from auditor.store.filters import FindingFilter
from auditor.store.findings import Findings
from auditor.store.ledger import Ledger

MAX_BODY_BYTES = 65_536


def _agents_by_token(settings: Settings, environ: Mapping[str, str]) -> dict[bytes, str]:
    agents: dict[bytes, str] = {}
    for name, agent in settings.agents.items():
        if agent.token_env is None:
            continue
        if not (token := environ.get(agent.token_env, "").strip()):
            raise UsageError(f"{agent.token_env} is not set, so {name} could not report")
        if problem := token_problem(token):
            raise UsageError(f"{name}'s token, in {agent.token_env}, {problem}")
        if (other := agents.setdefault(fingerprint(token), name)) != name:
            raise UsageError(f"{other} and {name} have the same token; give each its own")
    if not agents:
        raise UsageError('no agent has a token; add token_env = "VARIABLE" under [agents.NAME]')
    return agents


async def _read_bytes(request: Request, what: str, limit: int) -> bytes:
    too_large = RefusalError(413, f"{what} may be at most {limit:,} bytes")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                raise too_large
    except ClientDisconnect:
        raise RefusalError(422, "the body was cut short") from None
    return bytes(body)


async def _read_body(request: Request) -> dict[str, Any]:
    body = await _read_bytes(request, "a report", MAX_BODY_BYTES)
    _, fields, problem = json_row(1, body.decode("utf-8-sig", "surrogateescape"))
    if problem:
        raise unreadable(problem)
    return fields


def create_app(
    path: Path,
    settings: Settings,
    environ: Mapping[str, str],
    clock: Callable[[], datetime],
    guarding: bool,
    tool_files: Sequence[Path] = (),
) -> FastAPI:
    agents = _agents_by_token(settings, environ)
    connect(path, create=True).close()  # This reports a bad path before the server listens.
    receiver = TraceReceiver(step_maker(settings, tool_files))
    writer = Writer(path, settings, guarding)
    # An agent remembers this, to know whether to hold its actions while the server is down.
    guard_header = {"Auditor-Guard": "on" if guarding else "off"}

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        writer.start()
        yield
        writer.stop()

    app = FastAPI(
        title="auditor", version=__version__, lifespan=lifespan, docs_url=None, redoc_url=None
    )

    def agent_of(request: Request) -> str:
        if (agent := agents.get(bearer_fingerprint(request))) is None:
            raise RefusalError(401, "give your agent's token, as Authorization: Bearer TOKEN")
        return agent

    def reply(body: BaseModel, status: int = 200) -> JSONResponse:
        return JSONResponse(body.model_dump(), status, guard_header)

    @app.exception_handler(RefusalError)
    async def refuse(_: Request, error: RefusalError) -> JSONResponse:
        headers = {401: {"WWW-Authenticate": "Bearer"}, 413: {"Connection": "close"}}
        body = {"error": str(error)}
        return JSONResponse(body, error.status, headers.get(error.status, guard_header))

    @app.exception_handler(HTTPException)
    async def no_route(_: Request, error: HTTPException) -> JSONResponse:
        problem = f"{error.detail.lower()}; /openapi.json lists the routes"
        return JSONResponse({"error": problem}, error.status_code, error.headers)

    @app.post("/v1/actions", **describe_post(bodies.Attempt, bodies.Decision, 200, 409))
    async def attempt(request: Request) -> JSONResponse:
        """Record an attempt, and say whether it may go ahead."""
        agent, fields = agent_of(request), await _read_body(request)
        admission = await writer.submit(lambda guard: guard.attempt(agent, fields, clock()))
        return reply(decision_for_agent(admission.action_id, admission))

    @app.post("/v1/actions/outcome", **describe_post(bodies.Outcome, OutcomeReceipt, 202, 404))
    async def outcome(request: Request) -> JSONResponse:
        """Record an action's outcome. The reply comes once the outcome is on the disk."""
        agent, fields = agent_of(request), await _read_body(request)
        id, violation = await writer.submit(lambda guard: guard.outcome(agent, fields, clock()))
        return reply(OutcomeReceipt(actionId=id, violation=violation), 202)

    @app.post("/v1/actions/late", **describe_post(bodies.LateReport, bodies.Receipt, 202))
    async def late(request: Request) -> JSONResponse:
        """Record an attempt or an outcome that was kept while the server could not be reached."""
        agent, fields = agent_of(request), await _read_body(request)
        id = await writer.submit(lambda guard: guard.late_report(agent, fields, clock()))
        return reply(bodies.Receipt(actionId=id), 202)

    @app.post("/v1/traces", **describe_traces())
    async def traces(request: Request) -> Response:
        """Receive spans as OTLP. The next run audits their conversations."""
        agent, headers = agent_of(request), request.headers
        body = await _read_bytes(request, "an export", MAX_EXPORT_BYTES)
        kinds = headers.get("content-type", ""), headers.get("content-encoding", "")
        rows, receipt = await run_in_threadpool(receiver.read, agent, body, *kinds)
        await writer.submit(lambda guard: guard.add_spans(rows, clock()))
        return receipt

    @app.get("/v1/actions/{id:path}", response_model=ActionStatus, responses=errors(401, 404))
    def verdict(id: str, request: Request) -> JSONResponse:
        """Give the action's verdict, and the state of its escalation if it has one."""
        agent = agent_of(request)
        with closing(connect(path, create=False)) as db:
            current = Tries(db, settings.field_map).current(agent, id)
            id = current.id if current else id
            if not Ledger(db).of_action(id, agent):
                raise RefusalError(404, "you have no action with this id")
            finding = next(Findings(db).select(FindingFilter.of_id(id, agent)), None)
            decision = decision_for_agent(id, Admissions(db).get(agent, id))
            return reply(status_for_agent(decision, finding, settings.catalogue.checks))

    app.include_router(monitoring_routes(path, settings, environ, clock))
    description = app.openapi()
    description["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    description["security"] = [{"token": []}]
    return app
