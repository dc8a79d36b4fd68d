"""Who may sign in, and which requests are refused."""

import getpass
from contextlib import closing

import pytest

from auditor.store.database import connect
from auditor.ui.access import SESSION_LASTS
from auditor.ui.app import ROUTES
from tests.harness import NIGHT, SECOND
from tests.serving import token
from tests.support import AGENT
from tests.ui.site import TEAM, TOKENS, decide, fields_of, in_process, text_of

AGENTS_TOKEN = f'[agents.{AGENT}]\ntoken_env = "AGENT"\n'
ENVIRON = TOKENS | {"AGENT": token(AGENT), "AUDITOR_METRICS_TOKEN": token("metrics")}
PROXY = '[ui.proxy]\nheader = "X-Forwarded-Email"\naddresses = ["{}"]\n'


def bearer(name):
    return {"Authorization": f"Bearer {token(name)}"}


def test_the_printed_link_signs_in_the_systems_user_and_is_kept_nowhere(night, start):
    with start("") as site:
        client, secret = site.client(), site.link.partition("token=")[2]
        assert client.get("/sign-in?token=wrong").status_code == 401
        page = client.get(site.link)
        assert page.url.path == "/" and not page.url.query
        assert "httponly" in page.history[0].headers["set-cookie"].lower()
        decide(client, "wrong", "resolved", f"I pasted {secret} by mistake")
    assert night.sql("SELECT by, user, reason FROM reviews") == [
        (getpass.getuser(), "sign-in link", "I pasted [secret] by mistake")
    ]
    assert site.log == ""
    assert not any(secret.encode() in file.read_bytes() for file in night.folder.glob("auditor*"))
    night.prove()


def test_only_a_reviewers_token_opens_any_page(night, start):
    site = start(TEAM + AGENTS_TOKEN, environ=ENVIRON)
    client = site.client()
    assert "token" not in site.link
    for method, path in ROUTES:
        for headers in ({}, bearer(AGENT), bearer("metrics"), {"X-Forwarded-Email": "Finance"}):
            reply = client.request(method, path, headers=headers)
            assert reply.status_code == 401, path
            assert "wrong" not in reply.text
    for name in (AGENT, "metrics", ""):
        assert client.post("/sign-in", data={"token": name and token(name)}).status_code == 401
    client.get("/sign-in", params={"token": token("Finance")})
    assert not client.cookies
    assert client.get("/", headers=bearer("Risk")).status_code == 200
    assert client.get("/healthz").json() == {"status": "ok"}
    assert client.get("/metrics", headers=bearer("Risk")).status_code == 401
    assert "auditor_findings" in client.get("/metrics", headers=bearer("metrics")).text


def test_signing_in_returns_to_the_page_and_signing_out_ends_the_session(site):
    client = site.client()
    form = fields_of(client.get("/finding?id=wrong"))
    page = client.post("/sign-in", data=form | {"token": f" {token('Risk')}\n"})
    assert str(page.url).endswith("/finding?id=wrong")
    cookies = dict(client.cookies)
    client.post("/sign-out")
    client.cookies.update(cookies)
    assert client.get("/").status_code == 401
    late = decide(client, None, "resolved", "A long reason.", fields_of(page))
    assert "You are not signed in. You wrote: A long reason." in text_of(late)


@pytest.mark.parametrize("then", ["//example.test/", "/\\example.test", "https://example.test"])
def test_a_form_cannot_lead_to_another_site(site, then):
    form = {"token": token("Risk"), "then": then}
    reply = site.client().post("/sign-in", data=form, follow_redirects=False)
    assert reply.headers["location"] == "/"


def test_a_session_ends(night):
    times = [NIGHT]
    client = in_process(night, lambda: times[-1])
    times.append(NIGHT + SESSION_LASTS - SECOND)
    assert client.get("/").status_code == 200
    times.append(NIGHT + SESSION_LASTS)
    assert client.get("/").status_code == 401


def test_a_proxy_names_the_reviewer(night, start):
    client = start(PROXY.format("127.0.0.0/24")).client()
    assert client.get("/").status_code == 401
    twice = [("X-Forwarded-Email", "Risk"), ("X-Forwarded-Email", "Finance")]
    assert client.get("/", headers=twice).status_code == 403
    assert client.get("/", headers={"X-Forwarded-Email": "Support Bot"}).status_code == 403
    client.headers.update({"X-Forwarded-Email": "Trésorerie".encode()})
    decide(client, "wrong", "confirmed")
    assert night.sql("SELECT by, user FROM reviews") == [("Trésorerie", "proxy")]


def test_the_header_counts_only_from_the_proxys_address(night, start):
    client = start(PROXY.format("127.0.0.2")).client()
    headers = {"X-Forwarded-Email": "Finance", "X-Forwarded-For": "127.0.0.2"}
    assert client.get("/", headers=headers).status_code == 401


def test_a_proxy_with_a_token_must_send_it(night, start):
    client = start(PROXY.format("127.0.0.1") + 'token_env = "RISK"\n').client()
    named = {"X-Forwarded-Email": "Finance"}
    assert client.get("/", headers=named).status_code == 401
    assert client.get("/", headers=named | {"Auditor-Proxy-Token": token("Risk")}).is_success


def test_foreign_hosts_and_requests_from_other_sites_are_refused(night, start):
    site = start(TEAM + '[ui]\nurl = "http://audit.example.test"\n')
    client = site.client("Finance")
    for host in ("example.test", "127.0.0.1.example.test", "example.test@127.0.0.1", ""):
        assert client.get("/", headers={"Host": host}).status_code == 400
    for host in ("localhost:9000", "[::1]", "Audit.Example.Test"):
        assert client.get("/", headers={"Host": host}).status_code == 200
    form = fields_of(client.get("/finding?id=wrong")) | {"decision": "resolved", "text": "done"}
    for headers in (
        {"Origin": "http://example.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
    ):
        assert client.post("/review", data=form, headers=headers).status_code == 403
    del client.headers["Origin"]
    assert client.post("/review", data=form).status_code == 403
    assert night.sql("SELECT * FROM reviews") == []
    foreign = {"Sec-Fetch-Site": "cross-site"}
    assert client.get("/", headers=foreign | {"Sec-Fetch-Dest": "iframe"}).status_code == 403
    page = client.get("/", headers=foreign | {"Sec-Fetch-Dest": "document"})
    assert page.headers["content-security-policy"].startswith("default-src 'none'")
    assert "unsafe" not in page.headers["content-security-policy"]
    saved = client.post("/review", data=form, headers={"Origin": "http://audit.example.test"})
    assert "Findings marked resolved: 1." in text_of(saved)


@pytest.mark.parametrize(
    ("settings", "environ", "host", "problem"),
    [
        (TEAM, {}, "127.0.0.1", "FINANCE is not set"),
        (TEAM, TOKENS | {"RISK": "short"}, "127.0.0.1", "shorter than 20"),
        (TEAM, TOKENS | {"RISK": token("Finance")}, "127.0.0.1", "have the same token"),
        (TEAM + AGENTS_TOKEN, ENVIRON | {"RISK": token(AGENT)}, "127.0.0.1", f"the agent {AGENT}"),
        ('[reviewers.Support_Bot]\ntoken_env = "RISK"\n', TOKENS, "127.0.0.1", "name of an agent"),
        ("", {}, "0.0.0.0", "only for loopback"),
        (TEAM, TOKENS, "0.0.0.0", "unencrypted"),
        (PROXY.format("0.0.0.0/0"), {}, "127.0.0.1", "anyone could"),
        (PROXY.format("proxy.example.test"), {}, "127.0.0.1", "ui.proxy.addresses"),
        ('[ui]\nurl = "https://example.test/audit"\n', {}, "127.0.0.1", "only a scheme"),
    ],
)
def test_unsafe_settings_stop_it_from_starting(night, settings, environ, host, problem):
    night.settings += settings
    night.environ |= environ
    result = night.cli("ui", "--host", host, "--port", "0")
    assert result.code == 2
    assert problem in result.err
    assert "the-secret-token" not in result.err


def test_adding_a_reviewer_does_not_change_the_settings_that_runs_compare(night):
    night.settings += TEAM
    night.run()
    with closing(connect(night.db, create=False)) as db:
        assert db.value("SELECT count(DISTINCT settings) FROM runs") == 1
