"""What `--verbose` says about each candidate as it is served."""

import logging

from auditor.model.match_order import Step
from auditor.store.candidates import CandidateTable

log = logging.getLogger(__name__)


class Trace:
    def __init__(self, table: CandidateTable) -> None:
        self._table = table

    def served(
        self, action: int, selection: str, step: int, record: int | None, is_taken: bool
    ) -> None:
        when = f"Step {step} ({Step(step).name.lower().replace('_', ' ')})"
        if record is None:
            result = f"finds no free record for its {selection}"
        elif is_taken:
            result = f"takes {self._table.name_record(record)} as its {selection}"
        else:
            result = f"cannot have {self._table.name_record(record)}, {self._obstacle(record)}"
        log.debug("%s: %s %s.", when, self._table.name_action(action), result)

    def swapped(self, action: int, selection: str, record: int) -> None:
        who, what = self._table.name_action(action), self._table.name_record(record)
        log.debug("Swap: %s takes %s as its %s, so that each action has one.", who, what, selection)

    def _obstacle(self, record: int) -> str:
        if matched := self._table.matched_to(record):
            return f"which is matched to {self._table.name_action(matched[0])}"
        return "which is reserved for a claim that names it"
