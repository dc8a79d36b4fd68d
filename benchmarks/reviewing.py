"""A reviewer's commands, on a month of refunds of which one in fifty is wrong."""

import os
import random
from unittest.mock import patch

from benchmarks._measure import measure, open_world, times
from benchmarks._queue import measure_calls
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
            | {"agent_version": f"v{3 * n // count}"}
            for n, at in enumerate(times(random.Random(count), count, 30))
        ]
        measure(f"`run`, {count:,} claims over 30 days", support, "run", claims=claims, expect=1)
        if not review:
            return
        print(f"| the database, in MB | {support.db.stat().st_size / 1e6:.0f} |")
        scrape(support)
        measure_calls(support.db)
        for command in (
            "--help",
            "findings",
            "findings --rule refund --review open",
            "show p50",
            "summary",
            "trends",
            "trends --by agent_version",
            "report --since 31d",
            "verify",
            "export p50 --out one.jsonl",
            "verify one.jsonl",
            "export --since 2d --out days.jsonl",
            "verify days.jsonl",
            "review --verdict FAIL --decision confirmed --reason wrong",
        ):
            measure(f"then `{command}`", support, *command.split())
        print(
            f"| the report, in MB | {(support.folder / 'report.html').stat().st_size / 1e6:.1f} |"
        )


def main():
    month(1000)
    month(100_000)
