"""The parts of GitHub's replies that we use. Free text is reduced as it is parsed."""

import json
import re
from typing import Annotated, Any

import msgspec
from pydantic import AfterValidator, AliasPath, BaseModel, Field, ValidationInfo, model_validator
from pydantic import field_validator as validator

from auditor.connectors.base.malformed import LEFT_TO_RIGHT, MalformedRecord, PlausibleTime
from auditor.connectors.base.replies import CamelModel, Connection
from auditor.connectors.github.commit_messages import describe
from auditor.connectors.github.job_steps import JobStep, Work, work_of
from auditor.connectors.records.ci import Commit

_RUN_LINK = re.compile(r"/([\w.-]+/[\w.-]+)/actions/runs/(\d+)(?:/attempts/\d+)?(?:/job/(\d+))?")


class Actor(CamelModel):
    kind: str = Field(alias="__typename")
    login: str

    @property
    def name(self) -> str:
        """The login as REST gives it. GraphQL drops the suffix [bot]."""
        login = self.login.lower().removesuffix("[bot]")
        return f"{login}[bot]" if self.kind == "Bot" else login


class Status(CamelModel):
    state: str
    created_at: PlausibleTime
    creator: Actor | None
    log_url: str | None

    @validator("log_url")
    @classmethod
    def _run_only(cls, url: str | None) -> str | None:
        link = _RUN_LINK.search(url or "")
        return link[0] if link else None

    def link(self, repository: str) -> tuple[str, str | None] | None:
        """Returns the ids of the run and job that the status links to, if in this repository."""
        link = _RUN_LINK.fullmatch(self.log_url or "")
        return (link[2], link[3]) if link and link[1].lower() == repository else None


class GraphDeployment(CamelModel):
    """A deployment, as GraphQL returns it."""

    database_id: int
    created_at: PlausibleTime
    commit_oid: str
    environment: str | None
    task: str | None
    creator: Actor | None
    payload: list[str]  # the rollback markers that the payload sets
    statuses: Connection[Status]

    @validator("payload", mode="before")
    @classmethod
    def _markers(cls, payload: Any, info: ValidationInfo) -> list[str]:
        if isinstance(payload, list):  # from a recording
            return payload
        try:
            while isinstance(payload, str):  # an object may be encoded twice
                payload = json.loads(payload)
        except (ValueError, RecursionError):
            return []
        given = payload if isinstance(payload, dict) else {}
        unset = (None, False, "", "false")
        return [key for key in info.context or () if given.get(key) not in unset]


class Repository(CamelModel):
    deployments: Connection[Annotated[GraphDeployment | MalformedRecord, LEFT_TO_RIGHT]]


class Data(CamelModel):
    repository: Repository | None


class Error(CamelModel):
    type: str = "no type"


class GraphReply(CamelModel):
    data: Data | None = None
    errors: list[Error] = []


class User(BaseModel):
    login: Annotated[str, AfterValidator(str.lower)]


class Run(BaseModel):
    """A workflow run, as of one attempt."""

    id: int
    head_sha: str
    path: str = ""
    status: str | None
    created_at: PlausibleTime
    updated_at: PlausibleTime
    run_attempt: int = 1
    run_started_at: PlausibleTime | None = None
    actor: User | None = None
    triggering_actor: User | None = None

    @property
    def workflow(self) -> str:
        return self.path.partition("@")[0].rpartition("/")[2]


class Runs(BaseModel):
    total_count: int
    workflow_runs: list[Annotated[Run | MalformedRecord, LEFT_TO_RIGHT]]


class RunJob(BaseModel):
    id: int
    name: str
    head_sha: str
    run_attempt: int = 1
    conclusion: str | None
    started_at: PlausibleTime
    completed_at: PlausibleTime | None
    work: Work = "done"

    @model_validator(mode="before")
    @classmethod
    def _from_steps(cls, raw: Any) -> Any:
        if not isinstance(raw, dict) or "runner_id" not in raw:  # as in a recording
            return raw
        steps = [JobStep.model_validate(step) for step in raw.get("steps") or ()]
        return {**raw, "work": work_of(steps, had_runner=bool(raw["runner_id"]))}

    @property
    def result(self) -> str | None:
        """The job's conclusion, unless it passed without doing anything."""
        if self.conclusion != "success" or self.work == "done":
            return self.conclusion
        return "skipped" if self.work == "skipped" else "doubtful"

    @property
    def ran(self) -> bool:
        """Whether the job has done anything, or may have."""
        if self.result in ("success", "doubtful"):
            return True
        return self.result != "skipped" and self.work != "not started"


class Jobs(BaseModel):
    total_count: int
    jobs: list[RunJob]


class App(BaseModel):
    slug: str = ""


class DeploymentOrigin(BaseModel):
    id: int  # Required, or any JSON object would pass as a deployment that no app made.
    performed_via_github_app: App | None = None


class _FullCommit(BaseModel):
    sha: str = ""
    message: str = Field(validation_alias=AliasPath("commit", "message"))


class ListedCommit(BaseModel):
    """A commit, of whose message only a summary is kept."""

    summary: dict[str, Any]

    @model_validator(mode="before")
    @classmethod
    def _summarise(cls, raw: Any) -> Any:
        if isinstance(raw, dict) and "commit" in raw:  # a recording has the summary already
            full = _FullCommit.model_validate(raw)
            return {"summary": msgspec.to_builtins(describe(full.sha, full.message))}
        return raw

    def read(self) -> Commit:
        return msgspec.convert(self.summary, Commit)


class Comparison(BaseModel):
    status: str
    total_commits: int = 0
    base_commit: ListedCommit | None = None
    commits: list[ListedCommit]
