"""What an agent imports to report its actions.

This folder is `auditor.client` in the full product, and is also installed alone, as
`auditor_client`. So its imports are relative, and it uses only the standard library.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0.dev0"  # of both packages
__all__ = [
    "HeldError",
    "Outcome",
    "audited",
    "check_holds",
    "guard_verified",
    "guard_verified_async",
]

if TYPE_CHECKING:
    from .decorator import HeldError, audited
    from .postconditions import check_holds
    from .verified import Outcome, guard_verified, guard_verified_async

_MODULES = {
    "HeldError": "decorator",
    "Outcome": "verified",
    "audited": "decorator",
    "check_holds": "postconditions",
    "guard_verified": "verified",
    "guard_verified_async": "verified",
}


def __getattr__(name: str) -> Any:
    """Import a module on first use, so that the command line starts quickly."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)
