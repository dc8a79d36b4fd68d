"""Without the export, a watched ticket's history is read again only if it has been updated."""

import pytest

from tests.connectors.twins import Twins
from tests.fakes.server import Reply
from tests.harness import DAY, HOUR, MINUTE, NIGHT, T0
from tests.support import cancelled, solved

COUNT = 40
REOPENED = ("FAIL", "confirmed", "not_reopened")


@pytest.fixture
def twins(s):
    s.zendesk.admin, twins = False, Twins(s)
    s.tickets = [s.zendesk.ticket(T0 - DAY, f"c{n}@example.com") for n in range(COUNT)]
    for ticket in s.tickets:
        s.zendesk.solve(ticket, T0)
    assert twins.night(0, [solved(f"t{n}", ticket) for n, ticket in enumerate(s.tickets)]) == {}
    return twins


def test_each_change_to_a_ticket_is_seen(s, twins):
    assert twins.night(0.5) == {}
    assert twins.requests["zendesk"] == twins.plain_requests["zendesk"] - COUNT
    s.zendesk.reopen(s.tickets[1], NIGHT + DAY - MINUTE / 2)
    s.zendesk.reopen(s.tickets[2], NIGHT + 13 * HOUR)
    s.zendesk.solve(s.tickets[2], NIGHT + 14 * HOUR)
    s.zendesk.delete(s.tickets[3], NIGHT + 13 * HOUR)
    s.zendesk.restricted.add(s.tickets[4].id)
    for night in (1, 2, 3):
        assert twins.night(night) == {"t1": REOPENED, "t2": REOPENED}
        assert twins.stale == 2
        assert twins.share("zendesk") == 1 if night == 3 else twins.share("zendesk") < 0.3
    s.prove()


def test_a_night_that_failed_loses_no_update(s, twins):
    s.zendesk.reopen(s.tickets[1], NIGHT + HOUR)
    s.zendesk.fault = lambda request: Reply(500) if "show_many" in request.path else None
    assert twins.night(1) == {} and twins.stale == COUNT
    s.zendesk.fault = None
    assert twins.night(2) == {"t1": REOPENED}


def test_a_requesters_address_that_is_put_right_is_seen(s, twins):
    sale, ticket = s.sell(), s.zendesk.ticket(T0 - DAY, "misspelt@example.com")
    s.shopify.cancel(sale.order, T0)
    s.zendesk.reply(ticket, T0)
    assert list(twins.night(0.5, [cancelled("c", sale, ticket=ticket)])) == ["c"]
    ticket.requester.email = sale.order.email
    assert twins.night(1) == {}
    assert twins.share("zendesk") < 0.3
