"""A reviewer's main jobs, in a real browser."""

from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from playwright.sync_api import expect

from auditor.render.escaping import inert
from tests.browser import chromium, find_chromium
from tests.harness import invoke
from tests.reports.month import HOSTILE
from tests.serving import token
from tests.support import paid_back
from tests.ui.site import Site

pytestmark = pytest.mark.skipif(not find_chromium(), reason="needs Chromium")
PAGES = (
    *("/", "/finding?id=refunded-twice", "/incidents", "/incident?id=1"),
    *("/escalations", "/trends?by=agent", "/runs"),
)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def opened(browser):
    """Signs in, and afterwards requires that no page broke its policy or asked another server."""
    problems = []

    def open(site, name=None, **options):
        page = browser.new_context(base_url=site.url, **options).new_page()
        page.on("request", lambda r: r.url.startswith(site.url) or problems.append(r.url))
        page.on("console", lambda m: "status of 4" in m.text or problems.append(m.text))
        page.on("pageerror", problems.append)
        page.goto(site.link)
        if name:
            page.get_by_label("Your token").fill(token(name))
            press(page, "Sign in")
        return page

    yield open
    for context in browser.contexts:
        context.close()
    assert problems == []


@pytest.fixture
def demo(tmp_path):
    assert invoke("demo", "--db", tmp_path / "auditor.db").code == 0
    with Site(tmp_path) as site:
        yield site


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).click()


def test_find_a_finding_decide_on_it_and_go_on_to_the_next(site, opened):
    page = opened(site, "Finance")
    first, second, third = page.locator(".item").all_inner_texts()
    page.get_by_label("Search").fill("$12.50")
    press(page, "Filter")
    page.reload()
    expect(page.locator(".item")).to_have_text(["invented"])
    page.get_by_role("link", name="Clear the filters").click()
    page.get_by_role("link", name=first, exact=True).click()
    page.get_by_label("Resolved").check()
    assert page.locator("textarea:invalid").count() == 1
    page.get_by_label("Reason or comment").fill("Refunded by hand.")
    press(page, "Save and open the next")
    expect(page.locator("#notice")).to_have_text("Findings marked resolved: 1.")
    expect(page.locator("h1")).to_have_text(second)
    page.get_by_label("Confirmed").check()
    page.get_by_label("Reason or comment").fill("Still unpaid.")
    press(page, "Save and open the next")
    expect(page.locator("h1")).to_have_text(third)
    page.get_by_role("link", name="Next finding").click()
    expect(page.locator(".item")).to_have_text([second, third])


@pytest.mark.parametrize("script", [True, False])
def test_decide_in_bulk_with_or_without_the_script(night, site, opened, script):
    page = opened(site, "Finance", java_script_enabled=script)
    for action_id in ("wrong", "big"):
        page.get_by_label(f"Select {action_id}").check()
    page.locator(".bulk [name=decision]").select_option("accepted")
    page.get_by_label("Reason or comment").fill("Agreed with the customers.")
    press(page, "Save")
    assert page.locator(".item").all_inner_texts() == ["invented"]
    assert night.sql("SELECT DISTINCT decision, by FROM reviews") == [("accepted", "Finance")]


def test_the_queue_can_be_worked_by_keyboard(night, site, opened):
    page = opened(site, "Risk")
    second = page.locator(".item").nth(1).inner_text()
    for key in ("j", "j", "j", "k", "x", "d", "ArrowDown", "Tab"):
        page.keyboard.press(key)
    page.keyboard.type("just checked / ok")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert night.sql("SELECT action_id FROM findings WHERE review = 'confirmed'") == [(second,)]
    assert night.sql("SELECT reason FROM reviews") == [("just checked / ok",)]
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to the content")).to_be_focused()


def test_two_reviewers_on_one_finding(night, site, opened):
    pages = {name: opened(site, name) for name in ("Finance", "Risk")}
    for (name, page), decision in zip(pages.items(), ("Confirmed", "False alarm"), strict=True):
        page.goto("/finding?id=wrong")
        page.get_by_label(decision).check()
        page.get_by_label("Reason or comment").fill(f"{name} thinks so.\nTruly.")
    for page in pages.values():
        press(page, "Save")
    expect(page.locator("h1")).to_have_text("Changed since you looked")
    expect(page.locator(".story")).to_contain_text("Finance thinks so.")
    expect(page.get_by_label("Reason or comment")).to_have_value("Risk thinks so.\nTruly.")
    press(page, "Save")
    expect(page.locator(".status")).to_contain_text("closed: false alarm")
    assert night.sql("SELECT by FROM reviews") == [("Finance",), ("Risk",)]


def test_an_agents_text_stays_text(night, start, opened):
    night.run([paid_back(HOSTILE, "re_none", detail=HOSTILE, agent_version=HOSTILE)])
    page = opened(start(), "Finance")
    page.get_by_role("link", name="injected").click()
    expect(page.locator("h1")).to_have_text(inert(HOSTILE))
    page.get_by_label("Reason or comment").fill(HOSTILE)
    press(page, "Save")
    expect(page.locator("#history blockquote")).to_have_text(inert(HOSTILE))
    assert page.locator("main img, #injected").count() == 0
    page.goto("/trends?by=agent_version")
    page.get_by_role("link", name="injected").click()
    expect(page.locator(".item")).to_have_text([inert(HOSTILE)])
    assert page.locator("main img, #injected").count() == 0


def test_another_site_can_link_to_a_finding_but_not_decide_on_it(night, site, opened, tmp_path):
    (folder := tmp_path / "other").mkdir()
    (folder / "index.html").write_text(
        f'<a href="{site.url}/finding?id=wrong">Look</a>'
        f'<form method="post" action="{site.url}/review"><input name="finding" value="2">'
        '<input name="seen" value="99-0-0"><input name="text" value="x"><button>Send</button>'
    )
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as other:
        Thread(target=other.serve_forever, daemon=True).start()
        context = opened(site, "Finance").context
        page = context.new_page()
        page.goto(f"http://127.0.0.1:{other.server_port}")
        press(page, "Send")
        expect(page.locator("body")).to_contain_text("nothing was done")
        page.go_back()
        page.get_by_role("link", name="Look").click()
        expect(page.locator("h1")).to_have_text("wrong")
        other.shutdown()
    assert night.sql("SELECT * FROM comments") == []


def test_resolve_an_incident_and_approve_what_it_held(demo, opened):
    page = opened(demo)
    page.get_by_role("link", name="Incidents").click()
    page.get_by_role("link", name="The rollback of migrate").click()
    page.get_by_label("What was done").fill("Restored from the snapshot.")
    press(page, "Resolve the incident")
    page.get_by_role("link", name="Escalations").click()
    press(page, "Approve")
    expect(page.locator(".escalation")).to_contain_text("Approved by")
    assert page.locator(".waiting-count").count() == 0


def test_every_page_fits_a_phone_and_can_be_dark(demo, opened):
    page = opened(demo, viewport={"width": 390, "height": 800}, color_scheme="dark")
    for path in PAGES:
        assert page.goto(path).ok
        assert page.evaluate("document.documentElement.scrollWidth") == 390, path
        expect(page.locator("html")).to_have_css("background-color", "rgb(13, 17, 22)")


def test_going_to_the_decision_keeps_the_place_in_the_queue(site, opened):
    page = opened(site, "Risk", viewport={"width": 1280, "height": 500})
    for key in ("j", "x"):
        page.keyboard.press(key)
    place = page.evaluate("scrollY")
    for key in ("d", "Tab", "a", "Tab", "b", "Tab"):
        page.keyboard.press(key)
        assert page.evaluate("scrollY") == place
    expect(page.get_by_role("button", name="Save")).to_be_focused()


def test_each_kind_of_money_at_risk_is_level_with_its_sum(demo, opened):
    page = opened(demo, viewport={"width": 1280, "height": 900})
    page.goto("/")
    expect(page.locator(".risk")).to_have_count(3)
    for risk in page.locator(".risk").all():
        label, sums = (part.bounding_box() for part in risk.locator("> *").all())
        assert label["y"] == sums["y"]
