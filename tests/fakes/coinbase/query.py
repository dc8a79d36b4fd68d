"""Query parameters and cursors, refused where Coinbase would refuse them."""

import base64
import math
import re
from datetime import datetime

from .timeline import position

_UUID = re.compile(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_RFC_3339 = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,9})?(Z|[+-]\d\d:\d\d)")

STATUSES = {
    *("PENDING", "QUEUED", "OPEN", "EDIT_QUEUED", "CANCEL_QUEUED"),
    *("FILLED", "CANCELLED", "EXPIRED", "FAILED", "UNKNOWN_ORDER_STATUS"),
}
PLACEMENTS = {
    *("RETAIL_ADVANCED", "RETAIL_SIMPLE", "RETAIL_ADMIN", "RETAIL_RAISE"),
    "UNKNOWN_PLACEMENT_SOURCE",
}
PRODUCT_TYPES = {"SPOT", "FUTURE", "EQUITY", "OPTION_GROUP", "FUTURE_GROUP"}
SIDES = {"BUY", "SELL"}


class InvalidArgumentError(Exception):
    pass


def checked_id(text):
    if not _UUID.fullmatch(text):
        raise InvalidArgumentError(f"invalid id: {text}")
    return text.lower()


class Query:
    def __init__(self, parameters, listing):
        self._parameters = parameters
        self._listing = listing
        # Silently ignoring it would pass a test that the real ordering fails.
        if "sort_by" in parameters:
            raise InvalidArgumentError("sort_by is not modelled by this fake")

    def many(self, *names, among=None):
        values = {value for name in names for value in self._parameters.get(name, ())}
        if among and values - among:
            raise InvalidArgumentError(f"invalid {names[0]}: {min(values - among)}")
        return values

    def one(self, name, among=None):
        if len(self._parameters.get(name, ())) > 1:
            raise InvalidArgumentError(f"too many values for {name}")
        return next(iter(self.many(name, among=among)), None)

    def ids(self, *names):
        return {checked_id(value) for value in self.many(*names)}

    def limit(self, default, cap):
        text = self.one("limit") or "0"
        if not re.fullmatch(r"[0-9]{1,10}", text):
            raise InvalidArgumentError(f"invalid limit: {text}")
        return min(int(text) or default, cap)

    def window(self, start_name, end_name):
        """The positions still to be served: start inclusive, end exclusive."""
        end = min(self._position(end_name, math.inf), self._cursor())
        return self._position(start_name, -math.inf), end

    def cursor_after(self, row):
        return base64.b64encode(f"{self._listing}:{row.position}".encode()).decode()

    def _cursor(self):
        text = self.one("cursor")
        if not text:
            return math.inf
        try:
            listing, last = base64.b64decode(text, validate=True).decode().split(":")
            if listing == self._listing:
                return int(last)
        except ValueError:
            pass
        raise InvalidArgumentError(f"invalid cursor: {text}")

    def _position(self, name, default):
        text = self.one(name)
        if text is None:
            return default
        try:
            if _RFC_3339.fullmatch(text):
                return position(datetime.fromisoformat(text))
        except ValueError:
            pass
        raise InvalidArgumentError(f"invalid {name}: {text}")
