from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.tau_bench.calls import CallScore
from benchmarks.tau_bench.recordings import checkout_in, recorded_runs
from benchmarks.tau_bench.statements import StatementScore

parser = ArgumentParser(description="Audit tau-bench's recorded runs. This runs its tools' code.")
parser.add_argument("folder", type=Path, help="a checkout, or the folder of taubench.tar.xz")
parser.add_argument("--no-updated-at", action="store_true", help="leave that column unmapped")
args = parser.parse_args()
if not any((args.folder / name).exists() for name in ("tau_bench", "taubench.tar.xz")):
    parser.error(f"{args.folder} has neither tau_bench nor taubench.tar.xz")

with TemporaryDirectory() as folder:
    scratch, scores = Path(folder), (CallScore(), StatementScore())
    for run in recorded_runs(checkout_in(args.folder, scratch), scratch, not args.no_updated_at):
        replay = run.example.domain.replay(run.messages)
        for score in scores:
            score.add(run, replay)
print("\n\n".join("\n".join(score.lines()) for score in scores))
