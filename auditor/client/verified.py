"""`guard_verified`: runs work between its conditions, and reports its attempt and outcome."""

import inspect
import uuid
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, Required, TypedDict, TypeVar, Unpack

from .credentials import holds_secret
from .postconditions import CheckHolds
from .reporters import UNREACHABLE, IfUnreachable, Reporter, log, reporter_for

Status = Literal[
    "succeeded", "precondition_failed", "execution_failed", "postcondition_failed", "deferred"
]
Step = Callable[..., Any]
T = TypeVar("T")


class Destination(TypedDict, total=False):
    """Where reports go, and as whom. Each has an environment variable as its default."""

    agent: str
    report_to: str | Path | Reporter
    token: str
    if_unreachable: IfUnreachable


class Plan(Destination, total=False):
    """Postconditions, `rollback` and `late_params` are given the work's result, if they take it."""

    work: Required[Step]
    action: str
    target: str
    check: str
    params: Mapping[str, object]
    preconditions: Mapping[str, Step]
    postconditions: Mapping[str, Step | CheckHolds]
    rollback: Step | None
    late_params: Step
    action_id: str


@dataclass(frozen=True)
class Outcome:
    action_id: str
    status: Status
    result: Any = None  # what the work returned
    error: Exception | None = None  # what the work, a precondition or the rollback raised
    detail: str | None = None
    failed_condition: str | None = None
    unverified: Mapping[str, Exception] = field(default_factory=dict)  # postconditions that raised
    rollback: Literal["succeeded", "failed"] | None = None
    escalated: tuple[str, ...] = ()  # why the action was held, with the status deferred

    @property
    def unreachable(self) -> bool:
        """Whether the action was held only for lack of a reply, and so needs no approval."""
        return self.escalated == (UNREACHABLE,)

    @property
    def ok(self) -> bool:
        """Whether the action succeeded, and every postcondition was seen to hold."""
        return self.status == "succeeded" and not self.unverified

    def __bool__(self) -> bool:
        return self.ok


class _SyncRunner:
    """Lets `_guard` run without an event loop, because neither method ever suspends."""

    async def resolve(self, result: Any) -> Any:
        """Wait for what a step returned."""
        if inspect.iscoroutine(result):
            result.close()
            raise TypeError("a coroutine needs guard_verified_async")
        return result

    async def blocking(self, call: Callable[..., T], *args: Any) -> T:
        """Call one of our functions that waits for a disk or a network."""
        return call(*args)


class _AsyncRunner(_SyncRunner):
    async def resolve(self, result: Any) -> Any:
        return await result if inspect.isawaitable(result) else result

    async def blocking(self, call: Callable[..., T], *args: Any) -> T:
        import asyncio

        return await asyncio.to_thread(call, *args)


def guard_verified(**plan: Unpack[Plan]) -> Outcome:
    """Run `work` if its preconditions hold, verify its postconditions, and report the action."""
    conditions = (*plan.get("preconditions", {}).values(), *plan.get("postconditions", {}).values())
    if any(map(inspect.iscoroutinefunction, (*plan.values(), *conditions))):
        raise TypeError("an async function needs guard_verified_async")
    try:
        _guard(plan, _SyncRunner()).send(None)
    except StopIteration as end:
        outcome: Outcome = end.value
    return outcome


async def guard_verified_async(**plan: Unpack[Plan]) -> Outcome:
    """Like `guard_verified`, but each step may be a plain function or an async one."""
    return await _guard(plan, _AsyncRunner())


def _action_id(given: str | None) -> str:
    if given and not holds_secret(str(given)):
        return given
    new = str(uuid.uuid4())
    if given:
        log.error("auditor reports an action as %s, because its id looks like a credential", new)
    return new


async def _guard(plan: Plan, runner: _SyncRunner) -> Outcome:
    _validate(plan)
    action_id, reporter = _action_id(plan.get("action_id")), plan.get("report_to")
    if not isinstance(reporter, Reporter):
        agent, token = plan.get("agent"), plan.get("token")
        reporter = reporter_for(reporter, agent, token, plan.get("if_unreachable"))
    names = {name: plan.get(name) for name in ("check", "action", "target")}
    row = {**plan.get("params", {}), **names, "action_id": action_id}
    began = datetime.now(UTC)
    if reasons := await runner.blocking(reporter.attempt, {**row, "at": began}):
        detail = f"{'held' if reasons == [UNREACHABLE] else 'escalated'}: {'; '.join(reasons)}"
        outcome = Outcome(action_id, "deferred", detail=detail, escalated=tuple(reasons))
    else:
        execution = _Execution(plan, runner, row, reporter.agent or plan.get("agent"), began)
        # An interruption leaves the attempt with no outcome, and the audit finds out what happened.
        outcome = await execution.run(action_id)
    fields = {"status": outcome.status, "detail": outcome.detail, "rollback": outcome.rollback}
    await runner.blocking(reporter.outcome, row | fields)
    return outcome


@dataclass
class _Execution:
    plan: Plan
    runner: _SyncRunner
    row: dict[str, object]  # the report's fields, to which `run` adds the late parameters
    agent: str | None
    began: datetime

    async def run(self, action_id: str) -> Outcome:
        for name, condition in self.plan.get("preconditions", {}).items():
            unmet = Outcome(action_id, "precondition_failed", failed_condition=name)
            try:
                if not _answer(await self.runner.resolve(condition())):
                    return replace(unmet, detail=f"{name} did not hold")
            except Exception as error:
                return replace(unmet, error=error, detail=_unchecked(name, error))
        try:
            result = await self.runner.resolve(self.plan["work"]())
        except Exception as error:
            return Outcome(action_id, "execution_failed", error=error, detail=_describe(error))
        if "late_params" in self.plan:
            try:
                late = await self.runner.resolve(_call(self.plan["late_params"], result))
                self.row |= {**late, "action_id": action_id}
            except Exception as error:
                log.error("auditor could not get the late parameters: %s", type(error).__name__)
        outcome = await self._check_postconditions(action_id, result)
        if outcome.status == "postcondition_failed":
            return await self._roll_back(outcome)
        return outcome

    async def _check_postconditions(self, action_id: str, result: Any) -> Outcome:
        unverified: dict[str, Exception] = {}
        failed = Outcome(action_id, "postcondition_failed", result, unverified=unverified)
        for name, condition in self.plan.get("postconditions", {}).items():
            unmet = replace(failed, failed_condition=name, detail=f"{name} did not hold")
            try:
                if isinstance(condition, CheckHolds):
                    arguments = self.row, self.agent or None, self.began
                    if failure := await self.runner.blocking(condition.failure, *arguments):
                        return replace(unmet, detail=f"{unmet.detail} ({failure})")
                elif not _answer(await self.runner.resolve(_call(condition, result))):
                    return unmet
            except Exception as error:  # The condition may still hold, so nothing is rolled back.
                unverified[name] = error
        detail = "; ".join(_unchecked(name, error) for name, error in unverified.items())
        return Outcome(action_id, "succeeded", result, detail=detail or None, unverified=unverified)

    async def _roll_back(self, outcome: Outcome) -> Outcome:
        if (rollback := self.plan.get("rollback")) is None:
            return outcome
        try:
            if _answer(await self.runner.resolve(_call(rollback, outcome.result))) is False:
                detail = f"{outcome.detail}; the rollback gave False"
                return replace(outcome, rollback="failed", detail=detail)
        except Exception as error:
            detail = f"{outcome.detail}; rollback: {_describe(error)}"
            return replace(outcome, rollback="failed", error=error, detail=detail)
        return replace(outcome, rollback="succeeded")


def _validate(plan: Plan) -> None:
    """Raise `TypeError` for a mistake in the call, before anything is done."""
    for name in plan.keys() - Plan.__annotations__.keys():
        raise TypeError(f"unexpected argument {name!r}")
    if not (plan.get("check") or (plan.get("action") and plan.get("target"))):
        raise TypeError("give check and params, or action and target")
    steps = [plan.get("work"), *plan.get("preconditions", {}).values()]
    for condition in plan.get("postconditions", {}).values():
        if not isinstance(condition, CheckHolds):
            steps.append(condition)
        elif not (condition.check or plan.get("check")):
            raise TypeError("check_holds() needs a check")
    if rollback := plan.get("rollback"):
        steps.append(rollback)
    if not all(map(callable, steps)):
        raise TypeError("give work, each condition and rollback as functions, not as their results")


def _call(step: Step, result: Any) -> Any:
    """Call the step with the work's result, unless it needs no argument."""
    try:
        inspect.signature(step).bind()
    except (TypeError, ValueError):
        arguments = [result]
    else:
        arguments = []
    return step(*arguments)


def _answer(given: object) -> object:
    """Refuse a task, a future or a check that was not run, since each is always truthy."""
    if inspect.isawaitable(given) or isinstance(given, Future):
        raise TypeError(f"it gave a {type(given).__name__}, and not its result")
    if isinstance(given, CheckHolds):
        raise TypeError("give check_holds() itself as the postcondition, and not a function")
    return given


def _describe(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def _unchecked(name: str, error: Exception) -> str:
    return f"{name} could not be checked ({_describe(error)})"
