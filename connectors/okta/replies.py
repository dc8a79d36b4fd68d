"""The parts of Okta's replies that we use. Names of people become digests as they are parsed."""

from typing import Annotated, Any
from urllib.parse import parse_qsl, quote, urlsplit

from pydantic import AfterValidator, Field, RootModel, model_validator

from auditor.connectors.base.malformed import (
    LEFT_TO_RIGHT,
    NONE_IF_MALFORMED,
    MalformedRecord,
    PlausibleTime,
)
from auditor.connectors.base.pseudonyms import EmailDigest
from auditor.connectors.base.replies import CamelModel
from auditor.connectors.base.staff import employee_number_digest

_GOVERNANCE = "Okta IGA Connector"
GovernanceName = Annotated[str | None, AfterValidator(lambda n: n if n == _GOVERNANCE else None)]


class UserProfile(CamelModel):
    login: EmailDigest = None
    email: EmailDigest = None
    employee_number: Annotated[str | int | None, AfterValidator(employee_number_digest)] = None


class OktaUser(CamelModel):
    id: str
    profile: UserProfile


class GroupProfile(CamelModel):
    name: str


class OktaGroup(CamelModel):
    id: str
    profile: GroupProfile


class Actor(CamelModel):
    id: str
    type: str
    display_name: GovernanceName = None

    @property
    def is_governance(self) -> bool:
        return self.type != "User" and self.display_name == _GOVERNANCE


class Target(CamelModel):
    id: str
    type: str
    alternate_id: EmailDigest = None
    display_name: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _only_groups_keep_their_names(cls, raw: Any) -> Any:
        if not isinstance(raw, dict):
            return raw
        unused = "alternateId" if raw.get("type") == "UserGroup" else "displayName"
        return {key: value for key, value in raw.items() if key != unused}


class Outcome(CamelModel):
    result: str


class Detail(CamelModel):
    request_api_token_id: str | None = None


class Transaction(CamelModel):
    detail: Detail | None = None


class Targets(CamelModel):
    target: Annotated[list[Target] | None, NONE_IF_MALFORMED] = None

    def targets(self, type: str) -> list[Target]:
        """Okta lists targets in no fixed order."""
        return [target for target in self.target or () if target.type == type]


class MalformedEvent(Targets, MalformedRecord):
    """An event that is not as documented, or whose outcome does not say whether it took effect."""


class Event(Targets):
    uuid: str
    published: PlausibleTime
    event_type: str
    actor: Actor
    outcome: Outcome
    transaction: Transaction | None = None

    @property
    def token(self) -> str | None:
        detail = self.transaction.detail if self.transaction else None
        return detail.request_api_token_id if detail else None


class Principal(CamelModel):
    external_id: str


class Scope(CamelModel):
    access_scope_id: str | None = None
    access_scope_type: str | None = None


class AccessRequest(CamelModel):
    """The list of requests leaves out the last two fields."""

    id: str = Field(pattern=r"^\w+$")
    created: PlausibleTime
    requested_by: Principal
    requested_for: Principal
    requested: Scope
    grant_status: str | None = None
    granted: PlausibleTime | None = None
    revoked: PlausibleTime | None = None
    revocation_status: str | None = None
    access_duration: str | None = None
    revocation_scheduled: PlausibleTime | None = None


class MalformedRequest(CamelModel, MalformedRecord):
    requested_for: Annotated[Principal | None, NONE_IF_MALFORMED] = None


def cursor_of(link: str) -> str:
    return dict(parse_qsl(urlsplit(link).query)).get("after", "")


class Link(CamelModel):
    """Only the cursor is kept: the rest is the org's -admin host and a repeat of the filter."""

    href: Annotated[str, AfterValidator(lambda link: f"?after={quote(cursor_of(link))}")]


class Links(CamelModel):
    next: Link | None = None


class AccessRequests(CamelModel):
    data: list[Annotated[AccessRequest | MalformedRequest, LEFT_TO_RIGHT]]
    links: Links = Field(alias="_links")


OktaUsers = RootModel[list[OktaUser]]
OktaGroups = RootModel[list[OktaGroup]]
LogEntry = Event | MalformedEvent
Events = RootModel[list[Annotated[LogEntry, LEFT_TO_RIGHT]]]
