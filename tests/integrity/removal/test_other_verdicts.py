"""Over every story of a line of work, removing one thing changes no verdict on anything else."""

import random
import re
from itertools import pairwise

import pytest

from tests.accuracy.month import LINES, built, nights_of, restore, rows_of, saved, standing
from tests.harness import DAY, MINUTE


def outcomes(world):
    return {name: finding.outcome for name, finding in standing(world).items()}


@pytest.mark.parametrize("line", LINES)
def test_pruning_changes_no_other_verdict(line):
    with built(line, seed=1, count=30, days=3) as (world, actions):
        *_, last = nights = nights_of(actions)
        for since, night in pairwise([None, nights[-3], last]):
            world.run(rows_of(actions, night, since), now=night)
        times = sorted(action.at for action in actions)
        middle, start = times[len(times) // 2].isoformat(), (times[0] - DAY).isoformat()
        review = "review", "--verdict", "FAIL", "--decision", "accepted", "--reason", "seen"
        world.cli(*review, now=last)

        def go_through_it_all_again():
            world.run(rows_of(actions, last), "--since", start, now=last + DAY)
            world.rejudge("--since", start, "--reason", "again", now=last + 2 * DAY)
            return outcomes(world)

        database, judged = saved(world), set(standing(world))
        expected = go_through_it_all_again()
        restore(world, database)
        assert world.cli("prune", "--before", middle, "--yes", now=last).code == 0
        pruned = judged - set(standing(world))
        assert pruned
        world.prove()
        assert go_through_it_all_again() == {n: expected[n] for n in expected.keys() - pruned}
        world.prove()


@pytest.mark.parametrize("line", LINES)
def test_pruning_day_by_day_keeps_all_that_pruning_at_once_would(line):
    """Each pruning but the first relies on what earlier ones noted about the remaining findings."""
    with built(line, seed=3, count=30, days=4) as (world, actions):
        *_, last = nights = nights_of(actions)
        review = "review", "--verdict", "FAIL", "--decision", "accepted", "--reason", "seen"
        first = min(action.at for action in actions)

        def prune(before, now):
            assert world.cli("prune", "--before", before.isoformat(), "--yes", now=now).code == 0
            named = ("row FROM records", "id FROM actions", "stream, key, value FROM coverage")
            return [set(world.sql(f"SELECT {each}")) for each in named]

        for since, night in pairwise([None, *nights[1:]]):
            world.run(rows_of(actions, night, since), now=night)
            prune(first, night)
        world.cli(*review, now=last)
        for before in (first + DAY, first + 2 * DAY, first + 3 * DAY):
            database = saved(world)
            for table in ("uses_noted", "used_records", "used_claims", "used_keys", "used_periods"):
                world.sql(f"DELETE FROM {table}")
            needed = prune(before, last)
            restore(world, database)
            assert all(map(set.issubset, needed, prune(before, last)))
        assert len(standing(world)) < len(actions)
        world.prove_each()


@pytest.mark.parametrize("line", LINES)
def test_erasing_changes_no_verdict(line):
    """The texts are values from claims and from records, which is where erasing does most harm."""
    with built(line, seed=2, count=30, days=3) as (world, actions):
        night = nights_of(actions)[-3]
        rows = rows_of(actions, night)
        world.run(rows, now=night)
        values = world.sql(
            "SELECT DISTINCT value FROM record_keys UNION SELECT id FROM records ORDER BY 1"
        )
        # Neither digests nor short numbers can be given.
        ids = [value for (value,) in values if len(value) > 9 and ":" not in value]
        texts = random.Random(line).sample(ids, 4)

        def by_key():
            sql = "SELECT id, verdict FROM findings JOIN actions USING (action_id, agent)"
            return dict(world.sql(sql))

        def go_through_it_all_again():
            world.run(rows, now=night + MINUTE)
            after_a_night = by_key()
            world.run(rows, "--full", now=night + 2 * MINUTE)
            world.rejudge("--since", "99d", "--reason", "again", now=night + 3 * MINUTE)
            return after_a_night, by_key()

        database, before = saved(world), by_key()
        expected = go_through_it_all_again()
        restore(world, database)
        erased = world.cli("erase", *texts, "--reason", "asked", "--yes", now=night)
        assert erased.code == 0, erased.err
        assert by_key() == before
        world.prove()
        assert go_through_it_all_again() == expected
        stored = b"".join(saved(world).values())
        assert [t for t in texts if re.search(rf"\b{re.escape(t)}\b".encode(), stored)] == []
        world.prove()
