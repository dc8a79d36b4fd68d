"""What one read of a database found. A recording keeps this, so it holds only mapped fields."""

from datetime import datetime
from typing import Any, Generic

from msgspec import Struct

from auditor.connectors.base.malformed_rows import MAX_ROWS
from auditor.model.errors import ReadError
from auditor.model.reading import R


class RejectedRow(Struct):
    cause: str
    at: datetime | None
    keys: dict[str, str | tuple[str, ...] | None]  # its id and keys, as far as they could be read

    @property
    def identity(self) -> dict[str, Any]:
        return {**self.keys, "at": self.at}


class Answer(Struct, Generic[R], omit_defaults=True):
    records: list[R] = []
    rejected: list[RejectedRow] = []
    doubts: dict[str, str] = {}  # by a key's value: why its records may be incomplete
    split_at: datetime | None = None  # for a period with too many records: where to divide it

    def reject(self, identity: dict[str, Any], cause: str) -> None:
        keys = {name: value for name, value in identity.items() if name != "at"}
        self.rejected.append(RejectedRow(cause, identity.get("at"), keys))
        if len(self.rejected) > MAX_ROWS:
            raise ReadError(self.rejected[0].cause)
