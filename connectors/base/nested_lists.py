"""A type's `each`, which makes a record of each member of a list inside a row."""

from typing import Any

from pydantic import Field

from auditor.model.validation import StrictModel
from auditor.rows import field_name, first_step
from auditor.rows.fields import members_of
from auditor.rows.json_text import VERBATIM

POSITION = "$position"  # our own key in a member's row, for its number in the list


class NestedList(StrictModel):
    path: str = Field(alias="from", min_length=1)
    optional: bool = False  # whether a row may leave the list out

    def contains(self, path: str) -> bool:
        """Whether this path leads into the list."""
        return f"{field_name(path)}.".startswith(f"{field_name(self.path)}.")

    def rows(self, row: Any) -> list[dict[str, Any]]:
        """Return copies of the row that each have one member in place of the list."""
        copies = self._unnested(row, self.path)
        return [copy | {POSITION: number} for number, copy in enumerate(copies, 1)]

    def _unnested(self, holder: Any, path: str) -> list[dict[str, Any]]:
        step = first_step(holder, path) if isinstance(holder, dict) else None
        if step is None or holder[step[0]] == "":  # An empty text is a blank cell.
            if self.optional and isinstance(holder, dict):
                return []
            advice = "if that is normal, give each as a table with from and optional = true"
            raise ValueError(f"each: it has no {self.path}; {advice}")
        key, rest = step
        value = holder[key]
        if value is None:
            return []
        if not rest:
            return [holder | {key: member} for member in self._members(value)]
        inner_holders = value if isinstance(value, list) else [value]
        return [
            holder | {key: copy} for inner in inner_holders for copy in self._unnested(inner, rest)
        ]

    def _members(self, value: Any) -> list[Any]:
        if isinstance(value, str):  # A table's cell holds the list as JSON text.
            try:
                value = VERBATIM.decode(value)
            except (ValueError, RecursionError):
                value = None
        members = members_of(value)
        if members is None:
            raise ValueError(f"each: {self.path} is neither a list nor a map of objects")
        return members
