import sys
from argparse import ArgumentParser
from pathlib import Path

from benchmarks.statements.labelled import read_set
from benchmarks.statements.scores import Scores
from benchmarks.statements.worlds import said_findings

parser = ArgumentParser(description="Audit labelled conversations, and score the findings.")
parser.add_argument("file", type=Path, help="a set, as docs/performance.md describes")
parser.add_argument("--validate", action="store_true", help="only check the set's format")
parser.add_argument("--misses", action="store_true", help="list what was judged wrongly")
args = parser.parse_args()

conversations, problems = read_set(args.file)
if problems:
    sys.exit("\n".join(problems))
if args.validate:
    print(f"The {len(conversations)} conversations are valid.")
    sys.exit()
scores = Scores()
for conversation in conversations:
    scores.add(conversation, said_findings(conversation))
print("\n".join([*(scores.misses if args.misses else ()), *scores.table()]))
