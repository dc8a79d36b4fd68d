"""Freeing a note or a message for an action that has none, by moving other actions to theirs.

Serving candidates in order can leave an action with nothing although every action left a record:
an earlier one took the text message that it needed, and had a reply of its own as well. This is the
augmenting path of bipartite matching.
"""

from typing import NamedTuple

from auditor.matching.trace import Trace
from auditor.store.candidates import CandidateTable


class _Move(NamedTuple):
    action: int
    old_selection: str
    new_selection: str
    record: int


def swap_to_serve(table: CandidateTable, action: int, selection: str, trace: Trace | None) -> None:
    """Search swappable candidates breadth first for a free record, and make the moves to it."""
    # Each selection comes with the moves that become possible once it has given its record up.
    queue: list[tuple[int, str, list[_Move]]] = [(action, selection, [])]
    seen: set[int] = set()
    for mover, old_selection, later_moves in queue:
        for new_selection, record, availability in table.swappable(mover, old_selection):
            if record in seen:
                continue
            seen.add(record)
            moves = [_Move(mover, old_selection, new_selection, record), *later_moves]
            if table.is_available(record, availability):
                _make(table, moves, trace)
                return
            if rival := table.swappable_match(record):
                queue.append((rival[0], rival[1], moves))


def _make(table: CandidateTable, moves: list[_Move], trace: Trace | None) -> None:
    for action, old, new, record in moves:
        table.move(action, old, new, record)
        if trace:
            trace.swapped(action, new, record)
