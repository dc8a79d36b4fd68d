"""A reviewer's commands, and the calls behind their pages, on a year of refunds."""

import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

from auditor.reports.action_detail import ActionDetailReader
from auditor.reports.at_risk import at_risk
from auditor.reports.overview import overview
from auditor.reports.queue import queue_page
from auditor.reports.trends import trends
from auditor.review.lookup import find_action
from auditor.review.selection import selection
from auditor.store.database import connect
from benchmarks._large_database import build
from benchmarks._measure import AUDITOR, open_world, run
from tests.support import Support

COMMANDS = (
    "findings",
    "findings --review open --search 40.00",
    "findings --field agent_version=v3",
    "show p50",
    "summary",
    "trends",
    "trends --by agent_version",
    "report --since 7d",
    "report",
    "review p50 --comment seen",
)


def calls(db, now):
    def queue(offset=0, **filters):
        chosen = selection({name: [value] for name, value in filters.items()})
        return lambda: queue_page(db, chosen, 50, offset)

    def story(name):
        return ActionDetailReader(db).read(find_action(db, name, anywhere=True))

    refund, everything = story("p51").finding.subject, selection({})
    return {
        "the queue": queue(review="open"),
        "its tenth page": queue(450, review="open"),
        "by severity and assignee": queue(review="open", severity="critical", assignee="nobody"),
        "by an extra field": queue(review="open", field="agent_version=v1"),
        "every finding": queue(),
        "a search for words": queue(search="amount expected"),
        "a search for a passing refund": queue(search=refund),
        "a finding by its refund": lambda: story(refund),
        "the money at risk": lambda: at_risk(db, everything),
        "the summary": lambda: overview(db, everything, now, 10),
        "trends": lambda: trends(db, everything, None, None, now),
        "four weeks by an extra field": lambda: trends(
            db, everything, now - timedelta(weeks=4), None, now, "agent_version"
        ),
        "trends by an extra field": lambda: trends(
            db, everything, None, None, now, "agent_version"
        ),
    }


def timed(call):
    start, cpu = time.perf_counter(), time.process_time()
    call()
    return time.perf_counter() - start, time.process_time() - cpu


def measure_calls(path):
    """Inside one process that has its modules loaded, as a server has."""
    with closing(connect(path, create=False)) as db:
        for label, call in calls(db, datetime.now(UTC)).items():
            seconds, cpu = map(min, zip(*(timed(call) for _ in range(3)), strict=True))
            print(f"| in process, {label} | 0 | {seconds:.3f} | {cpu:.3f} | |", flush=True)


def main():
    for size in (1000, 100_000, 1_000_000):
        with open_world(Support, real_limits=False) as support:
            build(support, size)
            support.requests()
            print(f"| {size:,} findings, in MB | {support.db.stat().st_size / 1e6:.0f} |")
            measure_calls(support.db)
            for command in COMMANDS:
                run(f"`{command}`", support, *AUDITOR, *command.split(), best_of=3)
            every_fail = "review --verdict FAIL --decision confirmed --reason wrong"
            run(f"`{every_fail}`", support, *AUDITOR, *every_fail.split())
