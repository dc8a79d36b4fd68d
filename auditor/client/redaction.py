"""Keeps credentials out of what the client writes to a disk or a log."""

import json
import os

from .credentials import HIDDEN, id_without_secrets, is_secret_name, without_secrets

_MAX_DETAIL = 2000
_IDENTIFYING = ("action_id", "agent", "at", "check", "status")


def _secret_values() -> list[str]:
    return [value for name, value in os.environ.items() if len(value) >= 8 and is_secret_name(name)]


def scrubbed(text: str) -> str:
    """Remove whatever is or looks like a credential, since errors often quote their input."""
    for secret in _secret_values():
        text = text.replace(secret, HIDDEN)
    text = str(without_secrets(text[: 2 * _MAX_DETAIL]))
    return text[:_MAX_DETAIL].encode(errors="replace").decode()


def redacted_report(text: str, token: str = "") -> str:
    """Remove credentials from a report's JSON, except in the fields that identify the report."""
    secrets = [*_secret_values(), token] if len(token) >= 8 else _secret_values()

    def hide(value: object) -> object:
        if isinstance(value, dict):
            return {name: hide(member) for name, member in value.items()}
        if isinstance(value, list):
            return list(map(hide, value))
        if isinstance(value, str):
            for secret in secrets:
                value = value.replace(secret, HIDDEN)
        return value

    fields = json.loads(text)
    kept = {name: fields.pop(name) for name in _IDENTIFYING if name in fields}
    for name in ("action", "target"):  # These are names, which the rules for prose would mangle.
        if isinstance(fields.get(name), str):
            kept[name] = id_without_secrets(str(hide(fields.pop(name))))
    return json.dumps(kept | without_secrets(hide(fields)))
