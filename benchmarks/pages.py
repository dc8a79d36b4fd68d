"""Each page of `auditor ui` on a million findings: alone, and while a run writes.

It needs 6 GB of disk.
"""

import json
import os
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

from benchmarks._large_database import build, day_of_claims
from benchmarks._measure import AT_TIME, open_world
from tests.support import Support
from tests.ui.site import TEAM, Site, fields_of

PAGES = {
    "the queue": "/",
    "its last page": "/?page=400",
    "by agent, severity and assignee": "/?agent=refunds-1&severity=critical&assignee=nobody",
    "by an extra field": "/?field=agent_version%3Dv3",
    "by a misspelt agent": "/?agent=refund-1",
    "a search for words": "/?search=amount+expected",
    "a search for an id": "/?search=p51-7&review=all",
    "closed findings": "/?review=closed",
    "one agent's passes": "/?review=all&verdict=PASS&agent=refunds-1",
    "every finding": "/?review=all",
    "every finding, page 10,000": "/?review=all&page=10000",
    "every finding of an agent in a month": "/?review=all&agent=refunds-2&since=90d&until=60d",
    "every finding by an extra field": "/?review=all&field=agent_version%3Dv3",
    "a finding": "/finding?id=p1",
    "trends": "/trends",
    "trends by agent": "/trends?by=agent",
    "trends by an extra field": "/trends?by=agent_version",
    "trends of one value of it": "/trends?field=agent_version%3Dv12",
    "incidents": "/incidents",
    "escalations": "/escalations",
    "runs": "/runs",
}
OVER_ALL_TIME = {
    "every finding by an extra field, all time": "/?review=all&field=agent_version%3Dv3&all_time=1",
    "trends by an extra field, all time": "/trends?by=agent_version&all_time=1",
}
# The run is this much later, so that it does not match the synthetic findings' records again.
LATER = timedelta(days=180)


def cpu_of(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def timed(site, request):
    start, cpu = time.perf_counter(), cpu_of(site.pid)
    assert request().status_code in (200, 409)  # The run may have just changed the finding.
    return time.perf_counter() - start, cpu_of(site.pid) - cpu


def one_round(site, client, times):
    for label, path in PAGES.items():
        times.setdefault(label, []).append(timed(site, lambda path=path: client.get(path)))
    form = fields_of(client.get(PAGES["a finding"])) | {"decision": "confirmed", "text": "Seen."}
    label = "saving a decision, and its page"
    times.setdefault(label, []).append(timed(site, lambda: client.post("/review", data=form)))


def print_times(title, times):
    print(f"| {title} | loads | median seconds | worst seconds | median CPU seconds |")
    for label, loads in times.items():
        seconds, cpu = zip(*loads, strict=True)
        figures = f"{median(seconds):.2f} | {max(seconds):.2f} | {median(cpu):.2f}"
        print(f"| {label} | {len(loads)} | {figures} |", flush=True)


def measure_pages(support, run_claims):
    claims = day_of_claims(support, run_claims, "new", LATER)
    support.stripe.now = now = datetime.now(UTC) + LATER
    (support.folder / "new.jsonl").write_text("".join(json.dumps(row) + "\n" for row in claims))
    support.settings += TEAM
    support.write_settings()
    with Site(support.folder) as site:
        client, alone, beside = site.client("Finance"), {}, {}
        for _ in range(3):
            one_round(site, client, alone)
        for label, path in OVER_ALL_TIME.items():
            alone[label] = [timed(site, lambda path=path: client.get(path))]
        print_times("Alone", alone)
        with subprocess.Popen(
            [sys.executable, AT_TIME, now.isoformat(), "run", "new.jsonl"],
            cwd=support.folder,
            env=os.environ | support.environ,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        ) as run:
            while run.poll() is None:
                one_round(site, client, beside)
        assert run.returncode == 1
        print_times(f"During a run of {run_claims:,} claims", beside)
        form = fields_of(client.get("/")) | {"whole_list": "on", "confirmed": "yes"}
        form |= {"decision": "resolved", "text": "All put right."}
        whole = timed(site, lambda: client.post("/review", data=form))
        print_times("Once", {"resolving the whole queue": [whole]})


def main():
    for size in (1000, 1_000_000):
        with open_world(Support, real_limits=False) as support:
            build(support, size)
            print(f"{size:,} findings, at a load average of {os.getloadavg()[0]:.0f}")
            measure_pages(support, size // 50)
