"""What a connector declares about itself. This module loads no SDK, so it is cheap to import."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated, Any, ClassVar
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, field_validator, model_validator

from auditor.client.urls import safe_url
from auditor.connectors.transport.recording import SECRET
from auditor.model.errors import ReadError
from auditor.model.reading import Connector
from auditor.model.records import Record
from auditor.model.validation import StrictModel

if TYPE_CHECKING:
    from httpx import Response

    from auditor.connectors.transport.stack import Signer, Transport

# Maps the options that name a method's environment variables to a function of their values.
AuthMethods = dict[tuple[str, ...], Callable[..., "Signer"]]
PLACEHOLDER = "replace-me"  # stands for a name in the settings that `auditor init` writes


def _variable_name(name: str) -> str:
    if not name.isidentifier() or name != name.upper():
        raise ValueError("give the name of an environment variable, in capitals, not its value")
    return name


Variable = Annotated[str, AfterValidator(_variable_name)]
Url = Annotated[str, AfterValidator(safe_url)]
Rate = Annotated[float, Field(gt=0, allow_inf_nan=False)]  # requests a second


class SourceOptions(StrictModel):
    """The keys of `[sources.NAME]` that every vendor has.

    `auditor init` writes each key with its description, and its first example or else its default.
    """

    type: str = ""
    base_url: str = Field(
        description="Its address", examples=[f"https://{PLACEHOLDER}.example.com"]
    )
    rate_limit: Rate = Field(default=10, description="Requests a second")
    timeout: float = Field(
        default=20, gt=0, allow_inf_nan=False, description="Seconds to wait for a reply"
    )
    retries: int = Field(
        default=3, ge=0, le=20, description="After a 429, a 5xx or a network error"
    )

    takes_path: ClassVar[bool] = False  # whether base_url may have a path
    # If each customer has a subdomain: the option that names the subdomain, and the parent domain.
    tenant: ClassVar[tuple[str, str] | None] = None

    @model_validator(mode="before")
    @classmethod
    def _from_tenant(cls, data: dict[str, Any]) -> dict[str, Any]:
        if cls.tenant is None:
            return data
        key, domain = cls.tenant
        pattern = rf"(?:https://)?([a-z0-9][a-z0-9-]*)(?:\.{re.escape(domain)}(?:/.*)?)?"
        name = re.fullmatch(pattern, str(data.get(key, "")).strip().lower())
        if name:
            return {"base_url": f"https://{name[1]}.{domain}", **data, key: name[1]}
        if key in data or "base_url" not in data:
            raise ValueError(f'give {key}, like {key} = "acme.{domain}"')
        return data

    @field_validator("base_url")
    @classmethod
    def _normalize_base_url(cls, url: str) -> str:
        parts = urlsplit(safe_url(url))
        if parts.path.strip("/") and not cls.takes_path:
            raise ValueError("give a scheme and a host only, like https://api.example.com")
        return f"{parts.scheme}://{parts.netloc.lower()}{parts.path.rstrip('/')}"

    @property
    def names_account(self) -> bool:
        """Whether the settings name the account, so that a key for another one is refused."""
        return False

    def recorded(self) -> dict[str, str]:
        """The settings that a recording keeps. A replay does not need the real host."""
        return {"type": self.type, "base_url": f"http://127.0.0.1{urlsplit(self.base_url).path}"}


@dataclass(frozen=True)
class ConnectorContext:
    """What a connector is opened with."""

    wire: "Transport"
    environ: Mapping[str, str]
    folder: Path  # of the settings file, for relative paths
    replaying: bool  # then no credentials are needed
    footprint_fields: frozenset[str]  # the fields that agents' footprints use in this source
    auth_options: list[str] = field(default_factory=list)  # the options that `sign_in` used

    def __post_init__(self) -> None:
        # The example host may belong to a stranger, who would receive the credentials.
        if self.wire.origin.host.startswith(f"{PLACEHOLDER}."):
            raise ReadError(f"its address is still an example; put yours in place of {PLACEHOLDER}")

    def secrets(self, *variables: str) -> list[str]:
        """Return the variables' values, or [] unless all are set. Recordings will redact them."""
        if self.replaying:
            return [SECRET] * len(variables)
        values = [self.environ.get(variable, "").strip() for variable in variables]
        self.wire.secrets += values
        for variable, value in zip(variables, values, strict=True):
            if not value.isascii():
                raise ReadError(f"{variable} holds a character that no credential has")
        return values if all(values) else []

    def sign_in(self, options: SourceOptions, methods: AuthMethods) -> "Signer":
        """Use the first method whose environment variables are all set.

        A source that renames any variable never falls back on a method with the default names,
        which may hold another source's credentials.
        """
        renamed = [keys for keys in methods if options.model_fields_set.intersection(keys)]
        names = {keys: [getattr(options, key) for key in keys] for keys in renamed or methods}
        for keys, variables in names.items():
            if values := self.secrets(*variables):
                self.auth_options[:] = keys
                return methods[keys](*values)
        choices = ", or ".join(" and ".join(variables) for variables in names.values())
        raise ReadError(f"it has no credentials; set {choices}")


@dataclass(frozen=True)
class Vendor:
    serves: tuple[type[Record], ...]
    options: type[SourceOptions]
    reads: tuple[str, ...] = ()  # the allowed requests, as regexes of "METHOD /path" in base_url
    variables: tuple[str, ...] = ()  # with any of these set, the source works with no settings file
    footprint_fields: Mapping[str, str] = field(default_factory=dict)  # each with its values' regex
    setup: str = ""  # tells the user how to configure this source
    # Builds the connector. An import string, "MODULE:NAME", defers loading it until it is needed.
    connect: Callable[[Any, ConnectorContext], Connector] | str = ""
    undated: tuple[type[Record], ...] = ()  # types whose records it gives with no time
    fallback_roles: tuple[str, ...] = ()  # roles that it serves only when no other source does
    is_read_only: Callable[[bytes], bool] = lambda body: not body  # checks a request's body
    # If the settings define the record types: builds the full Vendor from them and the known types.
    configure: Callable[[Any, Mapping[str, type[Record]]], "Vendor"] | None = None
    # The seconds to wait, for a vendor that throttles by other means than 429 and Retry-After.
    retry_after: Callable[["Response"], float | None] = lambda response: None
    # Whether to treat a reply as 403, for a vendor that also answers 401 to valid credentials.
    is_forbidden: Callable[["Response"], bool] = lambda response: False
    # The `Probes`, or their import string, that `auditor doctor` runs besides reading a window.
    probes: Callable[..., Any] | str | None = None
    # URL templates, by record type or role. A template names fields of the record, and `{base}`.
    # Values are percent-encoded; `{FIELD:path}` keeps their slashes.
    dashboard_links: Mapping[str, str] = field(default_factory=dict)
    dashboard_base: Callable[[str], str] = lambda base_url: base_url  # gives `{base}`
    # For `auditor init`.
    credentials: str = ""  # which variables to set, and to what
    required_options: tuple[str, ...] = ()  # options that have a default, but must still be set
    footprint_example: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.connect and not self.configure:
            raise TypeError("a Vendor needs connect, or else configure")

    def open(self, options: SourceOptions, context: ConnectorContext) -> Connector:
        connect = resolve_name(self.connect) if isinstance(self.connect, str) else self.connect
        connector: Connector = connect(options, context)
        return connector
