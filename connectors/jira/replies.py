"""The parts of Jira's replies that we use. People become digests, and free text is dropped."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Any

from pydantic import Field, RootModel, ValidationInfo, model_validator

from auditor.connectors.base.malformed import (
    LEFT_TO_RIGHT,
    NONE_IF_MALFORMED,
    MalformedRecord,
    PlausibleTime,
)
from auditor.connectors.base.pseudonyms import email_digest
from auditor.connectors.base.replies import CamelModel
from auditor.connectors.jira import JiraOptions
from auditor.connectors.jira.documents import lines_of, text_of
from auditor.model.time import parse_duration

_PERSON = re.compile(r"[\w.+'-]+@[\w-]+(?:\.[\w-]+)+|\b00u[0-9A-Za-z]{17}\b")
_TEXTS = ("value", "name", "emailAddress")  # the keys for the text of an option, group or user


class Value(CamelModel):
    """A field's value, in one form for the issue and for its changelog."""

    id: str | None = None  # a status's id, or the digest of an account's id
    words: list[str] = []


def _options(info: ValidationInfo) -> JiraOptions:
    assert isinstance(info.context, JiraOptions)
    return info.context


def _texts(raw: Any) -> Iterator[str]:
    if isinstance(raw, list):
        yield from (text for member in raw for text in _texts(member))
    elif isinstance(raw, dict) and raw.get("type") == "doc":
        yield from lines_of(text_of(raw))
    elif isinstance(raw, dict):
        yield from _texts([raw.get(key) for key in _TEXTS])
    elif raw is not None:
        yield from lines_of(str(raw))


def _hides_address(user: Any) -> bool:
    return isinstance(user, dict) and "accountId" in user and not user.get("emailAddress")


def _value(field: str, id: Any, shown: Any, options: JiraOptions) -> dict[str, Any]:
    texts, words = list(filter(None, _texts(shown))), []
    if field == "status":
        return {"id": id, "words": texts}
    if field == options.person_field:
        # If several people were picked, the one whose address is hidden may be the grantee.
        if isinstance(shown, list) and any(map(_hides_address, shown)):
            return {"words": []}
        people = [person for text in texts for person in _PERSON.findall(text)]
        words = [email_digest(person) if "@" in person else person for person in people]
        return {"id": email_digest(id), "words": words}
    if field == options.group_field:
        # The changelog joins groups with commas, and puts a picker's list in brackets.
        lists = [re.sub(r"^\[(.*)\]$", r"\1", text) for text in texts]
        names = (name for text in lists for name in (text, *text.split(",")))
        words = list(dict.fromkeys(name.strip().casefold() for name in names))
    elif len(texts) == 1:
        number = re.fullmatch(r"(\d+)(?:\.0*)?", texts[0])
        text = f"{number[1]} {options.duration_unit}" if number else texts[0]
        with suppress(ValueError):
            parse_duration(text)
            words = [text]
    return {"words": words}


class Issue(CamelModel):
    id: str = Field(pattern=r"^\d+$")
    key: str
    created: PlausibleTime
    updated: PlausibleTime
    values: dict[str, Value]  # Jira leaves out a hidden or unknown field, with no error.

    @model_validator(mode="before")
    @classmethod
    def _keep_tracked_fields(cls, raw: Any, info: ValidationInfo) -> Any:
        if not isinstance(raw, dict) or not isinstance(fields := raw.get("fields"), dict):
            return raw
        options, values = _options(info), {}
        for name in (name for name in options.fields if name in fields):
            shown = fields[name]
            id = shown.get("accountId", shown.get("id")) if isinstance(shown, dict) else None
            values[name] = _value(name, id, shown, options)
        times = {name: fields.get(name) for name in ("created", "updated")}
        return {**raw, **times, "values": values}


class Issues(CamelModel):
    issues: list[Annotated[Issue | MalformedRecord, LEFT_TO_RIGHT]]


class Change(CamelModel):
    created: PlausibleTime  # text, or milliseconds since 1970
    before: dict[str, Value]
    after: dict[str, Value]

    @model_validator(mode="before")
    @classmethod
    def _keep_tracked_fields(cls, raw: Any, info: ValidationInfo) -> Any:
        if not isinstance(raw, dict) or not isinstance(raw.get("items"), list):
            return raw
        options = _options(info)
        items = {item.get("fieldId") or item.get("field"): item for item in raw["items"]}
        sides = {
            side: {
                name: _value(name, items[name].get(key), items[name].get(f"{key}String"), options)
                for name in options.fields
                if name in items
            }
            for side, key in (("before", "from"), ("after", "to"))
        }
        return {**raw, **sides}


class Changelog(CamelModel):
    issue_id: str
    change_histories: list[Annotated[Change | MalformedRecord, LEFT_TO_RIGHT]]


class Changelogs(CamelModel):
    issue_change_logs: list[Changelog]
    next_page_token: str | None = None


class Timestamp(CamelModel):
    epoch_millis: PlausibleTime


class ApprovalStep(CamelModel):
    """One approval step of a service request."""

    final_decision: str
    created_date: Timestamp
    completed_date: Timestamp | None = None


class ApprovalSteps(CamelModel):
    values: list[ApprovalStep]
    is_last_page: bool


class IssueApprovals(CamelModel):
    """An issue with only its Approvals field."""

    id: str
    fields: dict[str, Annotated[list[ApprovalStep] | None, NONE_IF_MALFORMED]] = {}


class BulkApprovals(CamelModel):
    issues: list[IssueApprovals]


class FieldType(CamelModel):
    custom: str = ""


class FieldDefinition(CamelModel):
    id: str
    type: FieldType = Field(FieldType(), alias="schema")


FieldDefinitions = RootModel[list[FieldDefinition]]


class Myself(CamelModel):
    active: bool
