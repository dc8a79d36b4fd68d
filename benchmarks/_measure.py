"""Timing whole `auditor` processes against the fakes, and counting their requests."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

AUDITOR = sys.executable, "-m", "auditor"
AT_TIME = Path(__file__).with_name("scripts") / "at_time.py"
# Reports its child's peak memory. Measured from here, it would start at the size of the fake.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
code = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
megabytes = usage.ru_maxrss // (1024 if sys.platform == "linux" else 2**20)
print(code, time.perf_counter() - start, usage.ru_utime + usage.ru_stime, megabytes)
"""


def times(rng, count, days):
    """`count` random times spread over `days`, up to two hours ago."""
    span, end = timedelta(days=days), datetime.now(UTC) - timedelta(hours=2)
    return (end - span + span * (n + rng.random()) / count for n in range(count))


@contextmanager
def open_world(harness, real_limits):
    """With `real_limits`, each request takes 50 ms and each source has its default rate limit."""
    with tempfile.TemporaryDirectory() as folder, harness(Path(folder)) as world:
        world.source = "" if real_limits else "rate_limit = 100000\n"
        for fake in world.fakes.values():
            fake.latency = 0.05 if real_limits else 0
        yield world


def measure(label, world, *args, claims=(), expect=0, now=None):
    """Gives the CPU seconds. `now` sets the auditor's clock."""
    if claims:
        (world.folder / "claims.jsonl").write_text(
            "".join(json.dumps(row) + "\n" for row in claims)
        )
        args = (*args, "claims.jsonl")
    world.write_settings()
    command = (sys.executable, AT_TIME, now.isoformat()) if now else AUDITOR
    return run(label, world, *command, *args, expect=expect)


def run(label, world, *command, expect=0, best_of=1):
    rows = []
    for _ in range(best_of):
        launch = [sys.executable, "-c", LAUNCHER, *command]
        done = subprocess.run(
            launch, cwd=world.folder, env=os.environ | world.environ, capture_output=True
        )
        code, seconds, cpu, memory = map(float, done.stdout.split())
        assert code == expect, (label, code, done.stderr.decode())
        rows.append((seconds, cpu, memory, sum(world.requests().values())))
    seconds, cpu, memory, requests = min(rows)
    digits = 2 if seconds < 10 else 0
    figures = f"{requests:,} | {seconds:.{digits}f} | {cpu:.{digits}f} | {memory:.0f}"
    print(f"| {label} | {figures} |", flush=True)
    return cpu


def label_of(count, days, named, real_limits):
    """A label for a `run`."""
    text = f"`run`, {count:,} claims over {days} {'days' if days > 1 else 'day'}"
    if not named:
        text += ", no ids"
    if real_limits:
        text += ", real limits"
    return text
