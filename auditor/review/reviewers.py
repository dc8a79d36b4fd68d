"""Who may be named as a reviewer or an assignee."""

from collections.abc import Collection
from typing import NamedTuple

from auditor.model.errors import UsageError
from auditor.store.database import Database
from auditor.store.reviews import Reviews


class Reviewer(NamedTuple):
    name: str
    user: str  # the system's user, or how the reviewer signed in


def person(db: Database, name: str, configured_agents: Collection[str] = ()) -> str:
    """The name without stray spaces. An agent's name is refused, however it is spelt."""
    name = " ".join(name.split())
    if not name:
        raise UsageError("give a person's name")
    for agent in (*configured_agents, *Reviews(db).agents()):
        if _letters(agent) == _letters(name):
            raise UsageError(f"{name!r} is the name of an agent; give a person's name")
    return name


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold())) or name
