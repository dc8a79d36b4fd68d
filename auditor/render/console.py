"""Standard output, for tables."""

import sys

from rich.console import Console, RenderableType


class Terminal:
    def __init__(self) -> None:
        self._console = Console(highlight=False, markup=False, emoji=False)
        self.width = self._console.width

    def print(self, what: RenderableType = "") -> None:
        """Written by us, as rich pads lines with spaces and exits 1 when the pipe closes."""
        with self._console.capture() as capture:
            self._console.print(what)
        sys.stdout.writelines(line.rstrip(" ") + "\n" for line in capture.get().splitlines())
