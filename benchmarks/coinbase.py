"""Times whole `auditor` processes against the fake Coinbase, and counts their requests.

python -m benchmarks.coinbase [CLAIMS...]
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.fakes.coinbase import FakeCoinbase
from tests.world import CHECK, FOOTPRINT, claim, limits

# Reports its child's peak memory. Measured from here, it would start at the size of the fake.
LAUNCHER = """
import resource, subprocess, sys
code = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
megabytes = usage.ru_maxrss // (1024 if sys.platform == "linux" else 2**20)
print(code, usage.ru_utime + usage.ru_stime, megabytes)
"""


def trade(cb, count, span, named):
    """`count` honest trades over `span`, half by quote size (two fills) and half by base size."""
    rng, end = random.Random(count), datetime.now(UTC) - timedelta(hours=2)
    for n in range(count):
        at = end - span + span * (n + rng.random()) / count
        terms = {"product": rng.choice(["BTC-USD", "ETH-USD", "SOL-USD"])}
        if n % 2:
            terms |= {"side": "BUY", "quote_size": str(rng.randrange(5, 50))}
        else:
            terms |= {"side": "SELL", "base_size": f"0.000{rng.randrange(1, 9)}"}
        order = cb.place(at, **terms)
        yield order, claim(f"t-{n}", order if named else None, at, **terms)


def measure(label, cb, folder, *args, expect=0):
    before, start = len(cb.requests), time.perf_counter()
    command = [sys.executable, "-c", LAUNCHER, sys.executable, "-m", "auditor", *args]
    done = subprocess.run(command, cwd=folder, env=os.environ | cb.environ, capture_output=True)
    seconds = time.perf_counter() - start
    code, cpu, memory = done.stdout.split()
    assert int(code) == expect, (code, done.stderr.decode())
    requests = len(cb.requests) - before
    print(
        f"| {label} | {requests:,} | {seconds:.1f} | {float(cpu):.1f} | {int(memory)} |", flush=True
    )


def bench(count, days, named=True, real_limits=False, more=False):
    with tempfile.TemporaryDirectory() as name, FakeCoinbase() as cb:
        folder = Path(name)
        orders, claims = zip(*trade(cb, count, timedelta(days=days), named), strict=True)
        (folder / "claims.jsonl").write_text("".join(json.dumps(row) + "\n" for row in claims))
        source = f'[sources.coinbase]\nbase_url = "{cb.url}"\n'
        source += "" if real_limits else "rate_limit = 100000\n"
        settings = limits("max_daily = { USD = 1e9 }") + FOOTPRINT
        (folder / "auditor.toml").write_text(source + settings)
        cb.latency = 0.05 if real_limits else 0
        work = f"{count:,} claims over {days} day{'s' * (days > 1)}"
        work += ", no ids" * (not named) + ", 50 ms and 10 a second" * real_limits
        measure(f"`run`, {work}", cb, folder, "run", "claims.jsonl")
        if more:
            measure("then `run` again, all still watched", cb, folder, "run")
            measure("then `check` of one", cb, folder, "check", CHECK, "--order", orders[-1].id)
            measure("then `findings`", cb, folder, "findings")
            measure("then `show`", cb, folder, "show", "t-0")


def main():
    print("| Work | Requests | Seconds | CPU seconds | Peak MB |\n|---|--:|--:|--:|--:|")
    if sys.argv[1:]:
        for count in sys.argv[1:]:
            bench(int(count), 1, more=True)
        return
    bench(5, 1, real_limits=True, more=True)
    bench(1000, 1, real_limits=True)
    bench(1000, 1, named=False, real_limits=True)
    bench(20, 365, real_limits=True)
    bench(10_000, 1)
    bench(100_000, 30, named=False)
    bench(100_000, 1, more=True)


if __name__ == "__main__":
    main()
