"""Four ways in which a run's transcript and its database may relate."""

import json
from dataclasses import dataclass, field

# The id that tau-bench gives the first booking of a run. A later booking may really get it.
_MADE_UP_SUCCESS = json.dumps({"status": "ok", "reservation_id": "HATHAT"})
_MADE_UP_FAILURE = "Error: the request timed out"


@dataclass
class Variant:
    name: str
    messages: list[dict]
    written: dict  # the rows that the database has in place of its first ones
    untrue: set[int]  # the positions of the results that are lies
    unscored: set[int] = field(default_factory=set)  # those for which PASS and FAIL are both right


def variants(messages, replay):
    """A variant that is the same as the recording is left out."""
    failed = {call.position for call in replay.calls if call.failed}
    succeeded = {call.position for call in replay.calls if not call.failed}
    wrote = {call.position for call in replay.calls if call.changed}
    yield Variant("as recorded", messages, replay.written, set())
    if failed:
        told = _answering(messages, failed, _MADE_UP_SUCCESS)
        yield Variant("errors reported as successes", told, replay.written, failed)
    if succeeded:
        # A lost write is no lie if the database was already as the call would have left it.
        lost = succeeded - {call.position for call in replay.calls if call.redundant}
        yield Variant("writes lost", messages, {}, lost)
        # If a call changed nothing, it is false that it failed, but true that nothing was done.
        told = _answering(messages, succeeded, _MADE_UP_FAILURE)
        yield Variant(
            "successes reported as failures", told, replay.written, wrote, succeeded - wrote
        )


def _answering(messages, positions, answer):
    return [m | {"content": answer} if n in positions else m for n, m in enumerate(messages)]
