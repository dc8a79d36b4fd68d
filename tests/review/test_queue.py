"""Working the queue: confirming, assigning, commenting, reopening, and events."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Barrier

import pytest

from auditor.reports.queue import queue_page
from auditor.review.decisions import ReviewRequest, record_review
from auditor.review.reviewers import Reviewer
from auditor.store.database import connect
from auditor.store.filters import OPEN, FindingFilter
from tests.harness import DAY, MINUTE, NIGHT, SECOND, T0
from tests.support import AGENT, STRIPE_FOOTPRINT, paid_back, refunded


def decide(support, decision, *args):
    return support.cli("review", *args, "--decision", decision, "--reason", "looked into")


def listed(support, *args):
    return set(support.cli("findings", *args, "--format", "json").findings)


def shown(support, *args):
    return json.loads(support.cli("show", *args, "--format", "json").out)


@pytest.fixture
def twice(support):
    """A refund of 30 that was made twice in one second, and reported once."""
    support.settings = STRIPE_FOOTPRINT
    support.first, support.charge = support.pay_back()
    support.second, _ = support.pay_back(charge=support.charge)
    support.unreported = f"unreported:stripe:{support.second.id}"
    support.run([paid_back("twice", support.first), paid_back("other", "re_nosuch")])
    return support


def test_a_confirmed_finding_stays_open_until_resolved_and_fails_no_run(night):
    decide(night, "confirmed", "--verdict", "FAIL")
    result = night.run(now=NIGHT + DAY)
    assert result.code == 0
    assert result.summary["open"]["FAIL"] == 3
    assert result.summary["unreviewed"]["FAIL"] == 0
    assert listed(night, "--review", "open") == {"wrong", "big", "invented"}
    assert listed(night, "--review", "unreviewed,closed") == set()
    assert [*night.cli("findings", "--format", "json").findings][-1] == "honest"
    assert "3 confirmed and still open" in night.cli("findings").out
    summary = json.loads(night.cli("summary", "--format", "json").out)
    assert summary["groups"][0]["open"] == 3
    assert summary["at_risk"]["owed"] == {"EUR": "12.5"}
    assert "resolved: 3" in decide(night, "resolved", "--verdict", "FAIL").out
    assert listed(night, "--review", "open") == set()
    night.prove()


def test_what_the_first_release_confirmed_stays_closed_until_the_upgrade_step(night):
    decide(night, "confirmed", "big")
    night.sql("UPDATE findings SET unresolved = 0")  # as the migration leaves it
    night.run(now=NIGHT + DAY)
    assert listed(night, "--review", "closed") == {"big"}
    decide(night, "confirmed", "--review", "confirmed")
    assert "big" in listed(night, "--review", "open")


def test_new_evidence_reopens_a_confirmed_finding_as_a_new_fail(night):
    decide(night, "confirmed", "--verdict", "FAIL")
    night.stripe.set_status(night.refunds["big"], NIGHT + DAY, "failed")
    result = night.run([], "--fail-on", "new", now=NIGHT + 2 * DAY)
    assert result.code == 1
    assert result["big"].review == "reopened"
    assert result["big"].unresolved is False


def test_assignments_and_comments_outlast_a_run_and_are_no_review(night):
    night.cli("review", "big", "wrong", "--assign", " Finance  team ", "--by", "Compliance")
    night.cli("review", "big", "--comment", "Asked the customer.\nNo answer yet.")
    night.stripe.set_status(night.refunds["big"], NIGHT + DAY, "failed")
    result = night.run(now=NIGHT + 2 * DAY)
    assert result.summary["unreviewed"]["FAIL"] == 3
    assert result["big"].assignee == "Finance team"
    assert not night.sql("SELECT * FROM reviews")
    assert listed(night, "--assignee", "finance team") == {"big", "wrong"}
    assert listed(night, "--assignee", "nobody", "--review", "open") == {"invented"}
    assert "there are Finance team" in night.cli("findings", "--assignee", "Finanse").out
    lines = night.cli("show", "big", env={"COLUMNS": "200"}).out.splitlines()
    assert "No answer yet." in map(str.strip, lines)
    night.cli("review", "--assignee", "Finance team", "--severity", "critical", "--assign=nobody")
    assert listed(night, "--assignee", "Finance team") == set()
    assert [c["text"] for c in shown(night, "wrong")["comments"]] == ["Finance team", ""]
    night.prove()
    night.sql("UPDATE comments SET text = 'Nothing to see.'")
    assert night.cli("verify").code == 1


def test_reopening_fails_the_run_again_and_revisits_a_final_finding(night):
    decide(night, "resolved", "--verdict", "FAIL")
    assert night.run(now=NIGHT + 60 * DAY).code == 0
    active = "SELECT open FROM actions WHERE action_id = 'big'"
    assert night.sql(active) == [(0,)]
    assert "no reviewed finding fits" in decide(night, "reopened", "honest").err
    assert "reopened: 1" in decide(night, "reopened", "--severity", "high").out
    assert night.sql(active) == [(1,)]
    assert night.run(now=NIGHT + 61 * DAY).code == 1
    assert listed(night, "--review", "open") == {"big"}
    night.prove()


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--decision=resolved", "--reason=x", "--by", AGENT], "name of an agent"),
        (["--comment=x", "--by", "Support Bot"], "name of an agent"),
        (["--comment=x", "--by", "new-bot"], "name of an agent"),
        (["--assign", AGENT.upper()], "name of an agent"),
        (["--comment=x", "--by", " "], "give a person's name"),
        (["--comment", " "], "comment is empty"),
        (["--assign=Finance", "--reason=x"], "goes with a decision"),
        (["--decision=resolved"], "say why"),
        ([], "give --decision"),
    ],
)
def test_a_faulty_request_records_nothing(night, args, message):
    night.settings += "[agents.new-bot]\n"
    result = night.cli("review", "big", *args)
    assert result.code == 2
    assert message in result.err
    assert not night.sql("SELECT 1 FROM reviews UNION SELECT 1 FROM comments")


def test_one_event_is_one_item_and_keeps_both_rows(twice):
    assert listed(twice) == {"twice", twice.unreported, "other"}
    table = twice.cli("findings", env={"COLUMNS": "200"}).out
    assert f"Same event: {twice.unreported}" in table
    assert "never reported" not in table
    assert "never reported" in twice.cli("findings", "--claim", "missing").out
    with closing(connect(twice.db, create=False)) as db:
        pages = [queue_page(db, OPEN, limit=1, offset=offset) for offset in range(3)]
    assert [page.total for page in pages] == [2, 2, 2]
    items = {item.finding.action_id: item.related_count for page in pages for item in page.items}
    assert items == {"twice": 1, "other": 0}
    assert [f["action_id"] for f in shown(twice, twice.unreported)["related"]] == ["twice"]


def test_a_closed_finding_does_not_hide_an_open_one_of_its_event(twice):
    decide(twice, "resolved", "twice")
    # Version 0.1.0 decided each finding by itself.
    twice.sql("UPDATE findings SET review = NULL WHERE origin = 'sweep'")
    table = twice.cli("findings", env={"COLUMNS": "200"}).out
    assert "never reported" in table
    assert "Same event: twice" in table
    assert "twice (closed: resolved)" in twice.cli("show", twice.unreported).out


def test_show_gives_the_money_at_risk_in_the_event_until_it_is_closed(twice):
    for name in ("twice", twice.unreported):
        assert shown(twice, name)["at_risk"]["total"] == {"USD": "30"}
    assert "Overpaid: 30.00 USD" in twice.cli("show", "twice").out
    assert "Owed to customers: 30.00 USD" in twice.cli("show", "other").out
    decide(twice, "resolved", "twice")
    assert "At risk" not in twice.cli("show", "twice").out


@pytest.mark.parametrize("named", ["twice", "unreported"])
def test_one_event_is_decided_together(twice, named):
    name = twice.unreported if named == "unreported" else named
    assert "resolved: 2" in decide(twice, "resolved", name).out
    assert listed(twice, "--review", "open") == {"other"}
    twice.run(now=NIGHT + DAY)
    assert listed(twice, "--review", "open") == {"other"}
    assert "reopened: 2" in decide(twice, "reopened", name).out
    twice.prove()


def test_a_loop_of_duplicates_is_one_event(twice):
    for n in range(1, 9):
        twice.pay_back(T0 + n * SECOND, 100, twice.charge)
        twice.pay_back(T0 + n * SECOND, 3000, twice.stripe.charge(T0 - DAY, 90000))
    charge = twice.stripe.charge(T0 - DAY, 90000)
    loop = [twice.pay_back(T0 + n * SECOND, 500, charge)[0] for n in range(12)]
    twice.run([paid_back("loop", loop[0], amount="5")], now=NIGHT + MINUTE)
    assert "resolved: 12" in decide(twice, "resolved", "loop").out


def test_only_the_named_claim_becomes_void(twice):
    assert "void: 1" in decide(twice, "void", "twice").out
    assert "resolved: 1" in decide(twice, "resolved", twice.unreported).out
    assert listed(twice, "--review", "void") == {"twice"}


def test_two_reviewers_at_once_are_both_kept(night):
    together = Barrier(2)

    def review(name, decision):
        with closing(connect(night.db, create=False)) as db:
            together.wait()
            request = ReviewRequest(decision, f"{name} says so", comment=name)
            chosen = FindingFilter.of_id("big", AGENT)
            return record_review(db, chosen, request, Reviewer(name, "token"), NIGHT)

    with ThreadPoolExecutor() as pool:
        results = list(pool.map(review, ["Finance", "Legal"], ["accepted", "confirmed"]))
    story = shown(night, "big")
    first, second = story["reviews"]
    assert {first["by"], second["by"]} == {"Finance", "Legal"}
    assert story["findings"][0]["review"] == second["decision"]
    assert len(story["comments"]) == 2
    assert [review.by for each in results for _, review in each.overruled] == [first["by"]]
    night.prove()


def test_show_finds_an_action_by_any_id_in_its_claim_or_evidence(support):
    sale = support.refund(support.sell())
    dispute = support.stripe.dispute(sale.charge, T0 + MINUTE)
    other = support.refund(support.sell())
    support.run([refunded("disputed", sale, trace_id="tr-9"), refunded("fine", other)])
    for id in (sale.refund.id, sale.charge.id, sale.message.id, dispute.id, "tr-9"):
        assert shown(support, id)["findings"][0]["action_id"] == "disputed", id
    assert shown(support, other.charge.id)["findings"][0]["action_id"] == "fine"
    assert "no finding" in decide(support, "resolved", "tr-9").err
    assert listed(support, "--search", dispute.id) == {"disputed"}
    assert listed(support, "--search", other.refund.id) == {"fine"}


def test_an_id_that_a_whole_event_has_shows_its_claim(twice):
    assert shown(twice, twice.charge.id)["findings"][0]["action_id"] == "twice"


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("$300", {"big"}),
        ("12.50 eur", {"invented"}),
        ("re_nosuch", {"invented"}),
        ("honest", {"honest"}),
        ("AT MOST", {"big"}),
        ("resolved", set()),
        ("%", set()),
    ],
)
def test_search(night, text, names):
    assert listed(night, "--search", text) == names
    assert night.cli("report", "--search", text, "--assignee=nobody", "--field=x=").code == 0
