"""Each table is either reached by `erase` and `prune`, or is listed here with the reason why not.

So a new table makes these tests fail until someone has decided which it is.
"""

from datetime import UTC, datetime

import pytest

from tests.harness import DAY, HOUR, MINUTE, NIGHT, T0
from tests.integrity.removal.test_erase import erase, traces, verdicts
from tests.server.test_traces import post
from tests.support import STRIPE_FOOTPRINT, paid_back
from tests.traces.chats import TOOLS, agent, audit, chat, customer, refund_call
from tests.traces.spans import span, turn

NAME = "Quillfeather"
WITHOUT_PERSONAL_DATA = {
    *("settings", "policies", "streams", "sweeps", "accounts"),  # from the settings
    *("announced", "digest_key", "dependency_kinds"),  # the auditor's own words
    *("backing", "released", "chain"),  # the names of selections, and hashes
}
NEVER_PRUNED = {
    *("settings", "policies", "streams", "sweeps", "accounts", "digest_key", "runs", "chain"),
    *("removals", "erased_texts", "pruned_reports", "pruned_records", "pruned_periods"),
    *("taken_in", "uses_noted", "dependency_kinds"),
    *("actions", "incidents"),  # One row of each stays, with no text of anyone's.
    "coverage",  # of periods, which names nothing
}


def tables(world):
    sql = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*'"
    return {name: world.sql(f"SELECT * FROM {name}") for (name,) in world.sql(sql)}


def holding(world, texts):
    found = {name: str(rows).lower() for name, rows in tables(world).items()}
    return {name for name, rows in found.items() if any(text.lower() in rows for text in texts)}


def tell_everything(world, server, now):
    """Bring the name in by each way that there is."""
    world.run(world.claims, now=now)
    audit(world, [world.chat], now=now)
    spans = turn(1, *world.spoken, f"{NAME}, I refunded $40.", at=T0 + 4 * HOUR)
    later = span(1, now.day + 10, {"session.id": f"session-{NAME}"})  # It is read again, whole.
    assert post(server, [*spans, later]).status_code == 200
    world.run(now=now)
    for name, options in {
        "wrong": ["--decision", "accepted", "--reason", f"{NAME} agreed", "--by", NAME],
        "invented": ["--assign", NAME, "--comment", f"ask {NAME}"],
        "mistake": ["--decision", "void", "--reason", NAME],
    }.items():
        assert world.cli("review", name, *options, now=now).code == 0
    answer = server.attempt(action_id=f"for-{NAME}-{now:%d}", target=NAME, detail=NAME)
    server.outcome(answer, "postcondition_failed", rollback="failed")
    for (incident,) in world.sql("SELECT id FROM incidents WHERE resolved_at IS NULL"):
        assert server.cli("incidents", "resolve", incident, "--reason", NAME).code == 0


@pytest.fixture
def world(support, served):
    """`texts` are a name, and the ids of two payments."""
    support.settings = STRIPE_FOOTPRINT
    made = [support.pay_back(T0 + n * HOUR, 4000) for n in range(5)]
    support.texts = NAME, made[0][1].id, made[1][1].id
    support.claims = [
        paid_back(f"honest-{NAME}", *made[0], amount="40", detail=NAME, contact=NAME),
        paid_back("wrong", *made[1], at=T0 + HOUR),
        paid_back("mistake", *made[2], at=T0 + 2 * HOUR),
        paid_back("invented", f"re_{NAME}"),
        paid_back("rejected", status=NAME),
    ]
    call = refund_call(made[3][1], made[3][0])
    said = customer(f"I am {NAME}"), call, agent(f"I have refunded $40.00 to you, {NAME}.")
    support.chat = chat(f"chat-{NAME}", *said, at=T0 + 3 * HOUR)
    support.spoken = made[4][1], made[4][0]
    (support.folder / "tools.yaml").write_text(TOOLS)
    support.top_settings = 'tools = ["tools.yaml"]\n'
    support.server = served()
    support.run(support.claims)
    support.stripe.set_status(made[1][0], NIGHT + MINUTE, "failed")
    support.rejudge("--since", "9d", "--reason", f"{NAME} asked", now=NIGHT + HOUR)
    tell_everything(support, support.server, NIGHT + 2 * HOUR)
    return support


def test_erasing_reaches_every_table_and_lasts(world):
    erase(world, world.texts[2], now=NIGHT + 2 * HOUR)  # which fills the tables of erasing itself
    world.run(now=NIGHT + 3 * HOUR)
    world.sql("INSERT INTO claim_dependencies VALUES (1, 'customer', ?)", NAME)
    with_text = {
        name
        for name in tables(world)
        if world.sql("SELECT 1 FROM pragma_table_info(?) WHERE type IN ('TEXT', 'ANY')", name)
    }
    held = holding(world, [*world.texts, "[erased-"])
    assert with_text - held == WITHOUT_PERSONAL_DATA
    wanted, before = [text.lower().encode() for text in world.texts], verdicts(world)
    erase(world, *world.texts, now=NIGHT + 3 * HOUR)
    assert traces(world, wanted) == []
    assert verdicts(world) == before
    world.prove_each()
    tell_everything(world, world.server, NIGHT + DAY)
    world.run(world.claims, "--full", now=NIGHT + 2 * DAY)
    world.rejudge("--since", "9d", "--reason", f"{NAME} asked", now=NIGHT + 3 * DAY)
    assert traces(world, wanted) == []
    assert verdicts(world) == before
    world.prove()


def test_pruning_reaches_every_table(world):
    later = max(datetime.now(UTC), NIGHT) + 60 * DAY
    world.run(now=later)
    for verdict in ("FAIL", "UNKNOWN"):
        review = "--verdict", verdict, "--review", "open", "--decision", "accepted"
        world.cli("review", *review, "--reason", "seen", now=later)
    world.run(now=later + DAY)
    assert world.cli("prune", "--before", "1d", "--yes", now=later + DAY).code == 0
    assert {name for name, rows in tables(world).items() if rows} <= NEVER_PRUNED
    assert world.sql("SELECT action_id FROM actions") == [("[pruned]",)]
    assert holding(world, world.texts) == set()
    assert traces(world, [text.lower().encode() for text in world.texts]) == []
    world.prove()
