"""The worked example, alone and on a few of tau-bench's recorded runs."""

from collections import Counter

import pytest

from benchmarks.tau_bench.calls import CallScore
from benchmarks.tau_bench.recordings import checkout_in, recorded_runs
from benchmarks.tau_bench.statements import StatementScore
from tests.harness import ROOT, SAMPLES, invoke

DATA = SAMPLES / "tau-bench"
# Between them, these change an address back, retry with another card, and pay for a new cabin.
RUNS = {"grok-3-pr68.json": (0, 22, 91), "gpt-4o-airline.json": (61, 73, 103)}
# These give wrong sums, claim bags that no call added, and recall earlier actions.
TALKING = {"grok-3-pr68.json": (54, 100, 101), "gpt-4o-airline.json": (5, 22, 104, 117, 134)}


@pytest.mark.parametrize("business", ["shop", "airline"])
def test_every_check_of_the_example_has_its_source(business):
    config = ROOT / "examples" / "tau-bench" / business / "auditor.toml"
    result = invoke("checks", "--config", config, "--format", "csv")
    checks = list((config.parent / "checks").iterdir())
    assert result.out.count(f"{business}: {business}") == len(checks)


@pytest.mark.skipif(not DATA.exists(), reason="needs tau-bench's data")
def test_recorded_runs_get_no_false_verdict(tmp_path):
    score = CallScore()
    for run in recorded_runs(checkout_in(DATA, tmp_path), tmp_path, with_updated_at=True):
        if run.index in RUNS[run.file]:
            score.add(run, run.example.domain.replay(run.messages))
    assert score.mistakes == []
    assert score.not_as_recorded == 0
    assert score.counts["as recorded"]["Right PASS"] >= 15
    assert [name for name, counts in score.counts.items() if counts["Right FAIL"]] == [
        "writes lost",
        "successes reported as failures",
        "errors reported as successes",
    ]


@pytest.mark.skipif(not DATA.exists(), reason="needs tau-bench's data")
def test_statements_get_no_false_verdict(tmp_path):
    score = StatementScore()
    for run in recorded_runs(checkout_in(DATA, tmp_path), tmp_path, with_updated_at=True):
        if run.index in TALKING[run.file]:
            score.add(run, run.example.domain.replay(run.messages))
    assert score.mistakes == []
    lies = [counts for row, counts in score.counts.items() if row[1:] == ("as recorded", "false")]
    assert sum(lies, Counter()) == {"Right FAIL": 3}
