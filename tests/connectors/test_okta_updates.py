"""Watched users are searched for again only if Okta has updated them, and to the same effect."""

import pytest

from tests.connectors.twins import Twins
from tests.fakes.server import Reply
from tests.harness import DAY, HOUR, NIGHT, T0
from tests.workplace import Workplace, granted

COUNT = 160
LATER = NIGHT + 5 * HOUR


@pytest.fixture
def w(tmp_path):
    """Claims name their users by address and by id in turn. The last has another in HR."""
    with Workplace(tmp_path) as w:
        w.people, w.twins, claims = [], Twins(w), []
        for n in range(COUNT):
            at = T0 - n * HOUR
            w.people.append(person := w.give_access(at=at))
            claims.append(granted(f"g{n}", person, at, user=person.user if n % 2 else person.email))
        w.bamboohr.update(person.hr, T0 - 30 * DAY, workEmail="married@example.com")
        assert list(w.twins.night(0, claims)) == [f"g{COUNT - 1}"]
        yield w


def test_each_change_to_a_user_is_seen(w):
    people, twins = w.people, w.twins
    twins.night(1)
    assert twins.plain_requests["okta"] - twins.requests["okta"] >= COUNT // 20 - 2
    at = LATER + DAY
    w.okta.edit_user(people[-1].user, at, email="married@example.com")
    w.okta.edit_user(w.colleague().user, at, email=people[2].email)
    w.okta.edit_user(people[3].user, at, email=people[5].email)
    w.okta.delete_user(people[4].user, at)
    w.okta.deactivate(people[6].user, at)
    w.bamboohr.terminate(people[7].hr, at)
    for night in (2, 3, 4, 25):
        found = twins.night(night)
        assert night == 25 or twins.share("okta") < 0.8
    assert sorted(found) == ["g2", "g3", "g7"]
    w.prove()


def test_a_search_that_is_of_no_use_leaves_every_user_to_be_read(w):
    replies = [Reply(500), Reply(403), Reply(200, []), Reply(200, "[{")]
    for night, reply in enumerate(replies, 1):
        w.okta.fault = lambda r, reply=reply: (
            reply if "lastUpdated" in str(r.query.get("search")) else None
        )
        w.okta.edit_user(w.colleague().user, LATER, email=w.people[2 * night].email)
        assert len(w.twins.night(night)) == 1 + night
        assert w.twins.requests["okta"] == w.twins.plain_requests["okta"] + 1
