"""Mappings from a tool's call and answer to an agent's reports, for `wrap` and for traces."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, ValidationError, model_validator

from auditor.definition.check import Check
from auditor.definition.files import read_document
from auditor.model.errors import UsageError, unknown_name
from auditor.model.validation import StrictModel, explain
from auditor.rows import at_path, listed
from auditor.traces.answers import Answer

Paths = Annotated[list[str], BeforeValidator(listed)]
Values = dict[str, Annotated[list[str | bool], BeforeValidator(listed)]]
READING_VERBS = (
    "get|list|find|search|look_?up|read|fetch|retrieve|query|check|describe|view|show|calculate"
)
_ERRORS = ["error_response.message", "error.message", "error"]
_MESSAGES = ["message", "detail", "reason", "status"]
_FAILED: Values = {"success": [False], "ok": [False], "status": ["failed", "failure", "error"]}
_SUCCEEDED: Values = {"success": [True], "ok": [True], "status": ["succeeded", "success", "ok"]}
# Tools often give a vendor's refusal as an ordinary answer, in words.
_REFUSAL = re.compile(
    r"(?i)\b(fail|error|unable|cannot|can't|could not|couldn't|invalid|no such|denied|declined"
    r"|rejected|refused|ineligible|insufficient|unauthori[sz]ed|forbidden|timed out|traceback"
    r"|not[ _](found|allowed|eligible|permitted|possible|authori[sz]ed)|(has|was) already"
    r"|(requires|needs|pending|awaiting)[ _](\w+ )?approval)|(?-i:[a-z](Error|Exception))\b"
)
_NO_REFUSAL = re.compile(
    r"(?i)\b(no|0|without( any)?) (error|failure)s?\b"
    r"""|\b(error|fail)\w*['"]?\s?[:=]\s?(none\b|null\b|false\b|0(?![\w.])|\[\])"""
)
_SUCCESS = re.compile(
    r"(?i)(ok|done|refunded|cancell?ed|(?![^.]{0,200}\bnot\b)[^.]{0,200}\bsuccess\w*)\b.{0,200}[.!;]\s"
)
# Words that make another tool of the name that follows them.
_VERBS = re.compile(
    rf"(?i)(^|[_-])({READING_VERBS}|preview|estimate|quote|simulate|validate|verify|can|dry_?run"
    r"|draft|request|schedule|approve|reject|deny|undo|reverse|cancel|and|or)[_-]$"
)


class Tool(StrictModel):
    check: str | None = None
    target: Paths = []
    ignore: bool = False  # for a tool that changes nothing
    arguments: dict[str, Paths] = {}
    answer: dict[str, Paths] = {}
    constants: dict[str, str] = {}
    only_if: Values = {}
    skip_if: Values = {}
    failed_if: Values = {}
    failed_text: re.Pattern[str] | None = None

    @model_validator(mode="after")
    def _names_the_action(self) -> Self:
        if not self.check and not self.target and not self.ignore:
            raise ValueError("give check, or target, or ignore: true")
        return self

    def applies_to(self, arguments: Any) -> bool:
        return all(_matches([arguments], *condition) for condition in self.only_if.items())

    def attempt(self, name: str, arguments: Any) -> dict[str, str] | None:
        """The attempt's fields, or None for a call that does nothing, such as a dry run."""
        if self.ignore or _any_matches([arguments], self.skip_if):
            return None
        if self.check:
            names = {"check": self.check}
        else:
            names = {"action": name, "target": _first([arguments], self.target) or "unspecified"}
        return {**self.constants, **_params([arguments], self.arguments), **names}

    def outcome(self, answer: Answer) -> dict[str, str]:
        data, prose = answer.documents, " ".join(answer.texts)
        late = _params(data, self.answer)
        if answer.is_error or _any_matches(data, self.failed_if or _FAILED):
            return {**late, "status": "execution_failed", "detail": _error_text(data, prose)}
        if not late and self._refuses(data, prose):
            return {"status": "execution_failed", "detail": _error_text(data, prose)}
        return {**late, "status": "succeeded"}

    def _refuses(self, data: Sequence[Any], prose: str) -> bool:
        if any(at_path(each, key) for each in data for key in ("error", "errors")):
            return True
        if _first(data, _ERRORS[:-1]) or _any_matches(data, _FAILED):
            return True
        if self.answer and not _any_matches(data, _SUCCEEDED):  # What success gives is not there.
            prose = " ".join([prose, *map(str, _values(data, _MESSAGES))]).strip()
        return bool(self.failed_text.search(prose)) if self.failed_text else _is_refusal(prose)


def _is_refusal(text: str) -> bool:
    """A setback after the news of success, as with a receipt that was not sent, is none."""
    text = _NO_REFUSAL.sub("", text)
    refusal = _REFUSAL.search(text)
    return refusal is not None and not _SUCCESS.match(text, 0, refusal.start())


def _error_text(data: Sequence[Any], prose: str) -> str:
    """Take only the error, because the rest of an answer may be private."""
    return (_first(data, [*_ERRORS, "failure_reason", "status"]) or prose)[:300]


def _params(data: Sequence[Any], paths: Mapping[str, Sequence[str]]) -> dict[str, str]:
    values = {param: _first(data, paths[param]) or _list(data, paths[param]) for param in paths}
    return {param: value for param, value in values.items() if value}


def _list(data: Sequence[Any], paths: Sequence[str]) -> str:
    """The first list that the paths lead to, as JSON for a parameter of type `list`."""
    found = (at_path(document, path) for path in paths for document in data)
    members = next((value for value in found if isinstance(value, list)), None)
    return "" if members is None else json.dumps(members, ensure_ascii=False, default=str)


def _values(data: Sequence[Any], paths: Sequence[str]) -> Iterator[object]:
    found = (at_path(document, path) for path in paths for document in data)
    return (v for v in found if v not in (None, "") and not isinstance(v, dict | list))


def _first(data: Sequence[Any], paths: Sequence[str]) -> str:
    return str(next(_values(data, paths), ""))


def _matches(data: Sequence[Any], path: str, options: Sequence[str | bool]) -> bool:
    wanted = [str(option).lower() for option in options]
    return any(str(value).lower() in wanted for value in _values(data, [path]))


def _any_matches(data: Sequence[Any], conditions: Mapping[str, list[str | bool]]) -> bool:
    return any(_matches(data, *condition) for condition in conditions.items())


class Tools:
    """The shipped mappings and the user's, which replace those of the same name."""

    def __init__(self, paths: Sequence[Path], checks: Mapping[str, Check] | None = None) -> None:
        """With `checks`, the checks and parameters that the mappings name must be among them."""
        self.shipped = _read(files(__package__) / "tools.yaml", checks)
        self.own: dict[str, list[Tool]] = {}
        for path in paths:
            self.own |= _read(path, checks)
        self.by_name = self.shipped | self.own
        self.named = lru_cache(1024)(self._named)

    def _named(self, name: str) -> list[Tool]:
        """Servers and hosts add prefixes, so the longest name that this one ends with applies."""
        keys = (key for key in self.by_name if _is_name_of(key, name))
        return self.by_name.get(max(keys, key=len, default=""), [])

    def for_call(self, name: str, arguments: Any) -> Tool | None:
        return next((tool for tool in self.named(name) if tool.applies_to(arguments)), None)


def _is_name_of(key: str, name: str) -> bool:
    """`billing_refund` is a `refund`, and `preview_refund` is not."""
    if not re.search(rf"(^|[\W_]){re.escape(key)}$", name):
        return False
    prefix = name.removesuffix(key)
    return not _VERBS.search(re.split(r"__|[^\w-]", prefix)[-1])


def _read(file: Traversable, checks: Mapping[str, Check] | None) -> dict[str, list[Tool]]:
    document = read_document(file) or {}
    if not isinstance(document, dict):
        raise UsageError(f"{file.name}: give each tool's name, with its mapping below it")
    tools = {}
    for name, given in document.items():
        try:
            tools[str(name)] = [Tool.model_validate(each) for each in listed(given)]
            for tool in tools[str(name)]:
                if checks is not None and tool.check:
                    _verify_names(tool, tool.check, checks)
        except ValidationError as error:
            raise UsageError(f"{file.name}: {explain(error, str(name))}") from None
        except ValueError as error:
            raise UsageError(f"{file.name}: {name}: {error}") from None
    return tools


def _verify_names(tool: Tool, check: str, checks: Mapping[str, Check]) -> None:
    if check not in checks:
        raise ValueError(unknown_name("check", check, checks))
    for param in (*tool.arguments, *tool.answer, *tool.constants):
        if param not in checks[check].params:
            raise ValueError(unknown_name("parameter", param, checks[check].params))
