"""A type's `where`, which chooses its rows among the others of a file, list or table."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from auditor.rows import has_path, listed, texts_at

Where = dict[str, Annotated[list[str | bool | int], BeforeValidator(listed), Field(min_length=1)]]

# How systems write a flag.
FLAGS = dict.fromkeys(["true", "yes", "y", "1"], True)
FLAGS |= dict.fromkeys(["false", "no", "n", "0"], False)


def _spellings(value: str | bool | int) -> list[str]:
    if isinstance(value, bool):
        return [word for word, flag in FLAGS.items() if flag is value]
    return [str(value).strip().casefold()]


class RowFilter:
    """Values are compared as text, in any case. The value "" stands for an empty one."""

    def __init__(self, where: Where) -> None:
        self._accepted = {
            path: {word for value in values for word in _spellings(value)}
            for path, values in where.items()
        }

    def chooses(self, row: Any) -> bool:
        """Raises `ValueError` if the row lacks a path, or a mistyped one would hide every row."""
        if self.rules_out(row):
            return False
        for path in self.missing_paths(row):
            raise ValueError(f"where: it has no {path}")
        return True

    def decision(self, row: Any) -> bool | None:
        """Whether the row is chosen, or None if that depends on paths that it lacks."""
        if self.rules_out(row):
            return False
        return all(has_path(row, path) for path in self._accepted) or None

    def rules_out(self, row: Any, ignoring: Callable[[str], bool] = lambda path: False) -> bool:
        """Whether the row has some value that is not accepted."""
        for path, accepted in self._accepted.items():
            if not ignoring(path) and has_path(row, path):
                words = [text.casefold() for text in texts_at(row, [path])]
                if accepted.isdisjoint(words or [""]):
                    return True
        return False

    def missing_paths(self, row: Any) -> list[str]:
        """The paths that must have a value, and that the row lacks altogether."""
        required = (path for path, accepted in self._accepted.items() if "" not in accepted)
        return [path for path in required if not has_path(row, path)]
