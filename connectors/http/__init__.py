"""Any paged JSON API."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from auditor.connectors.base.mapped_field import MappedOptions
from auditor.connectors.base.mapping import RecordsSpec, build_mappers, with_mappers
from auditor.connectors.http.secrets import refuse_secret
from auditor.connectors.vendor import ConnectorContext, Url, Variable, Vendor
from auditor.model.errors import unknown_name
from auditor.model.reading import Connector
from auditor.model.records import Record
from auditor.model.validation import StrictModel


def _regex(pattern: str, remedy: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(remedy)
        return text

    return AfterValidator(check)


ListPath = Annotated[
    str, _regex(r"/[^?#{}]*", 'give a path like "/invoices", and put any query in params')
]
RecordPath = Annotated[
    str, _regex(r"/[^?#{}]*\{id\}[^?#{}]*", 'give a path like "/invoices/{id}", with no query')
]
HeaderName = Annotated[str, _regex(r"[\w-]+", 'give only the name of a header, like "X-Api-Key"')]
ParameterName = Annotated[
    str, _regex(r"[A-Za-z0-9_.-]+", 'give only the name of a parameter, like "api_key"')
]


class Paging(StrictModel):
    by: Literal["none", "link_header", "next_url", "cursor", "page", "offset"]
    path: str | None = Field(default=None, alias="from")
    param: str | None = None
    first: int | None = None  # the number of the first page; else both 0 and 1 are tried
    optional: bool = False  # whether the last page leaves `from` out
    total: str | None = None

    @model_validator(mode="after")
    def _check_required_keys(self) -> Self:
        if self.by in ("next_url", "cursor") and not self.path:
            raise ValueError(f"paging by {self.by} needs from")
        if self.by in ("cursor", "page", "offset") and not self.param:
            raise ValueError(f"paging by {self.by} needs param")
        return self


def _expand_shorthand(raw: Any) -> Any:
    return {"by": raw} if isinstance(raw, str) else raw


class HttpRecords(RecordsSpec):
    path: ListPath
    items: str = ""
    params: dict[str, str | int | bool] = {}
    paging: Annotated[Paging, BeforeValidator(_expand_shorthand)]  # A default could hide records.
    since: str | None = None
    until: str | None = None
    time_format: Literal["iso", "epoch", "epoch_ms"] = "iso"
    by_id: RecordPath | None = None
    item: str = ""
    by: dict[str, str] = {}

    @model_validator(mode="after")
    def _no_secrets(self) -> Self:
        refuse_secret("path", self.path)
        refuse_secret("by_id", self.by_id)
        for name, value in self.params.items():
            refuse_secret(f"params.{name}", value, name)
        return self


class HttpOptions(MappedOptions):
    takes_path: ClassVar[bool] = True

    token_env: Variable | None = None
    token_header: HeaderName | None = None
    token_param: ParameterName | None = None
    username_env: Variable | None = None
    password_env: Variable | None = None
    client_id_env: Variable | None = None
    client_secret_env: Variable | None = None
    token_url: Url | None = None
    scope: str | None = None
    headers: dict[str, str] = {}
    records: dict[str, HttpRecords] = Field(min_length=1)

    @model_validator(mode="after")
    def _check_auth(self) -> Self:
        methods = [
            ["token_env"],
            ["username_env", "password_env"],
            ["client_id_env", "client_secret_env", "token_url"],
        ]
        used = [keys for keys in methods if self.model_fields_set.intersection(keys)]
        if len(used) > 1 or not all(map(self.model_fields_set.issuperset, used)):
            raise ValueError(f"give one of: {'; '.join(' and '.join(keys) for keys in methods)}")
        places = list(filter(None, (self.token_header, self.token_param)))
        if len(places) > bool(self.token_env):
            raise ValueError("give token_env with one of token_header and token_param")
        refuse_secret("base_url", self.base_url)
        refuse_secret("token_url", self.token_url)
        for name, value in self.headers.items():
            if re.search("(?i)auth|key|token|secret|cookie", name):
                raise ValueError(f"a secret such as {name} goes in token_env and token_header")
            refuse_secret(f"headers.{name}", value, name)
            if not re.fullmatch(r"[\w-]+:[ -~]*", f"{name}:{value}", re.ASCII):
                raise ValueError(f"{name!r} is not a header that can be sent")
        return self


def _configure(options: HttpOptions, types: Mapping[str, type[Record]]) -> Vendor:
    mappers = build_mappers(options.records, types, options)
    for name, spec in options.records.items():
        for key in spec.by.keys() - {"id", *mappers[name].type.keys}:
            raise ValueError(f'records."{name}".by: {unknown_name("key", key, types[name].keys)}')
        if (spec.since or spec.until) and mappers[name].is_nested("at"):
            raise ValueError(
                f'records."{name}": since and until filter the items, and would miss members of'
                " each that have times of their own; leave them out"
            )

    def connect(options: HttpOptions, context: ConnectorContext) -> Connector:
        from auditor.connectors.http.connector import JsonApi

        return JsonApi(options, mappers, context)

    return with_mappers(HTTP, mappers, connect=connect)


# A link to the next page may lead anywhere on the host, so any GET is allowed.
HTTP = Vendor(serves=(), options=HttpOptions, reads=("GET /.*",), configure=_configure)
