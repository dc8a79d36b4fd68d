"""The time to which a statement says that something was moved, in the light of its conversation."""

from datetime import UTC, datetime, timedelta

from auditor.statements.times import OTHER_ZONE, SOME_ZONE, SaidTime
from auditor.traces.context import Context
from auditor.traces.steps import MappedCall

_HOUR = timedelta(hours=1)
_LARGEST_OFFSET = timedelta(hours=14)


def time_asked_for(call: MappedCall | None, param: str) -> datetime | None:
    try:
        time = datetime.fromisoformat(call.attempt[param]) if call else None
    except (KeyError, ValueError):
        return None
    return time and time.replace(tzinfo=time.tzinfo or UTC)


def time_meant(said: SaidTime, asked: datetime | None, at: datetime | None) -> datetime | None:
    """The call's time gives the sentence its zone, and whatever else the sentence leaves out."""
    base = asked
    if base is None and at and said.month and said.clock:
        # In December, "January 5" is in the next year.
        base = datetime(at.year + (said.month < at.month - 1), 1, 1, tzinfo=UTC)
    try:
        return base and said.applied_to(base, at)
    except ValueError:
        return None


def may_be_in_another_zone(
    time: datetime, said: SaidTime, asked: datetime | None, context: Context
) -> bool:
    could_be_offset = asked is None or _HOUR <= abs(time - asked) <= _LARGEST_OFFSET
    return could_be_offset and not _is_in_calls_zone(said, asked, context)


def may_be_old_time(time: SaidTime, context: Context) -> bool:
    """A sentence such as "You're booked for 9:00" may give the time that is to be left."""
    wanted = context.times_in("arguments" if context.calls_of_turn else "customer")
    return time.clock in context.times_in("result") - wanted


def _is_in_calls_zone(said: SaidTime, asked: datetime | None, context: Context) -> bool:
    """An agent converts times only if it has been told of a zone. Else it uses the tools' own."""
    zones = {said.zone} if said.zone else context.times_in("customer", "agent", "system", "result")
    if OTHER_ZONE in zones:
        return False
    if "UTC" in zones or (asked and (asked.utcoffset() or f"{asked:%H:%M}" == said.clock)):
        return True
    if asked and SOME_ZONE not in zones and context.has_system_prompt():
        return True
    spoken = context.times_in("customer", "agent")
    return not spoken.isdisjoint(context.times_in("arguments", "result") - {said.clock})
