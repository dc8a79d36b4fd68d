"""Parsing a row's fields into a report."""

import json
import re
from collections import Counter
from collections.abc import Collection, Mapping
from datetime import datetime, timedelta, tzinfo
from typing import Any, TypeVar, get_args

from msgspec import to_builtins
from msgspec.json import Encoder
from msgspec.structs import replace

from auditor.claims.field_map import FieldMap, Uses, list_as_text
from auditor.claims.unknown_fields import FIELDS, letters, other_fields
from auditor.definition.check import Check
from auditor.model.claims import MANUAL_PREFIX, STATUSES, UNREPORTED_PREFIX, AgentReport, Rollback
from auditor.model.errors import unknown_name
from auditor.model.notation import UNSTATED, Notation
from auditor.model.parsing import parse_time, refuse_rounded
from auditor.model.redaction import holds_secret, id_without_secrets, without_secrets
from auditor.model.time import iso
from auditor.rows import field_name

Word = TypeVar("Word", bound=str)

_CLOCK_SKEW = timedelta(days=1)
_CELL_ERRORS = {"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!"}
_RESERVED = (UNREPORTED_PREFIX, MANUAL_PREFIX)
# By the letters of a field's name, the format of traces that has it.
_TRACE_FIELDS = {
    "resourcespans": "otlp",
    "runtype": "langsmith",
    **dict.fromkeys(("messages", "parts", "content"), "messages"),
}
_ENCODER = Encoder(enc_hook=str)
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


class ReportParser:
    """Reads one file's rows. Each method raises `ValueError` with the cause."""

    def __init__(
        self,
        field_map: FieldMap,
        agents: Collection[str],
        zone: tzinfo | None,
        now: datetime,
        notation: Notation = UNSTATED,
    ) -> None:
        """`agents` are the agents that have settings."""
        self._field_map, self._checks, self._agents = field_map, field_map.checks, agents
        self._zone, self._now, self._notation = zone, now, notation
        self._spellings = {letters(agent): agent for agent in agents}
        self._repeats: Counter[str] = Counter()

    def parse(self, row: Mapping[str, Any]) -> tuple[AgentReport, dict[str, Any]]:
        """The report, and the row's other fields. Both are redacted."""
        fields = {
            name: value.strip() if isinstance(value, str) else value
            for name, value in row.items()
            if value is not None and not (isinstance(value, str) and not value.strip())
        }
        try:
            _ENCODER.encode(fields)
        except UnicodeEncodeError:
            raise ValueError("it is not UTF-8 text; save the file as UTF-8") from None
        check = self._check(fields)
        uses = self._field_map.uses(check.name if check else None)
        mapped = {name: fields.pop(name) for name in uses if name in fields}
        given = tuple(param for name in mapped if (param := uses[name].param))
        extra = {name: fields.pop(name) for name in other_fields(check, fields, given)}
        if not isinstance(detail := fields.pop("detail", None), str | None):
            detail = json.dumps(detail, ensure_ascii=False)
        for name, value in fields.items():
            if check and name in check.params:
                value = fields[name] = list_as_text(check.params[name], value)
            if not isinstance(value, str) or _CONTROL.search(value):
                raise ValueError(f"{name} must be one line of text, or a number")
            if value in _CELL_ERRORS:
                raise ValueError(f"{name}: {value!r} is a spreadsheet's error; mend its formula")
        for name in ("agent", "at"):
            if name not in fields:
                raise ValueError(f"it has no {name}")
        # Redacting these could give two actions, or two agents, the same identity.
        for name in ("action_id", "agent"):
            if name in fields and fields[name] not in self._agents and holds_secret(fields[name]):
                raise ValueError(f"its {name} looks like a credential, which cannot be stored")
        params = _as_cells({n: value for n, value in fields.items() if n not in FIELDS}, row)
        rollback = fields.get("rollback")
        report = AgentReport(
            agent=self._agent(fields["agent"]),
            action_id=fields.get("action_id", ""),
            at=self._time(fields["at"]),
            status=_word("status", fields.get("status", "succeeded"), STATUSES),
            check=check.name if check else None,
            action=fields.get("action"),
            target=fields.get("target"),
            detail=detail,
            unreadable=fields.get("unreadable"),
            rollback=_word("rollback", rollback, get_args(Rollback)) if rollback else None,
            params=check.clean(params.items(), self._zone, self._notation) if check else {},
        ).redacted()
        if mapped:
            cells = _as_cells(mapped, row)
            extra |= mapped | self._field_map.readings(report, cells, self._zone, self._notation)
        return self._with_id(report), extra and _redacted(to_builtins(extra, enc_hook=str), uses)

    def target(self, report: AgentReport) -> str:
        """What the report acts on. The guard counts attempts by target."""
        ids = self._checks[report.check].id_params if report.check else ()
        given = [report.params[name] for name in ids if name in report.params]
        return report.target or next(iter(given or report.params.values()), "")

    def _check(self, fields: Mapping[str, Any]) -> Check | None:
        if "check" in fields:
            name = field_name(str(fields["check"]))
            if name not in self._checks:
                raise ValueError(unknown_name("check", str(fields["check"]), self._checks))
            return self._checks[name]
        if "action" in fields and "target" in fields:
            return None
        for name in fields:
            if format := _TRACE_FIELDS.get(letters(name)):
                raise ValueError(f"it has no check, and looks like a trace; give --from {format}")
        raise ValueError("it has no check, nor an action and a target")

    def _agent(self, name: str) -> str:
        """Another spelling of an agent's name would escape its limits and its footprint."""
        if name not in self._agents and (meant := self._spellings.get(letters(name))):
            raise ValueError(f"the agent {name!r} is spelt {meant!r} in the settings")
        return name

    def _time(self, text: str) -> datetime:
        try:
            at = parse_time(text, self._zone, self._notation)
        except ValueError as error:
            raise ValueError(f"at: {error}") from None
        if at > self._now + _CLOCK_SKEW:
            raise ValueError(f"at: {iso(at)} is in the future")
        return at

    def _with_id(self, report: AgentReport) -> AgentReport:
        if report.action_id.startswith(_RESERVED):
            raise ValueError(f"an action_id may not start with {' or '.join(_RESERVED)}")
        if report.action_id:
            refuse_rounded(report.action_id)
            return report
        if report.status == "attempt":
            raise ValueError("an attempt needs an action_id, for its outcome to repeat")
        content = report.content_id
        self._repeats[content] += 1
        return replace(report, action_id=f"{content}-{self._repeats[content]}")


def _as_cells(fields: Mapping[str, Any], row: Mapping[str, Any]) -> dict[str, Any]:
    """Restore the types, such as `Numeral`, that `strip` took from values that it did not alter."""
    return {name: row[name] if row[name] == value else value for name, value in fields.items()}


def _redacted(extra: dict[str, Any], uses: Uses) -> dict[str, Any]:
    """A field that is a parameter is redacted as one, whatever its name."""
    params = {
        name: id_without_secrets(extra[name])
        for name, use in uses.items()
        if use.param and isinstance(extra.get(name), str)
    }
    return {**without_secrets(extra), **params}


def _word(what: str, text: str, valid: tuple[Word, ...]) -> Word:
    word = field_name(text)
    for known in valid:
        if known == word:
            return known
    raise ValueError(f"unknown {what} {text!r}; give one of {', '.join(valid)}")
