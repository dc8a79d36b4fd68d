"""The client's requests."""

import subprocess
import sys

import pytest

from auditor import guard_verified
from auditor.client.http_post import post
from tests.fakes.server import DROP, FakeServer, Reply
from tests.serving import Server, token
from tests.support import AGENT


@pytest.fixture
def server():
    with FakeServer() as server:
        server.fault = lambda _: Reply(200, {})
        yield server


def test_a_redirect_is_not_followed(server):
    server.fault = lambda _: Reply(302, headers={"Location": f"{server.url}/elsewhere"})
    assert post(server.url, "{}", {}).status == 302
    assert len(server.requests) == 1


def test_plain_http_never_goes_through_a_proxy(server, monkeypatch):
    with FakeServer() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        assert post(server.url, "{}", {}).status == 200
    assert proxy.requests == []


def test_a_dropped_connection_is_an_os_error(server):
    server.fault = lambda _: DROP
    with pytest.raises(ConnectionError):
        post(server.url, "{}", {})


def test_a_reply_may_take_longer_than_connecting(server, monkeypatch):
    monkeypatch.setattr("auditor.client.http_post._CONNECT_TIMEOUT", 0.2)
    server.latency = 0.4
    assert post(server.url, "{}", {}).status == 200


def test_a_report_that_is_refused_before_it_is_all_sent_gets_its_placeholder(served, spool):
    server = served()
    plan = {"report_to": server.url, "token": token(AGENT), "params": {"note": "x " * 2_000_000}}
    assert guard_verified(action="restart", target="web", work=int, **plan)
    assert [row["status"] for row in server.listed("ledger")] == ["attempt", "succeeded"]


def test_https_needs_a_certificate_that_the_system_trusts(support, monkeypatch):
    subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    files = ["-keyout", "key.pem", "-out", "cert.pem"]
    make = ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", *subject, *files]
    subprocess.run(make, capture_output=True, check=True)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Server(support, "--tls-cert", "cert.pem", "--tls-key", "key.pem") as server:
        code = "from auditor import guard_verified\n"
        code += "print(guard_verified(action='a', target='t', work=int).status)"
        monkeypatch.setenv("AUDITOR_REPORT_TO", server.url)
        monkeypatch.setenv("AUDITOR_TOKEN", token(AGENT))
        assert subprocess.check_output([sys.executable, "-c", code]) == b"deferred\n"
        monkeypatch.setenv("SSL_CERT_FILE", "cert.pem")
        assert subprocess.check_output([sys.executable, "-c", code]) == b"succeeded\n"
