"""SCIM has only today's state, and each provider serves it in its own way."""

import json
from itertools import count

import pytest

from auditor.connectors.scim.api import User, Users
from tests.fakes.server import Reply
from tests.harness import DAY, HOUR, NIGHT, PASS, PRIVATE, SAMPLES, T0
from tests.workplace import ScimWorkplace, granted

HR_RULES = ["person_active", "no_departure"]


@pytest.fixture
def world(tmp_path):
    with ScimWorkplace(tmp_path) as workplace:
        yield workplace


@pytest.mark.parametrize("join", ["email", "employee_number"])
def test_what_one_reading_says_of_the_time_of_the_grant(world, join):
    world.sources["scim"], world.fixture = f'join = "{join}"', world.folder / "tape"
    world.scim.max_page, world.scim.eq_only = 2, True
    people = {name: world.give_access() for name in ("active", "left", "edited", "leaves")}
    people["unsaid"] = world.give_access(world.colleague(active=None))
    world.scim.deactivate(people["left"].hr, T0 - DAY)
    world.scim.update(people["edited"].hr, T0 + HOUR)
    world.scim.deactivate(people["leaves"].hr, T0 + HOUR)
    result = world.run([granted(name, person) for name, person in people.items()])
    assert {n: [f.rule(r)["result"] for r in HR_RULES] for n, f in result.findings.items()} == {
        "active": ["held", "held"],
        "left": ["broken", "held"],
        "edited": ["unknown", "unknown"],
        "leaves": ["unknown", "broken"],
        "unsaid": ["unknown", "unknown"],
    }
    assert world.requests()["scim"] == 3
    kept = world.db.read_bytes() + (world.fixture / "step-1" / "http.jsonl").read_bytes()
    assert not PRIVATE.search(kept.decode(errors="replace"))


def test_an_earlier_reading_still_counts_after_a_change(world):
    edited, leaves = world.give_access(), world.give_access()
    world.run([granted("edited", edited), granted("leaves", leaves)])
    world.scim.update(edited.hr, NIGHT + HOUR)
    world.scim.deactivate(leaves.hr, NIGHT + HOUR)
    result = world.run(now=NIGHT + DAY)
    assert result.outcomes == {"edited": PASS, "leaves": ("FAIL", "confirmed", "no_departure")}
    assert not result["leaves"].having("unknown")


def test_a_reading_from_before_the_grant_does_not_confirm_it(world):
    person = world.give_access()
    world.run([granted("first", person)])
    person.ticket = None
    world.give_access(person, NIGHT + 4 * HOUR, group=world.vpn)
    world.scim.deactivate(person.hr, NIGHT + HOUR)
    world.scim.update(person.hr, NIGHT + 6 * HOUR, active=True)
    result = world.run([granted("second", person, NIGHT + 4 * HOUR, group="vpn")], now=NIGHT + DAY)
    assert result["second"].having("unknown") == ["person_active"]


def test_the_last_reading_confirms_no_later_grant_while_scim_is_down(world):
    person = world.give_access()
    world.run([granted("first", person)])
    person.ticket = None
    world.give_access(person, NIGHT + 4 * HOUR, group=world.vpn)
    world.scim.fault = lambda _: Reply(500, {})
    result = world.run([granted("second", person, NIGHT + 4 * HOUR, group="vpn")], now=NIGHT + DAY)
    assert result["second"].having("unknown") == HR_RULES


def test_a_change_long_after_the_last_reading_may_hide_a_departure(world):
    person = world.give_access()
    world.run([granted("g", person)])
    world.scim.update(person.hr, T0 + 20 * DAY)
    assert world.run(now=T0 + 21 * DAY).only.having("unknown") == ["no_departure"]


def test_the_same_reading_again_wakes_nothing_and_still_counts(world):
    person = world.give_access()
    world.run([granted("g", person)])
    world.run(now=T0 + 10 * DAY)
    stored = "SELECT run_id, (SELECT count(*) FROM record_versions) FROM findings"
    before = world.sql(stored)
    world.run(now=T0 + 19 * DAY)
    assert world.sql(stored) == before
    world.scim.update(person.hr, T0 + 20 * DAY)
    assert world.run(now=T0 + 21 * DAY).only.outcome == PASS
    world.prove()


def test_a_leaver_who_just_vanishes_is_unknown(world):
    world.scim.hide_inactive = world.scim.omit_empty_resources = True
    person = world.give_access()
    world.run([granted("g", person)])
    world.scim.deactivate(person.hr, NIGHT + HOUR)
    finding = world.run(now=NIGHT + DAY).only
    assert finding.having("unknown") == HR_RULES[1:]
    assert "may have left" in finding.headline


def test_without_last_modified_the_past_is_unknown(world):
    world.scim.omit_last_modified = True
    assert world.run([granted("g", world.give_access())]).only.having("unknown") == HR_RULES


@pytest.mark.parametrize("fault", ["fails", "repeats", "ends"])
def test_a_list_that_is_cut_short_is_unknown(world, fault):
    world.scim.max_page, person, turn = 1, world.give_access(), count()
    world.scim.user("twin", email=person.email)
    replies = {
        "fails": lambda: Reply(500),
        "repeats": lambda: world.scim.handle(world.scim.requests[0]),
        "ends": lambda: Reply(200, {"totalResults": 2}),
    }
    world.scim.fault = lambda request: replies[fault]() if next(turn) else None
    assert world.run([granted("g", person)]).only.having("unknown") == HR_RULES


@pytest.mark.parametrize("counts_page", [False, True])
@pytest.mark.parametrize("others", [49, 50, 99, 120])
def test_a_total_that_may_count_only_the_page_does_not_end_the_list(world, others, counts_page):
    world.scim.max_page, world.scim.counts_page = 50, counts_page
    for n in range(others):
        world.scim.user(f"other{n}@example.com")
    assert world.run([granted("g", world.give_access())]).only.outcome == PASS


def test_an_address_may_be_a_plain_string(world):
    world.scim.plain_emails, world.fixture = True, world.folder / "tape"
    person = world.give_access()
    world.scim.update(person.hr, T0 - DAY, user_name="short")
    assert world.run([granted("g", person)]).only.outcome == PASS
    assert not PRIVATE.search((world.fixture / "step-1" / "http.jsonl").read_text())


@pytest.mark.parametrize(
    "change",
    [{"meta": {"lastModified": 10**17}}, {"active": "perhaps"}, {"userName": [], "emails": 7}],
)
def test_a_malformed_user_affects_only_their_own_claim(world, change):
    odd, good = world.give_access(), world.give_access()

    def spoil(request):
        reply = world.scim.handle(request)
        next(user for user in reply.body["Resources"] if user["id"] == odd.hr.id).update(change)
        return reply

    world.scim.fault = spoil
    result = world.run([granted("odd", odd), granted("good", good)])
    assert result["odd"].having("unknown") == HR_RULES
    assert result["good"].outcome == PASS


def test_a_user_who_cannot_be_looked_up_affects_only_their_own_claim(world):
    unread, leaves = world.give_access(), world.give_access()
    world.run([granted("unread", unread), granted("leaves", leaves)])
    world.scim.delete(unread.hr, NIGHT + HOUR)
    world.scim.deactivate(leaves.hr, NIGHT + HOUR)
    world.scim.fault = lambda request: Reply(500) if unread.hr.id in request.path else None
    result = world.run(now=NIGHT + DAY)
    assert result["leaves"].having("broken") == ["no_departure"]
    assert result["unread"].stale


def test_client_credentials(world):
    world.sources["scim"] = f'token_url = "{world.scim.url}/token"\nscope = "users.read"'
    world.environ |= {"SCIM_TOKEN": "", "SCIM_CLIENT_ID": "id", "SCIM_CLIENT_SECRET": "secret"}
    token = Reply(200, {"access_token": world.scim.token})
    world.scim.fault = lambda request: token if request.path == "/token" else None
    assert world.run([granted("g", world.give_access())]).only.outcome == PASS
    assert b"client_secret=secret&scope=users.read" in world.scim.requests[0].body


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the real samples are not here")
def test_real_replies_are_read():
    recorded = json.loads((SAMPLES / "scim" / "recorded-scim2-server.json").read_text())
    bodies = {exchange["name"]: exchange["body"] for exchange in recorded}
    [user] = Users.model_validate(bodies["filter case-insensitive"]).resources
    assert user.active is False
    assert user.meta.last_modified
    assert User.model_validate(bodies["create without active"]).active is None
