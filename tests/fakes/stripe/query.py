"""Query parameters and the search language, refused where Stripe would refuse them."""

import math
import re

EXPANDABLE = {
    "refund": {
        "charge": "charge",
        "payment_intent": "payment_intent",
        "balance_transaction": "balance",
    },
    "balance": {},
    "dispute": {"charge": "charge", "payment_intent": "payment_intent"},
    "charge": {"payment_intent": "payment_intent"},
    "payment_intent": {"latest_charge": "charge"},
    "event": {},
    "subscription": {},
    "invoice": {},
}
# Stripe takes these. Ignoring them would pass a test that the real API fails.
_NOT_MODELLED = {
    *("ending_before", "transfer_group", "delivery_success"),
    *("balance_transaction", "payment_method", "refunds"),
}
_ARRAY = re.compile(r"(expand|types)\[\d*\]")
_STRING = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_CLAUSE = re.compile(rf"metadata\[({_STRING})\]:({_STRING})(?:\s*\Z|(\s+(?i:(OR|AND)\s+)?)(?=\S))")


class RefusedError(Exception):
    def __init__(self, status, message, **fields):
        super().__init__(message)
        self.status, self.fields = status, fields


class Query:
    def __init__(self, parameters, allowed):
        self._values, self._arrays = {}, {"expand": [], "types": []}
        for name, values in parameters.items():
            array = _ARRAY.fullmatch(name)
            if name in _NOT_MODELLED or (name == "customer" and name not in allowed):
                raise RefusedError(400, f"{name} is not modelled by this fake", param=name)
            if (array[1] if array else name) not in {"expand", *allowed}:
                message = f"Received unknown parameter: {name}"
                raise RefusedError(400, message, code="parameter_unknown", param=name)
            if array:
                self._arrays[array[1]] += values
            elif name in self._arrays:
                raise RefusedError(400, "Invalid array", param=name)
            elif not values[-1]:
                message = f"You passed an empty string for '{name}'."
                raise RefusedError(400, message, code="parameter_invalid_empty", param=name)
            else:
                self._values[name] = values[-1]

    def get(self, name):
        return self._values.get(name)

    def integer(self, name, default):
        text = self.get(name)
        if text is not None and not re.fullmatch(r"-?[0-9]{1,18}", text):
            message = f"Invalid integer: {text}"
            raise RefusedError(400, message, code="parameter_invalid_integer", param=name)
        return default if text is None else int(text)

    def limit(self):
        if not 1 <= (limit := self.integer("limit", 10)) <= 100:
            message = "Invalid limit: must be between 1 and 100"
            raise RefusedError(400, message, code="parameter_invalid_integer", param="limit")
        return limit

    def created(self):
        """Whole seconds: start inclusive, end exclusive."""
        starts = {"created": 0, "created[gte]": 0, "created[gt]": 1}
        ends = {"created": 1, "created[lte]": 1, "created[lt]": 0}
        return (
            max(self.integer(name, -math.inf) + step for name, step in starts.items()),
            min(self.integer(name, math.inf) + step for name, step in ends.items()),
        )

    def types(self):
        types = self._arrays["types"]
        if types and self.get("type"):
            raise RefusedError(400, "You may only specify one of these parameters: type, types.")
        if len(types) > 20:
            raise RefusedError(400, "You may specify at most 20 event types.", param="types")
        return types

    def expansions(self, kind, listed):
        """The fields to expand as a tree, and the kinds of object they lead to."""
        tree, kinds = {}, set()
        for path in self._arrays["expand"]:
            names, branch, current = path.split("."), tree, kind
            if len(names) > 4:
                message = f"You cannot expand more than 4 levels of a property. Property: {path}"
                raise RefusedError(400, message, code="property_expansion_max_depth")
            if listed and names.pop(0) != "data":
                hint = f"You may want to try expanding 'data.{path}' instead."
                raise RefusedError(400, f"This property cannot be expanded ({path}). {hint}")
            for name in names:
                if name in _NOT_MODELLED and name not in EXPANDABLE[current]:
                    raise RefusedError(400, f"Expanding {name} is not modelled by this fake")
                if not (current := EXPANDABLE[current].get(name)):
                    raise RefusedError(400, f"This property cannot be expanded ({path}).")
                kinds.add(current)
                branch = branch.setdefault(name, {})
        return tree, kinds

    def search(self):
        """The (key, lower-case value) pairs asked for, and `any` or `all` to join them."""
        if not (text := (self.get("query") or "").strip()):
            message = "Missing required param: query."
            raise RefusedError(400, message, code="parameter_missing", param="query")
        clauses, joins, offset = [], set(), 0
        while offset < len(text):
            if not (match := _CLAUSE.match(text, offset)):
                message = "We were unable to parse your search query (this fake has metadata only)."
                raise RefusedError(400, message, param="query")
            key, value = (re.sub(r"\\(.)", r"\1", match[n][1:-1]) for n in (1, 2))
            clauses.append((key, value.lower()))
            if match[3]:
                joins.add((match[4] or "AND").upper())
            offset = match.end()
        if len(clauses) > 10:
            raise RefusedError(400, "A query can have at most 10 clauses.", param="query")
        if len(joins) > 1:
            raise RefusedError(400, "A query cannot mix AND and OR.", param="query")
        return clauses, any if "OR" in joins else all
