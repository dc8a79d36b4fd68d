"""The body of a reply from a user's API, reduced to the paths that the mapping reads."""

import json
from typing import Any, Self

import msgspec
from pydantic import RootModel

from auditor.model.notation import Numeral
from auditor.rows import field_name
from auditor.rows.next_page import next_page_path

ANY_KEY = "(any)"  # a step of a path that stands for each key of a map
_MORE = "(more)"  # our own key, under which a recording keeps `Body.more`


class Body(RootModel[Any]):
    """Numbers are kept as text, so that they lose no digits."""

    @classmethod
    def model_validate_json(cls, json_data: str | bytes | bytearray, **options: Any) -> Self:
        try:
            data = json.loads(json_data, parse_float=Numeral, parse_int=str)
        except (ValueError, RecursionError):
            return super().model_validate_json("")  # raises pydantic's error for invalid JSON
        kept = _pruned(data, [*options["context"], _MORE])
        if more := next_page_path(data):
            kept[_MORE] = more
        return cls(kept)

    def model_dump_json(self, **options: Any) -> str:
        """A replay must tell the number 5.000 from the text."""
        return msgspec.json.encode(self.root, enc_hook=lambda n: msgspec.Raw(n.encode())).decode()

    @property
    def more(self) -> str | None:
        """The path of a commonly used key, such as has_more, that announces another page."""
        return self.root.get(_MORE) if isinstance(self.root, dict) else None


def _pruned(data: Any, paths: list[str]) -> Any:
    if isinstance(data, list):
        return [_pruned(member, paths) for member in data]
    if not isinstance(data, dict):
        return data
    kept, steps = {}, [path.partition(".") for path in paths]
    for key, value in data.items():
        below = [rest for first, _, rest in steps if first == ANY_KEY or _is_named(key, first)]
        if key in paths or "" in below:
            kept[key] = value
        elif below:
            kept[key] = _pruned(value, below)
    return kept


def _is_named(key: str, name: str) -> bool:
    return field_name(key) == field_name(name)
