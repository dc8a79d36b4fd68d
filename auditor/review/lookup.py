"""Finding the one action that a person means by an id."""

from collections.abc import Iterator, Sequence

from auditor.model.errors import UsageError
from auditor.model.findings import Action
from auditor.review.events import Events
from auditor.store import search
from auditor.store.actions import ActionKeys, Actions
from auditor.store.database import Database

_MOST_CANDIDATES = 100


class NoFindingError(UsageError):
    """No action goes by the name that was given."""


def find_action(
    db: Database, name: str, agents: Sequence[str] = (), *, anywhere: bool = False
) -> Action:
    """Find the action that has this id, or else this subject. One event counts as one action.

    With `anywhere`, the id may also be in the claim or the evidence. That is too loose for a
    command that writes, which could then hit another action by a slip of the hand.
    """
    actions, found = Actions(db), []
    for keys in _candidates(db, name, anywhere):
        found = [actions.get(key) for key in keys[:_MOST_CANDIDATES]]
        if found := [action for action in found if not agents or action.claim.agent in agents]:
            break
    found = [a for a in found if a.claim.origin in ("agent", "sweep")] or found
    if not found:
        raise NoFindingError(f"there is no finding for {name!r}; see `auditor findings`")
    if len(found) > 1 and found[0].claim.action_id != name:
        by_name = {(action.claim.action_id, action.claim.agent): action for action in found}
        followers = Events(db).followers_among(by_name)
        found = [action for each, action in by_name.items() if each not in followers]
    if len(found) > 1:
        names = ", ".join(f"{a.claim.action_id} --agent {a.claim.agent}" for a in found[:5])
        raise UsageError(f"{name!r} matches several actions; give one of: {names}")
    if not actions.is_judged(found[0].key):
        raise UsageError(f"{name!r} has not been judged yet; run `auditor run`")
    return found[0]


def _candidates(db: Database, name: str, anywhere: bool) -> Iterator[ActionKeys]:
    yield Actions(db).find(name, withdrawn=True)
    yield Actions(db).with_subject(name)
    if anywhere:
        yield from search.actions_with_id(db, name)
