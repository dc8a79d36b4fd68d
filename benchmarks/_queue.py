"""The calls behind a reviewer's pages, timed inside one process that has its modules loaded."""

import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

from auditor.reports.action_detail import ActionDetailReader
from auditor.reports.overview import overview
from auditor.reports.queue import queue_page
from auditor.reports.trends import trends
from auditor.review.lookup import find_action
from auditor.review.selection import selection
from auditor.store.database import connect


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
        "the summary": lambda: overview(db, everything, now, 10),
        "trends": lambda: trends(db, everything, None, None, now),
        "four weeks by an extra field": lambda: trends(
            db, everything, now - timedelta(weeks=4), None, now, "agent_version"
        ),
        "trends by an extra field": lambda: trends(
            db, everything, None, None, now, "agent_version"
        ),
    }


def measure_calls(path):
    with closing(connect(path, create=False)) as db:
        for label, call in calls(db, datetime.now(UTC)).items():
            call()
            start, cpu = time.perf_counter(), time.process_time()
            call()
            seconds = f"{time.perf_counter() - start:.3f} | {time.process_time() - cpu:.3f}"
            print(f"| in process, {label} | 0 | {seconds} | |", flush=True)
