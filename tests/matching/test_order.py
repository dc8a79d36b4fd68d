"""Each key of the serving order decides between candidates that are equal in those before it."""

from contextlib import closing
from datetime import timedelta

import pytest
from msgspec.structs import replace

from auditor.evidence.workspace import Workspace
from auditor.matching.assign import Assigner
from auditor.model.claims import Claim
from auditor.model.evidence import MatchKind, Precedence
from auditor.model.match_order import Availability, Candidate, Outcome, Step
from auditor.store.actions import Actions
from auditor.store.database import connect
from tests.harness import MINUTE, NIGHT, T0

RECORD = 7
CLAIM = Claim(agent="b", action_id="m", check="any", at=T0, status="succeeded", params={})
CANDIDATE = Candidate(
    action=0,
    selection="refund",
    kind=MatchKind.EXCLUSIVE,
    precedence=Precedence.WHOLE_SOURCE,
    outcome=Outcome.UNREPORTED,
    alternatives=frozenset(),
    step=Step.BY_ID_LATE,
    vagueness=1,
    availability=Availability(tuple(MatchKind)),
    record=RECORD,
)
# In the serving order: each key, with a value that wins and a value that loses.
KEYS = [
    ("kind", MatchKind.EXCLUSIVE, MatchKind.MANUAL),
    ("precedence", Precedence.MARKED, Precedence.NO_FOOTPRINT),
    ("secondary", False, True),
    ("step", Step.BY_ID, Step.SUCCESS),
    ("outcome", Outcome.SUCCESS, Outcome.FAILURE),
    ("vagueness", 0, 3),
    ("at", T0, T0 + MINUTE),
    ("agent", "a", "c"),
    ("action_id", "l", "n"),
]


def winner_of(rivals):
    """Each rival gives the fields in which its claim and its candidate differ from the usual."""
    with closing(connect(None, create=True)) as db, Workspace(db, NIGHT, {}) as workspace:
        actions, assigner, by_key = Actions(db), Assigner(workspace), {}
        for fields in rivals:
            of_claim = {name: value for name, value in fields.items() if hasattr(CLAIM, name)}
            claim = replace(CLAIM, **of_claim)
            actions.put(claim)
            by_key[key := actions.key_of(claim)] = fields
            of_candidate = {name: value for name, value in fields.items() if name not in of_claim}
            assigner.add([replace(CANDIDATE, action=key, **of_candidate)], 0)
        assigner.assign(0, timedelta())
        [(key,)] = db.execute("SELECT action FROM backing WHERE record = ?", (RECORD,))
    return by_key[key]


@pytest.mark.parametrize("arrives_first", [True, False])
@pytest.mark.parametrize("position", range(len(KEYS)), ids=[name for name, _, _ in KEYS])
def test_a_key_outweighs_all_later_keys_and_the_order_of_arrival(position, arrives_first):
    (name, better, worse), later = KEYS[position], KEYS[position + 1 :]
    winner = {name: better} | {name: worse for name, _, worse in later}
    loser = {name: worse} | {name: better for name, better, _ in later}
    assert winner_of([winner, loser] if arrives_first else [loser, winner]) == winner
