"""The calls with which a test sets out what happens on GitHub."""

import hashlib
import threading
from bisect import insort
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from operator import attrgetter

from .history import Attempt, Commit, Deployment, Job, Repo, Run, Status, User
from .shapes import WEB

LONG_AGO = datetime(2015, 1, 1, tzinfo=UTC)
EARLY_JOB = timedelta(seconds=30)
TOOK = timedelta(minutes=2)
WORKFLOW = ".github/workflows/deploy.yml"
_FIRST_IDS = {
    "user": 4_100_000,
    "repo": 730_000_000,
    "commit": 0,
    "run": 21_000_000_000,
    "job": 58_000_000_000,
    # Real ids exceed 2**31, which graphql-core would refuse to serve as an Int.
    "deployment": 1_900_000_000,
    "status": 7_000_000_000,
}


class Builders:
    def __init__(self):
        self._lock = threading.RLock()
        self._serials = Counter()
        self._users, self._repos, self._runs, self._deployments = {}, {}, {}, {}

    def user(self, login):
        if not isinstance(login, str):
            return login
        if login not in self._users:
            self._users[login] = User(self._id("user"), login)
        return self._users[login]

    def repo(self, name="acme/shop", at=LONG_AGO, private=True):
        repo = Repo(self._id("repo"), at, [(at, name)], self.user(name.split("/")[0]), private)
        self._repos[repo.id] = repo
        return repo

    def rename(self, repo, name, at):
        insort(repo.names, (at, name))

    def commit(
        self, repo, at, branch="main", parents=None, message="Secret words", author="dev", sha=None
    ):
        if parents is None:
            tip = repo.resolve(branch, at) or repo.resolve("main", at)
            parents = [tip] if tip else []
        sha = sha or hashlib.sha1(f"commit {self._id('commit')}".encode()).hexdigest()
        commit = Commit(sha, _second(at), repo, tuple(parents), branch, message, self.user(author))
        with self._lock:
            repo.commits[sha] = commit
            insort(repo.branches.setdefault(branch, []), commit, key=attrgetter("at"))
        return commit

    def run(self, commit, at, actor, path=WORKFLOW, event="workflow_dispatch", **attempt):
        repo, at, actor = commit.repo, _second(at), self.user(actor)
        with self._lock:
            self._serials[repo, path] += 1
            number = self._serials[repo, path]
            run = Run(self._id("run"), at, commit, actor, number, path, event, commit.branch)
            self._attempt(run, at, actor, **attempt)
            self._runs[run.id] = run
            repo.runs.append(run)
            repo.settled = False
        return run

    def rerun(self, run, at, actor=None, **attempt):
        if not run.attempts[-1].at < at <= run.at + timedelta(days=30):
            raise ValueError("a re-run follows the last attempt, within 30 days of the run")
        with self._lock:
            return self._attempt(run, _second(at), self.user(actor) or run.actor, **attempt)

    def deployment(
        self,
        commit,
        at,
        creator,
        environment="production",
        ref=None,
        task="deploy",
        payload=None,
        production=None,
        transient=False,
        app=None,
    ):
        deployment = Deployment(
            id=self._id("deployment"),
            at=_second(at),
            commit=commit,
            creator=self.user(creator),
            environment=environment,
            ref=ref or commit.branch,
            task=task,
            payload={"note": "Secret words"} if payload is None else payload,
            production=environment == "production" if production is None else production,
            transient=transient,
            app=app,
        )
        with self._lock:
            self._deployments[deployment.id] = deployment
            commit.repo.deployments.append(deployment)
            commit.repo.settled = False
        return deployment

    def status(self, deployment, state, at, creator=None, environment=None, **details):
        creator = self.user(creator) or deployment.creator
        environment = environment or (deployment.posted or [deployment])[-1].environment
        number = self._id("status")
        status = Status(number, _second(at), deployment, state, creator, environment, **details)
        with self._lock:
            deployment.posted.append(status)
            deployment.moved |= environment != deployment.environment
            deployment.commit.repo.settled = False
        return status

    def deploy(
        self,
        commit,
        at,
        actor,
        state="success",
        took=TOOK,
        reporter=None,
        rerun=None,
        path=WORKFLOW,
        **details,
    ):
        outcome = {"success": "success", "error": "cancelled"}.get(state, "failure")
        attempt = {"jobs": {"build": "success", "deploy": outcome}, "took": took}
        if rerun:
            self.rerun(rerun, at - EARLY_JOB, actor, **attempt)
        run = rerun or self.run(commit, at - EARLY_JOB, actor, path, **attempt)
        deployment = self.deployment(commit, at, actor, **{"app": "github-actions"} | details)
        deployment.run = run
        job = run.attempts[-1].jobs[-1]
        log_url = f"{WEB}/{commit.repo.name_at(at)}/actions/runs/{run.id}/job/{job.id}"
        self.status(deployment, "queued", at, reporter, log_url=log_url)
        self.status(deployment, "in_progress", at, reporter, log_url=log_url)
        if took is not None:
            self.status(deployment, state, at + took, reporter, log_url=log_url)
        return deployment

    def delete(self, thing, at):
        thing.deleted = at

    def _attempt(self, run, at, actor, jobs=None, took=TOOK, conclusion=None, status="in_progress"):
        jobs = {"build": "success", "deploy": "success"} if jobs is None else jobs
        # A partial re-run lists the jobs it did not repeat, under new ids and with their old times.
        earlier = run.attempts[-1].jobs if run.attempts else []
        rows = [replace(job, id=self._id("job")) for job in earlier if job.name not in jobs]
        end = None if took is None else _second(at + EARLY_JOB * max(len(jobs) - 1, 0) + took)
        for index, (name, outcome) in enumerate(jobs.items()):
            start = at + EARLY_JOB * index
            finish = end if index == len(jobs) - 1 else start + EARLY_JOB
            rows.append(Job(self._id("job"), name, start, finish, outcome))
        # A skipped job counts as passing.
        failures = (job.conclusion for job in rows if job.conclusion not in ("success", "skipped"))
        conclusion = conclusion or next(failures, "success")
        run.attempts.append(
            Attempt(len(run.attempts) + 1, at, end, conclusion, actor, rows, status)
        )
        return run.attempts[-1]

    def _id(self, kind):
        self._serials[kind] += 1
        return _FIRST_IDS[kind] + self._serials[kind]


def _second(at):
    return at.replace(microsecond=0)
