"""A type's `where`, which chooses its rows among the others of a file, list or table."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from auditor.model.validation import StrictModel
from auditor.rows import has_path, listed, texts_at

# How systems write a flag.
FLAGS = dict.fromkeys(["true", "yes", "y", "1"], True)
FLAGS |= dict.fromkeys(["false", "no", "n", "0"], False)


class Choice(StrictModel):
    values: Annotated[list[str | bool | int], BeforeValidator(listed)] = Field(
        alias="is", min_length=1
    )
    optional: bool = False  # whether a row that has no value there is left out


def _expand_shorthand(raw: Any) -> Any:
    return raw if isinstance(raw, dict) else {"is": raw}


Where = dict[str, Annotated[Choice, BeforeValidator(_expand_shorthand)]]


def _spellings(value: str | bool | int) -> list[str]:
    if isinstance(value, bool):
        return [word for word, flag in FLAGS.items() if flag is value]
    return [str(value).strip().casefold()]


class RowFilter:
    """Values are compared as text, in any case. The value "" stands for an empty one."""

    def __init__(self, where: Where) -> None:
        self._where = where
        self._accepted = {
            path: {word for value in choice.values for word in _spellings(value)}
            for path, choice in where.items()
        }
        self._needing_a_value = [path for path in where if "" not in self._accepted[path]]

    def chooses(self, row: Any) -> bool:
        """Raises `ValueError` for a row that does not say, as it may be the one that is sought."""
        if self.rules_out(row):
            return False
        empty = [path for path in self._needing_a_value if not _words(row, path)]
        if empty and not any(self._where[path].optional for path in empty):
            raise ValueError(
                f"it has no {empty[0]}, so where cannot tell whether it counts; to leave such rows"
                f" out, give {empty[0]} as {{ is = ..., optional = true }}"
            )
        return not empty

    def decision(self, row: Any) -> bool | None:
        """Whether the row is chosen, or None if that depends on values that it leaves empty."""
        if self.rules_out(row):
            return False
        return all(_words(row, path) for path in self._accepted) or None

    def rules_out(self, row: Any, ignoring: Callable[[str], bool] = lambda path: False) -> bool:
        """Whether the row has some value that is not accepted."""
        for path, accepted in self._accepted.items():
            if not ignoring(path) and (words := _words(row, path)) and accepted.isdisjoint(words):
                return True
        return False

    def missing_paths(self, row: Any) -> list[str]:
        """The paths that must have a value, and that the row lacks altogether."""
        return [path for path in self._needing_a_value if not has_path(row, path)]


def _words(row: Any, path: str) -> list[str]:
    return [text.casefold() for text in texts_at(row, [path])]
