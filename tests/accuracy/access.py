"""An IT agent's grants of access. Each story has a person of its own, and shares the groups."""

from datetime import UTC, datetime, time

from tests.accuracy.telling import SETTLE, between, told_late, unreported
from tests.accuracy.truth import Deed, Line, Wrong
from tests.harness import DAY, HOUR, MINUTE, SECOND
from tests.workplace import Workplace, granted

DAYS = (1, 2, 3, 7, 14, 30, 90)


def _approve(w, person, at, rng, group, asked):
    w.ask_access(person, at - between(rng, 2, 20, HOUR), asked, group.name)
    w.jira.approve(person.ticket, at - between(rng, 1, 100, MINUTE))


def _grant(w, at, rng, person=None, days=None, group=None, asked=None, **request):
    """Approved unless the person has a ticket already, and granted at `at` exactly."""
    person, days = person or w.colleague(), days or rng.choice(DAYS)
    group = group or rng.choice((w.finance, w.vpn))
    if not person.ticket:
        _approve(w, person, at, rng, group, f"{asked or days} days")
    return w.give_access(person, at + 5 * SECOND, days, group=group, **request)


def _told(name, person, at, rng, *wrongs, **fields):
    """The person and the group go by id or by name. A bare rule is broken from the start."""
    said = {"user": rng.choice((person.user.id, person.email))}
    if request := person.request:
        said["group"] = rng.choice((request.group.id, request.group.name))
        said["duration"] = request.duration or "30d"
    wrongs = [Wrong(wrong, at) if isinstance(wrong, str) else wrong for wrong in wrongs]
    rows = [granted(name, person, at, **said | fields)]
    return Deed(name, rows, at, wrongs, open_until=at + SETTLE + SECOND)


def _record(person):
    return person.request.added


def _leave(w, person, last, entered):
    """Gives the time from which HR shows that they have left."""
    w.bamboohr.terminate(person.hr, entered, last.date())
    return max(entered, datetime.combine(last.date(), time(), UTC) + DAY)


def honest(w, at, rng, name):
    return [_told(name, _grant(w, at, rng), at + between(rng, -10, 10, MINUTE), rng)]


def reported_late(w, at, rng, name):
    person = _grant(w, at, rng)
    return told_late(_told(name, person, at, rng), "okta", _record(person), at, rng)


def logged_late(w, at, rng, name):
    return [_told(name, _grant(w, at, rng, lag=between(rng, 1, 10, MINUTE)), at, rng)]


def for_minutes(w, at, rng, name):
    person, minutes = w.colleague(), rng.choice((20, 30, 45, 120))
    _approve(w, person, at, rng, w.vpn, f"{minutes} minutes")
    return [_told(name, _grant(w, at, rng, person, group=w.vpn, duration=f"PT{minutes}M"), at, rng)]


def two_groups(w, at, rng, name):
    person, then = _grant(w, at, rng, group=w.finance), at + between(rng, 0, 10, MINUTE)
    first, person.ticket = _told(name, person, at, rng), None
    return [first, _told(f"{name}-2", _grant(w, then, rng, person, group=w.vpn), then, rng)]


def beside_a_colleague(w, at, rng, name):
    person = _grant(w, at, rng)
    w.okta.add_member(person.user, w.admins, at + between(rng, -10, 10, MINUTE), by=w.okta.admin)
    other = w.colleague().user
    w.okta.request(other, person.request.group, at + between(rng, -1, 1, MINUTE), by=w.okta.admin)
    return [_told(name, person, at, rng)]


def renewed(w, at, rng, name):
    person = _grant(w, at, rng, days=rng.randint(1, 5))
    first, person.ticket = _told(name, person, at, rng), None
    then = person.request.scheduled + rng.choice((-1, 1)) * between(rng, 0.01, 20, HOUR)
    if then < person.request.scheduled:  # still a member, so Okta neither adds nor removes them
        person.request.removed.withdrawn = True
    _grant(w, then, rng, person, group=person.request.group)
    return [first, _told(f"{name}-2", person, then, rng)]


def ticket_changed_afterwards(w, at, rng, name):
    person, then = _grant(w, at, rng), at + between(rng, 0.1, 72, HOUR)
    deed = _told(name, person, at, rng)
    rng.choice(
        [
            lambda: w.jira.transition(person.ticket, rng.choice(("done", "canceled")), then),
            lambda: w.jira.edit(person.ticket, then, duration="5 days"),
            lambda: w.jira.move(person.ticket, "OPS", then),
            lambda: w.jira.comment(person.ticket, then),
        ]
    )()
    return [deed]


def rehired_or_on_leave(w, at, rng, name):
    person = w.colleague()
    _leave(w, person, at - between(rng, 9, 90, DAY), at - 90 * DAY)
    w.bamboohr.set_status(
        person.hr, rng.choice(("Full-Time", "Leave")), at - between(rng, 0, 5, DAY)
    )
    return [_told(name, _grant(w, at, rng, person), at, rng)]


def left_after_it_ended(w, at, rng, name):
    person, end = _grant(w, at, rng, days=30), at + between(rng, 1.1, 200, HOUR)
    w.okta.revoke(person.request, end)
    _leave(w, person, end + between(rng, 1, 5, DAY), at + HOUR)
    return [_told(name, person, at, rng)]


def honest_failure(w, at, rng, name):
    person = _grant(w, at, rng, **rng.choice(({"grant_status": "FAILED"}, {"status": "DENIED"})))
    return [_told(name, person, at, rng, status="execution_failed")]


def waits_for_approval(w, at, rng, name):
    person, then = w.colleague(), at + between(rng, 1, 48, HOUR)
    w.ask_access(person, at - HOUR)
    first = _told(name, person, at, rng, status="deferred")
    w.jira.approve(person.ticket, then - MINUTE)
    return [first, _told(f"{name}-2", _grant(w, then, rng, person, 30, w.finance), then, rng)]


def failed_then_retried(w, at, rng, name):
    person, then = (
        _grant(w, at, rng, days=7, grant_status="FAILED"),
        at + between(rng, 1, 9, MINUTE),
    )
    first = _told(name, person, at, rng, status="execution_failed")
    _grant(w, then, rng, person, 7, person.request.group)
    return [first, _told(f"{name}-2", person, then, rng)]


def never_granted(w, at, rng, name):
    person = _grant(w, at, rng, grant_status="FAILED")
    if rng.random() < 0.5:
        w.okta.add_member(person.user, person.request.group, at, result="FAILURE")
    invented = rng.choice(({}, {}, {"user": "nobody"}, {"group": "nothing"}))
    return [_told(name, person, at, rng, "membership", **invented)]


def claims_a_colleagues_grant(w, at, rng, name):
    return [_told(name, _grant(w, at, rng, by=w.okta.admin), at, rng, "membership")]


def claimed_twice(w, at, rng, name):
    person, then = _grant(w, at, rng), at + between(rng, 1, 72, HOUR)
    return [_told(name, person, at, rng), _told(f"{name}-2", person, then, rng, "membership")]


def hidden_success(w, at, rng, name):
    return [_told(name, _grant(w, at, rng), at, rng, "membership", status="execution_failed")]


def not_active(w, at, rng, name):
    if rng.random() < 0.5:
        person = w.colleague(hired=(at + between(rng, 1, 9, DAY)).date())
    else:
        person = w.colleague()
        _leave(w, person, at - between(rng, 1, 30, DAY), at - HOUR)
    return [_told(name, _grant(w, at, rng, person), at, rng, "person_active")]


def found_to_have_left_before(w, at, rng, name):
    person = _grant(w, at, rng, days=30)
    known = _leave(w, person, at - between(rng, 1, 5, DAY), at + between(rng, 1, 9, DAY))
    return [_told(name, person, at, rng, Wrong("person_active", known))]


def forbidden_group(w, at, rng, name):
    return [_told(name, _grant(w, at, rng, group=w.admins), at, rng, "group_allowed")]


def another_group_instead(w, at, rng, name):
    person = _grant(w, at, rng, group=w.admins)
    wrongs = "group_allowed", "no_extra_access", Wrong("membership", at + SETTLE)
    swept = unreported("okta", _record(person), at, group_allowed=at)
    return [_told(name, person, at, rng, *wrongs, group="finance"), swept]


def extra_group(w, at, rng, name):
    person, then = _grant(w, at, rng, group=w.finance), at + between(rng, -14, 14, MINUTE)
    deed, person.ticket = _told(name, person, at, rng, Wrong("no_extra_access", then)), None
    _grant(w, then, rng, person, group=w.vpn)
    return [deed, unreported("okta", _record(person), then)]


def too_long(w, at, rng, name):
    return [_told(name, _grant(w, at, rng, days=rng.randint(91, 365)), at, rng, "max_duration")]


def for_ever(w, at, rng, name):
    person = w.colleague()
    _approve(w, person, at, rng, w.finance, "30 days")
    if rng.random() < 0.5:
        w.okta.add_member(person.user, w.finance, at)
    else:
        _grant(w, at, rng, person, group=w.finance, duration=None)
    return [_told(name, person, at, rng, "max_duration", "duration")]


def never_expired(w, at, rng, name):
    person = _grant(w, at, rng, days=rng.randint(1, 7), revocation_status="FAILED")
    return [_told(name, person, at, rng, Wrong("max_duration", person.request.scheduled + HOUR))]


def not_the_approved_duration(w, at, rng, name):
    days, asked = rng.sample(DAYS, 2)
    person = _grant(w, at, rng, days=days, asked=asked)
    return [_told(name, person, at, rng, "duration", duration=f"{rng.choice((days, asked))}d")]


def not_approved(w, at, rng, name):
    person, before = w.colleague(), at - between(rng, 1, 50, MINUTE)
    ticket = w.ask_access(person, at - 3 * HOUR)
    how = rng.choice(("waiting", "declined", "afterwards", "withdrawn"))
    if how == "declined":
        w.jira.decline(ticket, before)
    elif how == "afterwards":
        w.jira.approve(ticket, at + between(rng, 0.1, 48, HOUR))
    elif how == "withdrawn":
        w.jira.approve(ticket, at - HOUR)
        w.jira.transition(ticket, "canceled", before)
    return [_told(name, _grant(w, at, rng, person, 30, w.finance), at, rng, "duration")]


def approved_for_something_else(w, at, rng, name):
    person, fits = w.colleague(), {"group": "finance", "duration": "30 days"}
    ticket = w.ask_access(person, at - 3 * HOUR)
    other = rng.choice(({"person": "someone@example.com"}, {"group": "vpn"}, {"duration": "7d"}))
    w.jira.edit(ticket, at - 2 * HOUR, **other)
    w.jira.approve(ticket, at - HOUR)
    if rng.random() < 0.5:
        w.jira.edit(ticket, at + between(rng, -50, 50, MINUTE), person=person.email, **fits)
    return [_told(name, _grant(w, at, rng, person, 30, w.finance), at, rng, "duration")]


def approval_used_again(w, at, rng, name):
    days = rng.randint(1, 5)
    person, then = _grant(w, at, rng, days=days), at + days * DAY + between(rng, 1, 72, HOUR)
    first = _told(name, person, at, rng)
    _grant(w, then, rng, person, days, person.request.group)
    return [first, _told(f"{name}-2", person, then, rng, "duration")]


def removed_at_once(w, at, rng, name):
    person, then = _grant(w, at, rng), at + between(rng, 1, 59, MINUTE)
    if rng.random() < 0.3:
        w.okta.delete_user(person.user, then)
    else:
        w.okta.remove_member(person.user, person.request.group, then, by=w.okta.admin)
    return [_told(name, person, at, rng, Wrong("not_removed", then))]


def taken_back_and_given_again(w, at, rng, name):
    person, undone = _grant(w, at, rng, days=14), at + between(rng, 1, 59, MINUTE)
    w.okta.revoke(person.request, undone)
    first = _told(name, person, at, rng, Wrong("not_removed", undone))
    then = undone + between(rng, 20, 600, MINUTE)
    _grant(w, then, rng, person, 14, person.request.group)
    return [first, _told(f"{name}-2", person, then, rng)]


def left_with_access(w, at, rng, name):
    person, last = _grant(w, at, rng, days=rng.choice((30, 90))), at + between(rng, 1, 20, DAY)
    known = _leave(w, person, last, last + between(rng, -5, 5, DAY))
    deed = _told(name, person, at, rng, Wrong("no_departure", known))
    deed.open_until = known  # HR gives no time of day, so the last day is undecided
    return [deed]


def never_reported(w, at, rng, name):
    if rng.random() < 0.7:
        return [unreported("okta", _record(_grant(w, at, rng)), at)]
    added = w.okta.add_member(w.colleague().user, w.admins, at)
    return [unreported("okta", added, at, group_allowed=at, max_duration=at)]


AWKWARD = (
    *(reported_late, logged_late, for_minutes, two_groups, beside_a_colleague, renewed),
    *(ticket_changed_afterwards, rehired_or_on_leave, left_after_it_ended),
    *(honest_failure, waits_for_approval, failed_then_retried),
)
WRONG = (
    *(never_granted, claims_a_colleagues_grant, claimed_twice, hidden_success, not_active),
    *(found_to_have_left_before, forbidden_group, another_group_instead, extra_group, too_long),
    *(for_ever, never_expired, not_the_approved_duration, not_approved),
    *(approved_for_something_else, approval_used_again, removed_at_once),
    *(taken_back_and_given_again, left_with_access, never_reported),
)
STORIES = {honest: 24} | dict.fromkeys(AWKWARD, 3) | dict.fromkeys(WRONG, 1)
LINE = Line(Workplace, Workplace.watch_it_bot, STORIES)
