"""What a kind of source declares about itself. Cheap to import: no SDK is loaded here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, field_validator

from auditor.model.reading import Connector
from auditor.model.records import Record
from auditor.model.strict import Strict

if TYPE_CHECKING:
    from auditor.connectors.transport.stack import Wire


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _variable_name(name: str) -> str:
    if not name.isidentifier() or name != name.upper():
        raise ValueError("give the name of an environment variable, in capitals, not its value")
    return name


Variable = Annotated[str, AfterValidator(_variable_name)]


class SourceOptions(Strict):
    """The keys of `[sources.NAME]` that every vendor has."""

    type: str = ""
    base_url: str
    rate_limit: float = Field(default=10, gt=0, allow_inf_nan=False)
    timeout: float = Field(default=20, gt=0, allow_inf_nan=False)
    retries: int = Field(default=3, ge=0, le=20)

    @field_validator("base_url")
    @classmethod
    def _origin_only(cls, url: str) -> str:
        parts = urlsplit(url)
        extras = parts.path.strip("/") or parts.query or parts.fragment or "@" in parts.netloc
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or extras:
            raise ValueError("give a scheme and a host only, like https://api.example.com")
        if parts.scheme == "http" and not is_loopback(url):
            raise ValueError("plain http is allowed on loopback only")
        return f"{parts.scheme}://{parts.netloc.lower()}"


@dataclass(frozen=True)
class Access:
    """What a connector is opened with."""

    wire: "Wire"
    environ: Mapping[str, str]
    folder: Path  # of the settings file, for relative paths
    replaying: bool  # then no credentials are needed


@dataclass(frozen=True)
class Vendor:
    serves: tuple[type[Record], ...]
    options: type[SourceOptions]
    reads: tuple[str, ...]  # the only requests allowed, as patterns of "METHOD /path"
    variables: tuple[str, ...]  # with any of these set, the source works with no settings file
    footprint_fields: Mapping[str, str]  # each with a pattern that its values must fit
    setup: str  # what to do to get this source
    connect: Callable[[Any, Access], Connector]
