"""What `auditor doctor` found."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby
from operator import itemgetter

from rich.padding import Padding
from rich.table import Table

from auditor.model.values import counted
from auditor.render.console import STYLES, display, plain
from auditor.render.json_csv import to_json
from auditor.render.listings import print_sections

_STYLES = {
    "unsafe": STYLES["FAIL"],
    "problem": STYLES["FAIL"],
    "warning": STYLES["UNKNOWN"],
    "cannot tell": STYLES["PENDING"],
    "ok": STYLES["PASS"],
}


def print_diagnoses(rows: Sequence[Mapping[str, str]], format: str) -> None:
    found = Counter(row["result"] for row in rows)
    counts = {result: found[result] for result in _STYLES}
    if format == "json":
        print(to_json({"doctor": rows, "summary": counts}))
        return
    if format == "csv":
        print_sections({"doctor": rows}, format)
        return
    for part, lines in groupby(rows, itemgetter("part")):
        grid = Table.grid(padding=(0, 2, 0, 0))
        grid.add_column(width=max(map(len, _STYLES)), no_wrap=True)
        grid.add_column(overflow="fold")
        for row in lines:
            result = plain(row["result"], _STYLES[row["result"]])
            grid.add_row(result, plain(f"{row['what']}: {row['message']}"))
        display(plain(part, "bold"))
        display(Padding.indent(grid, 2))
    print("\n" + ", ".join(_tally(count, result) for result, count in counts.items() if count))


def _tally(count: int, result: str) -> str:
    return counted(count, result) if result in ("problem", "warning") else f"{count} {result}"
