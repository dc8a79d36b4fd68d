"""The accuracy benchmark. It prints Markdown tables, and exits 1 after any mistake."""

import sys
from argparse import ArgumentParser
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from tests.accuracy.faults import faults
from tests.accuracy.kills import kills, retention_kills, server_kills
from tests.accuracy.month import LINES, month
from tests.accuracy.mutations import mutations
from tests.accuracy.removal_kills import removal_kills
from tests.accuracy.score import Score

_FALSE = {"false PASS": "False PASS", "false FAIL": "False FAIL"}
# For each part: the function to run, the first column's heading, and each count's heading.
PARTS = {
    "month": (
        month,
        "Line",
        {"actions": "Actions", "verdicts": "Verdicts", **_FALSE, "UNKNOWN": "UNKNOWN"}
        | {"skipped": "Left asleep", "differs": "Differ from `--full`"},
    ),
    "faults": (
        faults,
        "Fault",
        {"runs": "Faulty runs", "right": "True", "undecided": "UNKNOWN", "stale": "Last, stale"}
        | {"unswept": "Not swept", **_FALSE, "not converged": "Not converged"},
    ),
    "kills": (
        kills,
        "Harm",
        {"runs": "Times", "lost": "Lost", "differs": "Rerun differs", "unsound": "Unsound"},
    ),
    "mutations": (
        mutations,
        "Check",
        {"rules": "Rules", "by a story": "Caught by a story"}
        | {"by a scenario": "Only by a scenario", "survived": "Not caught"},
    ),
}
_SHOWN = 20  # mistakes, for each job


def _cell(score, key):
    number = score.counts[key]
    if key == "UNKNOWN":
        return f"{number:,} ({number / score.counts['verdicts']:.2%})"
    return f"{number:,}"


def table(part, results):
    _, subject, columns = PARTS[part]
    rows, total = defaultdict(Score), Score()
    for scores in results:
        for label, score in scores.items():
            for summed in (rows[label], total):
                summed.counts.update(score.counts)
                summed.mistakes += score.mistakes
    lines = [[subject, *columns.values(), "All mistakes"], ["---", *["--:"] * (len(columns) + 1)]]
    for label, score in (*rows.items(), ("**All**", total)):
        lines.append([label, *(_cell(score, key) for key in columns), f"{len(score.mistakes):,}"])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def main(argv=None):
    parser = ArgumentParser(prog="python -m tests.accuracy", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--seed", type=int, default=1, metavar="N")
    parser.add_argument("--line", action="append", choices=LINES, help="only this line of work")
    options, mistaken = parser.parse_args(argv), False
    for part in set(options.parts) - PARTS.keys():
        parser.error(f"there is no part {part!r}; choose from {', '.join(PARTS)}")
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for part in options.parts or PARTS:
            lines, results = options.line or LINES, []
            jobs = {line: pool.submit(PARTS[part][0], line, options.seed) for line in lines}
            if part == "kills":
                jobs["server"] = pool.submit(server_kills, options.seed)
                jobs["retention"] = pool.submit(retention_kills, options.seed)
                jobs["removals"] = pool.submit(removal_kills, options.seed)
            for name, job in jobs.items():
                results.append(job.result())
                mistakes = [each for score in results[-1].values() for each in score.mistakes]
                mistaken |= bool(mistakes)
                print(f"{part}, {name}: {len(mistakes):,} mistakes", file=sys.stderr)
                for mistake in mistakes[:_SHOWN]:
                    print(" ", *mistake, sep=" | ", file=sys.stderr)
            print(f"## {part.title()}, seed {options.seed}\n\n{table(part, results)}\n", flush=True)
    return int(mistaken)


if __name__ == "__main__":
    sys.exit(main())
