"""Killing a run or the server, and filling their disk."""

import json
import random
import resource
from bisect import bisect_left
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from tests.accuracy.child import run_apart
from tests.accuracy.month import built, nights_of, restore, rows_of, saved, standing, two_nights
from tests.accuracy.score import Score
from tests.harness import DAY
from tests.serving import Server
from tests.world import World

STORIES, POINTS = 12, 10  # the points are for each night of each line
ROOMS = tuple(1024 * size for size in (0, 16, 64, 128, 256, 384, 512, 768, 1024))
_KEPT = ("ledger", "history")
_NUMBERED = {"first_run": None}  # a killed run has a number too


def _stored(world):
    return {(table, row) for table in _KEPT for row in world.sql(f"SELECT * FROM {table}")}


def _comparable_state(world):
    findings = {name: finding.content | _NUMBERED for name, finding in standing(world).items()}
    return findings, world.sql("SELECT count(*) FROM ledger")


def _verify(world, score, *during):
    result = world.cli("verify")
    sound = result.code == 0 and world.sql("PRAGMA integrity_check") == [("ok",)]
    score.require(sound, "unsound", *during, result.out + result.err)


class _Night:
    def __init__(self, world, night, rows):
        claims = world.folder / "night.jsonl"
        claims.write_text("".join(json.dumps(row) + "\n" for row in rows))
        self.world, self.night, self.args = world, night, ["run", claims, "--fail-on", "new"]
        self.before = saved(world)
        self.acknowledged = _stored(world) if self.before else set()
        self.code = world.cli(*self.args, now=night).code
        self.expected, self.runs = _comparable_state(world), self._finished()

    def _finished(self):
        return self.world.sql("SELECT count(*) FROM runs WHERE summary IS NOT NULL")

    def run(self, **failure):
        restore(self.world, self.before)
        return run_apart(self.world, self.args, self.night, **failure)

    def recover(self, score, *during):
        world, left, finished = self.world, saved(self.world), False
        score.counts["runs"] += 1
        if world.db.exists():
            _verify(world, score, *during)
            score.require(self.acknowledged <= _stored(world), "lost", *during)
            finished = self._finished() == self.runs
            restore(world, left)  # Undoes any recovery that `verify` did.
        again = world.cli(*self.args, now=self.night)
        same = _comparable_state(world) == self.expected and (finished or again.code == self.code)
        score.require(same, "differs", *during, again.code, again.err)
        _verify(world, score, *during)


def _fill_disk(night, rooms, score, which):
    for room in rooms:
        result, _ = night.run(room=room)
        if result.code == night.code and _comparable_state(night.world) == night.expected:
            break  # it had room enough
        explained = result.code in (2, 4) and result.err.startswith("auditor: ")
        score.require(explained, "unclear", which, room, result.code, result.err)
        night.recover(score, which, room)


def kills(name, seed, stories=STORIES, points=POINTS, rooms=ROOMS):
    rng, scores = random.Random(f"{name} {seed}"), defaultdict(Score)
    with built(name, seed, stories) as (world, actions):
        for which, time, rows in two_nights(world, actions):
            night = _Night(world, time, rows)
            scores["run, killed"].add(actions, standing(world), time, during=[which, "unharmed"])
            _, statements = night.run()
            for _ in range(points):
                # Concurrent reads make the count vary a little, so a late point may never come.
                failure = {"kill_at": statements, "delay": rng.choice([0, rng.uniform(0, 0.005)])}
                while night.run(**(failure := failure | {"kill_at": rng.randint(1, statements)})):
                    pass
                night.recover(scores["run, killed"], which, failure)
            _fill_disk(night, rooms, scores["run, disk full"], which)
    return dict(scores)


def _has_pruned(night, kill_at):
    night.run(kill_at=kill_at)
    return bool(night.world.sql("SELECT 1 FROM removals"))


def retention_kills(seed, stories=STORIES, points=POINTS * 4, rooms=ROOMS):
    """The night prunes the earlier findings, and then reads a log of all the actions."""
    rng, scores = random.Random(seed), defaultdict(Score)
    with built("trades", seed, stories, days=4) as (world, actions):
        *_, last = nights_of(actions)
        middle = sorted(action.at for action in actions)[len(actions) // 2]
        world.run(rows_of(actions, middle + DAY), now=last)
        later, judged = last + 10 * DAY, set(standing(world))
        world.top_settings += f'retention = "{(later - middle).days - 1}d"\n'
        night = _Night(world, later, rows_of(actions, later))
        assert judged - set(standing(world)), "nothing was pruned"
        night.acknowledged &= _stored(world)
        _, statements = night.run()
        committed = bisect_left(range(statements), True, key=partial(_has_pruned, night))
        for point in range(points):
            # Half the points are just before the pruning is committed.
            span = (committed - 60, committed) if point % 2 else (1, statements)
            failure = {"kill_at": rng.randint(*span), "delay": rng.choice([0, 0.002])}
            night.run(**failure)
            night.recover(scores["retention, killed"], failure)
        _fill_disk(night, rooms, scores["retention, disk full"], "retention")
    return dict(scores)


def _report(server, last, then):
    """Report from eight agents, and call `then` at answer `last`. Returns the acknowledged ids."""
    answers, acknowledged = count(1), []

    def agent(number):
        with suppress(httpx.TransportError):
            for n in range(10_000):
                answer = server.send("", {"action": "restart", "target": f"web-{number}-{n}"})
                if answer.status_code == 503:
                    return
                acknowledged.append(answer.raise_for_status().json()["actionId"])
                if next(answers) == last:
                    then()
            raise AssertionError("the server was never stopped")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(agent, range(8)))
    return acknowledged


def server_kills(seed, points=POINTS, fills=3):
    """Each server starts on the database that the previous one left."""
    rng, scores, acknowledged = random.Random(seed), defaultdict(Score), set()

    def fill():
        room = sum(map(len, saved(world).values())) + rng.randrange(200_000)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (room, room))

    if not hasattr(resource, "prlimit"):  # Only Linux can limit a running process.
        fills = 0
    with TemporaryDirectory() as folder, World(Path(folder)) as world:
        for failure in ["killed"] * points + ["disk full"] * fills:
            score, last = scores[f"server, {failure}"], rng.randint(1, 100)
            with Server(world) as server:
                then = server.process.kill if failure == "killed" else fill
                acknowledged.update(_report(server, last, then))
            score.counts["runs"] += 1
            lost = acknowledged - {name for (name,) in world.sql("SELECT action_id FROM ledger")}
            score.require(not lost, "lost", failure, last, sorted(lost))
            _verify(world, score, failure, last)
    return dict(scores)
