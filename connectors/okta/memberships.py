"""Reads what became of each grant: its duration from Governance, and its end from the log."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import chain

from msgspec.structs import replace

from auditor.connectors.base.batching import chunked, concurrently, try_concurrently
from auditor.connectors.okta.api import LOG_DELAY, MALFORMED_EVENT, PER_FILTER, Api, any_of
from auditor.connectors.okta.governance import expiry_of
from auditor.connectors.okta.replies import AccessRequest, Event
from auditor.connectors.records.idp import NOT_MISSED, Grant, Membership, Removal
from auditor.model.errors import ReadError
from auditor.model.reading import Coverage, Page, ReadContext
from auditor.model.time import NO_END, Period
from auditor.model.values import Unknown

_REMOVED, _USER_DELETED = "group.user_membership.remove", "user.lifecycle.delete.completed"
_GROUP_DELETED = "group.lifecycle.delete"
# A deletion logs no removals. Deactivating a user ends nothing, as their groups stay in place.
_ENDINGS = {
    _REMOVED: "user was removed from the group",
    _USER_DELETED: "user was deleted",
    _GROUP_DELETED: "group was deleted",
}
_BATCH_SIZE = 5000
_MAX_FILTERED_USERS = 2 * PER_FILTER  # With more, reading the whole org's removals is cheaper.
_EARLY = timedelta(minutes=1)  # how early a scheduled removal may be
_OVERDUE = timedelta(hours=1)  # how late a scheduled removal may be


class Memberships:
    def __init__(self, api: Api) -> None:
        self._api = api

    def read(self, request: ReadContext) -> Iterator[Page]:
        wanted = chain(request.wants(Membership, "id"), request.wants(Removal, "grant"))
        for wants in chunked(wanted, _BATCH_SIZE):
            ids = {want.value for want in wants}
            ids -= request.recall(Membership, ids).keys()
            grants = sorted(request.recall(Grant, ids, fresh=False).values(), key=lambda g: g.id)
            yield from self._update(request, grants)
        for wants in chunked(request.wants(Removal, "grant"), _BATCH_SIZE):
            memberships = request.recall(Membership, [want.value for want in wants])
            coverage = [
                Coverage(Removal, want, self._gap(memberships[want.value], want.period))
                for want in wants
                if want.value in memberships
            ]
            yield Page(list(filter(None, map(_removal, memberships.values()))), coverage)

    def _gap(self, membership: Membership, period: Period) -> Unknown | None:
        lost = isinstance(membership.length, Unknown) and membership.followed_until < period.end
        return self._api.expired if lost else None

    def _update(self, request: ReadContext, grants: Sequence[Grant]) -> Iterator[Page]:
        now, retained = request.now, self._api.retained_period(request.now)
        stored = request.recall(Membership, [grant.id for grant in grants], fresh=False)
        found = {grant.id: stored.get(grant.id) or _new_membership(grant) for grant in grants}
        last_read = request.last_read(Membership, stored)
        followed_until = {id: _followed_until(each, last_read) for id, each in found.items()}
        # The log must still go back to where an earlier run left off.
        ongoing = {id: followed_until[id] for id, each in found.items() if not each.ended_by}
        if followed := [g for g in grants if g.id in ongoing and ongoing[g.id] >= retained.start]:
            since = min(max(g.at, ongoing[g.id] - LOG_DELAY) for g in followed)
            period = Period(max(since, retained.start), now).until(now)
            ends, failures = self._endings(followed, period)
            for id, (at, how) in ends.items():
                found[id] = replace(found[id], length=at - found[id].at, ended_by=how)
            for id, reason in failures.items():
                del found[id]
                yield Page(failure=reason)
        unsure = []
        for grant in (grant for grant in grants if grant.id in found):
            if not isinstance(grant.request, str):
                duration = grant.request or NO_END
                found[grant.id] = replace(found[grant.id], duration=duration, expires=None)
            elif _needs_expiry(found[grant.id], now):
                unsure.append(grant)
        answers = try_concurrently(lambda g: self._api.access_request(str(g.request)), unsure)
        for grant, access_request in answers:
            if isinstance(access_request, ReadError):
                del found[grant.id]
                yield Page.failed(access_request)
            elif access_request:
                found[grant.id] = _with_expiry(found[grant.id], grant, access_request, now)
        yield Page([self._with_length(m, followed_until[m.id], retained) for m in found.values()])

    def _with_length(
        self, membership: Membership, followed: datetime, retained: Period
    ) -> Membership:
        """Gives a membership that has not ended its planned length, unless its end may be lost."""
        now, due = retained.end, membership.expires
        if membership.ended_by:
            return membership
        if followed < retained.start:
            return replace(membership, length=self._api.expired, followed_until=followed)
        return replace(membership, length=due - membership.at if due and now < due else None)

    def _endings(
        self, grants: Sequence[Grant], period: Period
    ) -> tuple[dict[str, tuple[datetime, str]], dict[str, str]]:
        """Returns, by grant id, the first ends in `period`, and the reasons for failed reads."""
        # The key is the ids that an event names. An event that names none may affect any grant.
        affected: dict[tuple[str, ...], list[Grant]] = defaultdict(list)
        for grant in grants:
            for targets in ((grant.user, grant.group), (grant.user,), (grant.group,), ()):
                affected[targets].append(grant)
        users = sorted({grant.user for grant in grants})
        filters = {any_of("eventType", _ENDINGS): users}
        if len(users) <= _MAX_FILTERED_USERS:
            kinds = any_of("eventType", [_REMOVED, _USER_DELETED])
            deleted = f'eventType eq "{_GROUP_DELETED}"'
            filters = {
                f"({kinds} and {any_of('target.id', batch)}) or {deleted}": batch
                for batch in chunked(users, PER_FILTER)
            }
        ends: dict[str, tuple[datetime, str]] = {}
        failures: dict[str, str] = {}
        for filter, events in concurrently((f, self._api.events(period, f)) for f in filters):
            if isinstance(events, ReadError):
                for user in filters[filter]:
                    failures |= {grant.id: str(events) for grant in affected[(user,)]}
                continue
            for event in events or ():
                key = tuple(t.id for t in (*event.targets("User"), *event.targets("UserGroup")))
                if not key or not isinstance(event, Event) or event.event_type not in _ENDINGS:
                    failures |= {grant.id: MALFORMED_EVENT for grant in affected.get(key, ())}
                    continue
                end = event.published, _ENDINGS[event.event_type]
                for grant in affected.get(key, ()):
                    if event.published > grant.at:
                        ends[grant.id] = min(end, ends.get(grant.id, end))
        return ends, failures


def _with_expiry(
    membership: Membership, grant: Grant, request: AccessRequest, now: datetime
) -> Membership:
    duration, expires = expiry_of(request, grant.at)
    membership = replace(membership, duration=duration, expires=expires)
    # A membership that continues after its request was revoked has been renewed.
    if not _is_overdue(membership, now) or request.revocation_status == "REVOKED":
        return replace(membership, expiry=NOT_MISSED)
    if request.revocation_status == "FAILED":
        return replace(membership, expiry="missed")
    doubt = f"the membership outlasted the request {request.id}, which is not shown as revoked"
    return replace(membership, expiry=Unknown(doubt))


def _new_membership(grant: Grant) -> Membership:
    unknown = Unknown("Okta does not show the request behind the grant")
    return Membership(id=grant.id, at=grant.at, duration=unknown, followed_until=grant.at)


def _followed_until(membership: Membership, last_read: dict[str, datetime]) -> datetime:
    """Each run that delivers a membership has read the log up to its own time, or says it has not.

    So the record need not change from night to night, which would wake its action.
    """
    is_lost = isinstance(membership.length, Unknown)
    return membership.followed_until if is_lost else last_read.get(membership.id, membership.at)


def _needs_expiry(membership: Membership, now: datetime) -> bool:
    """Reading a duration costs a request, so it is read again only if the access outlasts it."""
    known = membership.expires and not isinstance(membership.duration, Unknown)
    return not known or _is_overdue(membership, now)


def _ended_at(membership: Membership) -> datetime | None:
    length = membership.length
    return membership.at + length if membership.ended_by and isinstance(length, timedelta) else None


def _is_overdue(membership: Membership, now: datetime) -> bool:
    due = membership.expires
    return due is not None and (_ended_at(membership) or now) > due + _OVERDUE


def _removal(membership: Membership) -> Removal | None:
    id, how, at = membership.id, membership.ended_by, _ended_at(membership)
    if not (how and at):
        return None
    untimed = membership.duration if isinstance(membership.duration, Unknown) else False
    scheduled = at >= membership.expires - _EARLY if membership.expires else untimed
    return Removal(id=id, at=at, grant=id, how=how, scheduled=scheduled)
