"""`audited`: a decorator that reports each call of a tool function."""

import inspect
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date
from enum import Enum
from functools import partial, wraps
from numbers import Number
from typing import Any, TypeVar, Unpack, cast
from uuid import UUID

from .credentials import is_secret_name
from .reporters import held_message, log
from .verified import Destination, Outcome, Plan, guard_verified, guard_verified_async

Function = TypeVar("Function", bound=Callable[..., Any])

# An argument with one of these names must not be taken for the report's own field.
_REPORT_FIELDS = frozenset(
    ("action", "action_id", "agent", "at", "check", "detail", "rollback", "status", "target")
)


class HeldError(Exception):
    """The tool did not run, because the guard held the call or could not be asked."""

    def __init__(self, outcome: Outcome) -> None:
        super().__init__(outcome)
        self.outcome = outcome

    def __str__(self) -> str:
        return held_message(self.outcome.escalated)


class _ReturnedError(Exception):
    """The tool returned its failure, and did not raise it."""

    def __init__(self, result: Any) -> None:
        super().__init__("the tool's result says that it failed")
        self.result = result


def audited(
    check: str | None = None,
    *,
    target: str | None = None,
    arguments: Mapping[str, str] | None = None,
    answer: Mapping[str, str] | None = None,
    constants: Mapping[str, object] | None = None,
    failed_if: Callable[[Any], object] | None = None,
    **destination: Unpack[Destination],
) -> Callable[[Function], Function]:
    """Report an attempt before each call of the function, and the outcome after it.

    `arguments` and `answer` give each parameter of the check a path in the call or in its result.
    The function keeps its signature, its result and its errors.
    """
    if not isinstance(check or target, str):
        raise TypeError('give a check, as in @audited("payment_refund"), or a target')
    if failed_if is not None and not callable(failed_if):
        raise TypeError("give failed_if as a function of the tool's result")
    for name in destination.keys() - Destination.__annotations__.keys():
        raise TypeError(f"unexpected argument {name!r}")
    mapping = _ToolMapping(check, target, arguments, answer or {}, constants or {}, failed_if)
    return partial(_decorate, mapping=mapping, destination=destination)


@dataclass(frozen=True)
class _ToolMapping:
    check: str | None
    target: str | None
    arguments: Mapping[str, str] | None
    answer: Mapping[str, str]
    constants: Mapping[str, object]
    failed_if: Callable[[Any], object] | None

    def validate(self, name: str, signature: inspect.Signature) -> None:
        if any(p.kind is p.VAR_KEYWORD for p in signature.parameters.values()):
            return
        for path in filter(None, [self.target, *(self.arguments or {}).values()]):
            if (argument := path.partition(".")[0]) not in signature.parameters:
                raise TypeError(f"{name} has no argument {argument!r}")

    def plan(self, name: str, given: Mapping[str, object], work: Callable[[], Any]) -> Plan:
        params = _plain_values(given) if self.arguments is None else _values(given, self.arguments)
        plan = Plan(work=work, params={**self.constants, **params})
        plan["late_params"] = lambda result: _values(result, self.answer)
        if self.check:
            plan["check"] = self.check
        elif self.target:
            plan["action"], plan["target"] = name, str(_at(given, self.target) or "unspecified")
        return plan

    def raise_if_failed(self, result: Any) -> Any:
        try:
            failed = bool(self.failed_if and self.failed_if(result))
        except Exception as error:  # The work is done, so its result must reach the agent.
            log.error("auditor could not apply failed_if: %s", type(error).__name__)
            return result
        if failed:
            raise _ReturnedError(result)
        return result


def _decorate(function: Function, mapping: _ToolMapping, destination: Destination) -> Function:
    if not (inspect.isfunction(function) or inspect.ismethod(function)):
        raise TypeError("put @audited directly above the function, below the framework's decorator")
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError("@audited cannot tell when a generator's work is done")
    name, signature = function.__name__, inspect.signature(function)
    mapping.validate(name, signature)

    def plan(work: Callable[[], Any], args: Any, keywords: Any) -> Plan:
        given = _by_name(signature.bind(*args, **keywords))
        return cast(Plan, {**mapping.plan(name, given, work), **destination})

    @wraps(function)
    def call(*args: Any, **keywords: Any) -> Any:
        def work() -> Any:
            return mapping.raise_if_failed(function(*args, **keywords))

        return _result(guard_verified(**plan(work, args, keywords)))

    @wraps(function)
    async def call_async(*args: Any, **keywords: Any) -> Any:
        async def work() -> Any:
            return mapping.raise_if_failed(await function(*args, **keywords))

        return _result(await guard_verified_async(**plan(work, args, keywords)))

    return cast(Function, call_async if inspect.iscoroutinefunction(function) else call)


def _result(outcome: Outcome) -> Any:
    """Return or raise what the function itself did."""
    if outcome.status == "deferred":
        raise HeldError(outcome)
    if isinstance(outcome.error, _ReturnedError):
        return outcome.error.result
    if outcome.error is not None:
        raise outcome.error
    return outcome.result


def _by_name(call: inspect.BoundArguments) -> dict[str, object]:
    """Every argument by its name, including the defaults and those that `**keywords` collects."""
    call.apply_defaults()
    given = dict(call.arguments)
    for name, parameter in call.signature.parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            given |= given.pop(name)
    return given


def _plain_values(given: Mapping[str, object]) -> dict[str, object]:
    """Leave out `self`, a framework's context and other objects, which may hold anything."""
    return {
        name: _at(given, name)
        for name, value in given.items()
        if isinstance(value, str | Number | Enum | date | UUID)
        and name not in _REPORT_FIELDS
        and not is_secret_name(name)
    }


def _values(document: object, paths: Mapping[str, str]) -> dict[str, object]:
    found = {param: _at(document, path) for param, path in paths.items()}
    return {param: value for param, value in found.items() if value is not None}


def _at(value: Any, path: str) -> Any:
    """Follow a dotted path through keys, attributes and JSON text. An empty path is the whole."""
    for step in filter(None, path.split(".")):
        if isinstance(value, str):
            try:
                value = json.loads(value, parse_float=str)
            except ValueError:
                return None
        value = value.get(step) if isinstance(value, Mapping) else getattr(value, step, None)
    return value.value if isinstance(value, Enum) else value
