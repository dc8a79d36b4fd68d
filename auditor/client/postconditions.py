"""`check_holds`: a check as a postcondition. It is the one part that needs the full product."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from .errors import UsageError


@dataclass(frozen=True)
class CheckHolds:
    check: str | None = None  # by default, the action's own
    params: Mapping[str, object] | None = None
    config: str | Path | None = None
    wait: float = 0  # seconds to keep reading while the verdict is PENDING

    def __post_init__(self) -> None:
        _load_auditor()  # If it is missing, the caller must learn that before any work is done.

    def failure(self, row: Mapping[str, object], agent: str | None, began: datetime) -> str | None:
        """Describe the broken rule, or return None if the action passes."""
        config = Path(self.config) if self.config else None
        return _load_auditor()(self.check, row, self.params or {}, agent, began, config, self.wait)


def _load_auditor() -> Callable[..., str | None]:
    try:
        from auditor.run.postcondition import broken_rule
    except ModuleNotFoundError as error:
        raise UsageError(
            "check_holds() reads the systems of record, so it needs the full auditor in the agent's"
            " environment; install that, or leave the check to `auditor run`"
        ) from error
    return broken_rule


check_holds = CheckHolds
