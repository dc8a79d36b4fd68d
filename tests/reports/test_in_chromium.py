import json
import re

import pytest
from playwright.sync_api import expect

from auditor.render.escaping import inert
from tests.browser import chromium, find_chromium
from tests.reports.month import END, HOSTILE
from tests.reports.page import Page

pytestmark = pytest.mark.skipif(not find_chromium(), reason="needs Chromium")
SHOWN = "#rows > tbody > tr:visible"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def opened(firm, browser):
    """Open the month's report, and afterwards require that the page loaded nothing else."""
    address, events = Page(firm, now=END).path.as_uri(), []

    def open(**options):
        page = browser.new_page(**options)
        page.on("request", lambda request: events.append(request.url))
        for event in ("console", "pageerror", "dialog"):  # the policy's refusals come here too
            page.on(event, lambda what: events.append(str(what)))
        page.goto(address)
        return page

    yield open
    assert events == [address]


def test_the_filter_works_and_agents_text_stays_text(opened):
    page = opened()
    rows = page.locator(SHOWN)
    assert rows.count() == 92
    page.select_option("[name=verdict]", "FAIL")
    assert rows.count() == 6
    page.select_option("[name=review]", "open")
    page.get_by_label("Search").fill("35.00 eur")
    assert rows.locator("summary b").all_inner_texts() == ["in-euros"]
    assert page.inner_text("#shown") == "Showing 1 of 92: verdict FAIL, review open, 35.00, eur."
    page.get_by_label("Search").fill("")
    page.select_option("[name=agent]", inert(HOSTILE))
    rows.locator("summary").click()
    assert rows.locator("summary b").inner_text() == inert(HOSTILE)
    assert inert(HOSTILE) in rows.locator("dd").all_inner_texts()
    assert inert(HOSTILE) in page.inner_text("#reviews")
    assert page.locator("img, #injected").count() == 0
    assert page.locator("script").count() == 1
    assert page.title().startswith("Audit")


def test_the_policy_would_stop_a_script_that_got_in(firm, browser):
    report = Page(firm, now=END)
    report.path.write_text(report.markup + "<script>document.title = 'ran'</script>", "utf-8")
    page = browser.new_page()
    page.goto(report.path.as_uri())
    assert page.title().startswith("Audit")


def test_it_reads_on_a_phone_without_javascript(opened):
    page = opened(java_script_enabled=False, viewport={"width": 360, "height": 700})
    assert page.locator(SHOWN).count() == 92
    assert not page.is_visible("#filter")
    rules = page.locator(".rules").nth(1)
    assert not rules.is_visible()
    page.locator("summary").nth(1).click()
    assert rules.is_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_it_prints_with_the_detail_of_all_but_passes(opened):
    page = opened()
    page.emulate_media(media="print")
    assert not page.is_visible("#filter")
    seen = "tables => tables.filter(table => table.checkVisibility()).length"
    assert page.locator(".rules").evaluate_all(seen) == 6
    assert 5 < len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) < 20


@pytest.fixture
def demo_page(demo, browser):
    page, errors = browser.new_page(), []
    for event in ("console", "pageerror"):
        page.on(event, lambda what: errors.append(str(what)))
    page.goto(Page(demo, now=demo.now).path.as_uri())
    yield page
    assert errors == []


def listed(page):
    return page.locator(SHOWN).locator("summary b").all_inner_texts()


def row_of(page, action_id):
    return page.locator("#rows > tbody > tr", has=page.locator(f'summary b:text-is("{action_id}")'))


def test_search_takes_record_ids_and_amounts_and_no_hidden_advice(demo, demo_page):
    shown = json.loads(demo.cli("show", "failed-but-traded", "--format", "json").out)
    order = next(event["record"] for event in shown["timeline"] if event["record"])
    for text, names in {
        order: ["failed-but-traded"],
        "1500.00": ["over-the-limit"],
        "1,500": ["over-the-limit"],
        "$129": ["order-still-active"],
        "64.5 usd": ["bounced-on-day-2"],
        "resolved": [],
        "accepted": ["wrong-amount"],
    }.items():
        demo_page.get_by_label("Search").fill(text)
        assert listed(demo_page) == names, text


def test_a_link_or_a_reload_opens_the_finding_with_the_filters(demo_page, browser):
    demo_page.select_option("[name=agent]", "support-bot")
    demo_page.get_by_label("Search").fill("refund")
    demo_page.get_by_role("link", name="Agents", exact=True).click()
    row_of(demo_page, "order-still-active").locator("summary").click()
    link = demo_page.get_by_role("link", name="Link to this finding").evaluate("a => a.href")
    demo_page.wait_for_url(link)
    names, sent = listed(demo_page), browser.new_page()
    demo_page.reload()
    sent.goto(link)
    for page in (demo_page, sent):
        assert listed(page) == names
        assert page.input_value("[name=agent]") == "support-bot"
        expect(row_of(page, "order-still-active").locator(".advice")).to_be_in_viewport()
    sent.goto(link.partition("#")[0] + "#finding-gone")
    expect(sent.locator("#not-listed")).to_be_in_viewport()


def test_an_events_findings_are_together_and_link_past_the_filter(demo_page):
    names = listed(demo_page)
    unreported = names[names.index("refunded-twice") + 1]
    assert unreported.startswith("unreported:stripe:")
    demo_page.select_option("[name=claim]", "confirmed")
    row_of(demo_page, "refunded-twice").locator("summary").click()
    demo_page.get_by_role("link", name=unreported).click()
    expect(row_of(demo_page, unreported).locator(".advice")).to_be_in_viewport()


def test_each_condition_has_its_own_line_and_a_reason_keeps_its_lines(demo_page):
    row = row_of(demo_page, "order-still-active")
    row.locator("summary").click()
    assert row.locator(".detail").inner_text().startswith("To do")
    assert row.locator(".rules tbody th").first.inner_text() == "cancellation"
    rule = row.locator(".rules tbody", has_text="no_second_refund")
    assert rule.locator(".observed").all_inner_texts() == ["none", "0", "1", "none", "none"]
    assert "Agreed.\nSee why." in demo_page.inner_text("#reviews")


def test_a_closed_finding_dark_mode_and_a_phone(demo_page):
    def colour(locator, property="color"):
        return locator.evaluate("(node, name) => getComputedStyle(node)[name]", property)

    closed, failed = (row_of(demo_page, name) for name in ("wrong-amount", "never-filled"))
    assert colour(closed.locator(".badge")) != colour(failed.locator(".badge"))
    assert "closed: accepted" in closed.inner_text()
    demo_page.emulate_media(color_scheme="dark")
    assert colour(demo_page.locator("html"), "backgroundColor") == "rgb(20, 25, 31)"
    demo_page.set_viewport_size({"width": 390, "height": 800})
    demo_page.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
    widest = "cells => Math.max(...cells.map(cell => cell.getBoundingClientRect().right))"
    assert demo_page.locator("td, th, dd, code").evaluate_all(widest) <= 390
