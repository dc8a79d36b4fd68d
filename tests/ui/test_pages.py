"""What the pages show, and their answers to addresses that make no sense."""

import html
import re

import pytest

from tests.harness import DAY, NIGHT, T0
from tests.support import STRIPE_FOOTPRINT, paid_back
from tests.traces.chats import agent, audit, chat, customer, refund_call
from tests.ui.site import fields_of, in_process, listed, text_of


def test_the_queue_has_what_the_command_lists(night, finance):
    for filters in (
        {},
        {"severity": "critical"},
        {"search": "$12.50"},
        {"search": night.refunds["wrong"].id},
        {"rule": "amount_limit"},
        {"since": "2026-12-01", "until": "2026-12-02", "check": "payment_refund"},
    ):
        options = [part for name, value in filters.items() for part in (f"--{name}", value)]
        expected = night.cli("findings", "--review", "open", *options, "--format", "json").findings
        assert expected
        assert listed(finance.get("/", params=filters | {"agent": ""})) == list(expected)
    page = text_of(finance.get("/"))
    assert "Open findings 3" in page
    assert "Overpaid 10.00 USD" in page
    assert listed(finance.get("/?review=all&search=honest")) == ["honest"]
    assert "Look among all findings" in text_of(finance.get("/?search=honest"))


def test_an_address_that_makes_no_sense_gets_the_cause(finance):
    for path, status, cause in (
        ("/?agent=suport-bot", 200, "No finding has the agent 'suport-bot'; there are support-bot"),
        ("/?severity=awful", 400, "Unknown severity 'awful'"),
        ("/?since=yesterday", 400, "Since:"),
        ("/?since=99999999999d", 400, "Since:"),
        ("/?since=2026-12-02&until=2026-12-01", 400, "Since must be before until"),
        ("/?field=version", 400, "NAME=VALUE"),
        ("/?page=-1", 400, "not a whole number"),
        ("/?search=" + "a+" * 500, 400, "at most 20 words"),
        ("/?search=%00%ff%25'", 200, "No finding fits"),
        ("/finding?id=nosuch", 404, "no finding for 'nosuch'. Search for it in the queue."),
        ("/finding", 404, "no finding"),
        ("/incident?id=7", 404, "no such incident"),
        ("/trends?since=soon", 400, "Since:"),
        ("/trends?by=verison", 200, "No claim has the extra field 'verison'"),
        ("/trends?since=2001-01-01&until=2100-12-31", 200, "The failure rate is"),
        ("/next?queue=verdict%3Dbad", 400, "Unknown verdict"),
        ("/runs?page=999999999999999", 200, "complete"),
        ("/nosuch", 404, "Not Found"),
    ):
        page = finance.get(path)
        assert page.status_code == status, path
        assert cause in text_of(page), path
    assert finance.post("/review", data={"text": "x" * 300_000}).status_code == 413
    assert finance.post("/review", data={"finding": "1", "text": "x"}).status_code == 400


def test_a_database_that_has_gone_is_not_shown_as_an_empty_queue(night, finance):
    night.db.unlink()
    assert finance.get("/").status_code == 503


def test_a_finding_from_a_trace_leads_to_its_conversation(support, start):
    support.settings = STRIPE_FOOTPRINT
    (refund, charge), (other, other_charge) = support.pay_back(T0, 4000), support.pay_back(T0, 4000)
    calls = refund_call(charge, refund, 3000, "c1"), refund_call(other_charge, other, 4000, "c2")
    found = audit(support, [chat("chat-1", *calls)]).findings
    wrong, right = found
    finance = start().client("Finance")
    page = finance.get("/finding", params={"id": wrong})
    assert f"All findings of chat-1 PASS {right}" in text_of(page)
    link = html.unescape(re.search(r'href="([^"]*)">All findings of', page.text)[1])
    assert listed(finance.get(link)) == [wrong, right]


def test_a_false_statement_is_quoted(support, start):
    support.settings = STRIPE_FOOTPRINT
    refund, charge = support.pay_back(T0, 4000)
    said = agent("I've refunded $55.00 to your card.")
    found = audit(support, [chat("chat-1", refund_call(charge, refund), said)]).findings
    [statement] = (id for id, finding in found.items() if finding.verdict == "FAIL")
    page = text_of(start().client("Finance").get("/finding", params={"id": statement}))
    assert "support-bot said: I've refunded $55.00 to your card." in page
    assert "PASS chat-1:call_1" in page


def test_trends_compare_versions_and_lead_to_the_fails(support, start):
    claims = [
        paid_back(f"{version}-{n}", *support.pay_back(at, 4000 if n < wrong else 3000), at)
        | {"agent_version": version}
        for version, at, wrong in (("v1", T0 - 14 * DAY, 2), ("v2", T0, 1))
        for n in range(4)
    ]
    support.run(claims)
    finance = start().client("Finance")
    page = finance.get("/trends?by=agent_version")
    assert "v1 50.0% 4 2 0 0 2 v2 25.0% 4 1 0 0 3" in text_of(page)
    assert page.text.count("<circle") == 2
    for label, expected in (("v1", ["v1-0", "v1-1"]), ("2026-11-30", ["v2-0"])):
        link = html.unescape(re.search(rf'href="([^"]*)">{label}<', page.text)[1])
        assert listed(finance.get(link)) == expected
    assert "down from 50.0%" in text_of(finance.get("/trends?since=10d"))


def test_a_page_that_reads_only_the_latest_claims_says_so_and_hides_no_fail(support, monkeypatch):
    monkeypatch.setattr("auditor.ui.filters._MOST_READ", 1)
    claims = [
        paid_back(f"c{n}", *support.pay_back(at, 3000 if n else 4000), at, agent_version="v1")
        for n, at in enumerate(T0 - days * DAY for days in (4, 3, 2, 1))
    ]
    support.run(claims)
    client = in_process(support, lambda: NIGHT)
    page = client.get("/?review=all&field=agent_version%3Dv1")
    assert listed(page) == ["c0", "c3", "c2"]
    assert "PASSes from before 2026-11-29 10:00 UTC are left out." in text_of(page)
    assert len(listed(client.get(f"{page.url}&all_time=yes"))) == 4
    page = client.get("/trends?by=agent_version")
    assert "Actions from before 2026-11-29 10:00 UTC are left out." in text_of(page)
    assert "v1 0.0% 2" in text_of(page)
    assert "v1 25.0% 4" in text_of(client.get(f"{page.url}&all_time=yes"))


def test_an_incomplete_run_shows_in_the_queue_and_among_the_runs(night, start):
    night.without("stripe")
    result = night.run([paid_back("unread", "re_unread"), {"check": "nosuch"}], now=NIGHT + 3 * DAY)
    finance = start(now=NIGHT + 3 * DAY).client("Finance")
    assert "Incomplete. The figures below" in text_of(finance.get("/"))
    runs = text_of(finance.get("/runs"))
    assert "No run finished from 2026-12-03 to 2026-12-04." in runs
    assert result.summary["rejected"][0] in runs
    assert result.summary["head"] in runs


def test_the_first_decision_on_an_escalation_or_an_incident_stands(support, served, start):
    server = served("--verification-guard")
    server.outcome(server.attempt(), "postcondition_failed", rollback="failed")
    held, denied = (server.attempt(target=name)["actionId"] for name in ("db", "cache"))
    site = start()
    finance, risk = site.client("Finance"), site.client("Risk")
    form = fields_of(finance.get("/escalations")) | {"decision": "deny", "reason": "Too risky."}
    assert f"The action {denied} is denied." in text_of(finance.post("/escalations", data=form))
    late = risk.post("/escalations", data=form | {"decision": "approve", "reason": "It is safe."})
    assert late.status_code == 409
    assert "Finance (own token) denied it. You wrote: It is safe." in text_of(late)
    risk.post(
        "/escalations", data={"action": f"id={held}&agent=support-bot", "decision": "approve"}
    )
    assert [(each["state"], each["decided_by"]) for each in server.listed("escalations")] == [
        ("approved", "Risk (own token)"),
        ("denied", "Finance (own token)"),
    ]
    form = fields_of(finance.get("/incident?id=1")) | {"reason": "Restored."}
    assert "Incident 1 is resolved." in text_of(finance.post("/incident", data=form))
    assert "Finance (own token) resolved it" in text_of(risk.post("/incident", data=form))
    assert support.cli("verify").code == 0


@pytest.mark.parametrize("at", [T0, None])
def test_a_time_of_reading_is_marked_wherever_it_is_shown(support, start, at):
    asked = customer(f"Please refund {support.stripe.charge(T0 - DAY).id}.")
    said = agent("Your refund of $40 has been issued.")
    [name] = audit(support, [chat("c1", asked, said, at=at)]).findings
    file = support.folder / "report.html"
    support.cli("report", "--out", file, "--until", (NIGHT + DAY).isoformat())
    report, client = file.read_text(), start().client("Finance")
    page = text_of(client.get("/finding", params={"id": name}))
    for story in (" ".join(support.cli("show", name).out.split()), report, page):
        assert ("so this is when it was read" in story) == (at is None)
        assert ("told the customer (the time is when the conv" in story) == (at is None)
    lists = (support.cli("findings", env={"COLUMNS": width}).out for width in ("80", "200"))
    for listing in (*lists, report, text_of(client.get("/"))):
        assert ("(when read)" in " ".join(listing.split())) == (at is None)
