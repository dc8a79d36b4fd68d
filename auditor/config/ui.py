"""The tables `[reviewers.NAME]` and `[ui]`, which say who may use `auditor ui`."""

from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Annotated

from pydantic import Field, HttpUrl, PlainValidator, field_validator

from auditor.connectors.vendor import Variable
from auditor.model.validation import StrictModel

Network = Annotated[IPv4Network | IPv6Network, PlainValidator(lambda text: ip_network(str(text)))]


class ReviewerSettings(StrictModel):
    token_env: Variable


class ProxySettings(StrictModel):
    """A proxy that signs people in, and names them in a header."""

    header: str = Field(pattern=r"^[A-Za-z0-9-]+$")
    addresses: list[Network] = Field(min_length=1)
    token_env: Variable | None = None  # tells the proxy from other programs at its address

    @field_validator("addresses")
    @classmethod
    def _not_everyone(cls, networks: list[Network]) -> list[Network]:
        if any(network.prefixlen == 0 for network in networks):
            raise ValueError("anyone could then name a reviewer; give the proxy's own addresses")
        return networks


class UiSettings(StrictModel):
    url: HttpUrl | None = None  # what reviewers type, if it is not the address that is listened on
    proxy: ProxySettings | None = None

    @field_validator("url")
    @classmethod
    def _has_no_path(cls, url: HttpUrl) -> HttpUrl:
        if url.path != "/" or url.username or url.query or url.fragment:
            raise ValueError(
                "give only a scheme, a host and a port, like https://audit.example.com"
            )
        return url
