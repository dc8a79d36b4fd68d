"""Mapping a log's own field names to parameters, by the setting `fields`.

The ledger keeps such a field unchanged. It becomes a parameter when a claim is built from the row,
so the setting also applies to rows that were read before it was set.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, tzinfo
from decimal import Decimal

from msgspec.structs import replace

from auditor.definition.check import Check, params_in
from auditor.definition.schema import Param
from auditor.model.claims import AgentReport, FieldUse
from auditor.model.currency_signs import without_currency_sign
from auditor.model.erasure import ERASED, without_marked_params
from auditor.model.errors import unknown_name
from auditor.model.notation import Notation
from auditor.model.parsing import parse_number, parse_time
from auditor.model.redaction import HIDDEN, hidden_params, id_without_secrets
from auditor.model.time import parse_duration
from auditor.model.values import plain_number, without_float_noise
from auditor.rows import field_name

Extra = Mapping[str, object]
Uses = dict[str, FieldUse]  # by the name of the log's field

# The value of a field in the notation and zone of its file, where those made a difference.
_AS_READ = "{} as read"
# Fields that describe the agent's own workings, and never its action.
_BOOKKEEPING = re.compile(
    r"(.*[._])?(model|llm|tokens|latency|elapsed|ms|millis|temperature|confidence|retries"
    r"|attempts?|step|turn|seq|level|logger|pid|thread|tool|timestamp|ts"
    r"|(trace|span|request|session|conversation|correlation|call)_id)"
    r"|(model|llm|tool|tokens?|latency)_.*|notes?|comment|reason|message|msg|channel"
)
# A number with any sign, currency or unit: 24, -24.00, $24, USD 24, 24 dollars.
_FIGURE = re.compile(
    r"[-+(]?([A-Z]{0,2}[^\w\s.-]|[A-Za-z]{3})? ?[-+]?\.?\d[\d.,'\s\u2019]*([eE][-+]?\d+)?"
    r"([^\w\s]|[A-Za-z]{3}|(?<= )[A-Za-z]{1,10})?\)?"
)
_MAY_BE_NOISY = re.compile(r"(?=.{16})-?[0-9]+\.[0-9]+")
_SHAPES = 'give a parameter\'s name, { param = "amount", currency = "USD" }, or false to ignore it'


def parse_fields(table: object, check: Check) -> Uses:
    """Validate a check's `fields`. Raises `ValueError` with the key and the cause."""
    if not isinstance(table, dict):
        raise ValueError("fields: give a table, with a key for each of the log's fields")
    params, uses = check.params, {}
    for written, given in table.items():
        name, spec = field_name(written), {"param": given} if isinstance(given, str) else given
        if name in AgentReport.__struct_fields__ or name in params:
            raise ValueError(f"fields.{written}: the auditor reads that field already")
        if spec is False:
            uses[name] = FieldUse()
            continue
        if not (
            isinstance(spec, dict)
            and {"param"} <= spec.keys() <= {"param", "currency"}
            and all(isinstance(value, str) for value in spec.values())
        ):
            raise ValueError(f"fields.{written}: {_SHAPES}")
        if spec["param"] not in params:
            problem = unknown_name("parameter", spec["param"], params)
            raise ValueError(f"fields.{written}: {problem}")
        if not re.fullmatch(r"[A-Za-z0-9]{3,}", spec.get("currency", "USD")):
            raise ValueError(f"fields.{written}.currency: give a code such as USD")
        uses[name] = FieldUse(**spec)
    # An amount cannot be read until its currency has been.
    return dict(sorted(uses.items(), key=lambda item: item[1].param != "currency"))


class FieldMap:
    def __init__(self, checks: Mapping[str, Check], uses: Mapping[str, Uses]) -> None:
        """Both mappings are keyed by the check's name."""
        self.checks, self._uses = checks, uses

    def uses(self, check: str | None) -> Uses:
        return self._uses.get(check or "", {})

    def unknown(self, check: str | None, extra: Extra | None) -> list[str]:
        """The row's extra fields that the setting does not name."""
        named, suffix = self.uses(check), _AS_READ.format("")
        return [name for name in extra or () if name not in named and not name.endswith(suffix)]

    def readings(
        self, report: AgentReport, extra: Extra, zone: tzinfo | None, notation: Notation
    ) -> dict[str, str]:
        """Mapped numbers and times as read in the file's notation and zone, which are not kept."""
        readings = {}
        for name, use, param in self._mapped(report, extra):
            if param.type in ("money", "decimal", "time") and isinstance(text := extra[name], str):
                try:
                    if param.type == "time":
                        value = parse_time(text, zone, notation).isoformat()
                    else:
                        currency = use.currency or self._currency(report, extra)
                        number = without_currency_sign(text, currency) if currency else text
                        value = plain_number(parse_number(number, notation))
                except ValueError as error:
                    raise ValueError(f"{name}, which is the {use.param}: {error}") from None
                if value != text:
                    readings[_AS_READ.format(name)] = value
        return readings

    def _currency(self, report: AgentReport, extra: Extra) -> str:
        """The currency that the row gives, under its own name or in a mapped field, or else ""."""
        mapped = (extra[n] for n, use, _ in self._mapped(report, extra) if use.param == "currency")
        return str(report.params.get("currency") or next(mapped, ""))

    def reread(self, report: AgentReport) -> AgentReport:
        """A stored report as its row is read today. An earlier version may have kept a credential
        or float noise.
        """
        return self._without_noise(report.redacted())

    def _without_noise(self, report: AgentReport) -> AgentReport:
        check = self.checks.get(report.check or "")
        numbers = {
            name: plain_number(without_float_noise(Decimal(text)))
            for name, text in report.params.items()
            if _MAY_BE_NOISY.fullmatch(text) and check and name in check.params
            if check.params[name].type in ("decimal", "money")
        }
        if numbers.items() <= report.params.items():
            return report
        return replace(report, params=report.params | numbers)

    def applied(self, report: AgentReport, extra: Extra | None) -> AgentReport:
        """The report with its mapped fields as parameters, and without any that was redacted."""
        report = self._without_noise(report)
        params, problem = report.params, None
        for name, use, _ in self._mapped(report, extra or {}):
            assert extra and report.check and use.param
            value = extra.get(_AS_READ.format(name), extra[name])
            try:
                params = _with_param(self.checks[report.check], params, use, value)
            except ValueError as error:
                problem = f"its field {name}, read as {error}"
        if hidden := hidden_params(params):
            params = {name: value for name, value in params.items() if name not in hidden}
            problem = f"its {hidden[0]} looked like a credential, so it was not kept or compared"
        if ERASED in "".join(params.values()):
            params, problem = without_marked_params(params)
        if params is report.params and problem is None:
            return report
        return replace(report, params=params, unreadable=report.unreadable or problem)

    def doubt(self, check: Check, params: Mapping[str, str], extra: Extra) -> str | None:
        """If an unknown field could be a parameter that the claim lacks, say what to set."""
        for name, param, _ in self._suspects(check, params, extra):
            key = name if re.fullmatch(r"[\w-]+", name, re.ASCII) else f'"{name}"'
            meaning = f'"{param}"'
            if check.params[param].type == "money" and "currency" not in params:
                meaning = f'{{ param = "{param}", currency = "CODE" }}'
            return (
                f"it gives no {param}, which its field {name} could be. Under"
                f" [checks.{check.name}.fields], set {key} = {meaning} to compare it, or"
                f" {key} = false to ignore it"
            )
        return None

    def extra_values(self, report: AgentReport, extra: Extra | None) -> dict[str, str]:
        """The row's extra fields that are parameters, or could be."""
        check = self.checks.get(report.check or "")
        if not (extra and check):
            return {}
        mapped = {name: str(extra[name]) for name, _, _ in self._mapped(report, extra)}
        suspects = {name: text for name, _, text in self._suspects(check, report.params, extra)}
        return {name: id_without_secrets(text) for name, text in (mapped | suspects).items()}

    def names_record(self, report: AgentReport) -> bool:
        """Whether the report gives an id of the record that its action made."""
        return bool(self.record_ids(report))

    def record_ids(self, report: AgentReport) -> list[str]:
        check = self.checks.get(report.check or "")
        if check is None or check.primary is None:
            return []
        operands = [condition.operand for ids in check.primary.named for condition in ids]
        names = (name for operand in operands for name in params_in(operand))
        return [report.params[name] for name in names if name in report.params]

    def _mapped(self, report: AgentReport, extra: Extra) -> Iterator[tuple[str, FieldUse, Param]]:
        """The row's mapped fields, except for parameters that it gives under their own names."""
        check = self.checks.get(report.check or "")
        for name, use in self.uses(report.check).items():
            if check and name in extra and use.param and use.param in check.params:
                param = check.params[use.param]
                if (param.instead_of or use.param) not in given_params(check, report.params):
                    yield name, use, param

    def _suspects(
        self, check: Check, params: Mapping[str, str], extra: Extra
    ) -> Iterator[tuple[str, str, str]]:
        """Each unknown field, with a compared parameter that it could be, and its value."""
        absent = [name for names in check.left_out(params) for name in names]
        if not absent:
            return
        for name in self.unknown(check.name, extra):
            for text in _texts(name, extra[name]):
                if possible := [p for p in absent if _could_be(check.params[p], name, text)]:
                    yield name, possible[0], text
                    break


def given_params(check: Check, params: Iterable[str]) -> set[str]:
    """The parameters that are given, counting an alternative as the one that it replaces."""
    return {check.params[name].instead_of or name for name in params if name in check.params}


def list_as_text(param: Param, value: object) -> object:
    """A JSON list for a list parameter, as text like that of every other parameter."""
    if param.type == "list" and isinstance(value, list):
        return json.dumps(value, ensure_ascii=False, default=str)
    return value


def _with_param(
    check: Check, params: Mapping[str, str], use: FieldUse, value: object
) -> dict[str, str]:
    assert use.param
    value = list_as_text(check.params[use.param], value)
    if not isinstance(value, str) or not value.isprintable():
        raise ValueError(f"{use.param}: it must be one line of text, or a number")
    if HIDDEN in value:
        return {**params, use.param: HIDDEN}
    given = {use.param: value}
    if "currency" in check.params and (currency := use.currency or params.get("currency")):
        given = {"currency": currency} | given
    cleaned = check.clean(given.items(), None)
    for name, text in cleaned.items():
        if params.get(name, text) != text:
            raise ValueError(f"{use.param}: it gives the {name} {text}, and the row {params[name]}")
    return {**params, **cleaned}


def _texts(name: str, value: object) -> Iterator[str]:
    """The values in a field, however deep, other than bookkeeping."""
    if _BOOKKEEPING.fullmatch(name):
        return
    if isinstance(value, dict):
        for inner, member in value.items():
            yield from _texts(field_name(inner), member)
    elif isinstance(value, list):
        for member in value:
            yield from _texts(name, member)
    elif value is not None and not isinstance(value, bool) and value != HIDDEN:
        yield str(value)


def _could_be(param: Param, name: str, text: str) -> bool:
    if param.type in ("text", "list"):
        if param.pattern:
            return bool(param.pattern.fullmatch(param.cased(text.removeprefix(param.prefix))))
        return True
    if param.type == "time":
        for notation in (Notation(date_order="dmy"), Notation(date_order="mdy")):
            with suppress(ValueError):
                return bool(parse_time(text, UTC, notation))
        return False
    if param.type == "duration":
        with suppress(ValueError):
            return parse_duration(text) is not None
    return bool(_FIGURE.fullmatch(text)) and not name.endswith(("_id", "_at"))
