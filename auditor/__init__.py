"""Checks what AI agents say they did against the systems of record."""

from typing import TYPE_CHECKING, Any

from auditor import client
from auditor.client import __version__ as __version__

__all__ = [
    "HeldError",
    "Outcome",
    "audited",
    "check_holds",
    "guard_verified",
    "guard_verified_async",
]

if TYPE_CHECKING:
    from auditor.client import (
        HeldError,
        Outcome,
        audited,
        check_holds,
        guard_verified,
        guard_verified_async,
    )


def __getattr__(name: str) -> Any:
    """Import the client's modules on first use, so that the command line starts quickly."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(client, name)
