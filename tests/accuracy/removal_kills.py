"""Killing `erase`, `prune` and the migration, and filling their disk."""

import random
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.accuracy.child import run_apart
from tests.accuracy.month import restore, saved, standing
from tests.accuracy.score import Score
from tests.store.test_format_1 import FACTS, LATER, PLAIN_DIGEST, Old

POINTS = 40
ROOMS = tuple(1024 * size for size in (0, 16, 32, 64, 128, 192, 256, 320, 384, 512, 640, 768, 1024))
# An action's id, which is a key in the links of format 1, and a record's, which freezes a finding.
ERASED = "first-try", "re_2KE0BJ9Y8m3DEXWYH5IDwxWF"
COMMANDS = {
    "migration": ["findings"],
    "erase": ["erase", *ERASED, "--reason", "asked", "--yes"],
    "prune": ["prune", "--before", "1d", "--yes", "--out"],
}


class _Command:
    """It must be done wholly or not at all, and doing it again must finish it."""

    def __init__(self, world, name):
        world.restore()
        if name != "migration":
            world.migrate()
        self.world, self.name, self.files = world, name, saved(world)
        self.bundle = world.folder / "pruned.jsonl"
        self.args = [*COMMANDS[name], self.bundle] if name == "prune" else COMMANDS[name]
        self.before = standing(world)
        self.result, self.statements = self.run()
        self.after = standing(world)

    def run(self, **failure):
        restore(self.world, self.files)
        self.bundle.unlink(missing_ok=True)
        return run_apart(self.world, self.args, LATER, **failure)

    def recover(self, score, *during):
        world, left = self.world, saved(self.world)
        score.counts["runs"] += 1
        self._verify(score, *during)
        restore(world, left)  # Undoes any recovery that `verify` did.
        found = standing(world)
        score.require(found in (self.before, self.after), "lost", *during)
        if found != self.after:
            self.bundle.unlink(missing_ok=True)
            again = world.cli(*self.args, now=LATER)
            score.require(again.code == 0, "differs", *during, again.err)
        if self.name == "prune":
            score.require(world.cli("verify", self.bundle).code == 0, "lost", *during)
        stored = world.stored_bytes()
        is_left = PLAIN_DIGEST.search(stored) or (
            self.name == "erase" and any(text.encode() in stored for text in ERASED)
        )
        score.require(standing(world) == self.after and not is_left, "differs", *during)
        self._verify(score, *during)

    def _verify(self, score, *during):
        result = self.world.cli("verify", "--head", FACTS["heads"][0])
        score.require(result.code == 0, "unsound", *during, result.out + result.err)


def removal_kills(seed, points=POINTS, rooms=ROOMS):
    rng, scores = random.Random(seed), defaultdict(Score)
    with TemporaryDirectory() as folder, Old(Path(folder)) as world:
        for name in COMMANDS:
            command = _Command(world, name)
            last = command.statements
            # Half the points are in the commit and the rebuilding of the file, which come last.
            for point in range(points):
                failure = {
                    "kill_at": rng.randint(last - 12 if point % 2 else 1, last),
                    "delay": rng.choice([0, rng.uniform(0, 0.005)]),
                }
                command.run(**failure)
                command.recover(scores[f"{name}, killed"], failure)
            for room in rooms:
                score, (result, _) = scores[f"{name}, disk full"], command.run(room=room)
                explained = result.code == 0 or (
                    result.code in (2, 4) and "auditor: " in result.err
                )
                score.require(explained, "unclear", room, result.code, result.err)
                command.recover(score, room)
    return dict(scores)
