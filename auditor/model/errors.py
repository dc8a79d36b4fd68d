"""Errors whose text is written for the user."""

from collections.abc import Iterable
from difflib import get_close_matches

from auditor.client.errors import UsageError as UsageError

# The errors that a bug in the auditor raises. They leave rules undecided, and the run goes on.
BUGS = (ArithmeticError, AssertionError, AttributeError, LookupError, TypeError, ValueError)


class BusyError(Exception):
    """Another run kept the database for too long."""


class ReadError(Exception):
    """A source could not be read. The text gives the cause and, where known, the remedy."""


def unknown_name(what: str, name: str, valid: Iterable[str]) -> str:
    """A message that `name` is not a valid `what`, which suggests the nearest valid name."""
    nearest = get_close_matches(name, sorted(valid), n=1, cutoff=0)
    advice = f"the nearest is {nearest[0]!r}" if nearest else "there are none"
    return f"unknown {what} {name!r}; {advice}"
