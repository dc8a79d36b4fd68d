"""Verifying and exporting a month of refunds of which one in fifty is wrong."""

import os
import random
from unittest.mock import patch

from benchmarks._measure import measure, open_world, times
from tests.serving import Server, token
from tests.support import Support, paid_back


def scrape(support):
    with (
        patch.dict(os.environ, AUDITOR_METRICS_TOKEN=token("metrics")),
        Server(support) as server,
    ):
        reply = server.client.get(
            "/metrics", headers={"Authorization": f"Bearer {token('metrics')}"}
        )
    seconds = reply.raise_for_status().elapsed.total_seconds()
    print(f"| then `GET /metrics`, in seconds | {seconds:.3f} |")


def month(count, review=True):
    with open_world(Support, real_limits=False) as support:
        claims = [
            paid_back(f"p{n}", *support.pay_back(at, 3000 if n % 50 else 4000), at)
            for n, at in enumerate(times(random.Random(count), count, 30))
        ]
        measure(f"`run`, {count:,} claims over 30 days", support, "run", claims=claims, expect=1)
        if not review:
            return
        print(f"| the database, in MB | {support.db.stat().st_size / 1e6:.0f} |")
        scrape(support)
        for command in (
            "--help",
            "verify",
            "export p50 --out one.jsonl",
            "verify one.jsonl",
            "export --since 2d --out days.jsonl",
            "verify days.jsonl",
        ):
            measure(f"then `{command}`", support, *command.split())


def main():
    month(1000)
    month(100_000)
