"""Building a line of work's activity from a seed, and auditing it each night."""

import random
from contextlib import contextmanager
from importlib import import_module
from itertools import chain, islice, pairwise
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.accuracy.score import Score
from tests.harness import DAY, NIGHT

STORIES = {"trades": 3000, "refunds": 4500, "access": 1000, "deploys": 1000, "appointments": 1000}
LINES = tuple(STORIES)
START = NIGHT - DAY


def workload_named(name):
    return import_module(f"tests.accuracy.{name}").WORKLOAD


def build(world, workload, seed, count, days):
    """`count` stories over `days`; every story comes once before any is drawn by its weight."""
    rng, interval = random.Random(seed), days * DAY / count
    assert interval >= workload.gap, "the stories would crowd one another"
    workload.prepare(world)
    once = (
        workload.stories
        if count >= len(workload.stories)
        else rng.sample([*workload.stories], count)
    )
    drawn = iter(lambda: rng.choices([*workload.stories], [*workload.stories.values()])[0], None)
    stories = list(islice(chain(once, drawn), count))
    rng.shuffle(stories)
    actions = []
    for n, story in enumerate(stories):
        at = START + n * interval + (interval - workload.gap) * rng.random()
        actions += story(world, at.replace(microsecond=0), rng, f"{story.__name__}-{n}")
    assert len({action.id for action in actions}) == len(actions), "two actions share an id"
    return actions


@contextmanager
def built(name, seed, count=None, days=2):
    """A world and its actions, in a temporary folder. With no `count`, each story comes once."""
    workload = workload_named(name)
    count = count or len(workload.stories)
    with TemporaryDirectory() as folder, workload.harness(Path(folder)) as world:
        yield (
            world,
            build(world, workload, seed, count, max(days, ceil(count * workload.gap / DAY))),
        )


def rows_of(actions, night, since=None):
    """The rows that reach the auditor after `since`, up to `night`."""
    new = (
        action
        for action in actions
        if action.is_received(night) and not (since and action.is_received(since))
    )
    return [row for action in new for row in action.rows]


def nights_of(actions):
    """Each night until the one after the last action, and two later nights."""
    last = (max(action.at for action in actions) - NIGHT).days + 2
    return [NIGHT + n * DAY for n in (*range(last + 1), last + 5, last + 35)]


def standing(world):
    """Every finding in the database, by action id."""
    return world.cli("findings", "--format", "json").findings


def saved(world):
    return {file: file.read_bytes() for file in world.folder.glob(f"{world.db.name}*")}


def restore(world, files):
    for file in world.folder.glob(f"{world.db.name}*"):
        file.unlink()
    for file, content in files.items():
        file.write_bytes(content)


def two_nights(world, actions):
    """Yields a label, a time and rows: for a first night, then for a later one that follows it."""
    first, later = NIGHT, NIGHT + 4 * DAY
    yield "first", first, rows_of(actions, first)
    restore(world, {})
    world.run(rows_of(actions, first), now=first)
    yield "later", later, rows_of(actions, later, first)


def audit(world, actions, nights, until_mistaken=False, beside_full=False):
    """With `beside_full`, each night's findings must equal those of judging everything again."""
    score = Score()
    for since, night in pairwise([None, *nights]):
        rows = rows_of(actions, night, since)
        world.run(rows, now=night)
        findings = standing(world)
        score.add(actions, findings, night)
        if beside_full:
            _compare_with_full_run(world, rows, night, findings, score)
        world.requests()  # Clears the fakes' logs, which would grow all month.
        if until_mistaken and score.mistakes:
            break
    return score


def _compare_with_full_run(world, rows, night, findings, score):
    twin = "--db", world.folder / "full.db"
    world.run(rows, "--full", *twin, now=night)
    expected = world.cli("findings", "--format", "json", *twin).findings
    last_run = max((finding.run_id for finding in findings.values()), default=0)
    score.counts["skipped"] += sum(not f.final and f.run_id < last_run for f in findings.values())
    for name in sorted(findings.keys() | expected.keys()):
        pair = [each[name].content if name in each else {} for each in (findings, expected)]
        if fields := [key for key in pair[0] | pair[1] if pair[0].get(key) != pair[1].get(key)]:
            score.counts["differs"] += 1
            score.mistakes.append(("differs from a full run", name, night.date(), *fields))


def month(name, seed):
    with built(name, seed, STORIES[name], days=30) as (world, actions):
        score = audit(world, actions, nights_of(actions), beside_full=True)
    score.counts["actions"] = len(actions)
    return {name: score}
