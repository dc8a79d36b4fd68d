from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.tau_bench.calls import CallScore
from benchmarks.tau_bench.recordings import checkout_in, recorded_runs

parser = ArgumentParser(description="Audit tau-bench's recorded runs. This runs its tools' code.")
parser.add_argument("folder", type=Path, help="a checkout, or the folder of taubench.tar.xz")
parser.add_argument("--no-updated-at", action="store_true", help="leave that column unmapped")
args = parser.parse_args()
if not any((args.folder / name).exists() for name in ("tau_bench", "taubench.tar.xz")):
    parser.error(f"{args.folder} has neither tau_bench nor taubench.tar.xz")

with TemporaryDirectory() as folder:
    scratch, calls = Path(folder), CallScore()
    for run in recorded_runs(checkout_in(args.folder, scratch), scratch, not args.no_updated_at):
        calls.add(run, run.example.domain.replay(run.messages))
print("\n".join(calls.lines()))
