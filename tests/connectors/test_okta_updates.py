"""Cached users are searched for again only if Okta has updated them, with the same verdicts."""

import pytest

from tests.connectors.twins import Twins
from tests.fakes.server import Reply
from tests.harness import DAY, HOUR, NIGHT, T0
from tests.workplace import Workplace, granted

COUNT = 160
LATER = NIGHT + 5 * HOUR
# The undecided grant is awake, so its user and its removals are read after the sleeping grants'.
READ_APART = 2


@pytest.fixture
def world(tmp_path):
    """Claims name users by address and by id in turn. The last user has another address in HR."""
    with Workplace(tmp_path) as world:
        world.people, world.twins, claims = [], Twins(world), []
        for n in range(COUNT):
            at = T0 - n * HOUR
            world.people.append(person := world.give_access(at=at))
            claims.append(granted(f"g{n}", person, at, user=person.user if n % 2 else person.email))
        world.bamboohr.update(person.hr, T0 - 30 * DAY, workEmail="married@example.com")
        assert list(world.twins.night(0, claims)) == [f"g{COUNT - 1}"]
        yield world


def test_each_change_to_a_user_is_seen(world):
    people, twins = world.people, world.twins
    twins.night(1)
    assert twins.plain_requests["okta"] - twins.requests["okta"] >= COUNT // 20 - 2 - READ_APART
    at = LATER + DAY
    world.okta.edit_user(people[-1].user, at, email="married@example.com")
    world.okta.edit_user(world.colleague().user, at, email=people[2].email)
    world.okta.edit_user(people[3].user, at, email=people[5].email)
    world.okta.delete_user(people[4].user, at)
    world.okta.deactivate(people[6].user, at)
    world.bamboohr.terminate(people[7].hr, at)
    for night in (2, 3, 4, 25):
        found = twins.night(night)
        assert night == 25 or twins.share("okta") < 0.8
    assert sorted(found) == ["g2", "g3", "g7"]
    world.prove()


def test_an_unusable_change_feed_leaves_every_user_to_be_read(world):
    replies = [Reply(500), Reply(403), Reply(200, []), Reply(200, "[{")]
    for night, reply in enumerate(replies, 1):
        world.okta.fault = lambda r, reply=reply: (
            reply if "lastUpdated" in str(r.query.get("search")) else None
        )
        world.okta.edit_user(world.colleague().user, LATER, email=world.people[2 * night].email)
        assert len(world.twins.night(night)) == 1 + night
        assert world.twins.requests["okta"] == world.twins.plain_requests["okta"] + 1 + READ_APART
