"""Reading the text that Python prints for a value. Nothing in it is run."""

import ast
import re
import warnings
from typing import Any

_LONGEST = 200_000  # characters; Python's parser needs much memory
_STRING = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
# Strings are matched so that what is inside them stays as it is.
_OBJECT = re.compile(rf"({_STRING})|<[\w.]+: ({_STRING}|-?\d+)>|<[^<>]*>")
_BEFORE_FIELD = re.compile(rf"({_STRING})|(?<!,) (?=\w+=)")
_FIELDS = re.compile(r"(\w+\()?\w+=")


def from_repr(text: str) -> Any:
    """The value, or else the text itself."""
    value = _parsed(text)
    return text if value is None else value


def fields_of(text: str) -> dict[str, Any] | None:
    """The fields of a dataclass, as `Refund(id='1')`, or of a pydantic model, as `id='1' n=2`."""
    if not (start := _FIELDS.match(text)):
        return None
    if not start[1]:
        text = f"fields({_BEFORE_FIELD.sub(lambda match: match[1] or ', ', text[:_LONGEST])})"
    value = _parsed(text)
    return value if isinstance(value, dict) else None


def _parsed(text: str) -> Any:
    if len(text) > _LONGEST:
        return None
    if "<" in text:  # An enum gives its value, and any other such object gives None.
        text = _OBJECT.sub(lambda match: match[1] or match[2] or "None", text)
    try:
        with warnings.catch_warnings(action="ignore"):  # about escapes that Python does not know
            return _literal(ast.parse(text.strip(), mode="eval").body)
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return None


def _literal(node: ast.expr) -> Any:
    """`Decimal('9.50')` gives its text, and any other object its named fields or None."""
    match node:
        case ast.Dict(keys, values):
            pairs = zip(keys, values, strict=True)
            return {str(_literal(key)): _literal(value) for key, value in pairs if key}
        case ast.List(members) | ast.Tuple(members):
            return [_literal(member) for member in members]
        case ast.Call(args=[ast.Constant(str(text))]):
            return text
        case ast.Call(args=[], keywords=fields):
            return {str(field.arg): _literal(field.value) for field in fields} or None
        case ast.Call() | ast.Attribute():
            return None
    return ast.literal_eval(node)
