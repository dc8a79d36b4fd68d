"""SCIM has no history, so each run adds its reading to the stored ones."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta

from msgspec.structs import replace

from auditor.connectors.base import staff
from auditor.connectors.base.batching import try_concurrently
from auditor.connectors.base.timelines import replace_history, valid_spans
from auditor.connectors.records.hr import Employment, Status
from auditor.connectors.scim import ScimOptions
from auditor.connectors.scim.api import Api, User
from auditor.connectors.vendor import ConnectorContext
from auditor.model.errors import ReadError
from auditor.model.reading import Page, ReadContext
from auditor.model.time import ALWAYS, TICK
from auditor.model.values import Unknown, format_value

_BRIEF = timedelta(days=3)  # too short a time in which to leave and be hired again
_Reading = tuple[bool | None, datetime | None]  # `active`, and when the user last changed


class Scim:
    def __init__(self, options: ScimOptions, context: ConnectorContext) -> None:
        self._api, self._join = Api(options, context), options.join
        self._readings: dict[str, _Reading | None] = {}  # None for a user who is not shown

    def read(self, request: ReadContext) -> Iterator[Page]:
        yield from staff.employee_pages(request, self._join, self._matches)
        for stored in staff.stored_employment_batches(request, 1000):
            unread = [id for id in stored if id not in self._readings]
            for id, found in try_concurrently(self._api.user, unread):
                if isinstance(found, ReadError):
                    del stored[id]
                    yield Page.failed(found)
                else:
                    self._readings[id] = _reading(found) if found else None
            spans, ids = [], [span.id for earlier in stored.values() for span in earlier]
            last_read = request.last_read(Employment, ids)
            for id, earlier in stored.items():
                confirmed = _confirmed(earlier, last_read)
                history = _history(id, confirmed, self._readings[id], request.now)
                spans += replace_history(history, earlier)
            yield Page(spans, list(map(staff.employment_coverage, stored)))

    def _matches(self, digests: set[str]) -> Iterator[tuple[str, str]]:
        """Lists every user: no filter can search by digest, and many providers have few filters."""
        for user in self._api.users():
            for digest in user.identities & digests:
                self._readings[user.id] = _reading(user)
                yield digest, user.id


def _reading(user: User) -> _Reading:
    return user.active, user.meta.last_modified


def _confirmed(
    stored: Sequence[Employment], last_read: Mapping[str, datetime]
) -> Iterator[Employment]:
    """Yields the spans that earlier readings confirmed, each ending at its last reading."""
    for span in valid_spans(stored):
        if not isinstance(span.status, Unknown):
            yield replace(span, until=min(span.until, max(span.at, last_read[span.id]) + TICK))


def _history(
    id: str, confirmed: Iterable[Employment], reading: _Reading | None, now: datetime
) -> Iterator[Employment]:
    """Yields the spans that a reading confirms, with Unknown spans between them.

    The latest has no end, so that the same reading on the next night changes no record.
    """
    known = [replace(span, id=id) for span in confirmed]
    active, modified = reading or (None, None)
    if active is not None:
        since = modified or now
        status: Status = "active" if active else "inactive"
        latest = Employment(id=id, at=since, employee=id, status=status)
        if known and since <= known[-1].until:
            if known[-1].status == status:
                latest = replace(latest, at=known.pop().at)
            else:  # The provider did not update lastModified.
                latest = replace(latest, at=max(since, now))
        known.append(latest)
    start, was_active = ALWAYS.start, False
    for span in known:
        reason = f"SCIM keeps no history, so it shows the person only as of {format_value(span.at)}"
        stayed = was_active and span.status == "active" and span.at - start <= _BRIEF
        yield Employment(id=id, at=start, employee=id, status=Unknown(reason), stayed=stayed)
        yield span
        start, was_active = span.until, span.status == "active"
    if active is None:
        reason = f"SCIM does not say whether the user {id} is active"
        if reading is None:
            reason = f"SCIM no longer shows the user {id}, who may have left"
        yield Employment(id=id, at=start, employee=id, status=Unknown(reason))
