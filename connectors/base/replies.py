"""The reply models that vendors have in common: camelCase keys, and GraphQL's lists."""

from typing import Generic, TypeVar

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

T = TypeVar("T")


class CamelModel(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, defer_build=True)


class Nodes(CamelModel, Generic[T]):
    nodes: list[T]


class PageInfo(CamelModel):
    has_next_page: bool
    end_cursor: str | None = None


class Connection(Nodes[T], Generic[T]):
    page_info: PageInfo

    def page(self) -> tuple[list[T], str | None]:
        """Return the items and the next cursor, in the form that `paged` takes."""
        info = self.page_info
        return self.nodes, (info.end_cursor or "") if info.has_next_page else None
