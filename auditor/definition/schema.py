"""The shape of a check file."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from auditor.model.findings import Severity
from auditor.model.validation import Duration, StrictModel, advising
from auditor.rows import listed

Name = Annotated[
    str,
    Field(pattern=r"^[a-z][a-z0-9_]*$"),
    advising("use lower-case letters, digits and underscores, and start with a letter"),
]
FieldType = Literal["text", "list", "number", "money", "time", "duration", "flag"]
SELECTION_KEYS = ("all", "one", "own", "accounts_for")  # each gives a selection's record type
SELECTION_TESTS = ("some", "none", "done", "count", "sum")


class Cased(StrictModel):
    case: Literal["upper", "lower"] | None = None

    def cased(self, text: str) -> str:
        return {"upper": text.upper(), "lower": text.lower()}[self.case] if self.case else text


class Param(Cased):
    type: Literal["id", "text", "decimal", "money", "time", "duration", "list"]
    help: str = ""
    instead_of: str | None = None
    prefix: str = ""  # dropped from the start of a value, such as "#" from a ticket's number
    stored_with_prefix: bool = False  # whether a record may have the value with its prefix
    pattern: re.Pattern[str] | None = None  # the whole value must match
    mistaken_for: list[str] = []  # fields that people use when they mean this one


class Setting(Cased):
    type: Literal["duration", "limits", "list", "number", "text"]
    default: Any = None
    optional: bool = False  # while unset, it is nothing in place of unknown
    shared_with: Name | None = None  # a check whose setting of this name applies while it is unset
    choices: list[str] = []  # for a list, the only words that it may contain
    help: str = ""


class DuringSpec(StrictModel):
    start: Any = Field(default=None, alias="from")
    to: Any = None
    before: Any = None
    after: Any = None


Conditions = dict[str, Any]


class SelectionSpec(StrictModel):
    title: str | None = None
    all: str | None = None
    one: str | None = None
    own: str | None = None
    accounts_for: str | None = None
    named: Conditions | list[Conditions] = []
    by: Conditions | list[Conditions] = {}
    where: Conditions = {}
    during: DuringSpec | None = None
    only_if: Any = Field(default=None, alias="if")
    unless: Any = None
    footprint: bool | None = None
    unclaimed: bool = False
    incidental: bool = False
    parts_by: str = ""
    fallback_for: str | None = None
    expected: Any = None
    expected_count: Any = None
    hint: str | None = None


class RuleSpec(StrictModel):
    title: str = ""
    advice: str = ""
    severity: Severity = "high"
    watch: Any = None
    undoes: bool = False
    incidental: bool = False
    precondition: list[Conditions] | None = None
    limit: list[Conditions] | None = None
    effect: list[Conditions] | None = None
    forbidden: list[Conditions] | None = None
    reversal: list[Conditions] | None = None


class TypeSpec(StrictModel):
    fields: dict[Name, FieldType] = {}
    keys: list[str] = []


Phrases = Annotated[list[str], BeforeValidator(listed, json_schema_input_type=list[str] | str)]
# Each is a pattern whose match is the value, or gives a fixed value for a pattern.
_Pattern = str | dict[str, str]
ValuePatterns = Annotated[
    list[_Pattern], BeforeValidator(listed, json_schema_input_type=list[_Pattern] | _Pattern)
]


class AddedPhrases(StrictModel):
    """What the settings may add to a check's statement."""

    phrases: Phrases = []
    unless: Phrases = []


class StatementSpec(StrictModel):
    like: Name | None = None
    phrases: Phrases = []
    vague: Phrases = []
    loose: Phrases = []
    unless: Phrases = []
    unsure: Phrases = []
    requests: Phrases = []
    keywords: list[str] = []
    subject: dict[Name, ValuePatterns] = {}
    identified_by: list[list[Name]] = []
    calls_of: list[Name] = []
    needs_call: bool = False
    values: dict[Name, ValuePatterns] = {}
    unsure_values: dict[Name, ValuePatterns] = {}
    values_nearby: bool = False
    amount: Name | None = None
    time: Name | None = None
    looks_back: Duration | None = None
    severity: Severity = "high"
    rules: list[Name] = []
    effect: list[Conditions] = []
    params: dict[Name, dict[str, Any]] = {}
    records: dict[Name, dict[str, Any]] = {}


class CheckSpec(StrictModel):
    name: Name
    title: str = ""
    types: dict[str, TypeSpec] = {}
    params: dict[Name, Param]
    settings: dict[Name, Setting] = {}
    records: dict[Name, SelectionSpec]
    subject: list[str] = []
    stake: list[str] = []
    unreported: dict[str, str] = {}
    rules: dict[Name, RuleSpec]
    statements: dict[Name, StatementSpec] = {}
