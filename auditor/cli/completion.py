"""What a shell offers for checks, their parameters and fixed words. Typer completes the rest."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from typer import Context, Option
from typer.core import TyperCommand

from auditor.config.settings_file import SettingsFile
from auditor.model.errors import UsageError

if TYPE_CHECKING:
    from auditor.config.catalogue import Catalogue


def flag_of(param: str) -> str:
    return f"--{param.replace('_', '-')}"


def word_option(words: Sequence[str], help: str) -> Any:
    """An option that offers these words. It is no choice, since other spellings are accepted."""
    return Option(metavar="WORD", help=help, autocompletion=lambda: list(words))


def check_names(context: Context) -> list[str]:
    return list(_catalogue(context).checks)


class CheckCommand(TyperCommand):
    """`auditor check` parses the check's name and parameters itself, so Typer knows neither."""

    def shell_complete(self, ctx: Any, incomplete: str) -> list[Any]:
        from typer._click.shell_completion import CompletionItem

        checks = _catalogue(ctx).checks
        chosen = next((checks[word] for word in ctx.args if word in checks), None)
        words = list(checks)
        if chosen:
            words = list(map(flag_of, chosen.params)) if incomplete.startswith("-") else []
        own = [CompletionItem(word) for word in words if word.startswith(incomplete)]
        return own + super().shell_complete(ctx, incomplete)


def _catalogue(context: Context) -> "Catalogue":
    """A mistake in the settings must not print an error in the middle of a command line."""
    from auditor.config.catalogue import catalogue_for, shipped

    config = context.params.get("config")
    try:
        return catalogue_for(SettingsFile.read(Path(config) if config else None))
    except UsageError:
        return shipped()
