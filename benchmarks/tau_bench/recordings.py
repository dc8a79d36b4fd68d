"""Finding tau-bench's code and recorded runs, and setting each run up to be audited."""

import json
import tarfile
from dataclasses import dataclass

from benchmarks.tau_bench.audit import Auditor, with_numbered_calls
from benchmarks.tau_bench.database import Database
from benchmarks.tau_bench.replay import DOMAINS, Domain


@dataclass
class Example:
    """One of the two businesses, with its database and its settings."""

    domain: Domain
    database: Database
    auditor: Auditor


@dataclass
class Run:
    file: str
    index: int
    task: int
    messages: list[dict]
    example: Example


def checkout_in(folder, scratch):
    """`folder` is a checkout of tau-bench, or holds one as `taubench.tar.xz`."""
    if (folder / "tau_bench").is_dir():
        return folder
    with tarfile.open(folder / "taubench.tar.xz") as archive:
        archive.extractall(scratch, filter="data")
    return scratch / "taubench"


def recorded_runs(checkout, scratch, with_updated_at):
    """The runs in each file of results, at the checkout's top or in `historical_trajectories`."""
    examples = []
    for name in DOMAINS:
        domain = Domain(checkout, name)
        database = Database(scratch / f"{name}.db", domain.data)
        auditor = Auditor(scratch / name, name, database.url, with_updated_at)
        examples.append(Example(domain, database, auditor))
    files = [*checkout.glob("*.json"), *checkout.glob("historical_trajectories/*.json")]
    for file in sorted(files):
        results = json.loads(file.read_text())
        runs = [with_numbered_calls(result["traj"]) for result in results]
        example = max(examples, key=lambda each: sum(map(each.domain.has_tools_of, runs)))
        for index, messages in enumerate(runs):
            yield Run(file.name, index, results[index]["task_id"], messages, example)
