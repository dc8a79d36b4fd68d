"""The bodies of requests and replies, from which the OpenAPI description is generated.

The request models only describe. `ReportParser` validates a request, as it does a row of a file.
"""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from auditor.model.claims import STATUSES, Rollback
from auditor.model.findings import ClaimTruth, Verdict

_OUTCOMES: list[Any] = [status for status in STATUSES if status not in ("attempt", "declared")]
_ERRORS = {
    400: "The body is not OTLP",
    401: "No token, or an unknown one",
    403: "The body names another agent",
    404: "This agent has no such action",
    409: "The id belongs to a different action",
    413: "The body is too large",
    415: "The body is in a format or an encoding that OTLP does not have",
    422: "The body is not a report",
    503: "The report was not recorded; send it again",
}


def _requires_either(*choices: list[str]) -> ConfigDict:
    return ConfigDict(json_schema_extra={"anyOf": [{"required": [*names]} for names in choices]})


class _Report(BaseModel, extra="allow"):
    at: datetime | None = Field(None, description="By default, now")
    detail: str | None = None


class Attempt(_Report):
    """Other fields are the check's parameters, or are kept as they are."""

    model_config = _requires_either(["check"], ["action", "target"])
    action_id: str | None = None
    check: str | None = None
    action: str | None = None
    target: str | None = None


class LateReport(Attempt):
    action_id: str
    status: str = Field(json_schema_extra={"enum": ["attempt", *_OUTCOMES]})
    at: datetime


class Outcome(_Report):
    """Other fields are the check's parameters, or are kept as they are."""

    model_config = _requires_either(["actionId"], ["decisionEventId"])
    actionId: str | None = None
    status: str = Field(json_schema_extra={"enum": _OUTCOMES})
    rollback: Rollback | None = None
    decisionEventId: str | None = None
    failedCondition: str | None = None
    rolledBack: bool | None = None
    rollbackError: str | None = None


class Decision(BaseModel):
    actionId: str
    decision: Literal["allow", "escalate"]
    reasons: tuple[str, ...] = ()
    escalation: Literal["pending", "approved", "denied"] | None = None


class ActionStatus(Decision):
    verdict: Verdict | None = Field(default=None, description="Null until a run has judged it")
    claim: ClaimTruth | None = None
    headline: str | None = None
    final: bool = False


class Receipt(BaseModel):
    recorded: Literal[True] = True
    actionId: str


class OutcomeReceipt(Receipt):
    violation: bool


class Error(BaseModel):
    error: str


def errors(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"description": _ERRORS[status], "model": Error} for status in statuses}


def describe_post(
    body: type[BaseModel], reply: type[BaseModel], status: int, *more_errors: int
) -> dict[str, Any]:
    """The arguments of a route. With its body in `openapi_extra`, FastAPI does not parse it."""
    content = {"application/json": {"schema": body.model_json_schema()}}
    return {
        "openapi_extra": {"requestBody": {"required": True, "content": content}},
        "status_code": status,
        "response_model": reply,
        "responses": errors(401, 403, 413, 422, 503, *more_errors),
    }


def describe_traces() -> dict[str, Any]:
    """OpenTelemetry's protocol describes these bodies in full."""
    spans = {"type": "array", "items": {"type": "object"}}
    export = {"type": "object", "properties": {"resourceSpans": spans}}
    binary = {"application/x-protobuf": {"schema": {"type": "string", "format": "binary"}}}
    request = {"required": True, "content": {"application/json": {"schema": export}, **binary}}
    return {
        "openapi_extra": {"requestBody": request},
        "responses": {200: {"content": binary}, **errors(400, 401, 413, 415, 422, 503)},
    }
