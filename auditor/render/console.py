"""The terminal, and the styled text and tables that are printed to it."""

import sys
from collections.abc import Iterable, Sequence
from datetime import datetime

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from auditor.model.time import iso
from auditor.render.escaping import inert, lines_of

STYLES = {
    **dict.fromkeys(["FAIL", "broken", "contradicted", "missing"], "bold red"),
    **dict.fromkeys(["UNKNOWN", "unknown"], "bold yellow"),
    **dict.fromkeys(["PENDING", "waiting"], "cyan"),
    **dict.fromkeys(["PASS", "held"], "green"),
    "skipped": "dim",
}
_MAX_LENGTH = 600  # characters shown of one text; JSON and the database have all of it


def display(what: RenderableType) -> None:
    """Rich only formats, because it pads lines and exits 1 when the pipe closes."""
    console = Console(highlight=False, markup=False, emoji=False)
    with console.capture() as capture:
        console.print(what)
    sys.stdout.writelines(line.rstrip(" ") + "\n" for line in capture.get().splitlines())


def plain(text: str, style: str = "") -> Text:
    """Other people's text goes through here, so that it cannot act on the terminal."""
    return Text(inert(_shortened(text)), style)


def paragraphs(text: str) -> Text:
    """As `plain`, but with its line breaks. In a table's cell, no line can pose as ours."""
    return Text("\n").join(Text(inert(line)) for line in lines_of(_shortened(text)))


def _shortened(text: str) -> str:
    return text if len(text) <= _MAX_LENGTH else text[:_MAX_LENGTH] + "…"


def new_table(*columns: str, fixed: int) -> Table:
    """The first `fixed` columns are short words, and are never wrapped."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for index, name in enumerate(columns):
        table.add_column(name, no_wrap=index < fixed, overflow="fold")
    return table


def grid(rows: Iterable[Sequence[Text | Table]], fixed: int) -> Table:
    """A table without a header. Its first `fixed` columns are never wrapped, and its last is."""
    table = Table.grid(padding=(0, 2, 0, 0))
    for index in range(fixed + 1):
        table.add_column(no_wrap=index < fixed, overflow="fold")
    for row in rows:
        table.add_row(*row)
    return table


def labelled(lines: Iterable[tuple[str, Text | Table]]) -> None:
    display(grid(((Text(label, "bold"), text) for label, text in lines), fixed=1))


def word(text: str) -> Text:
    return plain(text, STYLES.get(text, ""))


def minute(time: str | datetime) -> str:
    return (time if isinstance(time, str) else iso(time))[:16].replace("T", " ")
