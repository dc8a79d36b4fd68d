"""The auditor beside the fastest peer, and beside a bare script, on the same fake Stripe."""

import json
import random
import sys
from pathlib import Path

from benchmarks._measure import measure, open_world, run, times
from tests.support import STRIPE_FOOTPRINT, Support, paid_back

SCRIPTS = Path(__file__).parent / "scripts"
FOURGATE = SCRIPTS.parent.parent / ".venv/peers/fourgate/bin/python"


def refunds(support, count, others):
    rng = random.Random(count)
    for at in times(rng, others, 1):
        support.pay_back(at, metadata={})
    return [
        paid_back(f"p{n}", *support.pay_back(at), at) for n, at in enumerate(times(rng, count, 1))
    ]


def delete_databases(support):
    for file in support.folder.glob("*.db*"):
        file.unlink()


def main():
    with open_world(Support, real_limits=True) as support:
        claims = refunds(support, 1000, 1100)
        (support.folder / "ids.json").write_text(json.dumps([claim["refund"] for claim in claims]))
        measure("auditor, 1,000 claims among 2,100 refunds", support, "run", claims=claims)
        delete_databases(support)
        support.settings = STRIPE_FOOTPRINT
        measure("auditor, also sweeping for unreported refunds", support, "run", claims=claims)
        peer = FOURGATE, SCRIPTS / "fourgate_readback.py", support.stripe.url, "ids.json"
        run("fourgate as it ships", support, *peer)
        run("fourgate in 16 threads, at 25 a second", support, *peer, "--pool")
    with open_world(Support, real_limits=False) as support:
        claims = refunds(support, 100_000, 0)
        for _ in range(3):  # in turn, as a machine's pace drifts
            measure("auditor, 100,000 claims", support, "run", claims=claims)
            run("the bare script", support, sys.executable, SCRIPTS / "bare.py", support.stripe.url)
            delete_databases(support)
